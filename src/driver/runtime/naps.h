/* naps.h: how long an agent that has to poll may nap, judged by when it last had something to do.
 * Zeroed memory is a pace that has seen nothing.
 *
 * Naps grow with the silence, and shrink again around the time at which a periodic stream is due.
 *
 * Threads: one. Time is an argument. */
#pragma once

#include <stdint.h>

struct naps {
    int64_t stirred_ns;        /* The last work, or reason to expect some. */
    int64_t data_ns, burst_ns; /* The last data, and the first of its burst. */
    int64_t intervals_ns[3];   /* Between the last bursts. */
    int64_t due_ns;            /* Of the next burst; 0 if there is no telling. */
};

static inline void naps_stir(struct naps *pace, int64_t now_ns)
{
    pace->stirred_ns = now_ns;
}

/* Data that had to be polled for has been found. */
void naps_note_data(struct naps *pace, int64_t now_ns);

int64_t naps_nap_ns(const struct naps *pace, int64_t least_ns, int64_t most_ns, int64_t now_ns);
