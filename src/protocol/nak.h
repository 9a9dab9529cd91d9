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
    int64_t delay_ns;       /* Unicast: grace for a datagram that was only reordered. */
    int64_t retry_ns;       /* Unicast: time allowed for a repair; 0 follows the round trip. */
    int64_t max_backoff_ns; /* Group. */
    int32_t group_size;     /* Group: how many receivers the back-off is shaped for. */
    bool is_group;
    bool displaces;    /* At the sender, a NAK may take the place of one that waits there. */
    size_t max_ranges; /* How many gaps, from the first, are pursued at a time. */
    struct random random;

    int64_t serial; /* Of the last request. */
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

/* A random wait below the maximum, mostly near it, so that few members of a group go first. */
int64_t nak_backoff_ns(struct nak *nak);
