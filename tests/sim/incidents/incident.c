#include "incidents/incident.h"

#include "paths/traffic.h"
#include "why/why.h"

#include <stdarg.h>
#include <stdio.h>

#define LOOK_NS (500 * MS) /* The default of skua why. */

enum { MOST_STREAMS = 3 };

static struct strand strands[MOST_STREAMS]; /* The victim is the first. */

void incident_add_parameter(struct actor *actor, const char *format, ...)
{
    size_t used = strlen(actor->channel);
    actor->channel[used++] = '|';
    va_list args;
    va_start(args, format);
    vsnprintf(actor->channel + used, CHANNEL_CAPACITY - used, format, args);
    va_end(args);
}

static void write_channel(struct actor *actor, enum topology topology)
{
    int port = 40000 + 10 * actor->flow->stream_id;
    const char *address = topology == TOPOLOGY_IPC       ? "ipc?alias=x"
                          : topology == TOPOLOGY_UNICAST ? phrase("udp?endpoint=10.0.0.2:%d", port)
                          : topology == TOPOLOGY_MULTICAST
                              ? phrase("udp?endpoint=239.1.1.1:%d", port)
                              : phrase("udp?control=10.0.0.1:%d|control-mode=dynamic", port + 1);
    snprintf(actor->channel, CHANNEL_CAPACITY, "aeron:%s", address);
    if (topology == TOPOLOGY_DYNAMIC && !actor->publishes)
        incident_add_parameter(actor, "endpoint=10.0.0.2:%d", port);
}

static void cast(struct strand *strand, unsigned topologies)
{
    memset(strand, 0, sizeof *strand);
    do {
        strand->topology = (enum topology)between(0, TOPOLOGY_COUNT - 1);
    } while (!(topologies >> strand->topology & 1));
    int32_t burst = ONE_OF(int32_t, 1, 1, 10, 40);
    strand->traffic =
        (struct trial_stream){.traffic = TRAFFIC_PACED,
                              .length = ONE_OF(int32_t, 32, 256, 256, TRIAL_FULL_LENGTH),
                              .interval_ns = burst * SECONDS / ONE_OF(int64_t, 200, 1000, 2000),
                              .burst = burst};
    strand->flow = world_add_flow();
    strand->flow->lossless = false;
    strand->source = actor_new(&world.nodes[END_SENDING], strand->flow, true);
    strand->sink =
        actor_new(&world.nodes[strand->topology == TOPOLOGY_IPC ? END_SENDING : END_RECEIVING],
                  strand->flow, false);
    write_channel(strand->source, strand->topology);
    write_channel(strand->sink, strand->topology);
    strand->source->start_ns += between(0, 100 * MS);
    strand->sink->start_ns += between(0, 100 * MS);
    /* Some applications poll now and then, and take all that there is. */
    strand->sink->pace_ns = ONE_OF(int64_t, 0, 0, MS, 10 * MS);
}

static void start_clients(struct strand *strand)
{
    if (strand->source)
        traffic_start_source(strand->source, &strand->traffic);
    if (strand->sink)
        traffic_start_sink(strand->sink, &strand->traffic, &strand->deliveries[0]);
    if (strand->spy)
        traffic_start_sink(strand->spy, &strand->traffic, &strand->deliveries[1]);
}

static void choose_hosts(void)
{
    int64_t delay_ns = ONE_OF(int64_t, 20 * US, 500 * US, 10 * MS);
    EACH_NODE (node) {
        /* Over the longest distance, the shortest terms could not carry the fastest streams. */
        const char *term_length =
            ONE_OF(const char *, delay_ns > MS ? "256k" : "64k", "256k", "1m", "");
        node_set(node, "aeron.term.buffer.length", "%s", term_length);
        node_set(node, "aeron.ipc.term.buffer.length", "%s", term_length);
        node->host->links[1 - node->host->index].delay_ns = delay_ns;
        for (int role = 0; role < ROLE_COUNT; role++)
            node->agent_latencies_ns[role] = ONE_OF(int64_t, 10 * US, 200 * US);
    }
}

