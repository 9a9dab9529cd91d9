/* agent.h: the state that all of the sender's files share, and its ways to count and to report.
 *
 * Threads:   sender only.
 * Ownership: it owns the endpoints, which own their publications. */
#pragma once

#include "base/deadlines.h"
#include "base/list.h"
#include "base/map.h"
#include "base/sweep.h"
#include "driver/absence.h"
#include "driver/conductor_mail.h"
#include "driver/context.h"
#include "driver/sender/batch.h"
#include "net/net.h"
#include "shm/counters.h"
#include "shm/system_counters.h"
#include "trace/trace.h"

struct sender {
    struct driver_context context;
    const struct trace *trace;
    int64_t now_ns; /* When this cycle began. */
    struct absence absence;
    int64_t last_data_ns; /* When the last cycle that sent new data began. */
    int64_t
        /* The agent must not sleep for long before this time; see sender_must_poll. */
        poll_until_ns;

    struct list endpoints;
    struct list blocked_endpoints; /* Those whose socket is full, or whose publications wait. */
    struct map publications;       /* By endpoint, stream id and session id. */
    struct sweep sweep;            /* The publications that may have something to send. */
    struct deadlines endpoint_ticks, publication_timers;

    struct send_budget data_budget; /* How much new data one visit to a publication may send. */
    int32_t visits_left;            /* How many more publications may send in this cycle. */
    struct send_batch batch;
    struct bytes parities; /* The datagrams of parity that the batch points to. */
    struct net *net;

    /* The fields below are for reading control frames. */
    int poller;
    int64_t polled_ns;
    int64_t cycles_since_poll;
    bool may_have_more_input; /* The last read took as much as it could. */
};

/* For the counters that only the sender writes. */
static inline void sender_count(const struct sender *sender, enum system_counter id, int64_t amount)
{
    counter_add(sender->context.system_counters[id], amount);
}

/* For the counters that other agents add to as well. */
static inline void sender_count_shared(const struct sender *sender, enum system_counter id)
{
    counter_add_shared(sender->context.system_counters[id], 1);
}

static inline void sender_tell(const struct sender *sender, struct conductor_mail mail)
{
    conductor_mail_post(sender->context.from_sender, &mail);
}

/* The text of an error, in memory that the conductor frees once it has read the mail. */
static inline char *sender_error_text(const struct error *err)
{
    return memory_text(err->text, strlen(err->text));
}
