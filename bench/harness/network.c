#include "harness/network.h"

#include "harness/process.h"

#include <errno.h>
#include <fcntl.h>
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

int network_join(int namespace, struct error *err)
{
    return setns(namespace, CLONE_NEWNET) == 0
               ? 0
               : error_set(err, errno, "cannot move between the benchmark's network namespaces");
}

static int set_offload(const char *device, const char *state, struct error *err)
{
    return process_run(
        (const char *[]){"ethtool", "-K", device, "tx-udp-segmentation", state, NULL}, err);
}

static int bring_up(const char *device, const char *prefix, struct error *err)
{
    if (process_run((const char *[]){"ip", "address", "add", prefix, "dev", device, NULL}, err) < 0)
        return -1;
    return process_run((const char *[]){"ip", "link", "set", device, "up", NULL}, err);
}

/* Runs in the far namespace. `ip` finds the near one by a descriptor that it inherits. */
static int make_pair(int near_namespace, struct error *err)
{
    char near_path[32];
    snprintf(near_path, sizeof near_path, "/proc/self/fd/%d", near_namespace);
    if (process_run((const char *[]){"ip", "link", "add", "name", "far", "type", "veth", "peer",
                                     "name", "near", "netns", near_path, NULL},
                    err) < 0)
        return -1;
    return bring_up("far", NETWORK_FAR_ADDRESS "/24", err);
}

static int open_own_namespace(int flags, struct error *err)
{
    int fd = open("/proc/self/ns/net", O_RDONLY | flags);
    return fd < 0 ? error_set(err, errno, "cannot open the benchmark's network namespace") : fd;
}

/* Returns a descriptor that keeps the far namespace alive. The pair goes with that namespace. */
static int open_far_namespace(struct error *err)
{
    int near = open_own_namespace(0, err);
    if (near < 0)
        return -1;
    int far = network_enter_namespace(err) < 0 ? -1 : open_own_namespace(O_CLOEXEC, err);
    int rc = far < 0 ? -1 : make_pair(near, err);
    if (network_join(near, err) < 0 || rc < 0 ||
        bring_up("near", NETWORK_NEAR_ADDRESS "/24", err) < 0) {
        if (far >= 0)
            close(far);
        far = -1;
    }
    close(near);
    return far;
}

static int impose_on_veth(struct network_conditions *conditions, struct error *err)
{
    conditions->far_namespace = open_far_namespace(err);
    if (conditions->far_namespace < 0)
        return -1;
    if (!conditions->no_offload || set_offload("near", "off", err) == 0)
        return 0;
    struct error ignored;
    network_lift(conditions, &ignored);
    return -1;
}

int network_impose(struct network_conditions *conditions, struct error *err)
{
    if (conditions->veth)
        return impose_on_veth(conditions, err);
    if (conditions->no_offload && set_offload("lo", "off", err) < 0)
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
    set_offload("lo", "on", &ignored);
    return -1;
}

int network_lift(const struct network_conditions *conditions, struct error *err)
{
    if (conditions->veth) {
        /* The kernel takes a namespace down in its own time, and the next row may need the name. */
        int rc = process_run((const char *[]){"ip", "link", "delete", "near", NULL}, err);
        close(conditions->far_namespace);
        return rc;
    }
    if (conditions->no_offload && set_offload("lo", "on", err) < 0)
        return -1;
    if (conditions->loss_percent == 0)
        return 0;
    return process_run((const char *[]){"nft", "delete table ip bench", NULL}, err);
}
