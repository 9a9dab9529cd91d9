#include "os/thread.h"

#include "os/kernel.h"
#include "protocol/strategy.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

#define STACK_LENGTH ((size_t)1 << 20)
#define NAME_CAPACITY 16

_Static_assert(sizeof(struct os_cpus) == sizeof(cpu_set_t), "a set goes to the kernel as it is");

struct os_thread {
    pthread_t id;
};

/* Freed by the new thread, which may outlive its detached os_thread. */
struct launch {
    char name[NAME_CAPACITY];
    void (*run)(void *argument);
    void *argument;
};

void os_cpus_allowed(struct os_cpus *cpus)
{
    *cpus = (struct os_cpus){0};
    sched_getaffinity(0, sizeof *cpus, (cpu_set_t *)cpus);
}

static void report_cpus(void *cpus)
{
    os_cpus_allowed(cpus);
}

void os_cpus_of_cgroup(struct os_cpus *cpus)
{
    /* The kernel cuts a request for every CPU down to the cpuset, with either version of cgroups
     * and wherever they are mounted. A thread of its own leaves the caller's mask alone. */
    struct os_cpus every;
    memset(&every, 0xff, sizeof every);
    struct os_thread_params params = {"skua-cpus", &every, report_cpus, cpus};
    struct os_thread *thread;
    struct error ignored;
    if (os_thread_start(&params, &thread, &ignored) == 0)
        os_thread_join(thread);
    else
        os_cpus_allowed(cpus);
}

static void *begin(void *argument)
{
    struct launch launch = *(struct launch *)argument;
    free(argument);
    prctl(PR_SET_NAME, launch.name);
    launch.run(launch.argument);
    return NULL;
}

/* Returns 0 or an errno. */
static int create(struct os_thread_factory factory, pthread_t *id,
                  const struct os_thread_params *params, struct launch *launch)
{
    const struct os_cpus *cpus = params->cpus;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
#ifndef __SANITIZE_THREAD__ /* The thread sanitizer's state would take most of a small stack. */
    pthread_attr_setstacksize(&attributes, STACK_LENGTH);
#endif
    if (cpus)
        pthread_attr_setaffinity_np(&attributes, sizeof *cpus, (const cpu_set_t *)cpus);

    /* A fault whose signal is blocked kills the process without calling any handler. */
    static const int faults[] = {SIGBUS, SIGSEGV, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT};
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof faults[0]; i++)
        sigdelset(&blocked, faults[i]);

    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    const struct skua_thread_factory *table = factory.table;
    int cause = table && STRATEGY_MEMBER(table, start)
                    ? table->start(&(struct skua_thread_request){.context = table->header.context,
                                                                 .args = factory.args,
                                                                 .role = params->name,
                                                                 .thread = id,
                                                                 .attributes = &attributes,
                                                                 .run = begin,
                                                                 .argument = launch})
                    : pthread_create(id, &attributes, begin, launch);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return cause;
}

int os_thread_start(const struct os_thread_params *params, struct os_thread **thread,
                    struct error *err)
{
    return os_thread_start_by((struct os_thread_factory){0}, params, thread, err);
}

int os_thread_start_by(struct os_thread_factory factory, const struct os_thread_params *params,
                       struct os_thread **thread, struct error *err)
{
    struct launch *launch = malloc(sizeof *launch);
    *thread = malloc(sizeof **thread);
    int cause = ENOMEM;
    if (launch && *thread) {
        *launch = (struct launch){.run = params->run, .argument = params->argument};
        snprintf(launch->name, sizeof launch->name, "%s", params->name);
        cause = create(factory, &(*thread)->id, params, launch);
    }
    if (cause == 0)
        return 0;

    free(launch);
    free(*thread);
    *thread = NULL;
    return error_set(err, cause, "cannot start the thread %s; %s", params->name,
                     factory.table     ? "check skua.thread.factory"
                     : cause == EINVAL ? "none of its CPUs is available to this process"
                                       : "check the limits on processes and memory");
}

void os_thread_join(struct os_thread *thread)
{
    if (thread)
        pthread_join(thread->id, NULL);
    free(thread);
}

void os_thread_detach(struct os_thread *thread)
{
    if (thread)
        pthread_detach(thread->id);
    free(thread);
}

int os_thread_pin(int32_t cpu, struct error *err)
{
    struct os_cpus one = {0};
    os_cpus_add(&one, cpu);
    if (sched_setaffinity(0, sizeof one, (const cpu_set_t *)&one) < 0)
        return error_set(err, errno, "cannot run on CPU %d; it is not online or not in the cpuset",
                         cpu);
    return 0;
}

void os_thread_timer_slack(int64_t slack_ns)
{
    /* The kernel takes a slack of zero to mean its default. */
    prctl(PR_SET_TIMERSLACK, (unsigned long)(slack_ns < 1 ? 1 : slack_ns));
}

void os_yield(void)
{
    sched_yield();
}

void os_sleep_ns(int64_t duration_ns)
{
    struct timespec rest = kernel_duration_of(duration_ns);
    while (duration_ns > 0 && nanosleep(&rest, &rest) < 0 && errno == EINTR) {
    }
}
