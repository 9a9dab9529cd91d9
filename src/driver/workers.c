#include "driver/workers.h"

#include "base/bits.h"
#include "base/memory.h"
#include "driver/mailbox.h"
#include "os/poller.h"
#include "os/process.h"
#include "os/thread.h"

/* The conductor keeps the queues and hands a worker one job at a time, so the two share nothing but
 * that worker's state word. */
enum { FILE_THREADS = 8, MAY_HANG_THREADS = 56 };
#define DRAIN_NAP_NS (20 * MICROSECOND_NS)

enum worker_state {
    WORKER_IDLE,
    WORKER_ASSIGNED,
    WORKER_RUNNING,
    WORKER_DONE,
    WORKER_DISMISSED, /* The pool joins the thread. */
    WORKER_ABANDONED, /* The pool is gone, and the thread frees itself and its job. */
};

struct worker {
    _Atomic int state;
    struct job *job;
    int waker;
    struct os_thread *thread;
    struct workers *pool;
};

struct workers {
    struct workers_params params;
    struct os_cpus cpus;
    struct list queued[JOB_KIND_COUNT];
    int running[JOB_KIND_COUNT], most_running[JOB_KIND_COUNT];
    struct list ran_here; /* Jobs that ran on the conductor's thread, to be finished. */
    size_t pending;
    struct worker *threads[JOB_MAY_HANG * FILE_THREADS + MAY_HANG_THREADS];
    int thread_count;
    alignas(CACHE_LINE) _Atomic bool needs_poll;
};

static bool change_state(struct worker *worker, int from, int to)
{
    return atomic_compare_exchange_strong(&worker->state, &from, to);
}

static void free_worker(struct worker *worker)
{
    os_close(worker->waker);
    free(worker);
}

/* ---- On a worker's thread. ---- */

static bool await_job(struct worker *worker)
{
    while (!change_state(worker, WORKER_ASSIGNED, WORKER_RUNNING)) {
        if (atomic_load(&worker->state) == WORKER_DISMISSED)
            return false;
        if (os_wait(&worker->waker, 1, OS_WAIT_FOREVER))
            os_waker_drain(worker->waker);
    }
    return true;
}

static void serve(void *argument)
{
    struct worker *worker = argument;
    struct workers *pool = worker->pool;
    if (pool->params.on_thread_start)
        pool->params.on_thread_start(pool->params.context);
    while (await_job(worker)) {
        struct job *job = worker->job;
        job->run(job);
        if (!change_state(worker, WORKER_RUNNING, WORKER_DONE)) {
            job->abandon(job);
            free_worker(worker);
            return;
        }
        atomic_store(&pool->needs_poll, true);
        if (pool->params.wakeup)
            wakeup_ring(pool->params.wakeup);
    }
}

/* ---- On the conductor's thread. ---- */

/* On a tmpfs, growing and deleting logs is work for the CPU alone, and streams that started
 * together ask for it together. More threads than CPUs would finish it no sooner, and an agent or a
 * client that shared its CPU with eight of them would get only one turn in nine. So each takes half
 * the CPUs at most.
 */
static int busy_thread_count(const struct os_cpus *cpus)
{
    int count = 0;
    for (size_t i = 0; i < COUNT_OF(cpus->words); i++)
        count += __builtin_popcountll(cpus->words[i]);
    return (int)clamp_i64(count / 2, 1, FILE_THREADS);
}

struct workers *workers_new(const struct workers_params *params)
{
    struct workers *workers = NEW_ALIGNED(struct workers);
    workers->params = *params;
    if (params->cpus) {
        workers->cpus = *params->cpus;
        workers->params.cpus = &workers->cpus;
    } else {
        os_cpus_allowed(&workers->cpus);
    }
    workers->most_running[JOB_MAKE_FILE] = FILE_THREADS;
    workers->most_running[JOB_GROW_FILE] = busy_thread_count(&workers->cpus);
    workers->most_running[JOB_GROW_FILE_URGENTLY] = FILE_THREADS;
    workers->most_running[JOB_DELETE_FILE] = busy_thread_count(&workers->cpus);
    workers->most_running[JOB_MAY_HANG] = MAY_HANG_THREADS;
    return workers;
}

static struct worker *add_worker(struct workers *workers)
{
    struct error ignored;
    struct worker *worker = NEW(struct worker);
    worker->pool = workers;
    worker->waker = os_waker_open(&ignored);
    struct os_thread_params params = {"worker", workers->params.cpus, serve, worker};
    if (worker->waker < 0 || os_thread_start_by(workers->params.thread_factory, &params,
                                                &worker->thread, &ignored) < 0) {
        free_worker(worker);
        return NULL;
    }
    return workers->threads[workers->thread_count++] = worker;
}

static struct worker *find_idle(struct workers *workers)
{
    for (int i = 0; i < workers->thread_count; i++)
        if (!workers->threads[i]->job)
            return workers->threads[i];
    return add_worker(workers);
}

static void dequeue(struct workers *workers, struct job *job)
{
    list_remove(&workers->queued[job->kind], &job->node);
    job->is_queued = false;
}

