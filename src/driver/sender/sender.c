#include "driver/sender/sender.h"

#include "driver/sender/announce.h"
#include "driver/sender/feedback.h"
#include "driver/sender/life_cycle.h"
#include "driver/sender/parity.h"
#include "driver/sender/pump.h"
#include "driver/sender/receivers.h"
#include "driver/sender/shares.h"
#include "driver/sender/tick.h"
#include "os/poller.h"
#include "os/process.h"
#include "shm/findings.h"

/* The most new data that one visit to a publication sends, unless the settings say otherwise. */
#define DATA_TRAINS 64
#define DATA_LENGTH (240 * 1024)

/* The most control frames that one read brings, and a length that takes the longest ERR frame. */
#define CONTROL_SLOTS 32
#define CONTROL_SLOT_LENGTH 1152

/* A spinning agent looks for control frames only every few cycles, since each look is a system call
 * that delays the next message. One whose cycles are slow looks every time. */
#define POLL_INTERVAL_NS (20 * MICROSECOND_NS)

static int32_t setting_or(const struct config *config, const int64_t *field, int32_t automatic)
{
    return config_is_set(config, field) ? (int32_t)*field : automatic;
}

static struct net *open_net(const struct driver_context *context)
{
    const struct config *config = context->config;
    int32_t slot_count = setting_or(config, &config->sender_io_vector_capacity, CONTROL_SLOTS);
    return net_open(&(struct net_params){
        .slot_count = min_i32(slot_count, CONTROL_SLOTS),
        .slot_length = CONTROL_SLOT_LENGTH,
        .may_segment = context->segmentation_offload,
        .trace = context->trace,
        .sealing = {.security = context->security,
                    .keyring = context->keyring,
                    .role = CHANNEL_SENDER,
                    .findings = context->findings ? &context->findings->sender : NULL,
                    .claim_timeout_ns = config->publication_connection_timeout_ns,
                    .epoch_datagrams = (uint32_t)config->capacities.epoch_datagrams,
                    .key_lifetime_s = config->capacities.key_lifetime_s},
        .interceptors = config,
        .incoming_loss = &config->debug_send.control,
        .outgoing_loss = &config->debug_send.data,
        .seed = context->seed + 11});
}

struct sender *sender_open(const struct driver_context *context, struct error *err)
{
    int poller = os_poller_open(err);
    if (poller < 0)
        return NULL;

    const struct config *config = context->config;
    struct sender *sender = NEW_ALIGNED(struct sender);
    sender->context = *context;
    static const struct trace no_trace;
    sender->trace = context->trace ? context->trace : &no_trace;
    sender->poller = poller;
    sender->publications.seed = context->seed;
    sender->data_budget.trains = setting_or(config, &config->max_messages_per_send, DATA_TRAINS);
    sender->data_budget.length = config_is_set(config, &config->max_messages_per_send)
                                     ? sender->data_budget.trains * OS_MAX_SEND_LENGTH
                                     : DATA_LENGTH;
    sender->net = open_net(context);
    return sender;
}

static void free_endpoint(struct sender_endpoint *endpoint)
{
    while (endpoint->publications.count > 0)
        life_cycle_free(endpoint->publications.items[endpoint->publications.count - 1]);
    sender_endpoint_free(endpoint);
}

void sender_close(struct sender *sender)
{
    if (!sender)
        return;
    LIST_EACH (struct sender_endpoint, endpoint, &sender->endpoints, node)
        free_endpoint(endpoint);
    map_free(&sender->publications);
    sweep_free(&sender->sweep);
    deadlines_free(&sender->endpoint_ticks);
    deadlines_free(&sender->publication_timers);
    send_batch_free(&sender->batch);
    ARRAY_FREE(&sender->parities);
    net_close(sender->net);
    os_close(sender->poller);
    free(sender);
}

/* ---- Mail from the conductor ---- */

/* Tells the conductor that the sender has let go of the link, and of all that it points to. */
static void release(const struct sender *sender, const void *link)
{
    sender_tell(sender, (struct conductor_mail){.kind = CONDUCTOR_RELEASED, .link = link});
}

static void remove_endpoint(struct sender *sender, struct send_endpoint_link *link)
{
    sender_endpoint_unwatch(link->agent_state);
    free_endpoint(link->agent_state);
    link->agent_state = NULL;
    release(sender, link);
}

static void move_destination(struct sender_endpoint *endpoint, const struct sender_mail *mail)
{
    if (!sender_endpoint_move_destination(endpoint, mail->destination_id, &mail->address))
        return;
    /* The new address may have a stock driver. */
    ARRAY_EACH (struct sender_publication *, publication, &endpoint->publications)
        features_reset(&(*publication)->features);
}

