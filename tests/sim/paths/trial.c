#include "paths/trial.h"

#include "paths/tcp.h"
#include "paths/traffic.h"

#include <math.h>
#include <stdio.h>

#define WAKE_LATENCY_NS (20 * US)
#define SUBSCRIBE_NS (10 * MS) /* Sources start this long after the sinks. */

/* The receivers are the first nodes, and the senders follow. */
static int receiver_count(const struct trial *trial)
{
    return max_i32(trial->receiver_count, 1);
}

static int stream_count(const struct trial *trial)
{
    int count = 0;
    while (count < TRIAL_STREAMS && trial->streams[count].traffic != TRAFFIC_NONE)
        count++;
    return count;
}

static int node_count(const struct trial *trial)
{
    int last_sender = 0;
    for (int i = 0; i < stream_count(trial); i++)
        last_sender = max_i32(last_sender, trial->streams[i].sender);
    return receiver_count(trial) + last_sender + 1;
}

static bool is_sender(const struct trial *trial, const struct node *node)
{
    return node - world.nodes >= receiver_count(trial);
}

static void configure(const struct trial *trial, struct node *node)
{
    if (trial->max_buffer_length != 0)
        node->host->max_buffer_length = trial->max_buffer_length;
    node_set(node, "aeron.term.buffer.length", "%s", ""); /* Back to the default. */
    if (trial->streams[0].lanes > 1)
        node_set(node, "aeron.counters.buffer.length", "%s", "");
    for (int role = 0; role < ROLE_COUNT; role++)
        node->agent_latencies_ns[role] = WAKE_LATENCY_NS;
    if (is_sender(trial, node) ? trial->has_stock_senders
                               : trial->is_stock_receiver[node - world.nodes]) {
        node_imitate_stock(node);
        return;
    }
    for (int i = 0; i < TRIAL_SETTINGS && trial->settings[i].name; i++)
        node_set(node, trial->settings[i].name, "%s", trial->settings[i].value);
}

static void lay_paths(const struct trial *trial, struct histogram *waits)
{
    EACH_NODE (node) {
        struct computer *host = node->host;
        struct bottleneck *own = is_sender(trial, node) ? &host->device : &host->port;
        *own = is_sender(trial, node) ? trial->device : trial->port;
        own->waits = waits;
        for (int to = 0; to < world.node_count; to++) {
            if (to != host->index)
                host->links[to] =
                    (struct link){.delay_ns = trial->round_trip_ns / 2, .loss = trial->loss};
        }
    }
}

static struct actor *new_client(const struct trial *trial, struct node *node, struct flow *flow)
{
    struct actor *actor = actor_new(node, flow, is_sender(trial, node));
    snprintf(actor->channel, sizeof actor->channel, "aeron:udp?endpoint=%s:%d%s%s",
             receiver_count(trial) > 1 ? "239.1.1.1" : "10.0.0.1", 40000 + flow->stream_id,
             trial->parameters ? "|" : "", trial->parameters ? trial->parameters : "");
    return actor;
}

static void start_stream(const struct trial *trial, int index, struct delivery *deliveries)
{
    const struct trial_stream *stream = &trial->streams[index];
    struct node *sender = &world.nodes[receiver_count(trial) + stream->sender];
    if (stream->traffic == TRAFFIC_CUBIC || stream->traffic == TRAFFIC_BBR) {
        tcp_start(index, stream, sender->host, world.nodes[0].host, deliveries);
        return;
    }
    struct flow *flow = world_add_flow();
    flow->lossless = receiver_count(trial) == 1 && trial->longest_datagram == 0;
    for (int i = 0; i < receiver_count(trial); i++)
        traffic_start_sink(new_client(trial, &world.nodes[i], flow), stream, &deliveries[i]);
    struct actor *source = new_client(trial, sender, flow);
    source->start_ns += SUBSCRIBE_NS + stream->start_ns;
    traffic_start_source(source, stream);
}

static int64_t count_naks(void)
{
    int64_t count = 0;
    EACH_NODE (node)
        count += node_counter(node, SYSTEM_NAKS_SENT);
    return count;
}

static void start_measuring(const struct trial *trial, struct trial_result *result)
{
    memset(result, 0, sizeof *result);
    result->naks = -count_naks();
    EACH_NODE (node) {
        struct computer *host = node->host;
        host->sent_length = 0;
        host->port.packets = host->port.overflows = 0;
        host->device.packets = host->device.overflows = 0;
        for (int to = 0; to < world.node_count; to++)
            host->links[to].longest_datagram = trial->longest_datagram;
    }
}

static double ratio(double part, double whole)
{
    return part == 0 ? 0 : part / whole;
}

static double least_lane_share(const struct delivery *delivery, int lane_count)
{
    int64_t least = delivery->lane_lengths[0];
    for (int i = 1; i < lane_count; i++)
        least = min_i64(least, delivery->lane_lengths[i]);
    return ratio((double)least * lane_count, (double)delivery->length);
}

static void sum_up(const struct trial *trial, struct trial_result *result)
{
    double seconds = (double)trial->duration_ns / 1e9;
    double best = 0, worst = INFINITY, framed_length = 0;
    for (int i = 0; i < stream_count(trial); i++) {
        int64_t most_framed = 0;
        for (int to = 0; to < receiver_count(trial); to++) {
            result->goodputs[i][to] = 8 * (double)result->deliveries[i][to].length / seconds;
            most_framed = max_i64(most_framed, result->deliveries[i][to].framed_length);
        }
        framed_length += (double)most_framed;
        if (trial->streams[i].traffic != TRAFFIC_PACED) {
            best = fmax(best, result->goodputs[i][0]);
            worst = fmin(worst, result->goodputs[i][0]);
        }
    }
    result->unfairness = ratio(best, worst);
    result->least_lane_share =
        least_lane_share(&result->deliveries[0][0], max_i32(trial->streams[0].lanes, 1));

    double sent_length = 0, device_packets = 0, port_packets = 0, overflows = 0;
    EACH_NODE (node) {
        const struct computer *host = node->host;
        sent_length += is_sender(trial, node) ? (double)host->sent_length : 0;
        device_packets += (double)host->device.packets;
        port_packets += (double)host->port.packets;
        overflows += (double)(host->device.overflows + host->port.overflows);
    }
    result->sent_per_second = sent_length / seconds;
    result->excess = ratio(sent_length - framed_length, framed_length);
    result->overflow = ratio(overflows, fmax(device_packets, port_packets));
    result->naks += count_naks();
}

bool trial_run(const struct trial *trial, struct trial_result *result)
{
    world_reset(trial->seed, node_count(trial));
    memset(result, 0, sizeof *result);
    EACH_NODE (node)
        configure(trial, node);
    lay_paths(trial, &result->waits);
    if (!world_start_drivers())
        return false;
    for (int i = 0; i < stream_count(trial); i++)
        start_stream(trial, i, result->deliveries[i]);

    if (!machine_run(machine.now_ns + trial->warm_up_ns))
        return false;
    start_measuring(trial, result);
    if (!machine_run(machine.now_ns + trial->duration_ns))
        return false;
    sum_up(trial, result);
    return true;
}
