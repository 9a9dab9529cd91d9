#include "hold_watch.h"

#include "base/bits.h"
#include "model/trouble.h"
#include "os/poller.h"
#include "os/process.h"
#include "os/thread.h"

#include <stdio.h>

#define INTERVAL_NS (250 * MILLISECOND_NS)

static const struct stream_entry *find_held_stream(const struct hold_watch *watch,
                                                   const struct snapshot *snapshot)
{
    ARRAY_EACH (const struct stream_entry, stream, &snapshot->streams) {
        ARRAY_EACH (const struct stream_reader, reader, &stream->readers) {
            if (reader->subscription_id == watch->subscription_id &&
                reader_is_slowest(stream, reader) && stream_is_at_its_limit(stream))
                return stream;
        }
    }
    return NULL;
}

static bool warn_if_holding(const struct hold_watch *watch)
{
    struct snapshot snapshot;
    struct error ignored;
    if (snapshot_take(&snapshot, watch->directory, NULL, &ignored) < 0)
        return false;
    const struct stream_entry *held = find_held_stream(watch, &snapshot);
    if (held)
        fprintf(stderr,
                "skua sub: this subscriber holds stream %d up for everyone, since its output is "
                "read too slowly; to look without doing that, use skua tap %d\n",
                held->stream_id, held->stream_id);
    snapshot_free(&snapshot);
    return held != NULL;
}

/* Warns once, and again only after the subscription has caught up in between. */
static void run_watch(void *argument)
{
    struct hold_watch *watch = argument;
    for (bool has_warned = false; !os_wait(&watch->waker, 1, INTERVAL_NS);) {
        if (atomic_exchange(&watch->has_caught_up, false))
            has_warned = false;
        else if (!has_warned)
            has_warned = warn_if_holding(watch);
    }
}

void hold_watch_start(struct hold_watch *watch, const char *directory, int64_t subscription_id)
{
    struct error ignored;
    *watch = (struct hold_watch){.directory = directory,
                                 .subscription_id = subscription_id,
                                 .waker = os_waker_open(&ignored)};
    struct os_thread_params params = {.name = "hold-watch", .run = run_watch, .argument = watch};
    if (watch->waker >= 0)
        os_thread_start(&params, &watch->thread, &ignored);
}

void hold_watch_stop(struct hold_watch *watch)
{
    if (watch->thread)
        os_waker_ring(watch->waker);
    os_thread_join(watch->thread);
    os_close(watch->waker);
}
