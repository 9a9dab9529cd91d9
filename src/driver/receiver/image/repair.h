/* repair.h: what an image does about loss. A reliable image sends NAKs, and an unreliable one
 * covers each gap with padding; both record the loss. The round trip is measured here, to time the
 * NAKs.
 *
 * Threads:   receiver only.
 * Ownership: embedded in its image; borrows the image's feedback, and the receiver's loss report
 *            and senders.
 * Restart:   soft state. */
#pragma once

#include "driver/receiver/image/feedback.h"
#include "driver/receiver/image/losses.h"
#include "driver/receiver/image/rebuild.h"
#include "driver/receiver/image/senders.h"
#include "protocol/congestion.h"
#include "protocol/nak.h"

struct repair {
    const struct feedback *feedback;
    struct losses *losses;
    struct loss_entry loss_entry;
    struct nak nak;
    struct senders *senders;
    /* From its first repeated NAK until it has no gap, the image shares this host's pool. */
    struct sender_host *pool_host;
    struct repair_share share;
    int64_t pooled_length; /* The image's received length, as far as pools have been told of it. */
    struct rtt rtt;
    /* Where the sender of an unreliable image is, while it is out of the window's reach; else 0. */
    int64_t overrun_position;
    int64_t distant_position;  /* The same for a reliable image, which does not skip toward it. */
    int64_t lost_length;       /* All the bytes that have been found missing. */
    int64_t unstored_position; /* The furthest datagram that was dropped for want of storage. */
};

void repair_init(struct repair *repair, const struct feedback *feedback, struct losses *losses,
                 struct senders *senders);

/* Sends the NAKs that are due, and returns true if one of them reports a new loss. Call it again
 * when the gaps change, and at nak.due_ns. */
bool repair_ask_for_gaps(struct repair *repair, struct rebuild *rebuild);

/* Pays what the image has stored since the last call into its host's pool. `busy_host` is NULL
 * unless the image is busy, and `received_length` is all that it has stored. */
static inline void repair_on_arrivals(struct repair *repair, struct sender_host *busy_host,
                                      int64_t received_length)
{
    struct sender_host *host = repair->pool_host ? repair->pool_host : busy_host;
    if (host)
        repair_pool_on_arrival(&host->repairs, received_length - repair->pooled_length);
    repair->pooled_length = received_length;
}

/* Says that the image asks for nothing for now, or is about to be freed. */
void repair_rest(struct repair *repair);

/* Covers the first gap, or part of it, with padding. Returns its length, or 0 if it padded nothing.
 */
int32_t repair_skip_gap(struct repair *repair, struct rebuild *rebuild);

/* A frame at `position` lay beyond the window's bound. Returns true if the image should skip toward
 * it. */
bool repair_on_overrun(struct repair *repair, const struct rebuild *rebuild, int64_t position);

/* Returns the position up to which dropped frames show that data is missing. An overrun counts only
 * as far as `bound`. */
static inline int64_t repair_dropped_position(const struct repair *repair, int64_t bound)
{
    return max_i64(min_i64(repair->overrun_position, bound), repair->unstored_position);
}

/* Returns true if the sender has gone so far ahead that it no longer has the first gap's bytes. No
 * NAK can help then. Unless a frame within reach comes after all, the image ends by its time-out.
 */
static inline bool repair_is_hopeless(const struct repair *repair, const struct gaps *gaps)
{
    const struct image_link *link = repair->feedback->link;
    return repair->distant_position - gaps_complete_position(gaps) >
           send_retention(link->log.term_length, link->mtu);
}

/* Asks the sender for a measurement if one is due, and returns when the next will be. */
int64_t repair_measure_round_trip(struct repair *repair, const struct gaps *gaps,
                                  const struct congestion *congestion);

/* Answers a request, or takes an answer. Returns true if that gave a measurement. */
bool repair_on_rttm(struct repair *repair, const struct wire_rttm *rttm);
