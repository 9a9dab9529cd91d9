/* The simulated apps/skua/machine.h, as far as the diagnoses use it. */
#include "machine.h"

#include "machine/machine.h"

#define ETHERNET_MTU 1500

static const struct computer *this_host(void)
{
    return machine.running->process->host;
}

int64_t machine_sysctl(const char *name)
{
    return strcmp(name, "net.core.rmem_max") == 0 ? this_host()->max_buffer_length : -1;
}

void machine_udp_drops(int64_t pid, struct port_drops *drops)
{
    (void)pid;
    sockets_add_drops(this_host(), drops->by_port_number);
}

bool machine_shares_network(int64_t pid)
{
    (void)pid;
    return true;
}

struct machine_route machine_route(const struct address *to)
{
    const struct computer *host = this_host();
    struct machine_route route = {host_address(host->index, to->family), ETHERNET_MTU};
    for (int i = 0; i < MAX_HOSTS; i++) {
        struct address address = host_address(i, to->family);
        if (host->links[i].is_limit_known && address_same_host(&address, to))
            route.mtu = host->links[i].longest_datagram + machine_ip_overhead(to);
    }
    return route;
}
