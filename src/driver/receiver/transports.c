#include "driver/receiver/transports.h"

#include "driver/receiver/intake.h"
#include "os/poller.h"

#define SOLICIT_PERIOD_NS SECOND_NS
#define REWATCH_PERIOD_NS (10 * MILLISECOND_NS)
/* How long the other sockets may go unasked while the last one that had input is read directly. */
#define FAVOUR_NS (5 * MICROSECOND_NS)
#define FAVOURITE_SILENCE_NS MILLISECOND_NS

struct wire_sm_message transport_status_message(const struct receiver_endpoint *endpoint,
                                                struct session_id id, unsigned flags)
{
    return (struct wire_sm_message){
        .frame = {.header.flags = (uint8_t)flags,
                  .session_id = id.session_id,
                  .stream_id = id.stream_id,
                  .receiver_id = endpoint->link->receiver_id},
        .has_group_tag = endpoint->link->has_group_tag,
        .group_tag = endpoint->link->group_tag,
    };
}

void transport_request_setup(struct receiver *receiver, const struct receiver_endpoint *endpoint,
                             struct session_id id, struct outbox_route route)
{
    uint8_t bytes[WIRE_CONTROL_CAPACITY];
    struct wire_sm_message request = transport_status_message(endpoint, id, WIRE_SM_SEND_SETUP);
    outbox_add(&receiver->outbox, route, bytes, wire_sm_encode(bytes, &request));
}

static void solicit(struct receiver *receiver, const struct transport *transport,
                    struct session_id id)
{
    if (transport->link->solicit && transport->control.family != ADDRESS_NONE)
        transport_request_setup(
            receiver, transport->endpoint, id,
            transport_reply_route(transport, &transport->control, &(struct address){0}));
}

void transports_solicit(struct receiver *receiver, const struct receiver_endpoint *endpoint,
                        struct session_id id)
{
    LIST_EACH (struct transport, transport, &endpoint->transports, node)
        solicit(receiver, transport, id);
}

/* Returns when to look again. */
static int64_t check_silence(struct receiver *receiver, struct transport *transport)
{
    int64_t interval_ns = receiver->config->reresolution_interval_ns;
    if (!transport->link->named || interval_ns == 0)
        return NEVER_NS;
    int64_t due_ns = max_i64(transport->heard_ns, transport->looked_up_ns) + SOURCE_SILENCE_NS;
    if (receiver->now_ns < due_ns)
        return due_ns;
    receiver_tell(receiver, &(struct conductor_message){.kind = CONDUCTOR_CONTROL_SILENT,
                                                        .id = transport->link->id});
    transport->looked_up_ns = receiver->now_ns;
    return saturating_add(receiver->now_ns, max_i64(SOURCE_SILENCE_NS, interval_ns));
}

/* The kernel can lack the memory, so a refusal is reported once and tried again. */
static void attach(struct receiver *receiver, struct transport *transport)
{
    struct error err;
    bool is_first_try = transport->rewatch_ns == NEVER_NS;
    transport->rewatch_ns = NEVER_NS;
    if (os_poller_add(receiver->poller, transport->link->socket, transport, &err) >= 0)
        return;
    transport->rewatch_ns = receiver->now_ns + REWATCH_PERIOD_NS;
    deadlines_set(&receiver->transport_timers, &transport->timer, transport->rewatch_ns);
    if (!is_first_try)
        return;
    error_append(&err, "\nuntil that succeeds, nothing is received on %s", transport->link->uri);
    receiver->next_error_ns = 0;
    receiver_report(receiver, &err);
}

void transport_on_timer(struct receiver *receiver, struct transport *transport)
{
    if (receiver->now_ns >= transport->rewatch_ns)
        attach(receiver, transport);
    if (receiver->now_ns >= transport->solicit_ns) {
        /* With no ids it only enrols this socket as a destination. */
        solicit(receiver, transport, (struct session_id){0});
        transport->solicit_ns = receiver->now_ns + SOLICIT_PERIOD_NS;
    }
    int64_t due_ns = min_i64(transport->solicit_ns, check_silence(receiver, transport));
    due_ns = min_i64(due_ns, transport->rewatch_ns);
    if (due_ns != NEVER_NS)
        deadlines_set(&receiver->transport_timers, &transport->timer, due_ns);
}

