/* Chooses each flow's topology and channel parameters, and the scripts of its clients. */
#include "search/search.h"

#include "protocol/galois.h"

#include <stdarg.h>
#include <stdio.h>

enum topology { IPC, UNICAST, MULTICAST, DYNAMIC, MANUAL, MERGED };

struct design {
    struct plan *plan;
    struct flow *flow;
    enum topology topology;
    enum address_family family;
    bool by_name;
    int port;
    struct node *source;
    struct node *sinks[MAX_NODES]; /* Where its readers are. */
    int sink_count;

    bool anchored;        /* Each sink has a reader that stays. */
    const char *strategy; /* Of flow control, or NULL. */
    bool awaits_group;    /* The sender waits for every sink. */
    bool exclusive, cubic, has_parity;
    int32_t term_length, mtu, window;
    int32_t crowd_size;
};

PRINTF_LIKE(2) static void append(char *channel, const char *format, ...)
{
    size_t used = strlen(channel);
    va_list args;
    va_start(args, format);
    vsnprintf(channel + used, CHANNEL_CAPACITY - used, format, args);
    va_end(args);
}

static void append_address(char *channel, const char *key, const struct design *design,
                           const struct node *node, int port_offset)
{
    struct address address = host_address(node->host->index, design->family);
    address.port = (uint16_t)(design->port + port_offset);
    if (design->by_name)
        append(channel, "%s=host%d:%d", key, node->host->index, address.port);
    else
        append(channel, "%s=%s", key, address_text(&address).text);
}

static void append_group(char *channel, const struct design *design)
{
    append(channel,
           design->family == ADDRESS_IPV6 ? "endpoint=[ff05::1:1]:%d" : "endpoint=239.1.1.1:%d",
           design->port);
}

static void add_destination(struct actor *actor, const struct design *design,
                            const struct node *node, int port_offset)
{
    char *channel = actor->destinations[actor->destination_count++];
    append(channel, "aeron:udp?");
    append_address(channel, "endpoint", design, node, port_offset);
}

/* What names the publishers' endpoint, for them and for spies. */
static void append_source(char *channel, const struct design *design)
{
    append(channel, "aeron:udp?");
    if (design->topology == UNICAST) {
        append_address(channel, "endpoint", design, design->sinks[0], 0);
    } else if (design->topology == MULTICAST) {
        append_group(channel, design);
    } else {
        append_address(channel, "control", design, design->source, 9);
        append(channel, "|control-mode=%s", design->topology == DYNAMIC ? "dynamic" : "manual");
    }
}

/* Term ids that wrap, and positions beyond 32 bits. */
static void append_start_position(char *channel, const struct design *design)
{
    uint32_t term_count = ONE_OF(uint32_t, 0, 1, 2, 70000, 1 << 30);
    uint32_t term_id = ONE_OF(uint32_t, INT32_MAX, INT32_MAX - 1, UINT32_MAX);
    int64_t offset = FRAME_ALIGNMENT * between(0, design->term_length / FRAME_ALIGNMENT - 1);
    append(channel, "|init-term-id=%d|term-id=%d|term-offset=%ld", (int32_t)(term_id - term_count),
           (int32_t)term_id, offset);
}

static void write_publisher_channel(struct actor *actor, const struct design *design)
{
    char *channel = actor->channel;
    if (design->topology == IPC)
        append(channel, "aeron:ipc?alias=x");
    else
        append_source(channel, design);
    append(channel, "|term-length=%d|mtu=%d", design->term_length, design->mtu);
    if (design->topology != IPC && design->has_parity)
        append(channel, "|fec=true");
    if (design->strategy)
        append(channel, "|fc=%s,g:%s/%d", design->strategy,
               strcmp(design->strategy, "tagged") == 0 ? "7" : "",
               design->awaits_group ? design->sink_count : 0);
    if (design->topology != IPC && design->flow->self_connecting)
        append(channel, "|ssc=true");
    if (actor->exclusive && chance(0.5))
        append_start_position(channel, design);
    if (actor->exclusive && chance(0.15))
        append(channel, "|pub-wnd=16k");

    for (int i = 0; i < design->sink_count && design->topology >= MANUAL; i++)
        add_destination(actor, design, design->sinks[i], 0);
    if (design->topology == MERGED)
        add_destination(actor, design, design->sinks[0], 1);
}

static void write_reader_channel(struct actor *actor, const struct design *design)
{
    char *channel = actor->channel;
    append(channel, "aeron:udp?");
    if (design->topology == MULTICAST) {
        append_group(channel, design);
    } else if (design->topology == MERGED) {
        append(channel, "control-mode=manual");
        add_destination(actor, design, actor->node, 0);
        add_destination(actor, design, actor->node, 1);
    } else {
        append_address(channel, "endpoint", design, actor->node, 0);
    }
    if (design->topology == DYNAMIC) {
        append_address(channel, "|control", design, design->source, 9);
        append(channel, "|control-mode=dynamic");
    }
    append(channel, "|gtag=7%s%s", design->cubic ? "|cc=cubic" : "",
           design->flow->reliable ? "" : "|reliable=false");
    if (design->window > 0)
        append(channel, "|rcv-wnd=%d", design->window);
    /* Small datagrams take more of a socket's buffer than of the window, and so overflow it.
     * A crowd's heartbeats come together, and would do so every time. */
    if (design->window == 8192 && design->plan->crowd_size == 0)
        append(channel, "|so-rcvbuf=8192");
}

