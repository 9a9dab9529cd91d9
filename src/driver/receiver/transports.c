#include "driver/receiver/transports.h"

#include "os/poller.h"
#include "os/process.h"
#include "shm/findings.h"

/* Makes the receiver's deliberate loss differ from the sender's. */
#define LOSS_SALT 13
#define SOLICIT_PERIOD_NS SECOND_NS
#define REWATCH_PERIOD_NS (10 * MILLISECOND_NS)
/* While the favourite is read directly, the poller is asked about the other sockets this often. */
#define FAVOUR_NS (5 * MICROSECOND_NS)
/* A favourite that is out of the poller keeps its place until it has been silent for this long. */
#define FAVOURITE_SILENCE_NS MILLISECOND_NS
/* Each socket that is read directly costs a system call in every cycle, so only this many are. */
#define FEW_SOCKETS 4
/* After a cycle that took less than this, a socket can wait for the next one. */
#define QUICK_CYCLE_NS (20 * MICROSECOND_NS)

static struct net *open_net(const struct driver_context *context)
{
    const struct config *config = context->config;
    int64_t slot_count = config_is_set(config, &config->receiver_io_vector_capacity)
                             ? config->receiver_io_vector_capacity
                             : OS_BATCH_CAPACITY;
    return net_open(&(struct net_params){
        .slot_count = (int32_t)min_i64(slot_count, OS_BATCH_CAPACITY),
        .slot_length = OS_GRO_LENGTH,
        .may_segment = context->segmentation_offload,
        .trace = context->trace,
        .sealing = {.security = context->security,
                    .keyring = context->keyring,
                    .role = CHANNEL_RECEIVER,
                    .findings = context->findings ? &context->findings->receiver : NULL,
                    .claim_timeout_ns = config->image_liveness_timeout_ns,
                    .epoch_datagrams = (uint32_t)config->capacities.epoch_datagrams,
                    .key_lifetime_s = config->capacities.key_lifetime_s},
        .interceptors = config,
        .incoming_loss = &config->debug_receive.data,
        .outgoing_loss = &config->debug_receive.control,
        .seed = context->seed + LOSS_SALT,
    });
}

int transports_init(struct transports *transports, struct receiver_agent *agent,
                    struct intake *intake, struct error *err)
{
    int poller = os_poller_open(err);
    if (poller < 0)
        return -1;
    *transports = (struct transports){
        .agent = agent, .intake = intake, .net = open_net(agent->context), .poller = poller};
    return 0;
}

void transports_free(struct transports *transports)
{
    deadlines_free(&transports->timers);
    net_close(transports->net);
    os_close(transports->poller);
}

static void solicit(struct transports *transports, struct receiver_transport *transport,
                    struct session_id id)
{
    struct origin sender = {transport, &transport->control, &(struct address){0}};
    if (transport->link->solicit && transport->control.family != ADDRESS_NONE)
        origin_request_setup(transports->agent, &sender, id);
}

void transports_solicit(struct transports *transports, const struct receiver_endpoint *endpoint,
                        struct session_id id)
{
    LIST_EACH (struct receiver_transport, transport, &endpoint->transports, node)
        solicit(transports, transport, id);
}

/* Asks for a new look-up of a `control=` name that has fallen silent. Returns when to look again.
 */
static int64_t check_silence(struct transports *transports, struct receiver_transport *transport)
{
    int64_t interval_ns = transports->agent->config->reresolution_interval_ns;
    if (!transport->link->named || interval_ns == 0)
        return NEVER_NS;
    int64_t due_ns = max_i64(transport->heard_ns, transport->looked_up_ns) + SOURCE_SILENCE_NS;
    if (transports->agent->now_ns < due_ns)
        return due_ns;
    receiver_tell(transports->agent, &(struct conductor_mail){.kind = CONDUCTOR_CONTROL_SILENT,
                                                              .id = transport->link->id});
    transport->looked_up_ns = transports->agent->now_ns;
    return saturating_add(transports->agent->now_ns, max_i64(SOURCE_SILENCE_NS, interval_ns));
}