static void dispatch(struct workers *workers, enum job_kind kind)
{
    while (workers->queued[kind].count && workers->running[kind] < workers->most_running[kind]) {
        struct worker *worker = find_idle(workers);
        if (!worker) {
            /* Threads or descriptors have run out. The next workers_poll sees to it that the job
             * still runs. */
            atomic_store(&workers->needs_poll, true);
            return;
        }
        worker->job = LIST_FIRST_OF(&workers->queued[kind], struct job, node);
        dequeue(workers, worker->job);
        workers->running[kind]++;
        atomic_store(&worker->state, WORKER_ASSIGNED);
        os_waker_ring(worker->waker);
    }
}

void workers_submit(struct workers *workers, struct job *job)
{
    workers->pending += job->kind != JOB_MAY_HANG;
    list_append(&workers->queued[job->kind], &job->node);
    job->is_queued = true;
    if (!workers->params.is_manual)
        dispatch(workers, job->kind);
}

void workers_promote(struct workers *workers, struct job *job, enum job_kind kind)
{
    if (!job->is_queued)
        return;
    dequeue(workers, job);
    workers->pending--;
    job->kind = kind;
    workers_submit(workers, job);
}

void workers_withdraw(struct workers *workers, enum job_kind kind, struct list *withdrawn)
{
    LIST_EACH (struct job, job, &workers->queued[kind], node) {
        dequeue(workers, job);
        list_append(withdrawn, &job->node);
        workers->pending--;
    }
}

static void run_here(struct workers *workers, struct job *job)
{
    dequeue(workers, job);
    job->run(job);
    list_append(&workers->ran_here, &job->node);
    atomic_store(&workers->needs_poll, true);
}

static void collect(struct workers *workers, struct list *done)
{
    for (int i = 0; i < workers->thread_count; i++) {
        struct worker *worker = workers->threads[i];
        if (worker->job && change_state(worker, WORKER_DONE, WORKER_IDLE)) {
            workers->running[worker->job->kind]--;
            list_append(done, &worker->job->node);
            worker->job = NULL;
        }
    }
    for (enum job_kind kind = 0; kind < JOB_KIND_COUNT; kind++) {
        dispatch(workers, kind);
        /* If no thread can be made, the conductor runs the job itself. That blocks it, but the
         * command would otherwise never be answered. */
        if (workers->queued[kind].count && !workers->running[kind])
            run_here(workers, LIST_FIRST_OF(&workers->queued[kind], struct job, node));
    }
}

int workers_poll(struct workers *workers)
{
    if (LIKELY(!atomic_load_explicit(&workers->needs_poll, memory_order_relaxed)))
        return 0;
    atomic_store(&workers->needs_poll, false);

    struct list done = workers->ran_here;
    workers->ran_here = (struct list){0};
    if (!workers->params.is_manual)
        collect(workers, &done);

    int count = 0;
    for (struct job *job; (job = LIST_POP(&done, struct job, node)); count++) {
        workers->pending -= job->kind != JOB_MAY_HANG;
        job->finish(job);
    }
    return count;
}

size_t workers_pending(const struct workers *workers)
{
    return workers->pending;
}

void workers_drain_step(struct workers *workers)
{
    if (workers->params.is_manual && workers_queued(workers) > workers->queued[JOB_MAY_HANG].count)
        workers_run_one(workers, 0);
    if (workers_poll(workers) == 0 && !workers->params.is_manual)
        os_sleep_ns(DRAIN_NAP_NS);
}

void workers_drain(struct workers *workers)
{
    while (workers->pending)
        workers_drain_step(workers);
}

static void dismiss(struct worker *worker)
{
    struct os_thread *thread = worker->thread;
    while (!change_state(worker, WORKER_RUNNING, WORKER_ABANDONED)) {
        int state = atomic_load(&worker->state);
        if (state != WORKER_RUNNING && change_state(worker, state, WORKER_DISMISSED)) {
            os_waker_ring(worker->waker);
            os_thread_join(thread);
            if (worker->job)
                worker->job->abandon(worker->job);
            free_worker(worker);
            return;
        }
    }
    os_thread_detach(thread);
}

static void abandon_all(struct list *jobs)
{
    for (struct job *job; (job = LIST_POP(jobs, struct job, node));)
        job->abandon(job);
}

void workers_close(struct workers *workers)
{
    if (!workers)
        return;
    workers_drain(workers);
    for (int i = 0; i < workers->thread_count; i++)
        dismiss(workers->threads[i]);
    abandon_all(&workers->queued[JOB_MAY_HANG]);
    abandon_all(&workers->ran_here);
    free(workers);
}

size_t workers_queued(const struct workers *workers)
{
    size_t count = 0;
    for (enum job_kind kind = 0; kind < JOB_KIND_COUNT; kind++)
        count += workers->queued[kind].count;
    return count;
}

void workers_run_one(struct workers *workers, size_t index)
{
    for (enum job_kind kind = 0; kind < JOB_KIND_COUNT; kind++)
        LIST_EACH (struct job, job, &workers->queued[kind], node) {
            if (index-- == 0) {
                run_here(workers, job);
                return;
            }
        }
}
