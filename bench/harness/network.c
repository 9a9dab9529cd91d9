#include "harness/network.h"

#include "harness/process.h"

#include <errno.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

static int write_line(const char *path, const char *line)
{
    FILE *file = fopen(path, "we");
    if (!file)
        return -1;
    fputs(line, file);
    return fclose(file);
}

/* An ordinary user may own a network as the root of a user namespace. */
static int unshare_as_user(void)
{
    char users[32], groups[32];
    snprintf(users, sizeof users, "0 %u 1", getuid());
    snprintf(groups, sizeof groups, "0 %u 1", getgid());
    if (unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0 ||
        write_line("/proc/self/setgroups", "deny") != 0 ||
        write_line("/proc/self/uid_map", users) != 0)
        return -1;
    return write_line("/proc/self/gid_map", groups);
}

int network_enter_namespace(struct error *err)
{
    if (unshare(CLONE_NEWNET) != 0 && unshare_as_user() != 0)
        return error_set(err, errno,
                         "cannot make a network namespace; run as root, or allow user namespaces");
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    int rc = fd < 0 || ioctl(fd, SIOCSIFFLAGS, &request) != 0
                 ? error_set(err, errno, "cannot bring the loopback device up")
                 : 0;
    if (fd >= 0)
        close(fd);
    return rc;
}

static int set_offload(const char *state, struct error *err)
{
    return process_run((const char *[]){"ethtool", "-K", "lo", "tx-udp-segmentation", state, NULL},
                       err);
}

int network_impose(const struct network_conditions *conditions, struct error *err)
{
    if (conditions->no_offload && set_offload("off", err) < 0)
        return -1;
    if (conditions->loss_percent == 0)
        return 0;
    char rules[256];
    snprintf(rules, sizeof rules,
             "add table ip bench; add chain ip bench input { type filter hook input priority 0; }; "
             "add rule ip bench input udp dport %d numgen random mod 100 < %d drop",
             conditions->lossy_port, conditions->loss_percent);
    if (process_run((const char *[]){"nft", rules, NULL}, err) == 0)
        return 0;
    struct error ignored;
    set_offload("on", &ignored);
    return -1;
}

int network_lift(const struct network_conditions *conditions, struct error *err)
{
    if (conditions->no_offload && set_offload("on", err) < 0)
        return -1;
    if (conditions->loss_percent == 0)
        return 0;
    return process_run((const char *[]){"nft", "delete table ip bench", NULL}, err);
}
