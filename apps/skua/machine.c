#include "machine.h"

#include "base/text.h"

#include <net/if.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

int64_t machine_sysctl(const char *name)
{
    char text[128];
    snprintf(text, sizeof text, "/proc/sys/%s", name);
    for (char *dot = text; (dot = strchr(dot, '.'));)
        *dot = '/';
    FILE *file = fopen(text, "re");
    if (!file)
        return -1;
    int64_t value = fgets(text, sizeof text, file) ? strtoll(text, NULL, 10) : -1;
    fclose(file);
    return value;
}

void machine_cpu_model(char *model, size_t capacity)
{
    snprintf(model, capacity, "unknown CPU");
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file)
        return;
    for (char line[256]; fgets(line, sizeof line, file);) {
        const char *colon = strstr(line, ": ");
        if (colon && text_starts_with(line, "model name")) {
            text_sanitize(model, capacity, colon + 2, strcspn(colon + 2, "\n"));
            break;
        }
    }
    fclose(file);
}

double machine_cpu_quota(void)
{
    char line[64] = "", *end;
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
    if (!file)
        return 0;
    double quota = strtod(fgets(line, sizeof line, file) ? line : "", &end);
    double period = strtod(end, NULL);
    fclose(file);
    return period > 0 ? quota / period : 0;
}

/* A line is "slot: address:port ... drops", with the port in hexadecimal. */
static void add_drops(const char *path, struct port_drops *drops)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    for (char line[512]; fgets(line, sizeof line, file);) {
        const char *slot_end = strchr(line, ':');
        const char *address_end = slot_end ? strchr(slot_end + 1, ':') : NULL;
        if (!address_end)
            continue;
        size_t end = strlen(line);
        while (strchr(" \n", line[end - 1]))
            end--;
        const char *last = memrchr(line, ' ', end);
        if (last)
            drops->by_port_number[(uint16_t)strtol(address_end + 1, NULL, 16)] +=
                strtoll(last, NULL, 10);
    }
    fclose(file);
}

void machine_udp_drops(int64_t pid, struct port_drops *drops)
{
    char v4[64] = "/proc/self/net/udp", v6[72];
    if (pid != 0)
        snprintf(v4, sizeof v4, "/proc/%jd/net/udp", (intmax_t)pid);
    snprintf(v6, sizeof v6, "%s6", v4);
    add_drops(v4, drops);
    add_drops(v6, drops);
}

bool machine_shares_network(int64_t pid)
{
    char path[64];
    struct stat own, other;
    snprintf(path, sizeof path, "/proc/%jd/ns/net", (intmax_t)pid);
    return stat("/proc/self/ns/net", &own) < 0 || stat(path, &other) < 0 ||
           own.st_ino == other.st_ino;
}

/* Connecting a UDP socket only makes the kernel choose its route. */
struct machine_route machine_route(const struct address *to)
{
    bool is_v6 = to->family == ADDRESS_IPV6;
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } name = {0};
    if (is_v6)
        name.v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_scope_id = to->scope};
    else
        name.v4.sin_family = AF_INET;
    void *host = is_v6 ? (void *)&name.v6.sin6_addr : &name.v4.sin_addr;
    memcpy(host, to->bytes, (size_t)address_length(to));

    struct machine_route route = {0};
    int fd = socket(name.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return route;
    if (connect(fd, &name.any, sizeof name) == 0 &&
        getsockname(fd, &name.any, &(socklen_t){sizeof name}) == 0) {
        route.local.family = to->family;
        memcpy(route.local.bytes, host, (size_t)address_length(to));
        getsockopt(fd, is_v6 ? IPPROTO_IPV6 : IPPROTO_IP, is_v6 ? IPV6_MTU : IP_MTU, &route.mtu,
                   &(socklen_t){sizeof route.mtu});
    }
    close(fd);
    return route;
}

int32_t machine_interface_mtu(const char *name)
{
    struct ifreq request = {0};
    text_copy(request.ifr_name, sizeof request.ifr_name, name, strlen(name));
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return 0;
    int32_t mtu = ioctl(fd, SIOCGIFMTU, &request) == 0 ? request.ifr_mtu : 0;
    close(fd);
    return mtu;
}
