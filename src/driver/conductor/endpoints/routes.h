/* routes.h: turns a UDP channel as it was written into a route: the addresses and the interface
 * that it means.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/transactions/request.h"

/* Looks up the channel's names and chooses its interface. May return REQUEST_WAIT. */
int route_resolve(struct request *request, const struct channel *channel, struct route *route,
                  struct error *err);

static inline bool route_is_multicast(const struct route *route)
{
    return route->endpoint.family != ADDRESS_NONE && address_is_multicast(&route->endpoint);
}

static inline bool route_has_control(const struct route *route)
{
    return route->control.family != ADDRESS_NONE;
}

/* The wildcard address of the route's family, with `port`. */
struct address route_wildcard(const struct route *route, uint16_t port);

/* Where the control frames of a multicast route go. */
struct address route_control_group(const struct route *route);

/* Whether a URI that names an endpoint by its tag gives that endpoint's addresses, or gives
 * none. */
bool route_fits_tag(const struct route *route, const struct route *tagged);

/* Where the route's data goes: its `endpoint`, or the wildcard address if it has none. */
struct address route_remote(const struct route *route);
