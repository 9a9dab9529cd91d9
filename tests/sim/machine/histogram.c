#include "histogram.h"

enum { STEPS = 1 << HISTOGRAM_STEP_BITS };

/* Each doubling of the duration has the same number of buckets. */
void histogram_add(struct histogram *histogram, int64_t duration_ns)
{
    int shift = 63 - __builtin_clzll((uint64_t)duration_ns | STEPS) - HISTOGRAM_STEP_BITS;
    histogram->buckets[(int64_t)shift * STEPS + (duration_ns >> shift)]++;
    histogram->count++;
}

int64_t histogram_percentile(const struct histogram *histogram, double percent)
{
    int64_t seen = 0;
    for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        seen += histogram->buckets[bucket];
        if (seen > 0 && 100 * (double)seen >= percent * (double)histogram->count) {
            int shift = bucket < STEPS ? 0 : bucket / STEPS - 1;
            return (int64_t)(bucket - shift * STEPS) << shift;
        }
    }
    return 0;
}
