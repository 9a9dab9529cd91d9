/* fake_driver.h: a driver's side of a real directory, played by the test itself, so that a test can
 * make it say anything, or nothing. It serves one log, and runs while the client waits for it.
 *
 * Threads: the test's; only offers and polls may come from others. Failures are cmocka's. */
#pragma once

#include "base/bits.h"
#include "base/memory.h"
#include "client/client.h"
#include "client/publication.h"
#include "os/clock.h"
#include "os/file.h"
#include "shm/cnc.h"
#include "shm/commands.h"
#include "shm/events.h"
#include "shm/log.h"
#include "shm/system_counters.h"

#include <skua/client.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

enum { TERM = 64 * 1024, MTU = 256, MAX_PAYLOAD = MTU - 32, SESSION = 77, STREAM = 10 };
enum { LOG_ID = 1000000, FAKE_CAPACITY = 32 * 1024 };

struct fake {
    char directory[64], cnc_path[96], log_path[96];
    struct os_mapping cnc_mapping, log_mapping;
    struct cnc cnc;
    struct counter_pool pool;
    struct log log;
    int32_t limit_id, heartbeat_id;
    _Atomic int64_t *limit;

    bool silent;            /* It leaves commands in the ring. */
    int32_t refusal_code;   /* If not 0, it refuses every command. */
    int counts[32];         /* Of commands, by type. */
    struct command command; /* The last one; its texts are gone. */

    struct skua_client_options *options;
    struct skua_client *client;
    int error_count;
    char error_text[256];
};

static inline void fake_send(struct fake *f, struct event event)
{
    uint8_t payload[EVENT_MAX_LENGTH];
    broadcast_write(&f->cnc.broadcast, (int32_t)event.type, payload, event_encode(&event, payload));
}

static inline int32_t fake_counter(struct fake *f, const struct counter_params *params)
{
    struct error err;
    int32_t id = counter_pool_allocate(&f->pool, params, 0, &err);
    assert_true(id >= 0);
    return id;
}

static inline struct event fake_reply(struct fake *f, const struct command *command)
{
    struct event event = {.type = EVENT_SUCCESS,
                          .id = command->correlation_id,
                          .registration_id = LOG_ID,
                          .counter_id = f->limit_id,
                          .status_counter_id = COUNTER_NONE,
                          .log_path = field_of(f->log_path)};
    if (f->refusal_code) {
        event.type = EVENT_ERROR;
        event.error_code = f->refusal_code;
        event.text = field_of("not today");
    } else if (command->type == COMMAND_ADD_PUBLICATION) {
        event.type = EVENT_PUBLICATION_READY;
    } else if (command->type == COMMAND_ADD_EXCLUSIVE_PUBLICATION) {
        event.type = EVENT_EXCLUSIVE_PUBLICATION_READY;
    } else if (command->type == COMMAND_ADD_SUBSCRIPTION) {
        event.type = EVENT_SUBSCRIPTION_READY;
    }
    return event;
}

static inline int fake_work(void *context)
{
    struct fake *f = context;
    struct ring_record record;
    struct error err;
    int count = 0;
    cnc_set_heartbeat(&f->cnc, cnc_heartbeat_ms(&f->cnc) + 1);
    for (; !f->silent && ring_peek(&f->cnc.ring, &record) == RING_RECORD; count++) {
        assert_int_equal(
            command_decode(&f->command, record.type, record.payload, record.length, &err), 0);
        f->counts[f->command.type]++;
        if (f->heartbeat_id == COUNTER_NONE) {
            struct counter_params params;
            counter_params_heartbeat(&params, f->command.client_id, 1);
            f->heartbeat_id = fake_counter(f, &params);
            fake_send(f, (struct event){.type = EVENT_COUNTER_READY,
                                        .id = f->command.client_id,
                                        .counter_id = f->heartbeat_id});
        }
        fake_send(f, fake_reply(f, &f->command));
        ring_consume(&f->cnc.ring, record.next_head);
    }
    return count;
}

/* Runs both sides until neither has anything to do. */
static inline void fake_settle(struct fake *f)
{
    while (fake_work(f) + max_i32(skua_client_work(f->client), 0) > 0)
        continue;
}

/* Sends the event alone. Returns the id of the sub-pos. */
static inline int32_t fake_announce_image(struct fake *f, struct skua_subscription *subscription,
                                          int64_t image_id, int64_t position)
{
    int64_t registration_id = skua_subscription_registration_id(subscription);
    int32_t id =
        fake_counter(f, &(struct counter_params){.type_id = COUNTER_TYPE_SUBSCRIBER_POSITION,
                                                 .registration_id = registration_id,
                                                 .reference_id = image_id,
                                                 .value = position});
    fake_send(f, (struct event){.type = EVENT_IMAGE_AVAILABLE,
                                .id = image_id,
                                .registration_id = registration_id,
                                .session_id = SESSION,
                                .counter_id = id,
                                .log_path = field_of(f->log_path),
                                .source = field_of("aeron:ipc")});
    return id;
}

/* Gives the subscription an image of the log. Returns its sub-pos. */
static inline _Atomic int64_t *fake_add_image(struct fake *f,
                                              struct skua_subscription *subscription,
                                              int64_t image_id, int64_t position)
{
    int32_t id = fake_announce_image(f, subscription, image_id, position);
    fake_settle(f);
    return counters_value(&f->cnc.counters, id);
}

