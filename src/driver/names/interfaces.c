#include "driver/names/interfaces.h"

#include "base/memory.h"
#include "os/names.h"

enum { MAX_INTERFACE_ADDRESSES = 4096 };

static bool has_name(const struct interface_query *query)
{
    return query->name && query->name[0];
}

/* The highest rank wins, and among equals the first. The rank is negative for an interface that
 * cannot be used. */
static int rank(const struct interface_query *query, const struct os_interface *interface)
{
    if (has_name(query))
        return strcmp(interface->name, query->name) == 0 &&
                       interface->address.family == query->family
                   ? 0
                   : -1;
    bool matches = query->address.family == ADDRESS_NONE
                       ? interface->address.family == query->family
                       : address_in_subnet(&interface->address, &query->address, query->prefix);
    if (!interface->up || !matches)
        return -1;
    if (interface->loopback)
        return 1;
    if (interface->multicast)
        return 2 + interface->prefix_length;
    /* An interface without multicast, such as a tunnel, is of no use to a group, but a unicast
     * socket can be bound to it. */
    return query->is_multicast ? -1 : 0;
}

static int refuse(const struct interface_query *query, struct error *err)
{
    const char *family = query->family == ADDRESS_IPV6 ? "IPv6" : "IPv4";
    if (has_name(query))
        return error_set(err, 0, "unknown interface %s, or it has no %s address; see `ip address`",
                         query->name, family);
    if (query->address.family == ADDRESS_NONE)
        return error_set(err, 0,
                         "no interface is up with an %s address and multicast; see `ip address`",
                         family);
    return error_set(err, 0, "no %sinterface is up with an address in %s/%d; see `ip address`",
                     query->is_multicast ? "multicast " : "",
                     address_host_text(&query->address).text, query->prefix);
}

static int search(const struct interface_query *query, struct interface_choice *choice,
                  struct error *err)
{
    struct os_interface *all = memory_resize(NULL, MAX_INTERFACE_ADDRESSES * sizeof *all);
    int32_t count = os_interfaces(all, MAX_INTERFACE_ADDRESSES, err);
    int best = -1;
    for (int32_t i = 0; i < count; i++) {
        int candidate = rank(query, &all[i]);
        if (candidate > best) {
            best = candidate;
            *choice = (struct interface_choice){all[i].address, all[i].index};
        }
    }
    free(all);
    if (count < 0)
        return -1;
    return best < 0 ? refuse(query, err) : 0;
}

int interface_choose(const struct interface_query *query, struct interface_choice *choice,
                     struct error *err)
{
    struct interface_query wanted = *query;
    bool is_given = query->address.family != ADDRESS_NONE;
    bool is_any = !has_name(query) && (!is_given || address_is_wildcard(&query->address));
    if (is_any) {
        wanted.family = is_given ? query->address.family : query->family;
        wanted.address = (struct address){0};
    }
    if (is_any && !query->is_multicast)
        *choice = (struct interface_choice){.address.family = (uint16_t)wanted.family};
    else if (search(&wanted, choice, err) < 0)
        return -1;
    choice->address.port = query->address.port;
    return 0;
}