static int64_t sometime(const struct plan *plan, int64_t from_ns)
{
    return between(from_ns, from_ns + (plan->end_ns - from_ns) / ONE_OF(int64_t, 1, 1, 10, 1000));
}

static void choose_departure(struct actor *actor, struct plan *plan)
{
    actor->depart_ns = sometime(plan, actor->start_ns);
    actor->departure = DEPART_CLOSE;
    if (chance(0.3))
        actor->departure = (enum departure)between(
            DEPART_DIE, actor->publishes ? DEPART_REVOKE : DEPART_DIE_IN_CALL);
    /* Such a death blocks all commands for a time-out, and two in a row would outlast a client's
     * patience. Meanwhile clients that have closed expire, and their last commands are refused. */
    if (actor->departure == DEPART_DIE_IN_COMMAND && plan->has_blocked_ring)
        actor->departure = DEPART_DIE;
    if (actor->departure == DEPART_DIE_IN_COMMAND)
        plan->has_blocked_ring = world.errors_expected = true;
    plan->has_deaths |= actor->departure != DEPART_CLOSE;
}

static struct actor *start(struct actor *actor)
{
    actor_start(actor);
    actor->task->latency_ns = ONE_OF(int64_t, US, 50 * US, MS);
    return actor;
}

static struct actor *add_publisher(const struct design *design, bool is_first)
{
    struct plan *plan = design->plan;
    struct actor *actor = actor_new(design->source, design->flow, true);
    actor->exclusive = design->exclusive;
    write_publisher_channel(actor, design);
    if (is_first)
        actor->crowd.size = design->crowd_size / ONE_OF(int32_t, 1, 10, 10, MAX_CROWD);

    actor->max_length =
        ONE_OF(int32_t, 200, design->mtu - FRAME_HEADER_LENGTH, 1200, 3000, MAX_MESSAGE_LENGTH);
    actor->min_length = chance(0.3) ? actor->max_length : 0;
    int64_t total_length = design->term_length * between(1, 10) / 2;
    int64_t mean_length = (actor->min_length + actor->max_length) / 2 + FRAME_HEADER_LENGTH;
    actor->quota = (int32_t)min_i64(total_length / mean_length + 1, 1200);
    actor->burst = ONE_OF(int32_t, 4, 30, 200);
    int64_t bursts = 2 * actor->quota / actor->burst + 1;
    actor->pace_ns = (plan->end_ns - plan->start_ns) / bursts / ONE_OF(int64_t, 1, 1, 4, 1000);

    if (!is_first || chance(0.3))
        actor->start_ns = sometime(plan, plan->start_ns);
    if (chance(0.4))
        choose_departure(actor, plan);
    return start(actor);
}

static struct actor *add_reader(const struct design *design, struct node *node, bool anchor,
                                bool spies)
{
    struct plan *plan = design->plan;
    struct actor *actor = actor_new(node, design->flow, false);
    actor->anchor = anchor;
    actor->spies = spies;
    actor->crowd.size = anchor ? design->crowd_size : 0;
    if (design->topology == IPC) {
        append(actor->channel, "aeron:ipc?alias=x");
    } else if (spies) {
        append(actor->channel, "aeron-spy:");
        append_source(actor->channel, design);
    } else {
        write_reader_channel(actor, design);
    }
    if (!anchor && chance(0.2)) {
        append(actor->channel, "|tether=false");
        actor->untethered = plan->has_untethered = true;
    }

    actor->burst = ONE_OF(int32_t, 10, 100, 1000);
    actor->pace_ns = ONE_OF(int64_t, 0, 0, MS, 20 * MS);
    if (!anchor || chance(0.3))
        actor->start_ns = sometime(plan, plan->start_ns);
    if (!anchor && chance(0.5))
        choose_departure(actor, plan);
    return start(actor);
}

static void add_actors(const struct design *design)
{
    add_publisher(design, true);
    if (chance(0.35))
        add_publisher(design, false);
    for (int i = 0; i < design->sink_count; i++) {
        add_reader(design, design->sinks[i], design->anchored, false);
        /* The ports of a multi-destination subscription are its own. */
        if (design->topology != MERGED && chance(0.5))
            add_reader(design, design->sinks[i], false, false);
    }
    if (design->topology != IPC && chance(design->flow->self_connecting ? 1 : 0.2))
        add_reader(design, design->source, false, true);
}

