#include "bottleneck.h"

#include "base/bits.h"

int64_t bottleneck_enter(struct bottleneck *bottleneck, int32_t length, int64_t now_ns)
{
    if (bottleneck->bits_per_second == 0)
        return now_ns;
    double ns_per_byte = 8e9 / bottleneck->bits_per_second;
    int64_t wait_ns = max_i64(bottleneck->idle_ns - now_ns, 0);
    bottleneck->packets++;
    if ((double)wait_ns > (double)bottleneck->queue_length * ns_per_byte) {
        bottleneck->overflows++;
        return NEVER_NS;
    }
    if (bottleneck->waits)
        histogram_record(bottleneck->waits, wait_ns);
    bottleneck->idle_ns = now_ns + wait_ns + (int64_t)(length * ns_per_byte);
    return bottleneck->idle_ns;
}
