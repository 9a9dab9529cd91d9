#include "driver/sender/sender.h"

#include "driver/sender/announce.h"
#include "driver/sender/diagnosis.h"
#include "driver/sender/feedback.h"
#include "driver/sender/pump.h"
#include "driver/sender/shares.h"
#include "os/poller.h"
#include "os/process.h"

#include <errno.h>

/* What one visit sends of one stream, unless the settings say. */
#define DATA_MESSAGES 64
#define DATA_LENGTH (240 * 1024)

/* A spinning agent looks for control frames only every few cycles, since each look is a system call
 * that delays the next message. One whose cycles are slow looks every time. */
#define POLL_INTERVAL_NS (20 * MICROSECOND_NS)

static int32_t setting_or(const struct config *config, const int64_t *field, int32_t automatic)
{
    return config_is_set(config, field) ? (int32_t)*field : automatic;
}

struct sender *sender_open(const struct driver_context *context, struct error *err)
{
    int poller = os_poller_open(err);
    if (poller < 0)
        return NULL;

    const struct config *config = context->config;
    struct sender *sender = NEW_ALIGNED(struct sender);
    sender->context = *context;
    if (context->trace)
        sender->trace = *context->trace;
    sender->poller = poller;
    sender->streams.seed = context->seed;
    sender->data_budget.messages =
        setting_or(config, &config->max_messages_per_send, DATA_MESSAGES);
    sender->data_budget.length = config_is_set(config, &config->max_messages_per_send)
                                     ? sender->data_budget.messages * OS_MAX_SEND_LENGTH
                                     : DATA_LENGTH;
    interceptors_init(&sender->interceptors, config);
    sender->data_loss = random_loss_of(&config->debug_send.data, context->seed + 11);
    sender->control_loss = random_loss_of(&config->debug_send.control, context->seed + 12);
    /* Loss is dealt to each message of a batch, so each has to be one datagram. */
    if (sender->data_loss.rate > 0)
        sender->context.segmentation_offload = false;

    sender->slot_count =
        min_i32(setting_or(config, &config->sender_io_vector_capacity, SENDER_CONTROL_SLOTS),
                SENDER_CONTROL_SLOTS);
    for (int32_t i = 0; i < sender->slot_count; i++) {
        sender->slot_spans[i] = (struct os_span){sender->slot_bytes[i], SENDER_CONTROL_SLOT_LENGTH};
        sender->slots[i] = (struct os_slot){.spans = &sender->slot_spans[i], .span_count = 1};
    }
    return sender;
}

void sender_close(struct sender *sender)
{
    if (!sender)
        return;
    LIST_EACH (struct sender_endpoint, endpoint, &sender->endpoints, node)
        sender_endpoint_free(endpoint);
    map_free(&sender->streams);
    sweep_free(&sender->sweep);
    deadlines_free(&sender->endpoint_ticks);
    deadlines_free(&sender->stream_timers);
    send_batch_free(&sender->batch);
    interceptors_free(&sender->interceptors);
    os_close(sender->poller);
    free(sender);
}

static void release(const struct sender *sender, const void *link)
{
    sender_tell(sender, (struct conductor_message){.kind = CONDUCTOR_RELEASED, .link = link});
}

static void obey(struct sender *sender, const struct sender_message *message)
{
    struct publication_link *publication = message->publication;
    switch (message->kind) {
    case SENDER_ADD_ENDPOINT:
        sender_endpoint_open(sender, message->endpoint);
        break;
    case SENDER_REMOVE_ENDPOINT:
        sender_endpoint_close(message->endpoint->agent_state);
        release(sender, message->endpoint);
        break;
    case SENDER_ADD_DESTINATION:
        sender_endpoint_add_destination(message->endpoint->agent_state, message);
        break;
    case SENDER_REMOVE_DESTINATION:
        sender_endpoint_remove_destination(message->endpoint->agent_state, message->destination_id);
        break;
    case SENDER_MOVE_DESTINATION:
        sender_endpoint_move_destination(message->endpoint->agent_state, message->destination_id,
                                         &message->address);
        break;
    case SENDER_ADD_PUBLICATION:
        sender_publication_open(publication);
        break;
    case SENDER_RESUME_PUBLICATION:
        sender_publication_resume(publication->agent_state, &message->address);
        break;
    case SENDER_RESUME_PEER:
        sender_publication_resume_peer(publication->agent_state, &message->peer);
        break;
    case SENDER_END_PUBLICATION:
        sender_publication_end(publication->agent_state);
        break;
    case SENDER_REVOKE_PUBLICATION:
        sender_publication_revoke(publication->agent_state);
        break;
    case SENDER_REMOVE_PUBLICATION:
        announce_held_end(publication->agent_state);
        sender_publication_free(publication->agent_state);
        publication->agent_state = NULL;
        release(sender, publication);
        break;
    }
}

