/* Client commands into a live driver. Each line of the input is one step:
 *
 *     <verb><client><stream><target><text>
 *
 * The verbs 'a' to 'r' are the command types 0x01 to 0x12, and the next three are digits. A line's
 * correlation id is 1000 plus its number, `target` names an earlier line, and the text is the
 * channel, label or reason. '!' sends the rest of the line as a type byte and a raw payload, and
 * any other verb lets time pass. Every well-formed request must get exactly one answer. */
#include "live_driver.h"

#include "shm/events.h"

#include <assert.h>

enum { MAX_STEPS = 40, PREFIX_LENGTH = 4 };

struct exchange {
    struct broadcast_listener events;
    int answers_owed[MAX_STEPS];
    bool ids_are_forged; /* A raw command may carry any id, so answers cannot be counted. */
};

static bool has_answer(enum command_type type)
{
    return type != COMMAND_KEEPALIVE && type != COMMAND_CLIENT_CLOSE &&
           type != COMMAND_TERMINATE_DRIVER;
}

static bool is_answer(enum event_type type)
{
    return type != EVENT_IMAGE_AVAILABLE && type != EVENT_IMAGE_UNAVAILABLE &&
           type != EVENT_COUNTER_UNAVAILABLE && type != EVENT_PUBLICATION_ERROR;
}

static void read_events(struct exchange *exchange)
{
    uint8_t payload[EVENT_MAX_LENGTH + 1];
    struct broadcast_record record = {.payload = payload, .capacity = sizeof payload};
    enum broadcast_read result;
    while ((result = broadcast_read(&exchange->events, &record)) == BROADCAST_RECORD) {
        struct event event;
        struct error err;
        int rc = event_decode(&event, record.type, payload, record.length, &err);
        assert(rc == 0 && record.length <= EVENT_MAX_LENGTH);
        NOTE("%s %ld %.*s", event_name(record.type), event.id, event.text.length, event.text.data);
        if (is_answer(event.type) && event.id >= LIVE_FIRST_ID &&
            event.id < LIVE_FIRST_ID + MAX_STEPS)
            exchange->answers_owed[event.id - LIVE_FIRST_ID]--;
    }
    exchange->ids_are_forged |= result == BROADCAST_LAPPED;
}

static void send_command(struct exchange *exchange, int number, const char *line, int32_t length)
{
    struct field text = {line + PREFIX_LENGTH, length - PREFIX_LENGTH};
    int32_t stream_id = line[2] - '0';
    struct command command = {
        .type = (enum command_type)(line[0] - 'a' + 1),
        .client_id = LIVE_FIRST_CLIENT_ID + (line[1] & 3),
        .correlation_id = LIVE_FIRST_ID + number,
        .registration_id = LIVE_FIRST_ID + line[3] - '0',
        .destination_id = LIVE_FIRST_ID + stream_id,
        .stream_id = stream_id,
        .counter_type_id = stream_id,
        .revoke = stream_id & 1,
        .channel = text,
        .key = {text.data, min_i32(text.length, COUNTER_KEY_CAPACITY)},
        .label = text,
        .reason = text,
        .token = text,
    };
    if (live_send(&command) && has_answer(command.type))
        exchange->answers_owed[number]++;
}

static void step(struct exchange *exchange, int number, const char *line, int32_t length)
{
    if (length >= 2 && line[0] == '!') {
        exchange->ids_are_forged = true;
        ring_write(&LIVE_NODE->cnc.ring, line[1], line + 2, length - 2);
    } else if (length >= PREFIX_LENGTH && line[0] >= 'a' && line[0] <= 'r') {
        send_command(exchange, number, line, length);
    } else {
        live_run(10 * US << 2 * (length % 10));
        read_events(exchange);
    }
}

/* They last as long as the driver does. */
static void allow_for_static_counters(void)
{
    struct counter_info info;
    for (int32_t id = SYSTEM_COUNTER_COUNT; counters_next(&LIVE_NODE->cnc.counters, id, &info);
         id = info.id + 1) {
        bool is_the_drivers = strncmp(info.label, "fc-receivers: ", 14) == 0 ||
                              strncmp(info.label, "rcv-cc-cubic-", 13) == 0;
        LIVE_NODE->idle_counters += info.owner_id == COUNTER_NO_OWNER && !is_the_drivers;
    }
}

/* A URI may ask for any linger, so that what is still there at the end proves nothing. */
static bool may_linger(const uint8_t *data, size_t size)
{
    return memmem(data, size, "linger=", 7) != NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    live_prepare();
    live_start();
    struct exchange exchange = {0};
    broadcast_listener_init(&exchange.events, &LIVE_NODE->cnc.broadcast);
    const char *line = (const char *)data;
    const char *end = line + size;
    for (int number = 0; number < MAX_STEPS && line < end; number++) {
        const char *newline = memchr(line, '\n', (size_t)(end - line));
        step(&exchange, number, line, (int32_t)((newline ? newline : end) - line));
        line = newline ? newline + 1 : end;
    }

    for (int i = 0; i < 10; i++) {
        live_run(500 * MS);
        read_events(&exchange);
    }
    for (int number = 0; number < MAX_STEPS && !exchange.ids_are_forged; number++) {
        if (exchange.answers_owed[number] != 0)
            machine_fail("line %d is owed %d answers", number, exchange.answers_owed[number]);
    }
    live_require(!machine.failed);
    if (may_linger(data, size)) {
        live_require(world_shut_down());
        return 0;
    }
    allow_for_static_counters();
    return live_finish();
}
