#include "driver/conductor/departures.h"

#include "driver/conductor/clients/clients.h"
#include "driver/conductor/clients/user_counters.h"
#include "driver/conductor/core/report.h"
#include "driver/conductor/core/staging.h"
#include "driver/conductor/publications/handles.h"
#include "driver/conductor/sources/matching.h"
#include "driver/conductor/subscriptions/subscriptions.h"
#include "driver/conductor/transactions/transaction.h"
#include "os/clock.h"

static void client_remove(struct conductor *c, struct client *client)
{
    stage_event(c, &(struct event){.type = EVENT_COUNTER_UNAVAILABLE,
                                   .id = client->record.id,
                                   .counter_id = client->record.counter_id});
    LIST_EACH (struct publication_handle, handle, &client->handles, node)
        handle_remove(c, handle);
    LIST_EACH (struct user_counter, counter, &client->counters, node)
        user_counter_remove(c, counter);
    LIST_EACH (struct subscription, subscription, &client->subscriptions, owner_node)
        subscription_remove(c, subscription);

    client_detach(c, client);
}

static void record_departure(const struct conductor *c, const struct client *client)
{
    bool has_closed = client->heartbeat_ms == HEARTBEAT_CLOSED;
    struct history_entry entry = {.kind =
                                      has_closed ? HISTORY_CLIENT_CLOSED : HISTORY_CLIENT_TIMED_OUT,
                                  .client_id = client->record.id,
                                  .duration_ns = has_closed ? 0 : c->now_ns - client->heard_ns};
    report_name_client(c, &entry, client->record.counter_id);
    report_history(c, entry, "");
}

/* A client is alive while its heartbeat changes, whatever time it shows, because the wall clock can
 * step. That time is used only to estimate when, between the last tick and this one, the change was
 * made. */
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

/* Removing a client ends its logs, which subscribers see before the commit. So the time-out is
 * committed first: a recovery must not bring back a client whose streams have ended. */
static void time_out(struct conductor *c, const struct client *client)
{
    count_event(c, SYSTEM_CLIENT_TIMEOUTS);
    stage_event(c, &(struct event){.type = EVENT_CLIENT_TIMEOUT, .id = client->record.id});
    transaction_commit(c);
    clients_close(c, client->record.id);
}

void departures_tick(struct conductor *c)
{
    /* While the driver was stopped its clients may have been too, so that time does not count. */
    int64_t lateness_ns = c->now_ns - c->last_tick_ns - c->config->timer_interval_ns;
    int64_t pause_ns = lateness_ns > c->config->client_liveness_timeout_ns / 4 ? lateness_ns : 0;
    int64_t now_ms = os_epoch_ms();

    LIST_EACH (struct client, client, &c->clients, node) {
        client->heard_ns += pause_ns;
        observe(c, client, now_ms);
        bool has_closed = client->heartbeat_ms == HEARTBEAT_CLOSED;
        if (!has_closed && !has_elapsed(c, client->heard_ns, c->config->client_liveness_timeout_ns))
            continue;
        record_departure(c, client);
        if (!has_closed)
            time_out(c, client);
        client_remove(c, client);
    }
}
