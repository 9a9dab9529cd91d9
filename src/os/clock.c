#include "os/clock.h"

#include <sys/random.h>
#include <time.h>
#include <unistd.h>

static int64_t read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

int64_t os_monotonic_ns(void)
{
    return read_ns(CLOCK_MONOTONIC);
}

int64_t os_epoch_ns(void)
{
    return read_ns(CLOCK_REALTIME);
}

int64_t os_epoch_ms(void)
{
    return os_epoch_ns() / 1000000;
}

uint64_t os_random_seed(void)
{
    uint64_t seed;
    if (getrandom(&seed, sizeof seed, GRND_NONBLOCK) == (ssize_t)sizeof seed)
        return seed;
    /* Early in boot there is no entropy, and ids need only differ between runs. */
    return (uint64_t)os_epoch_ns() ^ (uint64_t)getpid() << 40;
}
