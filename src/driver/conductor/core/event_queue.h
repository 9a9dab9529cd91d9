/* event_queue.h: events on their way into the broadcast buffer, at a pace that clients can follow.
 *
 * Every client reads every event, tells nobody how far it has come, and ends itself if an event is
 * overwritten before it has read it. So the queue imagines a slow client, which starts on an event
 * half a second late and takes its time over each, and overwrites only what that client has read.
 * No event is held back unless a whole buffer of them comes faster than that client reads.
 *
 * Threads:   conductor only.
 * Ownership: owns its bytes, and borrows the buffer at each call. Zeroed memory is an empty queue.
 * Restart:   the journal keeps the events that have not gone out, and how much may be unread. */
#pragma once

#include "base/array.h"
#include "driver/takeover/journal/journal.h"
#include "shm/broadcast.h"

struct trace;

/* The imagined client's progress is kept for this many equal parts of the buffer. */
enum { EVENT_QUEUE_SLICES = 64 };

struct event_queue {
    struct bytes bytes; /* Each event is a struct staged_event and its payload. */

    /* Offsets into those bytes. The events before `sent` are in the broadcast buffer, those before
     * `admitted` may be written to it now, and those before `saved` are in the journal. */
    size_t sent, admitted, saved;

    /* When the imagined client has read each part of the buffer, over its last two laps. */
    int64_t read_ns[2 * EVENT_QUEUE_SLICES];
    int64_t finish_ns;       /* When all that was admitted is read. */
    int64_t resume_ns;       /* When the first held event may go; else 0. */
    int64_t behind_until_ns; /* When all that was ever held is read. */
};

void event_queue_free(struct event_queue *queue);

void event_queue_push(struct event_queue *queue, int32_t type, const void *payload, int32_t length);

/* The bytes that have not gone out. */
static inline size_t event_queue_length(const struct event_queue *queue)
{
    return queue->bytes.count - queue->sent;
}

/* Fills in the fields of `effects` that concern events. */
void event_queue_describe(const struct event_queue *queue, const struct broadcast *broadcast,
                          int64_t now_ns, struct journal_effects *effects);

/* Notes that the journal has every event that is queued. */
static inline void event_queue_mark_saved(struct event_queue *queue)
{
    queue->saved = queue->bytes.count;
}

/* Queues those of a predecessor's events that it did not get to write. */
void event_queue_restore(struct event_queue *queue, const struct broadcast *broadcast,
                         int64_t now_ns, const struct journal_effects *effects);

/* Decides which events go out now, and then writes them. These are two steps, so that the caller
 * can first do what a client expects to find done when it reads them. */
void event_queue_admit(struct event_queue *queue, const struct broadcast *broadcast,
                       int64_t now_ns);
void event_queue_send(struct event_queue *queue, const struct broadcast *broadcast,
                      const struct trace *trace);

/* When more events can be admitted; NEVER_NS if none is held back. */
int64_t event_queue_next_deadline(const struct event_queue *queue);

/* Whether an event is held back, or was, and may still be unread. */
static inline bool event_queue_is_behind(const struct event_queue *queue, int64_t now_ns)
{
    return queue->resume_ns != 0 || now_ns < queue->behind_until_ns;
}

/* The position in the broadcast buffer at which the last queued event will end. */
int64_t event_queue_end_position(const struct event_queue *queue,
                                 const struct broadcast *broadcast);

/* Whether the imagined client has read up to such a position. */
bool event_queue_is_read(const struct event_queue *queue, const struct broadcast *broadcast,
                         int64_t position, int64_t now_ns);
