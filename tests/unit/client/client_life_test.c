/* Handles from their request to their end, with a driver that refuses, stalls or goes away. */
#include "bell/bell.h"
#include "fake_driver.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>

static void ignore(void *context, const void *data, size_t length, const struct skua_header *header)
{
    (void)context, (void)data, (void)length, (void)header;
}

static bool is_log_mapped_by_client(const struct fake *f)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    assert_non_null(maps);
    int count = 0;
    for (char line[512]; fgets(line, sizeof line, maps);)
        count += strstr(line, f->log_path) != NULL;
    fclose(maps);
    return count > 1;
}

static void connecting_says_what_is_wrong_with_the_directory(void **state)
{
    struct fake *f = *state;
    struct skua_client *client;
    skua_client_options_on_wait(f->options, NULL, NULL);
    skua_client_options_set_connect_timeout_ms(f->options, 0);
    const struct {
        int64_t heartbeat_ms;
        const char *text;
    } cases[] = {{CNC_HEARTBEAT_CLOSED, "shut down"}, {1, "last sign of life"}, {0, "starting"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cnc_set_heartbeat(&f->cnc, cases[i].heartbeat_ms);
        assert_int_equal(skua_connect_with(f->options, &client), SKUA_ERROR_NO_DRIVER);
        assert_last_error_has(cases[i].text);
        assert_last_error_has(f->directory);
        assert_null(client);
    }
    f->cnc.header->version = 1 << 16;
    assert_int_equal(skua_connect_with(f->options, &client), SKUA_ERROR_SYSTEM);
    assert_int_equal(remove(f->cnc_path), 0);
    assert_int_equal(skua_terminate_driver(f->directory, NULL, 0), SKUA_ERROR_NO_DRIVER);
    assert_last_error_has("start skuad");
}

static void a_refusal_brings_the_drivers_text_and_code_and_needs_no_removal(void **state)
{
    struct fake *f = *state;
    struct skua_publication *publication;
    f->refusal_code = ERROR_INVALID_CHANNEL;
    assert_int_equal(skua_publication_add(f->client, "x", 1, 0, &publication), SKUA_ERROR_REFUSED);
    assert_string_equal(skua_last_error(), "not today");
    assert_int_equal(skua_last_driver_code(), 1);
    assert_null(publication);

    f->refusal_code = ERROR_TRY_AGAIN;
    publication = fake_publish(f, SKUA_NO_WAIT);
    assert_int_equal(skua_publication_ready(publication), 0);
    assert_int_equal(skua_publication_offer(publication, "", 0), SKUA_NOT_CONNECTED);
    fake_settle(f);
    assert_int_equal(skua_publication_ready(publication), SKUA_ERROR_BUSY);
    assert_int_equal(skua_publication_offer(publication, "", 0), SKUA_ERROR_BUSY);
    skua_publication_close(publication);
    fake_settle(f);
    assert_int_equal(f->counts[COMMAND_REMOVE_PUBLICATION], 0);
}

static void what_was_closed_before_its_answer_is_removed_after_it(void **state)
{
    struct fake *f = *state;
    struct skua_subscription *subscription = fake_subscribe(f, SKUA_NO_WAIT);
    int64_t id = skua_subscription_registration_id(subscription);
    skua_subscription_close(subscription);
    fake_settle(f);
    assert_int_equal(f->command.type, COMMAND_REMOVE_SUBSCRIPTION);
    assert_int_equal(f->command.registration_id, id);
}

static void an_unanswered_add_times_out_and_a_late_answer_is_undone(void **state)
{
    struct fake *f = *state;
    skua_client_options_set_driver_timeout_ms(f->options, 20);
    cnc_set_heartbeat(&f->cnc, os_epoch_ms() + 600000);
    fake_reconnect(f);
    f->silent = true;
    struct skua_subscription *subscription = fake_subscribe(f, SKUA_NO_WAIT);
    while (skua_subscription_ready(subscription) == 0)
        fake_settle(f);
    assert_int_equal(skua_subscription_ready(subscription), SKUA_ERROR_TIMEOUT);
    assert_last_error_has("add subscription");
    f->silent = false;
    fake_settle(f);
    skua_subscription_close(subscription);
    fake_settle(f);
    assert_int_equal(f->counts[COMMAND_REMOVE_SUBSCRIPTION], 1);

    while (skua_client_work(f->client) >= 0)
        continue;
    assert_non_null(strstr(f->error_text, "no sign of life"));
}

static void commands_wait_their_turn_while_the_ring_is_full(void **state)
{
    struct fake *f = *state;
    struct skua_subscription *last = NULL;
    for (int i = 0; i < 2000; i++)
        last = fake_subscribe(f, SKUA_NO_WAIT);
    fake_settle(f);
    assert_int_equal(f->counts[COMMAND_ADD_SUBSCRIPTION], 2000);
    assert_int_equal(f->command.correlation_id, skua_subscription_registration_id(last));
    assert_int_equal(skua_subscription_ready(last), 1);
}

static void the_client_names_itself_and_beats_until_its_counter_is_taken_away(void **state)
{
    struct fake *f = *state;
    skua_client_options_set_name(f->options, "pricer");
    fake_reconnect(f);
    fake_subscribe(f, 0);
    struct counter_info info;
    assert_true(counters_read(&f->cnc.counters, f->heartbeat_id, &info));
    assert_non_null(strstr(info.label, " name=pricer "));
    assert_true(info.value > 1);

    counter_pool_free(&f->pool, f->heartbeat_id, 0);
    counter_set(counters_value(&f->cnc.counters, f->heartbeat_id), 5);
    assert_int_equal(skua_client_work(f->client), SKUA_ERROR_CLOSED);
    assert_last_error_has("timed this client out");
    assert_int_equal(counter_get(counters_value(&f->cnc.counters, f->heartbeat_id)), 5);
}

static void handles_outlive_the_driver_and_say_that_it_is_gone(void **state)
{
    struct fake *f = *state;
    struct skua_publication *publication = fake_publish(f, 0);
    struct skua_subscription *subscription = fake_subscribe(f, 0);
    fake_add_image(f, subscription, LOG_ID, 0);
    assert_int_equal(skua_publication_offer(publication, "", 0), 32);
    cnc_set_heartbeat(&f->cnc, CNC_HEARTBEAT_CLOSED);
    for (int i = 0; i < 2; i++)
        assert_int_equal(skua_client_work(f->client), SKUA_ERROR_CLOSED);
    assert_int_equal(f->error_count, 1);
    assert_int_equal(skua_publication_offer(publication, "", 0), SKUA_ERROR_CLOSED);
    assert_int_equal(skua_subscription_poll(subscription, ignore, NULL, 1), SKUA_ERROR_CLOSED);
    assert_last_error_has("shut down");
    assert_int_equal(skua_publication_session_id(publication), SESSION);
    skua_publication_close(publication);
    assert_int_equal(skua_publication_add(f->client, "x", 1, 0, &publication), SKUA_ERROR_CLOSED);
}

static void unknown_events_pass_but_missed_ones_end_the_client(void **state)
{
    struct fake *f = *state;
    broadcast_write(&f->cnc.broadcast, 0x0FFF, "from the future", 15);
    fake_send(f, (struct event){.type = EVENT_CLIENT_TIMEOUT, .id = skua_client_id(f->client) + 1});
    assert_int_equal(skua_client_work(f->client), 2);
    assert_int_equal(f->error_count, 0);
    for (int i = 0; i < FAKE_CAPACITY / 16; i++)
        fake_send(f, (struct event){.type = EVENT_SUCCESS});
    assert_int_equal(skua_client_work(f->client), SKUA_ERROR_CLOSED);
    assert_last_error_has("fell behind");
}

static void a_retained_image_keeps_its_log_and_its_last_facts(void **state)
{
    struct fake *f = *state;
    struct skua_subscription *subscription = fake_subscribe(f, 0);
    fake_add_image(f, subscription, LOG_ID, 64);
    assert_int_equal(skua_subscription_poll(subscription, ignore, NULL, 1), 0);
    struct skua_image *image = skua_subscription_retain_image(subscription, 0);
    assert_null(skua_subscription_retain_image(subscription, 1));
    assert_false(skua_image_is_end_of_stream(image));
    log_set_end_of_stream(&f->log, 64);
    fake_remove_image(f, subscription, LOG_ID);
    log_set_revoked(&f->log);

    assert_int_equal(skua_subscription_poll(subscription, ignore, NULL, 1), 0);
    fake_settle(f);
    assert_true(is_log_mapped_by_client(f));
    assert_true(skua_image_is_end_of_stream(image) && !skua_image_is_revoked(image));
    assert_true(!skua_image_is_available(image) && skua_image_join_position(image) == 64);
    skua_image_release(image);
    fake_settle(f);
    assert_false(is_log_mapped_by_client(f));
}

static void a_log_that_cannot_be_opened_is_reported_and_its_publication_removed(void **state)
{
    struct fake *f = *state;
    assert_int_equal(remove(f->log_path), 0);
    struct skua_subscription *subscription = fake_subscribe(f, 0);
    fake_add_image(f, subscription, LOG_ID, 0);
    assert_int_equal(skua_subscription_image_count(subscription), 0);
    assert_non_null(strstr(f->error_text, f->log_path));
    struct skua_publication *publication;
    assert_int_equal(skua_publication_add(f->client, "x", 1, 0, &publication), SKUA_ERROR_SYSTEM);
    fake_settle(f);
    assert_int_equal(f->counts[COMMAND_REMOVE_PUBLICATION], 1);
}

static void an_image_that_was_gone_before_the_client_heard_of_it_is_reported(void **state)
{
    struct fake *f = *state;
    struct skua_subscription *subscription = fake_subscribe(f, 0);
    int32_t counter_id = fake_announce_image(f, subscription, LOG_ID, 0);
    counter_pool_free(&f->pool, counter_id, 0);
    assert_int_equal(remove(f->log_path), 0);
    fake_remove_image(f, subscription, LOG_ID);
    assert_int_equal(skua_subscription_image_count(subscription), 0);
    assert_int_equal(skua_subscription_missed_image_count(subscription), 1);
    assert_int_equal(f->error_count, 1);
}

static void an_image_whose_counter_has_gone_to_another_owner_is_never_read(void **state)
{
    struct fake *f = *state;
    struct skua_subscription *subscription = fake_subscribe(f, 0);
    skua_publication_offer(fake_publish(f, 0), "", 0);
    int32_t id = fake_announce_image(f, subscription, LOG_ID, 0);
    counter_pool_free(&f->pool, id, 0);
    struct error err;
    struct counter_params params = {.type_id = 1001};
    assert_int_equal(counter_pool_allocate(&f->pool, &params, INT32_MAX, &err), id);

    fake_settle(f);
    assert_int_equal(skua_subscription_poll(subscription, ignore, NULL, 1), 0);
    assert_int_equal(counter_get(counters_value(&f->cnc.counters, id)), 0);
    assert_int_equal(skua_subscription_missed_image_count(subscription), 1);
    assert_int_equal(f->error_count, 1);
}

static void a_refusal_wakes_a_poller_that_did_not_wait_for_the_answer(void **state)
{
    struct fake *f = *state;
    struct error err;
    assert_int_equal(bell_create(f->directory, 4096, &err), 0);
    fake_reconnect(f);
    char path[128];
    snprintf(path, sizeof path, "%s/" BELL_FILE_NAME, f->directory);
    assert_int_equal(remove(path), 0);

    struct skua_subscription *subscription = fake_subscribe(f, SKUA_NO_WAIT);
    struct pollfd input = {.fd = skua_subscription_descriptor(subscription), .events = POLLIN};
    assert_int_equal(skua_subscription_arm(subscription), 0);
    f->refusal_code = ERROR_INVALID_CHANNEL;
    fake_settle(f);
    assert_int_equal(poll(&input, 1, 0), 1);
    assert_int_equal(skua_subscription_arm(subscription), SKUA_ERROR_REFUSED);
}

struct caller {
    struct fake *fake;
    struct skua_subscription *subscription;
    struct skua_publication *publication;
    int waiting_add_result, unavailable_count;
};

static void add_and_close(void *context, struct skua_image *image)
{
    struct caller *caller = context;
    caller->waiting_add_result =
        skua_publication_add(caller->fake->client, "x", 1, 0, &caller->publication);
    caller->publication = fake_publish(caller->fake, SKUA_NO_WAIT);
    skua_subscription_close(caller->subscription);
    assert_string_equal(skua_image_source(image), "aeron:ipc");
}

static void count_unavailable(void *context, struct skua_image *image)
{
    ((struct caller *)context)->unavailable_count += !skua_image_is_available(image);
}

static void a_callback_may_add_and_close_but_not_wait(void **state)
{
    struct fake *f = *state;
    struct caller caller = {.fake = f};
    struct skua_subscription_options *options = skua_subscription_options_new();
    skua_subscription_options_on_image(options, add_and_close, count_unavailable, &caller);
    assert_int_equal(
        skua_subscription_add_with(f->client, "x", 1, 0, options, &caller.subscription), 0);
    skua_subscription_options_free(options);
    fake_add_image(f, caller.subscription, LOG_ID, 0);
    assert_int_equal(caller.waiting_add_result, SKUA_ERROR_USAGE);
    assert_int_equal(caller.unavailable_count, 1);
    assert_int_equal(skua_publication_ready(caller.publication), 1);
    assert_int_equal(f->counts[COMMAND_REMOVE_SUBSCRIPTION], 1);
}

static void lose_the_image(void *context, const void *data, size_t length,
                           const struct skua_header *header)
{
    (void)data, (void)length;
    struct caller *caller = context;
    fake_remove_image(caller->fake, caller->subscription, skua_image_id(skua_header_image(header)));
}

/* The driver no longer holds publishers back for it, so what follows may be overwritten. */
static void a_poll_ends_with_the_handler_that_outlasts_its_image(void **state)
{
    struct fake *f = *state;
    struct caller caller = {.fake = f, .subscription = fake_subscribe(f, 0)};
    struct skua_publication *publication = fake_publish(f, 0);
    _Atomic int64_t *consumed = fake_add_image(f, caller.subscription, LOG_ID, 0);
    for (int i = 0; i < 3; i++)
        skua_publication_offer(publication, "", 0);
    assert_int_equal(skua_subscription_poll(caller.subscription, lose_the_image, &caller, 9), 1);
    assert_int_equal(*consumed, 0);
}

static void an_old_driver_gets_only_commands_that_it_knows(void **state)
{
    struct fake *f = *state;
    int32_t session_id;
    assert_int_equal(skua_client_next_session_id(f->client, 1, &session_id), 0);
    struct skua_destination *destination;
    struct skua_publication *publication = fake_publish(f, 0);
    assert_int_equal(skua_publication_add_destination(publication, "x", 0, &destination), 0);
    skua_destination_close(destination);
    fake_settle(f);
    assert_int_equal(f->counts[COMMAND_NEXT_SESSION_ID], 0);
    assert_int_equal(f->command.type, COMMAND_REMOVE_SEND_DESTINATION);
    assert_int_equal(f->command.registration_id, LOG_ID);
}

static void a_destination_that_nobody_holds_fails_to_the_error_handler(void **state)
{
    struct fake *f = *state;
    struct skua_subscription *subscription = fake_subscribe(f, 0);
    f->refusal_code = ERROR_GENERIC;
    assert_int_equal(skua_subscription_add_destination(subscription, "x", SKUA_NO_WAIT, NULL), 0);
    fake_settle(f);
    assert_string_equal(f->error_text, "not today");
}

struct sightings {
    int available, unavailable, visited;
};

static void count_counter(void *context, int64_t registration_id, int32_t counter_id,
                          bool available)
{
    struct sightings *sightings = context;
    if (registration_id == 55 && counter_id == 7)
        ++*(available ? &sightings->available : &sightings->unavailable);
}

static bool visit_until_ours(void *context, const struct skua_counter_info *info)
{
    ((struct sightings *)context)->visited++;
    return !(info->type_id == 1001 && info->value == 42 && strcmp(info->label, "ours") == 0);
}

static void other_clients_counters_are_announced_and_can_be_visited(void **state)
{
    struct fake *f = *state;
    struct sightings sightings = {0};
    skua_client_options_on_counter(f->options, count_counter, &sightings);
    fake_reconnect(f);
    fake_send(f, (struct event){.type = EVENT_COUNTER_READY, .id = 55, .counter_id = 7});
    fake_send(f, (struct event){.type = EVENT_COUNTER_UNAVAILABLE, .id = 55, .counter_id = 7});
    fake_settle(f);
    assert_true(sightings.available == 1 && sightings.unavailable == 1);

    struct counter_params params = {.type_id = 1001, .value = 42};
    counter_params_label(&params, "ours");
    int32_t id = fake_counter(f, &params);
    fake_counter(f, &params);
    skua_client_visit_counters(f->client, visit_until_ours, &sightings);
    assert_int_equal(sightings.visited, id + 1);
}

static void one_image_can_be_polled_alone_until_it_is_unavailable(void **state)
{
    struct fake *f = *state;
    struct skua_publication *publication = fake_publish(f, 0);
    struct skua_subscription *subscription = fake_subscribe(f, 0);
    assert_int_equal(skua_publication_stream_id(publication), STREAM);
    assert_int_equal(skua_subscription_stream_id(subscription), STREAM);
    assert_string_equal(skua_publication_channel(publication), "aeron:ipc");
    assert_int_equal(skua_publication_max_message_length(publication), TERM / 8);
    _Atomic int64_t *first = fake_add_image(f, subscription, LOG_ID, 0);
    _Atomic int64_t *second = fake_add_image(f, subscription, LOG_ID + 1, 0);
    for (int i = 0; i < 2; i++)
        skua_publication_offer(publication, "", 0);

    /* Never released: closing the client frees it. */
    struct skua_image *image = skua_subscription_retain_image(subscription, 1);
    assert_int_equal(skua_image_poll(image, ignore, NULL, 1), 1);
    fake_remove_image(f, subscription, LOG_ID + 1);
    assert_int_equal(skua_image_poll(image, ignore, NULL, 1), 0);
    assert_true(*first == 0 && *second == 32);
}

struct poller {
    struct skua_subscription *subscription;
    _Atomic bool stop;
    _Atomic int message_count;
};

static void *poll_until_stopped(void *argument)
{
    struct poller *poller = argument;
    while (!poller->stop) {
        poller->message_count += skua_subscription_poll(poller->subscription, ignore, NULL, 5);
        skua_image_release(skua_subscription_retain_image(poller->subscription, 0));
        sched_yield();
    }
    return NULL;
}

static void images_come_and_go_under_a_running_poller(void **state)
{
    struct fake *f = *state;
    skua_client_options_set_own_thread(f->options, true);
    fake_reconnect(f);
    struct skua_publication *publication = fake_publish(f, 0);
    for (int i = 0; i < 500; i++)
        skua_publication_offer(publication, "", 0);
    skua_publication_close(publication);
    struct poller poller = {.subscription = fake_subscribe(f, 0)};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, poll_until_stopped, &poller), 0);
    for (int i = 0; i < 200; i++) {
        int before = poller.message_count;
        fake_add_image(f, poller.subscription, LOG_ID + i, 0);
        while (poller.message_count == before)
            sched_yield();
        fake_remove_image(f, poller.subscription, LOG_ID + i);
    }
    poller.stop = true;
    pthread_join(thread, NULL);
    skua_subscription_close(poller.subscription);
    assert_false(is_log_mapped_by_client(f));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(connecting_says_what_is_wrong_with_the_directory),
        TEST(a_refusal_brings_the_drivers_text_and_code_and_needs_no_removal),
        TEST(what_was_closed_before_its_answer_is_removed_after_it),
        TEST(an_unanswered_add_times_out_and_a_late_answer_is_undone),
        TEST(commands_wait_their_turn_while_the_ring_is_full),
        TEST(the_client_names_itself_and_beats_until_its_counter_is_taken_away),
        TEST(handles_outlive_the_driver_and_say_that_it_is_gone),
        TEST(unknown_events_pass_but_missed_ones_end_the_client),
        TEST(a_retained_image_keeps_its_log_and_its_last_facts),
        TEST(a_log_that_cannot_be_opened_is_reported_and_its_publication_removed),
        TEST(an_image_that_was_gone_before_the_client_heard_of_it_is_reported),
        TEST(an_image_whose_counter_has_gone_to_another_owner_is_never_read),
        TEST(a_refusal_wakes_a_poller_that_did_not_wait_for_the_answer),
        TEST(a_callback_may_add_and_close_but_not_wait),
        TEST(a_poll_ends_with_the_handler_that_outlasts_its_image),
        TEST(an_old_driver_gets_only_commands_that_it_knows),
        TEST(a_destination_that_nobody_holds_fails_to_the_error_handler),
        TEST(other_clients_counters_are_announced_and_can_be_visited),
        TEST(one_image_can_be_polled_alone_until_it_is_unavailable),
        TEST(images_come_and_go_under_a_running_poller),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