/* Puts the socket into the poller. The kernel can refuse for lack of memory; that is reported once,
 * and the timer tries again. */
static void attach(struct transports *transports, struct receiver_transport *transport)
{
    struct error err;
    bool is_first_try = transport->rewatch_ns == NEVER_NS;
    transport->rewatch_ns = NEVER_NS;
    if (os_poller_add(transports->poller, transport->link->socket, transport, &err) >= 0)
        return;
    transport->rewatch_ns = transports->agent->now_ns + REWATCH_PERIOD_NS;
    deadlines_set(&transports->timers, &transport->timer, transport->rewatch_ns);
    if (!is_first_try)
        return;
    error_append(&err, "\nuntil that succeeds, nothing is received on %s", transport->link->uri);
    receiver_report_always(transports->agent, &err);
}

static void attach_favourite(struct transports *transports)
{
    if (transports->detached)
        attach(transports, transports->detached);
    transports->detached = NULL;
    transports->favourite_reads = 0;
}

/* Ends the direct reading of all sockets. */
static void attach_all(struct transports *transports)
{
    if (transports->are_all_detached) {
        LIST_EACH (struct receiver_transport, transport, &transports->all, polled_node)
            attach(transports, transport);
    }
    transports->are_all_detached = false;
    transports->ready_reads = 0;
}

/* A few sockets that take turns have no lasting favourite, so all of them are read directly. */
static void detach_all(struct transports *transports)
{
    attach_favourite(transports);
    LIST_EACH (struct receiver_transport, transport, &transports->all, polled_node) {
        if (transport->rewatch_ns != NEVER_NS)
            return;
    }
    LIST_EACH (struct receiver_transport, transport, &transports->all, polled_node)
        os_poller_remove(transports->poller, transport->link->socket);
    transports->are_all_detached = true;
}

void transports_on_timer(struct transports *transports, struct receiver_transport *transport)
{
    if (transports->agent->now_ns >= transport->rewatch_ns)
        attach(transports, transport);
    if (transports->agent->now_ns >= transport->solicit_ns) {
        /* A request with no ids only enrols this socket as one of the sender's destinations. */
        solicit(transports, transport, (struct session_id){0});
        transport->solicit_ns = transports->agent->now_ns + SOLICIT_PERIOD_NS;
    }
    int64_t due_ns = min_i64(transport->solicit_ns, check_silence(transports, transport));
    due_ns = min_i64(due_ns, transport->rewatch_ns);
    if (due_ns != NEVER_NS)
        deadlines_set(&transports->timers, &transport->timer, due_ns);
}

void transports_move_control(struct transports *transports, struct receiver_transport *transport,
                             const struct address *control)
{
    transport->control = *control;
    solicit(transports, transport, (struct session_id){0});
}

static struct port *open_port(const struct transports *transports,
                              const struct transport_link *link)
{
    if (link->is_plain)
        return net_open_plain_port(transports->net, link->socket, link->socket);
    struct port_channel channel = {.role = CHANNEL_RECEIVER,
                                   .endpoint_id = link->endpoint->id,
                                   .socket_id = link->id,
                                   .socket = link->socket,
                                   .listens = !link->multicast && !link->solicit,
                                   .port_number = link->control.port};
    if (link->multicast)
        channel.group = link->control;
    return net_open_port(transports->net, link->socket, link->socket, &channel);
}

void transports_add(struct transports *transports, struct transport_link *link)
{
    attach_all(transports);
    struct receiver_transport *transport = NEW(struct receiver_transport);
    transport->link = link;
    transport->endpoint = link->endpoint->agent_state;
    transport->port = open_port(transports, link);
    transport->control = link->control;
    transport->heard_ns = transports->agent->now_ns;
    transport->looked_up_ns = transports->agent->now_ns;
    transport->solicit_ns = link->solicit ? transports->agent->now_ns : NEVER_NS;
    transport->rewatch_ns = NEVER_NS;
    link->agent_state = transport;
    list_append(&transport->endpoint->transports, &transport->node);
    list_append(&transports->all, &transport->polled_node);
    /* This is asked for here rather than when the socket is opened, so that a socket inherited in a
     * take-over has it too. */
    if (link->control.family == ADDRESS_NONE)
        os_socket_report_local_address(link->socket);

    attach(transports, transport);
    transports_on_timer(transports, transport);
}