static void choose_route(struct design *design)
{
    design->topology = ONE_OF(enum topology, IPC, UNICAST, UNICAST, UNICAST, MULTICAST, MULTICAST,
                              DYNAMIC, MANUAL, MERGED);
    design->family = chance(0.2) ? ADDRESS_IPV6 : ADDRESS_IPV4;
    design->by_name = design->family == ADDRESS_IPV4 && chance(0.2);
    design->port = 40000 + 10 * design->flow->stream_id;

    int64_t source = between(0, world.node_count - 1);
    if (design->plan->moved && chance(0.7)) {
        design->topology = ONE_OF(enum topology, UNICAST, UNICAST, DYNAMIC, MANUAL);
        design->family = ADDRESS_IPV4;
        design->by_name = true;
        /* The first sink is the node after the source. */
        if (design->topology != DYNAMIC)
            source = (design->plan->moved - world.nodes + world.node_count - 1) % world.node_count;
    }
    bool is_group = design->topology >= MULTICAST && design->topology <= MANUAL;
    design->source = &world.nodes[source];
    design->sink_count = is_group ? (int)between(1, world.node_count) : 1;
    for (int i = 0; i < design->sink_count; i++)
        design->sinks[i] = &world.nodes[(source + 1 + i) % world.node_count];
    if (design->topology == IPC)
        design->sinks[0] = design->source;
    design->window = chance(0.3) ? ONE_OF(int32_t, 8192, 10016, 20000) : 0;

    /* Flow and congestion control belong to the endpoints. */
    design->cubic = chance(0.15);
    design->has_parity = chance(0.3) && galois_is_available();
    design->anchored = chance(0.8);
    design->strategy =
        design->topology >= MULTICAST ? ONE_OF(const char *, NULL, "min", "min", "tagged") : NULL;
    design->awaits_group = design->strategy && design->anchored && chance(0.8);
}

static void choose_stream(struct design *design)
{
    struct flow *flow = design->flow;
    design->term_length = chance(0.1) ? 128 * KIB : 64 * KIB;
    design->mtu = ONE_OF(int32_t, 512, 1408, 1408, 1408, 4096, 8192);
    design->exclusive = chance(0.6);

    flow->reliable = design->topology == IPC || chance(0.9);
    flow->self_connecting = design->topology == IPC || chance(0.08);
    flow->lossless =
        !design->plan->harsh &&
        (design->topology == IPC || (flow->reliable && !flow->self_connecting && design->anchored &&
                                     (design->sink_count == 1 || design->awaits_group)));
    flow->stays_connected = flow->lossless && design->anchored;
}

/* A stream of requests, and the response channel that answers it. Each of the four clients needs
 * another's id, so all of them stay. */
static void add_conversation(struct plan *plan)
{
    struct design design = {.plan = plan, .flow = world_add_flow()};
    choose_route(&design);
    design.topology = UNICAST;
    design.sink_count = 1;
    design.strategy = NULL;
    design.anchored = true;
    struct node *client = design.source;
    struct node *server = design.sinks[0];

    struct actor *actors[2][2];
    for (int is_response = 0; is_response < 2; is_response++) {
        design.flow = is_response ? world_add_flow() : design.flow;
        design.source = is_response ? server : client;
        choose_stream(&design);
        *design.flow = (struct flow){design.flow->stream_id, .reliable = true, .lossless = true,
                                     .stays_connected = true};
        actors[is_response][0] = add_publisher(&design, true);
        actors[is_response][0]->depart_ns = NEVER_NS;
        actors[is_response][0]->departure = DEPART_CLOSE;
        actors[is_response][1] = add_reader(&design, is_response ? client : server, true, false);
    }
    for (int i = 0; i < 2; i++) {
        char *channel = actors[1][i]->channel;
        snprintf(channel, CHANNEL_CAPACITY, "aeron:udp?control-mode=response");
        append_address(channel, "|control", &design, server, 9);
    }
    actors[0][0]->correlate = actors[1][1];
    actors[1][0]->correlate = actors[0][1];
}

void plan_flows(struct plan *plan)
{
    if (!plan->harsh && chance(0.08))
        add_conversation(plan);
    struct design design = {.plan = plan};
    for (int64_t count = ONE_OF(int64_t, 1, 1, 1, 2, 2, 3); count > 0; count--) {
        /* Keeping the last route makes two streams share their sockets. */
        bool shares = design.flow && design.topology < MANUAL && chance(0.5);
        design.flow = world_add_flow();
        if (!shares)
            choose_route(&design);
        choose_stream(&design);
        /* The ports of a multi-destination subscription are its own, so it can have no crowd. */
        design.crowd_size =
            design.flow == world.flows && design.topology != MERGED ? plan->crowd_size : 0;
        NOTE("stream %d is %s", design.flow->stream_id,
             design.flow->lossless ? "lossless" : "allowed to break");
        add_actors(&design);
    }
}
