/* staging.h: collects what a step of the conductor is to tell the outside: events for clients,
 * mail for the other agents, and counters to free. None of it takes effect before
 * transaction_commit.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/core/state.h"
#include "shm/events.h"

void stage_event(struct conductor *c, const struct event *event);

void stage_long_event(struct conductor *c, const struct event *event);

void stage_success(struct conductor *c, int64_t correlation_id);

/* Whether so many events are waiting that new commands, which would add to them, should wait
 * too. */
bool events_are_flooding(const struct conductor *c);

void tell_sender(struct conductor *c, struct sender_mail mail);

void tell_receiver(struct conductor *c, struct receiver_mail mail);

/* Allocates a counter at once. Returns its id, or a negative value. */
int32_t counter_create(struct conductor *c, const struct counter_params *params, struct error *err);

/* The counter is freed at the commit. COUNTER_NONE is ignored. */
void counter_retire(struct conductor *c, int32_t counter_id);

void counters_retire(struct conductor *c, const int32_t *counter_ids, size_t count);
