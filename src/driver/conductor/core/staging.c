#include "driver/conductor/core/staging.h"

#include "driver/conductor/core/event_queue.h"
#include "os/clock.h"
#include "os/file.h"

#define PREFAULTED_COUNTERS 64

/* Events count as flooding when more than this many broadcast buffers' worth are waiting. Clients
 * need about a second to read so many. */
#define FLOOD_BUFFERS 2

bool events_are_flooding(const struct conductor *c)
{
    return event_queue_length(&c->transaction.events) >
           FLOOD_BUFFERS * (size_t)c->cnc->broadcast.capacity;
}

void stage_event(struct conductor *c, const struct event *event)
{
    /* Clients identify an image by its ids. When events are flooding, the image's channel is left
     * out, since it would only delay their replies. */
    struct event staged = *event;
    if (event->type == EVENT_IMAGE_UNAVAILABLE && events_are_flooding(c))
        staged.channel = field_of("");

    uint8_t payload[EVENT_MAX_LENGTH];
    event_queue_push(&c->transaction.events, (int32_t)event->type, payload,
                     event_encode(&staged, payload));
}

void stage_long_event(struct conductor *c, const struct event *event)
{
    uint8_t payload[EVENT_LONG_LENGTH];
    event_queue_push(&c->transaction.events, (int32_t)event->type, payload,
                     event_encode_long(event, payload));
}

void stage_success(struct conductor *c, int64_t correlation_id)
{
    stage_event(c, &(struct event){.type = EVENT_SUCCESS, .id = correlation_id});
}

void tell_sender(struct conductor *c, struct sender_mail mail)
{
    mailbox_post(c->params.context->to_sender, &mail);
}

void tell_receiver(struct conductor *c, struct receiver_mail mail)
{
    mailbox_post(c->params.context->to_receiver, &mail);
}

int32_t counter_create(struct conductor *c, const struct counter_params *params, struct error *err)
{
    struct counter_pool *pool = c->params.counters;
    int32_t unused_id = pool->next_unused_id;
    int32_t id = counter_pool_allocate(pool, params, os_epoch_ms(), err);
    /* A stream's counters take most of a page. One call for a run of pages is cheaper than a fault
     * for each, and if it fails the faults still come. */
    if (id == unused_id && id % PREFAULTED_COUNTERS == 0) {
        size_t count = (size_t)min_i32(PREFAULTED_COUNTERS, pool->counters.capacity - id);
        os_prefault((uint8_t *)&pool->counters.metadata[id],
                    count * sizeof(struct counter_metadata));
        os_prefault((uint8_t *)&pool->counters.records[id], count * sizeof(struct counter_record));
    }
    return id < 0 ? COUNTER_NONE : id;
}

void counter_retire(struct conductor *c, int32_t counter_id)
{
    if (counter_id != COUNTER_NONE)
        ARRAY_PUSH(&c->transaction.freed_counters, counter_id);
}

void counters_retire(struct conductor *c, const int32_t *counter_ids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        counter_retire(c, counter_ids[i]);
}
