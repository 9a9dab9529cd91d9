/* random.h: a small seeded generator (SplitMix64), so that a run can be replayed. Not for secrets.
 *
 * Threads: one per generator. */
#pragma once

#include <stdint.h>

struct random {
    uint64_t state; /* Start it at the seed. */
};

/* Spreads every bit of `value` over the result; also serves as a hash. */
static inline uint64_t random_mix(uint64_t value)
{
    value = (value ^ (value >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94D049BB133111EB);
    return value ^ (value >> 31);
}

static inline uint64_t random_next(struct random *random)
{
    return random_mix(random->state += UINT64_C(0x9E3779B97F4A7C15));
}

static inline int32_t random_i32(struct random *random)
{
    return (int32_t)random_next(random);
}

/* From 0 up to but not including `bound`, which is positive. */
static inline int64_t random_below(struct random *random, int64_t bound)
{
    return (int64_t)(random_next(random) % (uint64_t)bound);
}

/* From 0 up to but not including 1. */
static inline double random_fraction(struct random *random)
{
    return (double)(random_next(random) >> 11) * 0x1p-53;
}
