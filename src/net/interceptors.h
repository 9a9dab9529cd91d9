/* interceptors.h: drops received datagrams on purpose, to test recovery: `loss`, `fixed-loss` and
 * `multi-gap-loss` of aeron.udp.channel.incoming.interceptors. Zeroed memory drops nothing.
 *
 * Threads:   one. Each net has its own.
 * Ownership: owns what it remembers of each stream.
 * Restart:   soft. */
#pragma once

#include "base/bits.h"

struct config;

struct interceptors {
    struct interceptor_chain *chain; /* NULL when none is set. */
};

/* The settings have been checked by then, so this cannot fail. */
void interceptors_init(struct interceptors *interceptors, const struct config *config);
void interceptors_free(struct interceptors *interceptors);

bool interceptor_chain_drops(struct interceptor_chain *chain, const void *bytes, size_t length);

static inline bool interceptors_are_on(const struct interceptors *interceptors)
{
    return UNLIKELY(interceptors->chain != NULL);
}

/* Call for each datagram as it was on the wire (after splitting what the kernel coalesced), before
 * anything else looks at it. A slice counts as DATA. */
static inline bool interceptors_drop(struct interceptors *interceptors, const void *bytes,
                                     size_t length)
{
    return interceptors_are_on(interceptors) &&
           interceptor_chain_drops(interceptors->chain, bytes, length);
}
