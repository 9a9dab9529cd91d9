#include "common/histogram.h"

#include "base/bits.h"

/* Each power of two is cut into this many buckets. */
#define STEPS (INT64_C(1) << HISTOGRAM_PRECISION_BITS)

static int64_t bucket_of(int64_t value)
{
    if (value < STEPS)
        return value;
    int shift = 63 - __builtin_clzll((uint64_t)value) - HISTOGRAM_PRECISION_BITS;
    return shift * STEPS + (value >> shift);
}

static int64_t highest_in(int64_t bucket)
{
    if (bucket < STEPS)
        return bucket;
    int64_t shift = bucket / STEPS - 1;
    return ((bucket % STEPS + STEPS) << shift) + ((INT64_C(1) << shift) - 1);
}

void histogram_record(struct histogram *histogram, int64_t value)
{
    value = max_i64(value, 0);
    histogram->buckets[bucket_of(value)]++;
    histogram->count++;
    histogram->max = max_i64(histogram->max, value);
}

int64_t histogram_percentile(const struct histogram *histogram, double percent)
{
    double wanted = (double)histogram->count * percent / 100;
    int64_t seen = 0;
    for (size_t bucket = 0; bucket < COUNT_OF(histogram->buckets); bucket++) {
        seen += histogram->buckets[bucket];
        if (seen > 0 && (double)seen >= wanted)
            return min_i64(highest_in((int64_t)bucket), histogram->max);
    }
    return histogram->max;
}