static inline void fake_remove_image(struct fake *f, struct skua_subscription *subscription,
                                     int64_t image_id)
{
    fake_send(f,
              (struct event){.type = EVENT_IMAGE_UNAVAILABLE,
                             .id = image_id,
                             .registration_id = skua_subscription_registration_id(subscription)});
    fake_settle(f);
}

/* Term ids wrap in the third term. */
static inline void fake_start_log(struct fake *f, int64_t position)
{
    struct log_params params = {.geometry = {TERM, 4096, MTU, INT32_MAX - 1, SESSION, STREAM},
                                .start_position = position};
    log_init(&f->log, f->log_mapping.bytes, &params);
    log_set_connected(&f->log, true);
    counter_set(f->limit, position + TERM / 2);
}

static inline void fake_on_error(void *context, enum skua_result result, const char *text)
{
    struct fake *f = context;
    f->error_count += result < 0;
    snprintf(f->error_text, sizeof f->error_text, "%s", text);
}

/* With `f->options` as they are now. */
static inline void fake_reconnect(struct fake *f)
{
    skua_client_close(f->client);
    f->client = NULL;
    assert_int_equal(skua_connect_with(f->options, &f->client), SKUA_OK);
    struct ring_record record;
    while (ring_peek(&f->cnc.ring, &record) == RING_RECORD)
        ring_consume(&f->cnc.ring, record.next_head);
    f->heartbeat_id = COUNTER_NONE;
}

static inline void fake_make_file(const char *path, int64_t length, struct os_mapping *mapping)
{
    struct error err;
    assert_int_equal(os_file_create(path, length, &err), 0);
    assert_int_equal(os_file_map(path, OS_READ_WRITE, mapping, &err), 0);
}

static inline int fake_set_up(void **state)
{
    struct fake *f = *state = NEW(struct fake);
    snprintf(f->directory, sizeof f->directory, "/tmp/skua-fake-XXXXXX");
    assert_non_null(mkdtemp(f->directory));
    snprintf(f->cnc_path, sizeof f->cnc_path, "%s/" CNC_FILE_NAME, f->directory);
    snprintf(f->log_path, sizeof f->log_path, "%s/1.logbuffer", f->directory);
    struct cnc_params params = {
        .lengths = {FAKE_CAPACITY + 768, FAKE_CAPACITY + 128, 2048 * 128, 4096, 4096}};
    fake_make_file(f->cnc_path, cnc_file_length(&params.lengths), &f->cnc_mapping);
    fake_make_file(f->log_path, log_file_length(TERM, 4096), &f->log_mapping);
    cnc_init(&f->cnc, f->cnc_mapping.bytes, &params);
    counter_pool_open(&f->pool, &f->cnc.counters, 1000);
    f->limit_id = fake_counter(f, &(struct counter_params){0});
    f->limit = counters_value(&f->cnc.counters, f->limit_id);
    fake_start_log(f, 0);
    cnc_publish(&f->cnc, os_epoch_ms());

    f->options = skua_client_options_new();
    skua_client_options_set_directory(f->options, f->directory);
    skua_client_options_set_driver_timeout_ms(f->options, 600000);
    skua_client_options_set_own_thread(f->options, false);
    skua_client_options_on_wait(f->options, fake_work, f);
    skua_client_options_on_error(f->options, fake_on_error, f);
    fake_reconnect(f);
    return 0;
}

static inline int fake_tear_down(void **state)
{
    struct fake *f = *state;
    struct error err;
    skua_client_close(f->client);
    skua_client_options_free(f->options);
    counter_pool_close(&f->pool);
    os_file_unmap(&f->cnc_mapping);
    os_file_unmap(&f->log_mapping);
    os_file_unlink(f->cnc_path, &err);
    os_file_unlink(f->log_path, &err);
    int rc = os_directory_remove(f->directory, &err);
    free(f);
    return rc;
}

static inline struct skua_publication *fake_publish(struct fake *f, unsigned flags)
{
    struct skua_publication *publication;
    assert_int_equal(skua_publication_add(f->client, "aeron:ipc", STREAM, flags, &publication), 0);
    return publication;
}

static inline struct skua_subscription *fake_subscribe(struct fake *f, unsigned flags)
{
    struct skua_subscription *subscription;
    assert_int_equal(skua_subscription_add(f->client, "aeron:ipc", STREAM, flags, &subscription),
                     0);
    return subscription;
}

#define assert_last_error_has(text) assert_non_null(strstr(skua_last_error(), text))
#define TEST(name) cmocka_unit_test_setup_teardown(name, fake_set_up, fake_tear_down)

/* As the driver: cleans up to a position, and opens the window beyond it. */
static inline void fake_move_window(struct fake *f, int64_t *cleaned, int64_t position)
{
    while (*cleaned < position)
        *cleaned = log_clean(&f->log, *cleaned, position);
    counter_set(f->limit, position + TERM / 2);
}

/* Makes the driver work through the client's own mappings. ThreadSanitizer knows memory by its
 * address, and would otherwise not see that the limit orders the threads. */
static inline void fake_share_mappings(struct fake *f, const struct skua_publication *publication)
{
    f->limit = counters_value(client_counters(f->client), f->limit_id);
    f->log = publication->log;
}