/* What happens on a healthy host, and is nobody's trouble. */
static void vary_health(struct strand *strand)
{
    /* A service may wait for its first client. Whoever joins a group expects to hear from it. */
    if (strand->topology <= TOPOLOGY_UNICAST && chance(0.2))
        strand->source = NULL;
    else if (chance(0.1))
        strand->traffic.interval_ns = 100 * SECONDS;
}

/* ---- Asking. ---- */

struct look {
    struct process process;
    const struct fault *fault;
    const char *cause; /* NULL if none is named. */
    bool has_ended;
};

static bool concerns_victim(const struct diagnosis *diagnosis)
{
    int32_t victim = strands[0].flow->stream_id;
    if (diagnosis->stream)
        return diagnosis->stream->stream_id == victim;
    return !diagnosis->has_stream_id || diagnosis->stream_id == victim;
}

static void let_pass(int64_t duration_ns)
{
    task_sleep(machine.now_ns + duration_ns);
}

static void run_why(void *argument)
{
    struct look *look = argument;
    struct snapshot snapshot;
    struct error err;
    if (snapshot_take_twice_with(&snapshot, DRIVER_DIRECTORY, LOOK_NS, let_pass, &err) < 0)
        machine_fail("%s", err.text);
    why_explain(&snapshot, DRIVER_DIRECTORY);
    ARRAY_EACH (const struct diagnosis, diagnosis, &snapshot.diagnoses) {
        NOTE("says %s: %s", diagnosis->cause, diagnosis->text);
        if (!look->cause && (!look->fault || concerns_victim(diagnosis)))
            look->cause = diagnosis->cause;
    }
    snapshot_free(&snapshot);
    look->has_ended = true;
    process_exit(&look->process);
}

/* Gives the first cause that is named on that host, or NULL. */
static const char *ask(const struct node *node, const struct fault *fault)
{
    static struct look look;
    look = (struct look){.fault = fault};
    process_start(&look.process, node->host);
    task_start(&look.process, phrase("why@%d", node->host->index), run_why, &look);
    while (!look.has_ended && machine_run(machine.now_ns + 10 * MS)) {
    }
    return look.cause;
}

static bool is_right(const struct fault *fault, const char *cause)
{
    for (size_t i = 0; fault && cause && i < COUNT_OF(fault->causes); i++) {
        if (fault->causes[i] && strcmp(cause, fault->causes[i]) == 0)
            return true;
    }
    return !fault && !cause;
}

bool incident_run(uint64_t seed, const struct fault *fault, struct verdict *verdict)
{
    world_reset(seed, 2);
    world.errors_expected = fault != NULL;
    world.longest_nap_ns = 10 * MS;
    choose_hosts();
    if (!world_start_drivers())
        return false;
    for (int64_t i = 0, count = between(1, MOST_STREAMS); i < count; i++) {
        bool is_victim = fault && i == 0;
        cast(&strands[i], is_victim ? fault->topologies : ~0U);
        if (!is_victim)
            vary_health(&strands[i]);
        else if (fault->prepare)
            fault->prepare(&strands[i]);
        start_clients(&strands[i]);
    }
    machine_run(machine.now_ns + between(1200 * MS, 2 * SECONDS));
    if (fault && fault->strike)
        fault->strike(&strands[0]);
    if (!fault && chance(0.2))
        node_launch(&world.nodes[between(0, 1)], true);
    machine_run(machine.now_ns + between(2 * SECONDS, 4 * SECONDS));

    bool is_local = strands[0].topology == TOPOLOGY_IPC;
    const char *cause = ask(&world.nodes[fault && !is_local ? fault->end : END_SENDING], fault);
    if (!fault && !cause)
        cause = ask(&world.nodes[END_RECEIVING], NULL);
    verdict->is_right = is_right(fault, cause);
    snprintf(verdict->said, sizeof verdict->said, "%s", cause ? cause : "nothing");
    return !machine.failed;
}
