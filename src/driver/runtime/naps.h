/* naps.h: how long an agent that has to poll may nap, judged by when it last had something to do.
 * Zeroed memory stands for an agent that has seen nothing yet.
 *
 * Naps grow with the silence, and shrink again around the time at which a periodic stream is due.
 *
 * Threads: one. Time is an argument. */
#pragma once

#include <stdint.h>

struct naps {
    int64_t active_ns;         /* When the agent last had work, or reason to expect some. */
    int64_t data_ns, burst_ns; /* When it last found data, and when that burst of data began. */
    int64_t intervals_ns[3];   /* The times between the starts of the last bursts. */
    int64_t due_ns;            /* When the next burst is expected, or 0 if there is no pattern. */
};

static inline void naps_note_activity(struct naps *naps, int64_t now_ns)
{
    naps->active_ns = now_ns;
}

/* Call it when polling has found data. */
void naps_note_data(struct naps *naps, int64_t now_ns);

int64_t naps_nap_ns(const struct naps *naps, int64_t least_ns, int64_t most_ns, int64_t now_ns);