static int take_messages(struct sender *sender)
{
    struct sender_message message;
    size_t count = mailbox_unread(sender->context.to_sender);
    for (size_t i = 0; i < count && mailbox_take(sender->context.to_sender, &message); i++)
        obey(sender, &message);
    return (int)count;
}

static int read_channel(struct sender *sender, struct sender_endpoint *endpoint)
{
    int32_t count =
        os_socket_receive(endpoint->link->control_socket, sender->slots, sender->slot_count);
    if (count == -ECONNREFUSED) {
        diagnosis_on_unreachable(endpoint);
        return 0;
    }
    if (count < 0) {
        struct error err;
        (void)error_set(&err, -count, "cannot read control frames for %s", endpoint->link->uri);
        sender_endpoint_complain(endpoint, &err);
        return 0;
    }
    /* No valid control frame is truncated: its frame length would exceed what is left. */
    for (int32_t i = 0; i < count; i++) {
        const struct os_slot *slot = &sender->slots[i];
        feedback_on_datagram(endpoint, sender->slot_bytes[i],
                             (size_t)min_i32(slot->length, SENDER_CONTROL_SLOT_LENGTH),
                             &slot->source);
    }
    sender->may_have_more_input |= count == sender->slot_count;
    return count;
}

static int read_ready_channels(struct sender *sender)
{
    sender->may_have_more_input = false;
    if (sender->endpoints.count == 1)
        return read_channel(sender,
                            CONTAINER_OF(sender->endpoints.first, struct sender_endpoint, node));

    void *ready[OS_POLL_CAPACITY];
    int32_t most = min_i32(sender->context.config->capacities.ready_sockets, OS_POLL_CAPACITY);
    int32_t count = os_poller_poll(sender->poller, ready, most);
    sender->may_have_more_input = count == most;
    int work = 0;
    for (int32_t i = 0; i < count; i++)
        work += read_channel(sender, ready[i]);
    return work;
}

static int read_control_frames(struct sender *sender, int32_t shares)
{
    if (sender->endpoints.count == 0 ||
        (!sender->may_have_more_input &&
         ++sender->cycles_since_poll < sender->context.config->send_to_status_poll_ratio &&
         sender->now_ns - sender->polled_ns < POLL_INTERVAL_NS))
        return 0;
    sender->cycles_since_poll = 0;
    sender->polled_ns = sender->now_ns;
    int work = read_ready_channels(sender);
    for (int32_t i = 1; i < shares && sender->may_have_more_input; i++)
        work += read_ready_channels(sender);
    return work;
}

static void run_timers(struct sender *sender, int32_t shares)
{
    struct deadline *due = NULL;
    for (int i = 0; i < shares * sender->context.config->capacities.sender_timers; i++) {
        if (!(due = deadlines_pop(&sender->stream_timers, sender->now_ns)))
            break;
        sender_publication_on_timer(CONTAINER_OF(due, struct sender_publication, timer));
    }
    for (int i = 0; i < shares * sender->context.config->capacities.sender_ticks; i++) {
        if (!(due = deadlines_pop(&sender->endpoint_ticks, sender->now_ns)))
            break;
        sender_endpoint_tick(CONTAINER_OF(due, struct sender_endpoint, tick));
    }
}

int64_t sender_next_deadline(const struct sender *sender)
{
    return min_i64(deadlines_next(&sender->stream_timers), deadlines_next(&sender->endpoint_ticks));
}

int sender_do_work(struct sender *sender, int64_t now_ns)
{
    int32_t shares = shares_after(now_ns - sender->now_ns);
    sender->now_ns = now_ns;
    absence_on_cycle(&sender->absence, now_ns, sender_next_deadline(sender));
    int work = take_messages(sender);
    LIST_EACH (struct sender_endpoint, endpoint, &sender->congested_endpoints, congestion_node)
        work += pump_congested(endpoint);

    /* Data goes first, since somebody is waiting for it. */
    work += sweep_run(&sender->sweep, now_ns, pump_visit, NULL);
    work += read_control_frames(sender, shares);
    if (sender_next_deadline(sender) <= now_ns) {
        /* A heartbeat is no sign that more is coming, so timers count as work only if they leave
         * some for the next cycle. */
        size_t hot_count = sender->sweep.hot_count;
        run_timers(sender, shares);
        work += sender->sweep.hot_count > hot_count || sender_next_deadline(sender) <= now_ns;
    }
    return work + mailbox_flush(sender->context.from_sender);
}

bool sender_must_poll(const struct sender *sender)
{
    return sender->now_ns < sender->poll_until_ns || sender->congested_endpoints.count > 0;
}

bool sender_watches_logs(const struct sender *sender)
{
    return sender->sweep.all.count > 0;
}

int64_t sender_last_data_ns(const struct sender *sender)
{
    return sender->last_data_ns;
}

int sender_poller(const struct sender *sender)
{
    return sender->poller;
}

void sender_hurry(struct sender *sender)
{
    sweep_hurry(&sender->sweep);
    sender->cycles_since_poll = sender->context.config->send_to_status_poll_ratio;
}
