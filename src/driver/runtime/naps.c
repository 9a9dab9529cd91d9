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

void naps_note_data(struct naps *naps, int64_t now_ns)
{
    if (now_ns - naps->data_ns > BURST_GAP_NS) {
        naps->intervals_ns[0] = naps->intervals_ns[1];
        naps->intervals_ns[1] = naps->intervals_ns[2];
        naps->intervals_ns[2] = naps->burst_ns ? now_ns - naps->burst_ns : 0;
        naps->burst_ns = now_ns;
        int64_t period_ns = median(naps->intervals_ns);
        naps->due_ns = period_ns ? now_ns + period_ns : 0;
    }
    naps->data_ns = naps->active_ns = now_ns;
}

/* Data is likeliest just after the last activity, and around the time when the next burst is due.
 * Each nap is a fraction of the distance to the nearer of those two moments. Data that comes near
 * one of them therefore waits little, and a long silence costs only a logarithmic number of naps.
 */
int64_t naps_nap_ns(const struct naps *naps, int64_t least_ns, int64_t most_ns, int64_t now_ns)
{
    int64_t nap_ns = (now_ns - naps->active_ns) / 2;
    if (naps->due_ns) {
        int64_t early_ns = naps->due_ns - now_ns;
        int64_t share_ns = early_ns > 0 ? early_ns / 2 : -early_ns / 4;
        nap_ns = min_i64(nap_ns, max_i64(share_ns, LEAST_EXPECTANT_NAP_NS));
    }
    return clamp_i64(nap_ns, least_ns, max_i64(least_ns, most_ns));
}
