/* turns.h: when a thread with the `yield` strategy gives up its CPU, which it may share with the
 * very clients that it serves.
 *
 * As a rule it yields after an empty cycle, which lets a stream form batches. A quick exchange of
 * requests and answers is different. After a delivery a subscriber has work, so the thread yields
 * at once. After a send no client has work, so the thread keeps the CPU and sees the answer as it
 * arrives.
 *
 * Threads:   the runner's.
 * Ownership: embedded in the runner; zeroed memory has seen no traffic. */
#pragma once

#include "base/bits.h"

/* A thread is in a quick exchange once TURNS_EXCHANGE_ANSWERS sends have each been answered within
 * TURNS_ANSWER_NS. */
#define TURNS_ANSWER_NS (40 * MICROSECOND_NS)
#define TURNS_EXCHANGE_ANSWERS 4

struct turns {
    int64_t sent_ns, received_ns;
    int64_t unanswered_sends; /* The cycles that have sent data since data last arrived. */
    int64_t
        answers; /* A score of how many single sends were lately answered within TURNS_ANSWER_NS. */
};

/* What one cycle has left behind. */
struct turn {
    int64_t now_ns;
    int64_t sent_ns, received_ns; /* When stream data last went and came. */
    bool did_work;
};

bool turns_should_yield(struct turns *turns, struct turn turn);
