/* canonical_form.h: decides whether two URIs mean the same socket. As in a stock driver, that goes
 * by the text of `endpoint` and `control`, and not by the addresses that they resolve to.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/endpoints/routes.h"

struct canonical_form {
    struct map_key digest;
    /* The URI has a wildcard port number or no address at all, so only a tag can name its endpoint
     * again. */
    bool is_unique;
};

struct canonical_form canonical_form_of(const struct route *route, const struct channel *channel,
                                        enum endpoint_side side);

static inline bool canonical_form_equal(const struct canonical_form *a,
                                        const struct canonical_form *b)
{
    return a->digest.a == b->digest.a && a->digest.b == b->digest.b;
}
