/* random_loss.h: loses a share of datagrams on purpose, for the aeron.debug.* settings. Zeroed
 * memory loses none.
 *
 * Threads: one.
 * Restart: soft. */
#pragma once

#include "base/bits.h"
#include "base/random.h"
#include "config/config.h"

struct random_loss {
    double rate;
    struct random random;
};

/* `any_seed` is used if the settings give no seed. */
static inline struct random_loss random_loss_of(const struct loss_config *config, uint64_t any_seed)
{
    uint64_t seed = config->seed == -1 ? any_seed : (uint64_t)config->seed;
    return (struct random_loss){.rate = config->rate, .random.state = random_mix(seed)};
}

/* Call it once for each datagram. */
static inline bool random_loss_drops(struct random_loss *loss)
{
    return UNLIKELY(loss->rate > 0) &&
           (double)(random_next(&loss->random) >> 11) * 0x1p-53 < loss->rate;
}
