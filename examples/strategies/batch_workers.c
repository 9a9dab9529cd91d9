/* A thread factory that makes the workers batch threads. A worker that wakes up to make a file then
 * does not preempt an agent or an application that shares its CPU. Build it with -D_GNU_SOURCE.
 *
 *     skua.thread.factory=batch-workers */
#include <skua/strategy.h>

#include <sched.h>
#include <string.h>

static int start(const struct skua_thread_request *request)
{
    int cause =
        pthread_create(request->thread, request->attributes, request->run, request->argument);
    /* The thread is running by now, so a refusal here must not be reported as a failed start. */
    if (cause == 0 && strcmp(request->role, "worker") == 0)
        pthread_setschedparam(*request->thread, SCHED_BATCH, &(struct sched_param){0});
    return cause;
}

static const struct skua_thread_factory batch_workers = {
    .header = SKUA_STRATEGY_HEADER(struct skua_thread_factory, SKUA_STRATEGY_THREAD_FACTORY,
                                   "batch-workers"),
    .start = start,
};

const struct skua_strategy *const skua_strategies[] = {&batch_workers.header, NULL};
