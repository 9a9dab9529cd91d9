/* retransmit.h: which ranges of a stream are to be sent again, and which have just been.
 *
 * A range waits for its delay, is sent in as many steps as the caller's budget needs, and then
 * lingers: NAKs that crossed the repair on the wire are not served a second time.
 *
 * Threads:   sender only.
 * Ownership: embedded in its publication; allocates its table at the first NAK, so that a stream
 *            without loss pays nothing.
 * Restart:   soft state; receivers ask again. */
#pragma once

#include "base/bits.h"

/* Ranges remembered on a unicast stream, where the oldest lingering one makes way for a new one. */
#define RETRANSMIT_UNICAST_RANGES 512

struct retransmit_options {
    int32_t capacity;
    /* In a group, a sent range holds its slot for linger_ns, which bounds the rate of repairs. */
    bool is_group;
    int32_t longest_range;
    int64_t delay_ns;
    int64_t linger_ns;
    /* Whether the user set linger_ns. If not, it applies only while the round trip is unknown. */
    bool is_linger_set;
};

struct retransmit_range {
    int64_t start_position, end_position;
    int64_t next_position; /* The first byte not yet sent. */
    int64_t due_ns;        /* When to send, or once sent, when to forget. */
    int64_t sent_ns;
};

struct retransmit {
    struct retransmit_options options;
    int64_t linger_ns;
    struct retransmit_range *ranges; /* Oldest first. */
    int32_t count;
    /* How many have been sent and now linger. They are the first ones, since ranges are served in
     * order. */
    int32_t sent_count;
};

enum retransmit_verdict { RETRANSMIT_QUEUED, RETRANSMIT_REPEATED, RETRANSMIT_OVERFLOW };

void retransmit_init(struct retransmit *retransmit, const struct retransmit_options *options);
void retransmit_free(struct retransmit *retransmit);

/* Forgets every range. */
void retransmit_clear(struct retransmit *retransmit);

/* Lets the linger time follow the round trip. A negative figure means that it is not known. */
void retransmit_set_round_trip(struct retransmit *retransmit, int64_t round_trip_ns);

/* Queues the range of a NAK, unless it repeats one that waits or lingers. The range is not empty
 * and lies within one term. */
enum retransmit_verdict retransmit_on_nak(struct retransmit *retransmit, int64_t start_position,
                                          int64_t end_position, int64_t now_ns);

/* When the next range is to be sent. */
static inline int64_t retransmit_due_ns(const struct retransmit *retransmit)
{
    return retransmit->sent_count < retransmit->count
               ? retransmit->ranges[retransmit->sent_count].due_ns
               : NEVER_NS;
}

/* The range to send now, or NULL. The caller moves its next_position on, and calls
 * retransmit_finish when it has sent all of it that can be sent. */
static inline struct retransmit_range *retransmit_next(struct retransmit *retransmit,
                                                       int64_t now_ns)
{
    return retransmit_due_ns(retransmit) <= now_ns ? &retransmit->ranges[retransmit->sent_count]
                                                   : NULL;
}

void retransmit_finish(struct retransmit *retransmit, int64_t now_ns);
