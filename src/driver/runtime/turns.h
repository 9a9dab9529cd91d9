/* turns.h: when a thread with the `yield` strategy gives up its CPU, which it may share with the
 * very clients that it serves.
 *
 * As a rule it yields after an empty cycle, which lets a stream form batches. A quick exchange of
 * requests and answers is different. After a delivery a subscriber has work, so the thread yields
 * at once. After a send nobody has, so it keeps the CPU and sees the answer as it arrives.
 *
 * Threads:   the runner's.
 * Ownership: embedded in the runner; zeroed memory has seen no traffic. */
#pragma once

#include "base/bits.h"

#define TURNS_ANSWER_NS (40 * MICROSECOND_NS)
#define TURNS_EXCHANGE_ANSWERS 4

struct turns {
    int64_t sent_ns, received_ns;
    int64_t unanswered_sends;
    int64_t answers; /* That came in time of late, each to a single send. */
};

/* What one cycle has left behind. */
struct turn {
    int64_t now_ns;
    int64_t sent_ns, received_ns; /* When stream data last went and came. */
    bool did_work;
};

bool turns_should_yield(struct turns *turns, struct turn turn);