void transports_remove(struct transports *transports, struct receiver_transport *transport)
{
    /* Control frames may still be waiting for this port. */
    outbox_flush(&transports->agent->outbox, transports->agent->now_ns);
    transports_prepare_to_sleep(transports);
    os_poller_remove(transports->poller, transport->link->socket);
    deadlines_cancel(&transports->timers, &transport->timer);
    list_remove(&transport->endpoint->transports, &transport->node);
    list_remove(&transports->all, &transport->polled_node);
    if (transports->favourite == transport)
        transports->favourite = NULL;
    port_close(transport->port);
    free(transport);
}

void transports_prepare_to_sleep(struct transports *transports)
{
    attach_favourite(transports);
    attach_all(transports);
}

static int read_favourite(struct transports *transports, struct receiver_transport *favourite)
{
    int count = intake_read(transports->intake, favourite);
    /* The kernel wakes the poller for every datagram on a socket in it. So a socket that is read
     * often without a sleep is taken out, until the next sleep or until it falls quiet. */
    if (count > 0 && !transports->detached && favourite->rewatch_ns == NEVER_NS &&
        ++transports->favourite_reads == transports->agent->config->capacities.polled_reads) {
        os_poller_remove(transports->poller, favourite->link->socket);
        transports->detached = favourite;
    }
    return count;
}

static int read_ready(struct transports *transports)
{
    void *ready[OS_POLL_CAPACITY];
    int32_t count = os_poller_poll(
        transports->poller, ready,
        min_i32(transports->agent->config->capacities.ready_sockets, OS_POLL_CAPACITY));
    int work = 0;
    for (int32_t i = 0; i < count; i++)
        work += intake_read(transports->intake, ready[i]);
    transports->polled_ns = transports->agent->now_ns;

    bool is_favourite_quiet =
        !transports->detached ||
        transports->agent->now_ns - transports->detached->heard_ns > FAVOURITE_SILENCE_NS;
    if (count > 0 && ready[0] != transports->favourite && is_favourite_quiet) {
        attach_favourite(transports);
        transports->favourite = ready[0];
    }
    if (work > 0 && transports->all.count <= FEW_SOCKETS &&
        ++transports->ready_reads % transports->agent->config->capacities.polled_reads == 0)
        detach_all(transports);
    return work;
}

/* Reads the sockets in turn. A lone train is often answered at once, and a sender on this thread
 * should not wait while empty sockets are read. So if cycles are quick, the rest then go first in
 * the next one. */
static int read_all(struct transports *transports)
{
    bool is_quick = transports->agent->now_ns - transports->polled_ns < QUICK_CYCLE_NS;
    transports->polled_ns = transports->agent->now_ns;
    int work = 0;
    for (size_t left = transports->all.count; left > 0; left--) {
        struct receiver_transport *transport =
            LIST_POP(&transports->all, struct receiver_transport, polled_node);
        list_append(&transports->all, &transport->polled_node);
        int count = intake_read(transports->intake, transport);
        work += count;
        if (count == 1 && is_quick)
            break;
    }
    return work;
}

int transports_poll(struct transports *transports)
{
    if (transports->all.count == 0)
        return 0;
    if (transports->are_all_detached)
        return read_all(transports);
    /* Reading the likely socket at once saves a datagram the call that would find it. */
    if (transports->favourite && (transports->all.count == 1 ||
                                  transports->agent->now_ns - transports->polled_ns < FAVOUR_NS))
        return read_favourite(transports, transports->favourite);
    int work = transports->detached ? intake_read(transports->intake, transports->detached) : 0;
    return work + read_ready(transports);
}
