/* What this host's routes and interfaces have to do with a stream's trouble. */
#include "why/inquiry.h"

#include "net/sealed/format.h"
#include "os/names.h"

#include <stdio.h>

enum { MOST_INTERFACES = 256 };

/* The tool's own routes say nothing about a driver that is in another network namespace. */
static bool shares_network(struct inquiry *inquiry)
{
    if (inquiry->shares_network == ABSENT)
        inquiry->shares_network = machine_shares_network(inquiry->snapshot->network_pid);
    return inquiry->shares_network;
}

/* Thousands of streams go to a few hosts, and mostly in runs, so the last answer is kept. */
static struct machine_route route_to(struct inquiry *inquiry, const struct address *address)
{
    if (!address_same_host(address, &inquiry->routed_address)) {
        inquiry->routed_address = *address;
        inquiry->route = machine_route(address);
    }
    return inquiry->route;
}

bool explain_path_mtu(struct inquiry *inquiry, struct stream_entry *stream)
{
    const struct address *remote = &stream->remote;
    if (remote->family == ADDRESS_NONE || stream->state == STREAM_CLOSING ||
        stream->state == STREAM_UNCONNECTED || !shares_network(inquiry))
        return false;
    bool seals = inquiry->snapshot->seals;
    int32_t overhead = machine_ip_overhead(remote) + (seals ? SEALED_OVERHEAD : 0);
    int32_t path_mtu = route_to(inquiry, remote).mtu;
    if (path_mtu == 0 || stream->mtu_length + overhead <= path_mtu)
        return false;
    if (stream->trouble == TROUBLE_NONE)
        stream->trouble = TROUBLE_AT_RISK;
    prescribe(diagnose(inquiry, stream, "path-mtu",
                       "The stream's mtu of %d makes IP packets of %d bytes%s, and the route to %s "
                       "carries %d. Longer ones go in fragments, which many networks drop.",
                       stream->mtu_length, stream->mtu_length + overhead,
                       seals ? " once sealed" : "", address_host_text(remote).text, path_mtu),
              "Publish with mtu=%jd, or set aeron.mtu.length to that on the publisher's host.",
              (intmax_t)align_down(path_mtu - overhead, 32));
    return true;
}

struct interfaces_text describe_group_interface(struct inquiry *inquiry,
                                                const struct endpoint_entry *endpoint)
{
    struct interfaces_text chosen = {""}, others = {""};
    if (!endpoint || !address_is_multicast(&endpoint->address) || !shares_network(inquiry))
        return chosen;
    struct address local = address_is_wildcard(&endpoint->interface)
                               ? route_to(inquiry, &endpoint->address).local
                               : endpoint->interface;
    struct os_interface all[MOST_INTERFACES];
    struct error ignored;
    int32_t count = os_interfaces(all, MOST_INTERFACES, &ignored);
    for (const struct os_interface *each = all; each < all + max_i32(count, 0); each++) {
        struct address_text host = address_host_text(&each->address);
        size_t used = strlen(others.text);
        if (address_same_host(&each->address, &local))
            snprintf(chosen.text, sizeof chosen.text, " The group is %s on %.15s (%s).",
                     endpoint->receives ? "joined" : "sent to", each->name, host.text);
        else if (each->up && each->address.family == endpoint->address.family)
            snprintf(others.text + used, sizeof others.text - used, "%s %.15s (%s)",
                     used == 0 ? " This host also has" : ",", each->name, host.text);
    }
    size_t used = strlen(chosen.text);
    if (others.text[0])
        snprintf(chosen.text + used, sizeof chosen.text - used, "%.300s.", others.text);
    return chosen;
}
