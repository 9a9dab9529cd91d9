#include "driver/conductor/clients/clients.h"

#include "driver/conductor/core/report.h"
#include "driver/conductor/core/staging.h"
#include "os/clock.h"

#include <inttypes.h>

#define FIRST_MINOR_WITH_LONG_EVENTS 47

struct client *client_attach(struct conductor *c, const struct client_record *record)
{
    struct client *client = NEW(struct client);
    client->record = *record;
    client->heartbeat_ms = counter_get(counter_of(c, record->counter_id));
    client->heard_ns = c->now_ns;
    JOURNAL_ADD(&c->journal, client, RECORD_CLIENT, NULL);
    index_put(&c->index.clients, record->id, client);
    list_append(&c->clients, &client->node);
    if (c->params.on_client)
        c->params.on_client(c->params.user, record->id, true);
    return client;
}

struct client *clients_register(struct conductor *c, int64_t id, struct error *err)
{
    struct client *client = clients_find(c, id);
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
    report_history(c, (struct history_entry){.kind = HISTORY_CLIENT_CONNECTED, .client_id = id},
                   "");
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
    const struct client *client = clients_find(c, id);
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

void client_detach(struct conductor *c, struct client *client)
{
    if (c->params.on_client)
        c->params.on_client(c->params.user, client->record.id, false);
    counter_retire(c, client->record.counter_id);
    journal_forget(&c->journal, &client->durable);
    index_remove(&c->index.clients, client->record.id, client);
    list_remove(&c->clients, &client->node);
    free(client);
}
