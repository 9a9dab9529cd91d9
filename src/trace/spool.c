#include "trace/spool.h"

#include "base/bits.h"
#include "base/memory.h"
#include "bell/wakeup.h"
#include "os/clock.h"
#include "os/poller.h"
#include "os/process.h"
#include "os/thread.h"
#include "shm/ring.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* If the output never catches up, a line that counts the drops is written this often. */
#define NOTICE_INTERVAL_NS SECOND_NS

#define NAP_NS (100 * MICROSECOND_NS)

struct spool {
    struct wakeup wakeup;
    struct spool_params params;
    struct ring ring;
    struct os_thread *thread;
    _Atomic int64_t dropped_count;
    _Atomic bool is_closing;

    /* Set by the thread as it ends, and by a close that gives up on it. Whichever of the two comes
     * second frees the spool. */
    _Atomic bool has_one_owner;

    int64_t noticed_count, notice_ns; /* Only the spool's thread uses these. */
};

static void spool_free(struct spool *spool)
{
    os_close(spool->wakeup.waker);
    free(spool->ring.buffer);
    free(spool);
}

/* ---- On the spool's thread. ---- */

static void give_notice_of_drops(struct spool *spool, int64_t interval_ns)
{
    int64_t count = spool_dropped_count(spool) - spool->noticed_count;
    if (count == 0 || os_monotonic_ns() - spool->notice_ns < interval_ns)
        return;
    char line[160];
    snprintf(line, sizeof line,
             "warning: %" PRId64 " lines were dropped, because this output did not take them",
             count);
    spool->notice_ns = os_monotonic_ns();
    if (spool->params.write(spool->params.context, SPOOL_LINE, line))
        spool->noticed_count += count;
}

static bool write_next(struct spool *spool)
{
    struct ring_record record;
    if (ring_peek(&spool->ring, &record) != RING_RECORD)
        return false;
    if (!spool->params.write(spool->params.context, record.type, (const char *)record.payload))
        atomic_fetch_add(&spool->dropped_count, 1);
    ring_consume(&spool->ring, record.next_head);
    return true;
}

static void await_line(struct spool *spool)
{
    struct ring_record record;
    wakeup_arm(&spool->wakeup);
    if (ring_peek(&spool->ring, &record) == RING_EMPTY && !atomic_load(&spool->is_closing))
        os_wait(&spool->wakeup.waker, 1, OS_WAIT_FOREVER);
    wakeup_disarm(&spool->wakeup);
    os_waker_drain(spool->wakeup.waker);
}

static void write_lines(void *argument)
{
    struct spool *spool = argument;
    if (spool->params.on_start)
        spool->params.on_start(spool->params.context);
    while (!atomic_load(&spool->has_one_owner)) {
        /* The flag is read first, so that every line posted before the close is found below. */
        bool is_closing = atomic_load(&spool->is_closing);
        bool wrote = write_next(spool);
        give_notice_of_drops(spool, wrote ? NOTICE_INTERVAL_NS : 0);
        if (wrote)
            continue;
        if (is_closing)
            break;
        await_line(spool);
    }
    spool->params.on_end(spool->params.context);
    if (atomic_exchange(&spool->has_one_owner, true))
        spool_free(spool);
}

/* ---- On other threads. ---- */

struct spool *spool_open(const struct spool_params *params, struct error *err)
{
    struct spool *spool = NEW_ALIGNED(struct spool);
    int32_t length = params->capacity + RING_TRAILER_LENGTH;
    spool->params = *params;
    ring_view(&spool->ring, memory_new((size_t)length), length);
    spool->wakeup.waker = os_waker_open(err);
    struct os_thread_params thread = {"output", params->cpus, write_lines, spool};
    if (spool->wakeup.waker >= 0 && os_thread_start(&thread, &spool->thread, err) == 0)
        return spool;
    spool_free(spool);
    return NULL;
}

void spool_post(struct spool *spool, int32_t kind, const char *line)
{
    if (!ring_write(&spool->ring, kind, line, (int32_t)strlen(line) + 1))
        atomic_fetch_add(&spool->dropped_count, 1);
    wakeup_ring(&spool->wakeup);
}

int64_t spool_dropped_count(const struct spool *spool)
{
    return spool ? atomic_load_explicit(&spool->dropped_count, memory_order_relaxed) : 0;
}

void spool_flush(const struct spool *spool)
{
    if (!spool)
        return;
    for (int64_t tail = ring_tail(&spool->ring); ring_head(&spool->ring) < tail;)
        os_sleep_ns(NAP_NS);
}

void spool_close(struct spool *spool, int64_t patience_ns)
{
    if (!spool)
        return;
    atomic_store(&spool->is_closing, true);
    wakeup_ring(&spool->wakeup);
    int64_t deadline_ns = saturating_add(os_monotonic_ns(), patience_ns);
    while (!atomic_load(&spool->has_one_owner) && os_monotonic_ns() < deadline_ns)
        os_sleep_ns(NAP_NS);

    struct os_thread *thread = spool->thread;
    if (atomic_exchange(&spool->has_one_owner, true)) {
        os_thread_join(thread);
        spool_free(spool);
    } else {
        os_thread_detach(thread);
    }
}
