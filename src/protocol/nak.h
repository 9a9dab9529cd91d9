/* nak.h: decides when each gap in a received stream is reported to its sender.
 *
 * Threads:   receiver only.
 * Ownership: embedded in its image; allocates nothing. Each gap carries its own timer.
 * Restart:   soft state. */
#pragma once

#include "base/random.h"
#include "protocol/gaps.h"
#include "protocol/rtt.h"

/* A stock sender remembers this many ranges, and drops or logs the NAKs beyond them. */
#define NAK_STOCK_RANGES 16

struct nak {
    /* On unicast, the wait before a first NAK, in case the datagram was only reordered. */
    int64_t delay_ns;
    /* How much longer a first NAK waits, because parity may fill the gap. */
    int64_t parity_wait_ns;
    /* On unicast, the time allowed for a repair. If it is 0, the round trip decides. */
    int64_t retry_ns;
    int64_t max_backoff_ns; /* In a group, the longest random wait before a NAK. */
    /* In a group, the number of receivers that the random wait is shaped for. */
    int32_t group_size;
    bool is_group;
    /* Whether the sender drops a waiting NAK when one for another range arrives. */
    bool displaces;
    size_t max_ranges; /* How many gaps, from the first, are pursued at a time. */
    struct random random;

    int64_t serial; /* The number of the last NAK that was asked for. */
    int64_t due_ns; /* When nak_poll next has something to do, if no gap changes. */
};

struct nak_request {
    int64_t start, end;
    int64_t lost_length; /* How much of it is reported as lost for the first time. */
    int32_t asked_count; /* 1 for the first request. */
    bool is_alone;       /* No other range may be asked for beside it, so send one NAK only. */
};

/* Stores the NAKs to send now, in stream order, and returns how many. Call it after the gaps have
 * changed, and at `due_ns`. */
size_t nak_poll(struct nak *nak, struct gaps *gaps, const struct rtt *rtt, int64_t now_ns,
                struct nak_request *requests, size_t capacity);

/* A random wait below the maximum and mostly near it, so that few receivers in a group send a NAK
 * before the repair for the first one arrives. */
int64_t nak_backoff_ns(struct nak *nak);
