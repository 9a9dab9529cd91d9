/* arrivals.h: what an image does with each frame that arrives for it.
 *
 * Threads: receiver only. */
#pragma once

#include "driver/receiver/image/image.h"
#include "wire/data.h"

/* A datagram of DATA, PAD or SLICE, which wire_data_decode has accepted. */
struct data_datagram {
    uint8_t *bytes; /* Receive timestamps are written into these. */
    size_t length;
    struct wire_data first;
    int64_t media_ns; /* The kernel's timestamp, or 0 if it gave none. */
};

/* Consecutive bytes of one image that have been copied into its log, and that its readers cannot
 * see yet. Committing many datagrams as one run moves the gate and the counters only once. */
struct arrival_run {
    struct receiver_image *image; /* NULL if there is no run. */
    struct arrival arrival;
};

/* Returns true if the datagram's bytes would follow those of a run that is in progress. */
static inline bool arrivals_continue_run(const struct arrival_run *run,
                                         const struct wire_data *first)
{
    const struct image_link *link = run->image->link;
    /* A run stays within one term, and a heartbeat, whose length is 0, is no part of one. */
    return first->session_id == link->session_id && first->stream_id == link->stream_id &&
           first->term_offset != 0 && first->header.frame_length != 0 &&
           log_position(&link->log, first->term_id, first->term_offset) == run->arrival.end;
}

/* Takes data or a heartbeat. Data that the image stores is added to `run`, which must be empty or
 * be continued by it. Returns false if the datagram is invalid. */
bool arrivals_on_data(struct receiver_image *image, const struct origin *origin,
                      const struct data_datagram *datagram, struct arrival_run *run);

/* Shows readers the frames that the run completes, and empties it. */
void arrivals_commit(struct arrival_run *run);

void arrivals_on_setup(struct receiver_image *image, const struct origin *origin);
void arrivals_on_rttm(struct receiver_image *image, const struct wire_rttm *rttm);