static void obey(struct sender *sender, const struct sender_mail *mail)
{
    struct send_endpoint_link *endpoint = mail->endpoint;
    struct publication_link *publication = mail->publication;
    switch (mail->kind) {
    case SENDER_ADD_ENDPOINT:
        endpoint->agent_state = sender_endpoint_open(sender, endpoint);
        tick_start(endpoint->agent_state);
        break;
    case SENDER_REMOVE_ENDPOINT:
        remove_endpoint(sender, endpoint);
        break;
    case SENDER_ADD_DESTINATION:
        sender_endpoint_add_destination(endpoint->agent_state, mail->destination_id, &mail->address,
                                        mail->named);
        break;
    case SENDER_REMOVE_DESTINATION:
        sender_endpoint_remove_destination(endpoint->agent_state, mail->destination_id);
        break;
    case SENDER_MOVE_DESTINATION:
        move_destination(endpoint->agent_state, mail);
        break;
    case SENDER_ADD_PUBLICATION:
        publication->agent_state = life_cycle_open(publication->endpoint->agent_state, publication);
        break;
    case SENDER_RESUME_PUBLICATION:
        life_cycle_resume(publication->agent_state, &mail->address);
        break;
    case SENDER_RESUME_PEER:
        life_cycle_resume_peer(publication->agent_state, &mail->peer);
        break;
    case SENDER_END_PUBLICATION:
        life_cycle_end(publication->agent_state);
        break;
    case SENDER_REVOKE_PUBLICATION:
        life_cycle_revoke(publication->agent_state);
        break;
    case SENDER_REMOVE_PUBLICATION:
        life_cycle_close(publication->agent_state);
        publication->agent_state = NULL;
        release(sender, publication);
        break;
    }
}

static int take_mail(struct sender *sender)
{
    struct sender_mail mail;
    size_t count = mailbox_unread(sender->context.to_sender);
    for (size_t i = 0; i < count && mailbox_take(sender->context.to_sender, &mail); i++)
        obey(sender, &mail);
    return (int)count;
}

/* ---- Control frames from receivers ---- */

static int read_endpoint(struct sender *sender, struct sender_endpoint *endpoint)
{
    struct port_received received = feedback_read(endpoint);
    sender->may_have_more_input |= received.is_full;
    return received.count;
}

/* A single endpoint is read without asking the poller first, which saves a system call. */
static int read_ready_endpoints(struct sender *sender)
{
    sender->may_have_more_input = false;
    if (sender->endpoints.count == 1)
        return read_endpoint(sender,
                             CONTAINER_OF(sender->endpoints.first, struct sender_endpoint, node));

    void *ready[OS_POLL_CAPACITY];
    int32_t most = min_i32(sender->context.config->capacities.ready_sockets, OS_POLL_CAPACITY);
    int32_t count = os_poller_poll(sender->poller, ready, most);
    sender->may_have_more_input = count == most;
    int work = 0;
    for (int32_t i = 0; i < count; i++)
        work += read_endpoint(sender, ready[i]);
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
    int work = read_ready_endpoints(sender);
    for (int32_t i = 1; i < shares && sender->may_have_more_input; i++)
        work += read_ready_endpoints(sender);
    return work;
}

/* ---- The cycle ---- */

static void on_publication_timer(struct sender_publication *publication)
{
    receivers_apply(publication);
    announce_on_timer(publication);
    parity_send_due(publication);
    pump_on_timer(publication);
}

static void run_timers(struct sender *sender, int32_t shares)
{
    struct deadline *due = NULL;
    for (int i = 0; i < shares * sender->context.config->capacities.sender_timers; i++) {
        if (!(due = deadlines_pop(&sender->publication_timers, sender->now_ns)))
            break;
        on_publication_timer(CONTAINER_OF(due, struct sender_publication, timer));
    }
    for (int i = 0; i < shares * sender->context.config->capacities.sender_ticks; i++) {
        if (!(due = deadlines_pop(&sender->endpoint_ticks, sender->now_ns)))
            break;
        tick_step(CONTAINER_OF(due, struct sender_endpoint, tick.deadline));
    }
    net_tend(sender->net, sender->now_ns);
}

int64_t sender_next_deadline(const struct sender *sender)
{
    int64_t timers_ns = min_i64(deadlines_next(&sender->publication_timers),
                                deadlines_next(&sender->endpoint_ticks));
    return min_i64(timers_ns, net_next_deadline(sender->net));
}

int sender_do_work(struct sender *sender, int64_t now_ns)
{
    int32_t shares = shares_after(now_ns - sender->now_ns);
    sender->now_ns = now_ns;
    absence_on_cycle(&sender->absence, now_ns, sender_next_deadline(sender));
    int work = take_mail(sender);
    work += pump_begin_cycle(sender);

    /* Data goes first, since somebody is waiting for it. */
    work += sweep_run(&sender->sweep, now_ns, pump_visit, NULL);
    work += read_control_frames(sender, shares);
    if (sender_next_deadline(sender) <= now_ns) {
        /* A heartbeat is no sign that more is coming, so timers count as work only if they wake a
         * publication, or if some are still due. */
        size_t hot_count = sender->sweep.hot_count;
        run_timers(sender, shares);
        work += sender->sweep.hot_count > hot_count || sender_next_deadline(sender) <= now_ns;
    }
    return work + mailbox_flush(sender->context.from_sender);
}

bool sender_must_poll(const struct sender *sender)
{
    return sender->now_ns < sender->poll_until_ns || sender->blocked_endpoints.count > 0;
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
