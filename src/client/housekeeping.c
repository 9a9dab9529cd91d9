/* The client's duty cycle: it reads the driver's events, watches the driver's heartbeat, and keeps
 * up its own. */
#include "client/lock.h"
#include "client/publication.h"
#include "client/subscription.h"
#include "os/clock.h"
#include "os/process.h"

#include <inttypes.h>
#include <stdio.h>

/* Bounds the time for which one round holds the lock, and keeps the heartbeat going in a flood. */
enum { EVENTS_PER_ROUND = 1024 };

/* Stock drivers do not cut their events. A log path of 4096 bytes still fits in this. */
enum { EVENT_CAPACITY = 2 * EVENT_MAX_LENGTH };

static void lose_driver(struct skua_client *client, const char *reason)
{
    handles_end_all(client, reason);
    client_report(client, skua_client_status(client));
}

static void lose_to_timeout(struct skua_client *client)
{
    lose_driver(client, "the driver has timed this client out\n"
                        "a callback or the whole process stalled, or skua_client_work was not "
                        "called; connect again");
}

static void adopt_heartbeat_counter(struct skua_client *client, int32_t counter_id)
{
    char text[COUNTER_LABEL_CAPACITY];
    snprintf(text, sizeof text, " name=%s version=skua-" SKUA_VERSION " pid=%" PRId64,
             client->options.name, os_pid());
    if (counters_is(client_counters(client), counter_id, COUNTER_TYPE_CLIENT_HEARTBEAT,
                    skua_client_id(client)))
        counters_append_label(client_counters(client), counter_id, text);
    client->heartbeat_counter_id = counter_id;
    client->next_keepalive_ns = 0;
}

static void on_counter(struct skua_client *client, const struct event *event)
{
    bool available = event->type == EVENT_COUNTER_READY;
    if (available && event->id == skua_client_id(client))
        adopt_heartbeat_counter(client, event->counter_id);
    handles_on_reply(client, event);
    if (client->options.on_counter)
        client->options.on_counter(client->options.counter_context, event->id, event->counter_id,
                                   available);
}

static void dispatch(struct skua_client *client, const struct event *event)
{
    switch (event->type) {
    case EVENT_IMAGE_AVAILABLE:
        subscription_on_image_available(client, event);
        break;
    case EVENT_IMAGE_UNAVAILABLE:
        subscription_on_image_unavailable(client, event);
        break;
    case EVENT_PUBLICATION_ERROR:
        publication_on_error(client, event);
        break;
    case EVENT_COUNTER_READY:
    case EVENT_COUNTER_UNAVAILABLE:
        on_counter(client, event);
        break;
    case EVENT_CLIENT_TIMEOUT:
        if (event->id == skua_client_id(client))
            lose_to_timeout(client);
        break;
    default:
        handles_on_reply(client, event);
        break;
    }
}

static void on_record(struct skua_client *client, const struct broadcast_record *record)
{
    struct event event;
    struct error err;
    if (event_decode(&event, record->type, record->payload, record->length, &err) == 0) {
        dispatch(client, &event);
    } else if (record->type == EVENT_ERROR && record->length == record->capacity) {
        event.text = field_of("the driver refused, with a text too long to read; see its errors");
        dispatch(client, &event);
    } else if (err.code != ERROR_UNKNOWN_COMMAND) {
        /* An unknown type is passed over, since a newer driver may have added it. */
        client_report(client, failure(SKUA_ERROR_SYSTEM, "%s", err.text));
    }
}

static int read_events(struct skua_client *client)
{
    uint8_t payload[EVENT_CAPACITY];
    struct broadcast_record record = {.payload = payload, .capacity = sizeof payload};
    int count = 0;
    for (; count < EVENTS_PER_ROUND && !client->lost; count++) {
        enum broadcast_read result = broadcast_read(&client->events, &record);
        if (result == BROADCAST_EMPTY)
            break;
        if (result == BROADCAST_RECORD)
            on_record(client, &record);
        else
            lose_driver(client, "this client fell behind the driver's events and missed some\n"
                                "keep callbacks short, or raise aeron.clients.buffer.length; "
                                "connect again");
    }
    return count;
}

/* Watches for the heartbeat to change, not for its age, so that the wall clock may step. */
static void watch_driver(struct skua_client *client, int64_t now_ns)
{
    int64_t heartbeat_ms = cnc_heartbeat_ms(&client->connection.cnc);
    if (heartbeat_ms == CNC_HEARTBEAT_CLOSED) {
        lose_driver(client, "the driver has shut down\nstart it, and connect again");
    } else if (heartbeat_ms != client->driver_heartbeat_ms) {
        client->driver_heartbeat_ms = heartbeat_ms;
        client->driver_seen_ns = now_ns;
    } else if (now_ns - client->driver_seen_ns >
               client->options.driver_timeout_ms * MILLISECOND_NS) {
        lose_driver(client, "the driver has shown no sign of life within the driver time-out\n"
                            "check that it is running, and connect again");
    }
}

static void keep_alive(struct skua_client *client, int64_t now_ns)
{
    int32_t id = client->heartbeat_counter_id;
    if (id == COUNTER_NONE || now_ns < client->next_keepalive_ns)
        return;
    client->next_keepalive_ns = now_ns + client->keepalive_interval_ns;
    const struct counters *counters = client_counters(client);
    if (counters_is(counters, id, COUNTER_TYPE_CLIENT_HEARTBEAT, skua_client_id(client)))
        counter_set(counters_value(counters, id), os_epoch_ms());
    else
        lose_to_timeout(client);
}

/* One round of events and timers, under the lock. Returns the amount of work. */
static int housekeep(struct skua_client *client)
{
    if (client->lost)
        return 0;
    /* The clock is read before the events. An answer or a heartbeat that came before this time is
     * then seen below, and cannot be judged late. */
    int64_t now_ns = os_monotonic_ns();
    int work = connection_flush(&client->connection) + read_events(client);
    if (!client->lost)
        watch_driver(client, now_ns);
    if (!client->lost)
        keep_alive(client, now_ns);
    handles_expire(client, now_ns);
    return work;
}

int skua_client_work(struct skua_client *client)
{
    client_lock(client);
    int work = client_in_callback(client) ? 0 : housekeep(client);
    client_unlock(client);
    return client->lost ? skua_client_status(client) : work;
}
