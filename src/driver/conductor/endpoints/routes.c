#include "driver/conductor/endpoints/routes.h"

#include "driver/names/interfaces.h"

/* Resolves an IPv6 scope that is written as the name of an interface. */
static int resolve_scope(const struct host_port *at, struct address *address, struct error *err)
{
    struct interface_choice choice;
    if (!at->scope[0])
        return 0;
    if (interface_choose(&(struct interface_query){.family = ADDRESS_IPV6, .name = at->scope},
                         &choice, err) < 0)
        return -1;
    address->scope = choice.index;
    return 0;
}

static int resolve_interface(struct request *request, const struct interface_spec *spec,
                             struct route *route, struct error *err)
{
    struct interface_query query = {.family = route->endpoint.family ? route->endpoint.family
                                                                     : route->control.family,
                                    .is_multicast = route_is_multicast(route),
                                    .name = spec->name};
    if (spec->set && !spec->name[0]) {
        int rc = request_address(request, NAME_INTERFACE, &spec->at, &query.address, err);
        if (rc != 0)
            return rc;
        query.prefix =
            spec->prefix_bits < 0 ? 8 * address_length(&query.address) : spec->prefix_bits;
    }
    query.address.port = spec->at.port;
    if (query.family == ADDRESS_NONE)
        query.family = query.address.family ? query.address.family : ADDRESS_IPV4;

    struct interface_choice choice;
    if (interface_choose(&query, &choice, err) < 0) {
        error_append(err, "\nchannel=%s", request->uri);
        return -1;
    }
    route->interface = choice.address;
    route->interface_index = choice.index;
    return 0;
}

int route_resolve(struct request *request, const struct channel *channel, struct route *route,
                  struct error *err)
{
    *route = (struct route){0};
    int rc = request_address(request, NAME_ENDPOINT, &channel->endpoint, &route->endpoint, err);
    if (rc == 0 && channel->endpoint.set && !channel->endpoint.literal)
        rc = channel_check_endpoint(&route->endpoint, err);
    if (rc == 0 && !route_is_multicast(route))
        rc = request_address(request, NAME_CONTROL, &channel->control, &route->control, err);
    if (rc == 0)
        rc = resolve_scope(&channel->endpoint, &route->endpoint, err);
    if (rc == 0)
        rc = resolve_scope(&channel->control, &route->control, err);
    return rc != 0 ? rc : resolve_interface(request, &channel->interface, route, err);
}

struct address route_wildcard(const struct route *route, uint16_t port)
{
    return (struct address){.family = route->interface.family, .port = port};
}

struct address route_control_group(const struct route *route)
{
    struct address group = route->endpoint;
    group.bytes[address_length(&group) - 1]++;
    return group;
}

static struct address local_of(const struct route *route)
{
    return route_has_control(route) ? route->control : route->interface;
}

struct address route_remote(const struct route *route)
{
    return route->endpoint.family != ADDRESS_NONE ? route->endpoint : route_wildcard(route, 0);
}

bool route_fits_tag(const struct route *route, const struct route *tagged)
{
    struct address local = local_of(route), remote = route_remote(route);
    struct address tagged_local = local_of(tagged), tagged_remote = route_remote(tagged);
    if (address_is_wildcard(&local) && local.port == 0 && address_is_wildcard(&remote) &&
        remote.port == 0)
        return true;
    return address_equal(&local, &tagged_local) && address_equal(&remote, &tagged_remote);
}
