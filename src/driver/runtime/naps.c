#include "driver/runtime/naps.h"

#include "base/bits.h"

/* Data after less silence than this belongs to the same burst. */
#define BURST_GAP_NS (200 * MICROSECOND_NS)

/* A shorter nap would cost more in waking than it saves in delay. */
#define LEAST_EXPECTANT_NAP_NS (25 * MICROSECOND_NS)

static int64_t median(const int64_t values[3])
{
    return clamp_i64(values[2], min_i64(values[0], values[1]), max_i64(values[0], values[1]));
}

void naps_note_data(struct naps *pace, int64_t now_ns)
{
    if (now_ns - pace->data_ns > BURST_GAP_NS) {
        pace->intervals_ns[0] = pace->intervals_ns[1];
        pace->intervals_ns[1] = pace->intervals_ns[2];
        pace->intervals_ns[2] = pace->burst_ns ? now_ns - pace->burst_ns : 0;
        pace->burst_ns = now_ns;
        int64_t period_ns = median(pace->intervals_ns);
        pace->due_ns = period_ns ? now_ns + period_ns : 0;
    }
    pace->data_ns = pace->stirred_ns = now_ns;
}

/* Each nap is a fraction of the distance to the nearest likely time, so the delay that it adds is a
 * fraction of the error in the guess, and a wrong guess costs only a logarithmic number of naps. */
int64_t naps_nap_ns(const struct naps *pace, int64_t least_ns, int64_t most_ns, int64_t now_ns)
{
    int64_t nap_ns = (now_ns - pace->stirred_ns) / 2;
    if (pace->due_ns) {
        int64_t early_ns = pace->due_ns - now_ns;
        int64_t share_ns = early_ns > 0 ? early_ns / 2 : -early_ns / 4;
        nap_ns = min_i64(nap_ns, max_i64(share_ns, LEAST_EXPECTANT_NAP_NS));
    }
    return clamp_i64(nap_ns, least_ns, max_i64(least_ns, most_ns));
}
