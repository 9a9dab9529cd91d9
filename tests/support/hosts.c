#include "support/hosts.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include "support/expect.h"
#include "support/sandbox.h"

static int namespaces[2] = {-1, -1};

void host_enter(enum test_host host)
{
    assert_int_equal(setns(namespaces[host], CLONE_NEWNET), 0);
}

void hosts_open(void)
{
    static const char *const addresses[] = {[NEAR] = NEAR_ADDRESS, [FAR] = FAR_ADDRESS};
    for (enum test_host host = NEAR; host <= FAR; host++) {
        if (namespaces[host] >= 0)
            close(namespaces[host]);
        assert_int_equal(unshare(CLONE_NEWNET), 0);
        namespaces[host] = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
    }
    assert_true(sandbox_ip(format("link add eth0 type veth peer name eth0 netns /proc/%d/fd/%d",
                                  getpid(), namespaces[NEAR])));
    for (enum test_host host = NEAR; host <= FAR; host++) {
        host_enter(host);
        assert_true(sandbox_ip("link set lo up") &&
                    sandbox_ip("link set eth0 addrgenmode none up") &&
                    sandbox_ip(format("address add %s/24 dev eth0", addresses[host])));
    }
    host_enter(NEAR);
}
