#include "search/search.h"

static void choose_timeouts(struct plan *plan)
{
    bool is_short = plan->harsh && chance(0.7);
    plan->tick_ns = ONE_OF(int64_t, 100 * MS, 300 * MS, SECONDS);
    plan->client_timeout_ns = is_short ? 2 * SECONDS : 5 * SECONDS;
    plan->unblock_timeout_ns = plan->client_timeout_ns + SECONDS;
    plan->image_timeout_ns = is_short ? 1500 * MS : 5 * SECONDS;
    plan->linger_ns = is_short ? plan->tick_ns + MS : 5 * SECONDS;
    plan->untethered_ns = plan->tick_ns + MS;
}

static void set_timeouts(struct node *node, const struct plan *plan)
{
    node_set(node, "aeron.timer.interval", "%ld", plan->tick_ns);
    node_set(node, "aeron.client.liveness.timeout", "%ld", plan->client_timeout_ns);
    node_set(node, "aeron.publication.unblock.timeout", "%ld", plan->unblock_timeout_ns);
    node_set(node, "aeron.image.liveness.timeout", "%ld", plan->image_timeout_ns);
    node_set(node, "aeron.publication.connection.timeout", "%ld", plan->image_timeout_ns);
    node_set(node, "aeron.flow.control.receiver.timeout", "%ld", plan->image_timeout_ns);
    node_set(node, "aeron.publication.linger.timeout", "%ld", plan->linger_ns);
    node_set(node, "aeron.untethered.window.limit.timeout", "%ld", plan->untethered_ns);
    node_set(node, "aeron.untethered.resting.timeout", "%ld", plan->untethered_ns);
}

static void choose_settings(struct node *node)
{
    static const struct {
        double rate;
        const char *name, *value;
    } choices[] = {
        {0.25, "skua.wire.extensions", "false"},
        {0.15, "skua.udp.gso", "false"},
        {0.15, "skua.udp.gro", "false"},
        {0.15, "aeron.driver.connect", "false"},
        {0.15, "aeron.term.buffer.sparse.file", "false"},
        {0.15, "aeron.receiver.io.vector.capacity", "1"},
        {0.15, "aeron.network.publication.max.messages.per.send", "1"},
        {0.10, "aeron.sender.io.vector.capacity", "1"},
        {0.10, "aeron.nak.unicast.delay", "200us"},
        {0.10, "aeron.retransmit.unicast.delay", "500us"},
        {0.10, "aeron.retransmit.unicast.linger", "5ms"},
        {0.10, "aeron.max.resend", "2"},
        {0.10, "aeron.rcv.status.message.timeout", "100ms"},
        {0.20, "aeron.CubicCongestionControl.measureRtt", "true"},
    };
    for (size_t i = 0; i < sizeof choices / sizeof choices[0]; i++) {
        if (chance(choices[i].rate))
            node_set(node, choices[i].name, "%s", choices[i].value);
    }
}

static void choose_threads(struct node *node)
{
    static const char *const strategies[] = {
        "aeron.conductor.idle.strategy.init.args", "aeron.sender.idle.strategy.init.args",
        "aeron.receiver.idle.strategy.init.args", "aeron.sharednetwork.idle.strategy.init.args",
        "aeron.shared.idle.strategy.init.args"};
    node->uses_runners = chance(0.12);
    if (!node->uses_runners)
        return;
    node_set(node, "aeron.threading.mode", "%s",
             ONE_OF(const char *, "DEDICATED", "DEDICATED", "SHARED_NETWORK", "SHARED"));
    for (size_t i = 0; i < sizeof strategies / sizeof strategies[0]; i++)
        node_set(node, strategies[i], "0-0-200us-20ms");
}

/* Who tends to win a race differs from seed to seed. */
static int64_t choose_latency(void)
{
    return ONE_OF(int64_t, US, 10 * US, 10 * US, 100 * US, MS);
}

static void choose_host(struct node *node, const struct plan *plan)
{
    struct computer *host = node->host;
    host->has_offloads = chance(0.85);
    host->max_buffer_length = ONE_OF(int32_t, 212992, 4 * MIB);
    host->lookup_ns = ONE_OF(int64_t, 0, MS, 50 * MS);
    for (int to = 0; to < world.node_count; to++) {
        if (to != host->index)
            host->links[to].delay_ns = plan->delay_ns;
    }
    for (int role = 0; role < ROLE_COUNT; role++)
        node->agent_latencies_ns[role] = choose_latency();
    node->prints = chance(0.4);
    node->worker_latency_ns = 5 * choose_latency();
}

static void make_room_for_crowd(struct node *node)
{
    /* Commands beyond this are refused by design, and a crowd sends many at a time. */
    node->capacities.waiting_commands = default_capacities.waiting_commands;
    /* Slow cycles that each take one datagram would never keep up with so many heartbeats. */
    for (int role = 0; role < ROLE_COUNT; role++)
        node->agent_latencies_ns[role] = min_i64(node->agent_latencies_ns[role], 100 * US);
    /* Each add of a named channel waits for a look-up of its own. */
    node->host->lookup_ns = min_i64(node->host->lookup_ns, MS);
    node_set(node, "aeron.counters.buffer.length", "%zu",
             MAX_COUNTERS * sizeof(struct counter_record));
}

static struct bottleneck choose_bottleneck(void)
{
    return (struct bottleneck){.bits_per_second = ONE_OF(double, 20e6, 100e6, 1e9),
                               .queue_length = ONE_OF(int64_t, 8, 32, 256) * KIB};
}

void plan_nodes(struct plan *plan)
{
    choose_timeouts(plan);
    plan->delay_ns = ONE_OF(int64_t, 10 * US, 100 * US, MS, 10 * MS);
    machine.preemption = ONE_OF(double, 0, 0.02, 0.3);
    machine.time_slice = ONE_OF(int64_t, 0, 0, 200, 2000);
    /* With the shortest slices, a conductor's tick over a crowd would last until the next is due.
     */
    if (plan->crowd_size > 0 && machine.time_slice > 0)
        machine.time_slice = 2000;
    EACH_NODE (node) {
        set_timeouts(node, plan);
        choose_settings(node);
        choose_threads(node);
        choose_host(node, plan);
        /* A crowd's heartbeats come together, and would overflow a short queue every time. */
        if (plan->crowd_size == 0 && chance(0.15))
            node->host->port = choose_bottleneck();
        if (plan->crowd_size == 0 && chance(0.1))
            node->host->device = choose_bottleneck();
        if (chance(0.2))
            node->host->offered_turn_ns = 200 * US;
        plan_capacities(&node->capacities);
        node->host->has_logs_on_credit =
            plan->crowd_size > 0 ||
            node->capacities.shared_reserve_length < default_capacities.shared_reserve_length;
        if (plan->crowd_size > 0)
            make_room_for_crowd(node);
    }
}
