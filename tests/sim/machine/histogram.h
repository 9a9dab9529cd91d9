/* histogram.h: a distribution of durations, to within 1%. Zeroed memory is an empty one. */
#pragma once

#include <stdint.h>

enum {
    HISTOGRAM_STEP_BITS = 7,
    HISTOGRAM_BUCKETS = (64 - HISTOGRAM_STEP_BITS) << HISTOGRAM_STEP_BITS
};

struct histogram {
    int64_t count;
    int32_t buckets[HISTOGRAM_BUCKETS];
};

void histogram_add(struct histogram *histogram, int64_t duration_ns);

/* The least duration that `percent` of the samples do not exceed; 0 if there are none. */
int64_t histogram_percentile(const struct histogram *histogram, double percent);
