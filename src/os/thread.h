/* thread.h: threads, their CPUs, and ways to pass the time.
 *
 * Threads: any; a function that names no thread acts on the calling one. */
#pragma once

#include "base/error.h"

#include <skua/strategy.h>

#include <stdbool.h>
#include <stdint.h>

#define OS_CPU_CAPACITY 1024

struct os_cpus {
    uint64_t words[OS_CPU_CAPACITY / 64];
};

static inline bool os_cpus_has(const struct os_cpus *cpus, int32_t cpu)
{
    return cpu >= 0 && cpu < OS_CPU_CAPACITY && (cpus->words[cpu / 64] >> (cpu % 64) & 1) != 0;
}

static inline void os_cpus_add(struct os_cpus *cpus, int32_t cpu)
{
    if (cpu >= 0 && cpu < OS_CPU_CAPACITY)
        cpus->words[cpu / 64] |= UINT64_C(1) << (cpu % 64);
}

/* The CPUs on which the calling thread runs now. Ask before pinning it. */
void os_cpus_allowed(struct os_cpus *cpus);

/* The CPUs to which a thread could be pinned: those of the cgroup's cpuset that are online. This
 * includes isolated CPUs and those that taskset left out. */
void os_cpus_of_cgroup(struct os_cpus *cpus);

struct os_thread;

struct os_thread_params {
    const char *name;           /* Cut to 15 bytes. */
    const struct os_cpus *cpus; /* NULL inherits the caller's, which may be pinned. */
    void (*run)(void *argument);
    void *argument;
};

/* The thread has all signals blocked but those of its own faults, and a stack of 1 MiB. */
int os_thread_start(const struct os_thread_params *params, struct os_thread **thread,
                    struct error *err);

/* A program's own way to start threads. With a NULL `table`, threads start as with
 * os_thread_start. */
struct os_thread_factory {
    const struct skua_thread_factory *table;
    const char *args;
};

int os_thread_start_by(struct os_thread_factory factory, const struct os_thread_params *params,
                       struct os_thread **thread, struct error *err);

/* Waits for the thread's end and frees it; NULL is ignored. */
void os_thread_join(struct os_thread *thread);

/* Lets the thread end and be freed in its own time. It is for one that may be stuck in a look-up.
 */
void os_thread_detach(struct os_thread *thread);

int os_thread_pin(int32_t cpu, struct error *err);

/* How late the kernel may end this thread's sleeps; 50 microseconds unless set. */
void os_thread_timer_slack(int64_t slack_ns);

void os_yield(void);
void os_sleep_ns(int64_t duration_ns);

/* Tells the CPU that this is a spin loop. */
static inline void os_pause(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield" ::: "memory");
#endif
}
