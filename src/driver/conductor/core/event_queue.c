#include "driver/conductor/core/event_queue.h"

#include "base/bits.h"
#include "shm/events.h"
#include "trace/trace.h"

/* How slow the imagined client is. A stock client looks for events every 16 ms, so the lateness
 * leaves room for a garbage collection or a loaded CPU. A new image takes it longer than other
 * events, because it has to map a file. */
#define CLIENT_LATENESS_NS (500 * MILLISECOND_NS)
#define CLIENT_EVENT_NS (10 * MICROSECOND_NS)
#define CLIENT_NEW_IMAGE_NS (200 * MICROSECOND_NS)

struct queued_event {
    int32_t type, length;
    const uint8_t *payload;
    size_t next; /* The offset of the event after it. */
};

static struct queued_event event_at(const uint8_t *events, size_t offset)
{
    struct staged_event header;
    memcpy(&header, events + offset, sizeof header);
    offset += sizeof header;
    return (struct queued_event){header.type, header.length, events + offset,
                                 offset + (size_t)header.length};
}

/* Positions are unsigned here, because a client can write any tail into cnc.dat. */
static uint64_t slice_length(const struct broadcast *broadcast)
{
    return (uint64_t)broadcast->capacity / EVENT_QUEUE_SLICES;
}

static size_t slice_of(const struct broadcast *broadcast, uint64_t position)
{
    return position / slice_length(broadcast) % (2 * (size_t)EVENT_QUEUE_SLICES);
}

/* Notes that the `length` bytes before `end` will have been read by the queue's finish time. */
static void note_unread(struct event_queue *queue, const struct broadcast *broadcast, uint64_t end,
                        uint64_t length)
{
    for (uint64_t back = 1; back <= length; back += slice_length(broadcast))
        queue->read_ns[slice_of(broadcast, end - back)] = queue->finish_ns;
    if (length > 0)
        queue->read_ns[slice_of(broadcast, end - length)] = queue->finish_ns;
}

void event_queue_free(struct event_queue *queue)
{
    ARRAY_FREE(&queue->bytes);
}

void event_queue_push(struct event_queue *queue, int32_t type, const void *payload, int32_t length)
{
    bytes_append(&queue->bytes, &(struct staged_event){type, length}, sizeof(struct staged_event));
    bytes_append(&queue->bytes, payload, (size_t)length);
}

void event_queue_describe(const struct event_queue *queue, const struct broadcast *broadcast,
                          int64_t now_ns, struct journal_effects *effects)
{
    int64_t tail = broadcast_tail(broadcast);
    uint64_t unread = 0;
    while (unread < (uint64_t)broadcast->capacity &&
           queue->read_ns[slice_of(broadcast, (uint64_t)tail - unread - 1)] > now_ns)
        unread += slice_length(broadcast);

    effects->record.broadcast_tail = tail;
    effects->record.unread_length = (uint32_t)unread;
    effects->record.carried_length = (uint32_t)(queue->saved - queue->sent);
    effects->record.is_behind = event_queue_is_behind(queue, now_ns);
    effects->events_length = event_queue_length(queue);
    effects->events = effects->events_length > 0 ? queue->bytes.items + queue->sent : NULL;
}

void event_queue_restore(struct event_queue *queue, const struct broadcast *broadcast,
                         int64_t now_ns, const struct journal_effects *effects)
{
    int64_t tail = effects->record.broadcast_tail, written = broadcast_tail(broadcast);
    uint64_t unread = effects->record.unread_length + ((uint64_t)written - (uint64_t)tail);
    queue->finish_ns = now_ns + CLIENT_LATENESS_NS;
    note_unread(queue, broadcast, (uint64_t)written, min_size(unread, (size_t)broadcast->capacity));

    for (size_t at = 0; at < effects->events_length;) {
        struct queued_event event = event_at(effects->events, at);
        if (tail < written)
            tail = broadcast_tail_after(broadcast, tail, event.length);
        else
            event_queue_push(queue, event.type, event.payload, event.length);
        at = event.next;
    }
    /* Events that are left are late already, however soon they go out. */
    if (event_queue_length(queue) > 0 || effects->record.is_behind)
        queue->resume_ns = now_ns;
}

void event_queue_admit(struct event_queue *queue, const struct broadcast *broadcast, int64_t now_ns)
{
    bool was_held = queue->resume_ns != 0;
    queue->resume_ns = 0;
    for (int64_t tail = broadcast_tail(broadcast); queue->admitted < queue->bytes.count;) {
        struct queued_event event = event_at(queue->bytes.items, queue->admitted);
        int64_t end = broadcast_tail_after(broadcast, tail, event.length);
        uint64_t overwritten = (uint64_t)end - (uint64_t)broadcast->capacity;
        int64_t free_ns = queue->read_ns[slice_of(broadcast, overwritten)];
        if (free_ns > now_ns) {
            queue->resume_ns = free_ns;
            break;
        }
        queue->finish_ns =
            max_i64(queue->finish_ns, now_ns + CLIENT_LATENESS_NS) +
            (event.type == EVENT_IMAGE_AVAILABLE ? CLIENT_NEW_IMAGE_NS : CLIENT_EVENT_NS);
        note_unread(queue, broadcast, (uint64_t)end, (uint64_t)end - (uint64_t)tail);
        queue->admitted = event.next;
        tail = end;
    }
    if (was_held)
        queue->behind_until_ns = queue->finish_ns;
}

void event_queue_send(struct event_queue *queue, const struct broadcast *broadcast,
                      const struct trace *trace)
{
    while (queue->sent < queue->admitted) {
        struct queued_event event = event_at(queue->bytes.items, queue->sent);
        trace_client_record(trace, event.type, event.payload, (size_t)event.length);
        broadcast_write(broadcast, event.type, event.payload, event.length);
        queue->sent = event.next;
    }
    /* Moving the rest forward only once it is the smaller part keeps the cost linear. */
    size_t rest = event_queue_length(queue);
    if (queue->sent <= rest)
        return;
    memmove(queue->bytes.items, queue->bytes.items + queue->sent, rest);
    queue->bytes.count = rest;
    queue->saved -= queue->sent;
    queue->sent = queue->admitted = 0;
}

int64_t event_queue_next_deadline(const struct event_queue *queue)
{
    return queue->resume_ns != 0 ? queue->resume_ns : NEVER_NS;
}

int64_t event_queue_end_position(const struct event_queue *queue, const struct broadcast *broadcast)
{
    int64_t tail = broadcast_tail(broadcast);
    for (size_t at = queue->sent; at < queue->bytes.count;) {
        struct queued_event event = event_at(queue->bytes.items, at);
        tail = broadcast_tail_after(broadcast, tail, event.length);
        at = event.next;
    }
    return tail;
}

bool event_queue_is_read(const struct event_queue *queue, const struct broadcast *broadcast,
                         int64_t position, int64_t now_ns)
{
    uint64_t beyond = (uint64_t)broadcast_tail(broadcast) - (uint64_t)position;
    if ((int64_t)beyond < 0)
        return false;
    return beyond >= (uint64_t)broadcast->capacity ||
           queue->read_ns[slice_of(broadcast, (uint64_t)position - 1)] <= now_ns;
}
