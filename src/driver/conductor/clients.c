#include "driver/conductor/clients.h"

#include "driver/conductor/handles.h"
#include "driver/conductor/subscriptions.h"
#include "driver/conductor/transaction.h"
#include "driver/conductor/user_counters.h"
#include "os/clock.h"

#include <inttypes.h>

#define HEARTBEAT_CLOSED 0
#define FIRST_MINOR_WITH_LONG_EVENTS 47

struct client *client_attach(struct conductor *c, const struct client_record *record)
{
    struct client *client = NEW(struct client);
    client->record = *record;
    client->heartbeat_ms = counter_get(counter_of(c, record->counter_id));
    client->heard_ns = c->now_ns;
    JOURNAL_ADD(&c->journal, client, RECORD_CLIENT, NULL);
    index_put(c, INDEX_CLIENT, record->id, client);
    list_append(&c->clients, &client->node);
    if (c->host.on_client)
        c->host.on_client(c->host.user, record->id, true);
    return client;
}

struct client *clients_register(struct conductor *c, int64_t id, struct error *err)
{
    struct client *client = index_get(c, INDEX_CLIENT, id);
    if (client)
        return client;
    if ((int64_t)c->clients.count >= c->config->limit_clients) {
        error_record(err, ERROR_GENERIC, 0,
                     "the driver has its limit of %" PRId64
                     " clients; close some, or raise skua.limit.clients",
                     c->config->limit_clients);
        return NULL;
    }
    struct counter_params params = {0};
    counter_params_heartbeat(&params, id, os_epoch_ms());
    struct client_record record = {.id = id, .counter_id = counter_create(c, &params, err)};
    if (record.counter_id < 0)
        return NULL;
    stage_event(
        c, &(struct event){.type = EVENT_COUNTER_READY, .id = id, .counter_id = record.counter_id});
    return client_attach(c, &record);
}

int clients_check_stream_limit(const struct conductor *c, struct error *err)
{
    if ((int64_t)c->stream_count < c->config->limit_streams)
        return 0;
    return error_set(err, 0,
                     "the driver has its limit of %" PRId64
                     " publications and subscriptions; close some, or raise skua.limit.streams",
                     c->config->limit_streams);
}

bool clients_take_long_events(const struct conductor *c)
{
    static const char prefix[] = " version=1.";
    LIST_EACH (struct client, client, &c->clients, node) {
        struct counter_info heartbeat;
        const char *version =
            counters_read(&c->cnc->counters, client->record.counter_id, &heartbeat)
                ? strstr(heartbeat.label, prefix)
                : NULL;
        if (version && strtol(version + strlen(prefix), NULL, 10) < FIRST_MINOR_WITH_LONG_EVENTS)
            return false;
    }
    return true;
}

static void set_heartbeat(struct conductor *c, int64_t id, int64_t value)
{
    const struct client *client = index_get(c, INDEX_CLIENT, id);
    if (client)
        counter_set(counter_of(c, client->record.counter_id), value);
}

void clients_keep_alive(struct conductor *c, int64_t id)
{
    set_heartbeat(c, id, os_epoch_ms());
}

void clients_close(struct conductor *c, int64_t id)
{
    set_heartbeat(c, id, HEARTBEAT_CLOSED);
}

static void client_remove(struct conductor *c, struct client *client)
{
    stage_event(c, &(struct event){.type = EVENT_COUNTER_UNAVAILABLE,
                                   .id = client->record.id,
                                   .counter_id = client->record.counter_id});
    LIST_EACH (struct handle, handle, &client->handles, node)
        handle_remove(c, handle);
    LIST_EACH (struct user_counter, counter, &client->counters, node)
        user_counter_remove(c, counter);
    LIST_EACH (struct subscription, subscription, &client->subscriptions, owner_node)
        subscription_remove(c, subscription);

    if (c->host.on_client)
        c->host.on_client(c->host.user, client->record.id, false);
    counter_retire(c, client->record.counter_id);
    journal_forget(&c->journal, &client->durable);
    index_remove(c, INDEX_CLIENT, client->record.id, client);
    list_remove(&c->clients, &client->node);
    free(client);
}

/* A client is alive while its heartbeat changes, whatever time that shows: the wall clock can step.
 * The time shown only places the change between the last tick and this one. */
static void observe(struct conductor *c, struct client *client, int64_t now_ms)
{
    int64_t heartbeat_ms = counter_get(counter_of(c, client->record.counter_id));
    if (heartbeat_ms == client->heartbeat_ms)
        return;
    int64_t unobserved_ms =
        min_i64(c->now_ns - c->last_tick_ns, c->config->timer_interval_ns) / MILLISECOND_NS;
    int64_t age_ms = now_ms - clamp_i64(heartbeat_ms, now_ms - unobserved_ms, now_ms);
    client->heartbeat_ms = heartbeat_ms;
    client->heard_ns = c->now_ns - age_ms * MILLISECOND_NS;
}

/* Removing a client ends its logs, which subscribers see before the commit. So the verdict is
 * committed first: a recovery must not bring back a client whose streams have ended. */
static void time_out(struct conductor *c, const struct client *client)
{
    count_event(c, SYSTEM_CLIENT_TIMEOUTS);
    stage_event(c, &(struct event){.type = EVENT_CLIENT_TIMEOUT, .id = client->record.id});
    transaction_commit(c);
    clients_close(c, client->record.id);
}

void clients_tick(struct conductor *c)
{
    /* While the driver was stopped its clients may have been too, so that time does not count. */
    int64_t lateness_ns = c->now_ns - c->last_tick_ns - c->config->timer_interval_ns;
    int64_t pause_ns = lateness_ns > c->config->client_liveness_timeout_ns / 4 ? lateness_ns : 0;
    int64_t now_ms = os_epoch_ms();

    LIST_EACH (struct client, client, &c->clients, node) {
        client->heard_ns += pause_ns;
        observe(c, client, now_ms);
        if (client->heartbeat_ms != HEARTBEAT_CLOSED) {
            if (!has_elapsed(c, client->heard_ns, c->config->client_liveness_timeout_ns))
                continue;
            time_out(c, client);
        }
        client_remove(c, client);
    }
}
