/* path_model.h: what a receiver has learned about the path from its sender: its rate, its round
 * trip without a queue, the queue on it, and its loss. It decides nothing; see adaptive_window.c.
 *
 * Time is cut into rounds of about one round trip, and each round gives one measurement of each.
 *
 * Threads:   receiver only.
 * Ownership: plain data. Zeroed memory is a path of which nothing is known. */
#pragma once

#include "base/bits.h"
#include <skua/strategy.h>

#define PATH_RATE_ROUNDS 6
/* The least round trip is kept for two such periods, and then has to be seen again. */
#define PATH_BASE_PERIOD_NS (5 * SECOND_NS)

/* What one round has shown. */
struct path_round {
    int64_t duration_ns;
    int64_t received_length, lost_length;
    double rate; /* Bytes a second. */
    int64_t
        /* The least round trip in the round, which leaves out short stalls. If the round measured
         * none, it is the latest one known. */
        rtt_ns;
};

struct path_model {
    struct path_round last; /* The last round that has ended. */
    int64_t round_count;
    double rates[PATH_RATE_ROUNDS];

    /* The round in progress. */
    int64_t began_ns, received_before, lost_before;
    int64_t least_rtt_ns; /* 0 until one is measured in it. */

    int64_t latest_rtt_ns;
    /* The least round trip of this period, and that of the one before; 0 for none. */
    int64_t base_rtts_ns[2];
    int64_t base_period_ns; /* When this period began. */
};

void path_model_start(struct path_model *path, const struct skua_congestion_sample *sample);
void path_model_on_round_trip(struct path_model *path, int64_t rtt_ns, int64_t now_ns);

/* Ends the round if it has lasted long enough, and then returns true. */
bool path_model_end_round(struct path_model *path, const struct skua_congestion_sample *sample);

/* The best rate of the last few rounds, in bytes a second. */
double path_model_rate(const struct path_model *path);

/* The round trip without a queue, or 0 if none has been measured. */
int64_t path_model_base_rtt_ns(const struct path_model *path);
