/* kernel.h: conversions to and from the kernel's types. Private to src/os. */
#pragma once

#include "base/address.h"

#include <errno.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>

union kernel_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static inline socklen_t kernel_address_of(const struct address *address, union kernel_address *out)
{
    if (address->family == ADDRESS_IPV6) {
        out->v6 = (struct sockaddr_in6){.sin6_family = AF_INET6,
                                        .sin6_port = htons(address->port),
                                        .sin6_scope_id = address->scope};
        memcpy(&out->v6.sin6_addr, address->bytes, 16);
        return sizeof out->v6;
    }
    out->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(address->port)};
    memcpy(&out->v4.sin_addr, address->bytes, 4);
    return sizeof out->v4;
}

/* ADDRESS_NONE for any other family. */
static inline struct address address_of_kernel(const struct sockaddr *any)
{
    struct address address = {0};
    if (any->sa_family == AF_INET) {
        const struct sockaddr_in *v4 = (const void *)any;
        address.family = ADDRESS_IPV4;
        address.port = ntohs(v4->sin_port);
        memcpy(address.bytes, &v4->sin_addr, 4);
    } else if (any->sa_family == AF_INET6) {
        const struct sockaddr_in6 *v6 = (const void *)any;
        address.family = ADDRESS_IPV6;
        address.port = ntohs(v6->sin6_port);
        address.scope = v6->sin6_scope_id;
        memcpy(address.bytes, &v6->sin6_addr, 16);
    }
    return address;
}

static inline struct timespec kernel_duration_of(int64_t duration_ns)
{
    return (struct timespec){duration_ns / 1000000000, duration_ns % 1000000000};
}

/* Calls `use` with the socket name for a path of any length. Both return 0 or an errno. */
int kernel_use_local_name(int fd, const char *path,
                          int (*use)(int fd, const struct sockaddr_un *name));

/* What to add to the text of a failure that any call which makes a descriptor can have. */
static inline const char *kernel_descriptor_remedy(int os_errno)
{
    if (os_errno == EMFILE)
        return "; out of file descriptors: raise the limit (ulimit -n, LimitNOFILE)";
    return os_errno == ENFILE ? "; the host is out of file descriptors: raise fs.file-max" : "";
}
