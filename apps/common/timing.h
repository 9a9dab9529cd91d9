/* timing.h: the tool's clocks and its one way to sleep. */
#pragma once

#include "base/bits.h"

#include <time.h>

static inline int64_t timing_read_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

static inline int64_t timing_now_ns(void)
{
    return timing_read_ns(CLOCK_MONOTONIC);
}

static inline struct timespec timing_span(int64_t duration_ns)
{
    duration_ns = max_i64(duration_ns, 0);
    return (struct timespec){duration_ns / SECOND_NS, duration_ns % SECOND_NS};
}

/* A signal cuts it short. */
static inline void timing_sleep(int64_t duration_ns)
{
    struct timespec span = timing_span(duration_ns);
    nanosleep(&span, NULL);
}
