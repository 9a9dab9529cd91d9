/* queue_allowance.h: how many bytes beyond the path's own length a stream may have in flight, as
 * far as loss tells. Those bytes wait in the bottleneck's queue, and are lost if it is too short.
 *
 * Loss is taken for congestion, and cuts the allowance. Loss that goes on when there is nothing
 * left to cut cannot be this stream's doing. Its rate is remembered as the path's background loss,
 * and from then on only loss well above that counts.
 *
 * Threads:   receiver only.
 * Ownership: plain data. Zeroed memory is an allowance that loss has not limited. */
#pragma once

#include "protocol/path_model.h"

struct queue_allowance {
    bool is_limited;
    bool is_least;          /* It has been cut as far as it can be. */
    double length;          /* In bytes; meaningful while it is limited. */
    double background_loss; /* As a share of the bytes sent. */
    int32_t calm_rounds;    /* Rounds in which it has grown since the last cut. */
    int32_t heavy_rounds;   /* How many in a row have had heavy loss. */
    /* For this many more rounds loss is ignored, since it stems from before the last cut. */
    int32_t deaf_rounds;
    double sent_length, lost_length; /* Since background_loss was last looked at. */
};

/* The stream's state in the round that has just ended. Lengths are in bytes. */
struct queue_use {
    double path_length; /* The rate times the round trip without a queue. */
    double window_length;
    double mtu_length;
    double share;        /* 1 divided by the number of busy streams from the same host. */
    bool is_queue_empty; /* The round trip showed no queue. */
    bool is_competing;   /* Other traffic keeps the queue filled. */
};

void queue_allowance_on_round(struct queue_allowance *allowance, const struct path_round *round,
                              const struct queue_use *use);

/* Returns `wanted_length`, or as much of it as is allowed. */
static inline double queue_allowance_limit(const struct queue_allowance *allowance,
                                           double wanted_length)
{
    return allowance->is_limited && allowance->length < wanted_length ? allowance->length
                                                                      : wanted_length;
}
