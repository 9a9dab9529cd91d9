/* agent.h: what every part of the receiver may use: the time, the settings, the counters, and the
 * ways to reach the conductor and remote senders. It knows none of those parts.
 *
 * Threads:   receiver only.
 * Ownership: embedded in the receiver. It borrows the context. */
#pragma once

#include "base/random.h"
#include "driver/absence.h"
#include "driver/conductor_mail.h"
#include "driver/receiver/outbox.h"
#include "shm/system_counters.h"
#include "trace/trace.h"

struct receiver_agent {
    const struct driver_context *context;
    const struct config *config;
    const struct trace *trace;
    int64_t now_ns; /* When the present cycle began. */
    struct absence absence;
    struct random random;
    int64_t next_error_ns; /* Until then, receiver_report leaves errors out. */
    struct outbox outbox;
};

void receiver_agent_init(struct receiver_agent *agent, const struct driver_context *context);

/* Adds to a system counter that no other agent writes. */
static inline void receiver_count(struct receiver_agent *agent, enum system_counter counter,
                                  int64_t amount)
{
    counter_add(agent->context->system_counters[counter], amount);
}

static inline void receiver_count_invalid(struct receiver_agent *agent)
{
    counter_add_shared(agent->context->system_counters[SYSTEM_INVALID_PACKETS], 1);
}

/* Posts mail to the conductor, which takes over its text. */
static inline void receiver_tell(struct receiver_agent *agent, const struct conductor_mail *mail)
{
    conductor_mail_post(agent->context->from_receiver, mail);
}

/* Passes an error to the error log. Remote peers can cause errors at any rate, so one that follows
 * another within 10 ms is left out. */
void receiver_report(struct receiver_agent *agent, const struct error *err);

/* The same for an error that happens only once, and so must not be left out for its timing. */
void receiver_report_always(struct receiver_agent *agent, const struct error *err);