void transport_move_control(struct receiver *receiver, struct transport *transport,
                            const struct address *control)
{
    transport->control = *control;
    solicit(receiver, transport, (struct session_id){0});
}

void transport_open(struct receiver *receiver, struct transport_link *link)
{
    struct transport *transport = NEW(struct transport);
    transport->link = link;
    transport->endpoint = link->endpoint->agent_state;
    transport->control = link->control;
    transport->heard_ns = receiver->now_ns;
    transport->looked_up_ns = receiver->now_ns;
    transport->solicit_ns = link->solicit ? receiver->now_ns : NEVER_NS;
    transport->rewatch_ns = NEVER_NS;
    link->agent_state = transport;
    list_append(&transport->endpoint->transports, &transport->node);
    receiver->transport_count++;
    /* Asked for here rather than when the socket is opened, so that an inherited one has it too. */
    if (link->control.family == ADDRESS_NONE)
        os_socket_report_local_address(link->socket);

    attach(receiver, transport);
    transport_on_timer(receiver, transport);
}

void transport_close(struct receiver *receiver, struct transport *transport)
{
    transports_prepare_to_sleep(receiver);
    os_poller_remove(receiver->poller, transport->link->socket);
    deadlines_cancel(&receiver->transport_timers, &transport->timer);
    list_remove(&transport->endpoint->transports, &transport->node);
    receiver->transport_count--;
    if (receiver->favourite == transport)
        receiver->favourite = NULL;
    free(transport);
}

void transports_prepare_to_sleep(struct receiver *receiver)
{
    if (receiver->detached)
        attach(receiver, receiver->detached);
    receiver->detached = NULL;
    receiver->favourite_reads = 0;
}

static int read_favourite(struct receiver *receiver, struct transport *favourite)
{
    int count = intake_read(receiver->intake, favourite);
    /* The kernel wakes the poller for every datagram on a socket in it. So a socket that is read
     * often without a sleep is taken out, until the next sleep or until it falls quiet. */
    if (count > 0 && !receiver->detached && favourite->rewatch_ns == NEVER_NS &&
        ++receiver->favourite_reads == receiver->config->capacities.polled_reads) {
        os_poller_remove(receiver->poller, favourite->link->socket);
        receiver->detached = favourite;
    }
    return count;
}

static int read_ready(struct receiver *receiver)
{
    void *ready[OS_POLL_CAPACITY];
    int32_t count =
        os_poller_poll(receiver->poller, ready,
                       min_i32(receiver->config->capacities.ready_sockets, OS_POLL_CAPACITY));
    int work = 0;
    for (int32_t i = 0; i < count; i++)
        work += intake_read(receiver->intake, ready[i]);
    receiver->polled_ns = receiver->now_ns;

    bool is_favourite_quiet =
        !receiver->detached ||
        receiver->now_ns - receiver->detached->heard_ns > FAVOURITE_SILENCE_NS;
    if (count > 0 && ready[0] != receiver->favourite && is_favourite_quiet) {
        transports_prepare_to_sleep(receiver);
        receiver->favourite = ready[0];
    }
    return work;
}

int transports_poll(struct receiver *receiver)
{
    if (receiver->transport_count == 0)
        return 0;
    /* Reading the likely socket at once saves a datagram the call that would find it. */
    if (receiver->favourite &&
        (receiver->transport_count == 1 || receiver->now_ns - receiver->polled_ns < FAVOUR_NS))
        return read_favourite(receiver, receiver->favourite);
    int work = receiver->detached ? intake_read(receiver->intake, receiver->detached) : 0;
    return work + read_ready(receiver);
}
