/* agent.h: the state that the sender's files share, and its ways to count and to report.
 *
 * Threads:   sender only.
 * Ownership: owns the endpoints, which own their streams. */
#pragma once

#include "base/deadlines.h"
#include "base/list.h"
#include "base/map.h"
#include "base/sweep.h"
#include "driver/absence.h"
#include "driver/conductor_mail.h"
#include "driver/context.h"
#include "driver/sender/batch.h"
#include "net/interceptors.h"
#include "net/random_loss.h"
#include "shm/counters.h"
#include "shm/system_counters.h"
#include "trace/trace.h"

#define SENDER_CONTROL_SLOTS 32
#define SENDER_CONTROL_SLOT_LENGTH 1152 /* Above the longest ERR frame. */

struct sender {
    struct driver_context context;
    struct trace trace;
    int64_t now_ns; /* Of this cycle. */
    struct absence absence;
    int64_t last_data_ns;
    int64_t poll_until_ns; /* A stream has frames that wait for something that wakes nobody. */

    struct list endpoints;
    struct list congested_endpoints;
    struct map streams; /* By endpoint, then stream and session. */
    struct sweep sweep; /* The streams that may have something to send. */
    struct deadlines endpoint_ticks, stream_timers;

    struct send_budget data_budget;
    struct send_batch batch;

    int poller;
    int64_t polled_ns;
    int64_t cycles_since_poll;
    bool may_have_more_input; /* The last read took as much as it could. */
    struct interceptors interceptors;
    struct random_loss data_loss, control_loss;
    int32_t slot_count;
    struct os_slot slots[SENDER_CONTROL_SLOTS];
    struct os_span slot_spans[SENDER_CONTROL_SLOTS];
    uint8_t slot_bytes[SENDER_CONTROL_SLOTS][SENDER_CONTROL_SLOT_LENGTH];
};

/* For the counters that only the sender writes. */
static inline void sender_count(const struct sender *sender, enum system_counter id, int64_t amount)
{
    counter_add(sender->context.system_counters[id], amount);
}

static inline void sender_count_shared(const struct sender *sender, enum system_counter id)
{
    counter_add_shared(sender->context.system_counters[id], 1);
}

static inline void sender_tell(const struct sender *sender, struct conductor_message message)
{
    conductor_mail_post(sender->context.from_sender, &message);
}

/* The text of an error, in memory that a message can take along. */
static inline char *sender_error_text(const struct error *err)
{
    return memory_text(err->text, strlen(err->text));
}

static inline void sender_report(const struct sender *sender, const struct error *err)
{
    sender_tell(sender, (struct conductor_message){.kind = CONDUCTOR_ERROR,
                                                   .text = sender_error_text(err)});
}
