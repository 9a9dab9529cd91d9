#include "world/world.h"

#include <stdarg.h>
#include <stdio.h>

enum { NOISE_LENGTH = 65536 };

struct world world;

static struct message ledgers[MAX_SESSIONS][MAX_MESSAGES];

/* Every payload is a piece of this, from a place that its session and number give. */
static uint64_t noise[(NOISE_LENGTH + MAX_MESSAGE_LENGTH) / sizeof(uint64_t)];

const char *phrase(const char *format, ...)
{
    static char text[512];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    return text;
}

struct session *session_of(const struct flow *flow, int32_t id)
{
    struct session *session = world.sessions;
    for (; session < world.sessions + world.session_count; session++) {
        if (session->flow == flow && session->id == id)
            return session;
    }
    if (world.session_count == MAX_SESSIONS)
        machine_fail("there are more sessions than the harness has room for");
    *session = (struct session){.flow = flow, .id = id, .messages = ledgers[world.session_count++]};
    return session;
}

const uint8_t *session_payload(const struct session *session, int32_t index)
{
    uint64_t place = random_mix((uint64_t)session->id << 32 | (uint32_t)index) % NOISE_LENGTH;
    return (const uint8_t *)noise + place;
}

const uint8_t *session_payload_source(size_t *length)
{
    *length = sizeof noise;
    return (const uint8_t *)noise;
}

static void set_small_lengths(struct node *node)
{
    node_set(node, "aeron.dir", DRIVER_DIRECTORY);
    node_set(node, "aeron.threading.mode", "INVOKER");
    node_set(node, "aeron.conductor.buffer.length", "66304");
    node_set(node, "aeron.clients.buffer.length", "65664");
    node_set(node, "aeron.counters.buffer.length", "%zu",
             FEW_COUNTERS * sizeof(struct counter_record));
    node_set(node, "aeron.error.buffer.length", "64k");
    node_set(node, "aeron.loss.report.buffer.length", "16k");
    node_set(node, "aeron.term.buffer.length", "64k");
    node_set(node, "aeron.ipc.term.buffer.length", "64k");
}

void node_imitate_stock(struct node *node)
{
    node_set(node, "skua.wire.extensions", "false");
    node_set(node, "skua.udp.gso", "false");
    node_set(node, "skua.udp.gro", "false");
    node_set(node, "aeron.rcv.initial.window.length", "128k");
    node_set(node, "aeron.socket.so_rcvbuf", "128k");
    node_set(node, "aeron.socket.so_sndbuf", "0");
    node_set(node, "aeron.network.publication.max.messages.per.send", "4");
}

void world_reset(uint64_t seed, int node_count)
{
    machine_reset(seed);
    if (noise[0] == 0) {
        for (size_t i = 0; i < sizeof noise / sizeof noise[0]; i++)
            noise[i] = random_mix(i + 1);
    }
    memset(&world, 0, sizeof world);
    world.node_count = node_count;
    world.longest_nap_ns = MS;
    world.driver_timeout_ms = 10000;
    EACH_NODE (node) {
        node->host = &machine.hosts[node - world.nodes];
        node->capacities = default_capacities;
        node->worker_latency_ns = US;
        for (int role = 0; role < ROLE_COUNT; role++)
            node->agent_latencies_ns[role] = US;
        set_small_lengths(node);
    }
}

struct flow *world_add_flow(void)
{
    struct flow *flow = &world.flows[world.flow_count++];
    *flow = (struct flow){.stream_id = world.flow_count, .reliable = true, .lossless = true};
    return flow;
}

bool world_await(const char *goal, const char *(*complaint)(void), int64_t budget_ns)
{
    /* Asking after every step would cost more than the steps, so ask ever more rarely. */
    int64_t start_ns = machine.now_ns;
    NOTE("---- waiting for %s ----", goal);
    while (!machine.failed && complaint()) {
        int64_t waited_ns = machine.now_ns - start_ns;
        if (waited_ns >= budget_ns)
            machine_fail("waited %.6f s for %s, but %s", (double)waited_ns / 1e9, goal,
                         complaint());
        machine_run(machine.now_ns + min_i64(10 * US + waited_ns / 8, budget_ns - waited_ns));
    }
    return !machine.failed;
}

static const char *driver_not_ready(void)
{
    EACH_NODE (node) {
        if (!node_is_running(node))
            return "one is not ready";
    }
    return NULL;
}

bool world_start_drivers(void)
{
    EACH_NODE (node)
        node_launch(node, false);
    return world_await("the drivers to start", driver_not_ready, SECONDS);
}

static const char *client_remains(void)
{
    EACH_ACTOR (actor) {
        if (actor->process.alive)
            return phrase("%s remains", actor->task->name);
    }
    return NULL;
}

static bool close_clients(void)
{
    EACH_ACTOR (actor)
        actor_dismiss(actor, DEPART_CLOSE);
    return world_await("the clients to close", client_remains, 15 * SECONDS);
}

static const char *resource_remains(void)
{
    EACH_NODE (node) {
        const char *leftover = audit_leftover(node);
        if (leftover)
            return leftover;
    }
    return NULL;
}

static const char *driver_remains(void)
{
    EACH_NODE (node) {
        const char *log = file_with_suffix(node->host, ".logbuffer");
        if (node_daemon_count(node) > 0 || log)
            return phrase("host%d has %s", node->host->index, log ? log : "its driver");
    }
    return NULL;
}

static bool stop_drivers(void)
{
    EACH_NODE (node)
        node_stop(node);
    return world_await("the drivers to close", driver_remains, SECONDS);
}

bool world_wind_down(int64_t budget_ns)
{
    return close_clients() && world_await("all to be released", resource_remains, budget_ns) &&
           stop_drivers();
}

bool world_shut_down(void)
{
    world.clients_may_time_out = true;
    EACH_ACTOR (actor)
        actor->flow->lossless = actor->flow->stays_connected = false;
    return stop_drivers() && close_clients();
}
