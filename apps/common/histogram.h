/* histogram.h: percentiles of durations, within 1%, in fixed memory. Zeroed memory is an empty one.
 *
 * Threads:   one.
 * Ownership: holds no pointers, so it can lie in memory that processes share. */
#pragma once

#include <stdint.h>

#define HISTOGRAM_PRECISION_BITS 7

struct histogram {
    int64_t count, max;
    int64_t buckets[(64 - HISTOGRAM_PRECISION_BITS) << HISTOGRAM_PRECISION_BITS];
};

void histogram_record(struct histogram *histogram, int64_t value);

/* The value that `percent` of the samples do not exceed; 0 when there are none. */
int64_t histogram_percentile(const struct histogram *histogram, double percent);

static inline double histogram_percentile_us(const struct histogram *histogram, double percent)
{
    return (double)histogram_percentile(histogram, percent) / 1e3;
}
