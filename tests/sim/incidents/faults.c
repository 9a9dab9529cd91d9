/* The lasting faults, each with the host and the causes that an operator should be told. */
#include "incidents/incident.h"

#include <stdio.h>

#define UNICAST (1U << TOPOLOGY_UNICAST)
#define GROUPS (1U << TOPOLOGY_MULTICAST | 1U << TOPOLOGY_DYNAMIC)
#define UDP (UNICAST | GROUPS)
#define ANY (UDP | 1U << TOPOLOGY_IPC)

static struct computer *host_at(enum end end)
{
    return world.nodes[end].host;
}

static struct link *link_from(enum end end)
{
    return &host_at(end)->links[end == END_SENDING ? END_RECEIVING : END_SENDING];
}

/* So that a reader that falls behind reaches the end of its window within a second. */
static void fill_windows_soon(struct strand *victim)
{
    victim->traffic.length = TRIAL_FULL_LENGTH;
    incident_add_parameter(victim->source, "term-length=%s", ONE_OF(const char *, "64k", "256k"));
}

static void stop_reader(struct strand *victim)
{
    (victim->spy ? victim->spy : victim->sink)->next_burst_ns = NEVER_NS;
}

static void slow_reader(struct strand *victim)
{
    victim->sink->burst = 1;
    victim->sink->pace_ns = between(2, 10) * victim->traffic.interval_ns / victim->traffic.burst;
}

static void add_spy(struct strand *victim)
{
    victim->spy = actor_new(victim->source->node, victim->flow, false);
    snprintf(victim->spy->channel, CHANNEL_CAPACITY, "aeron-spy:%.200s", victim->source->channel);
    fill_windows_soon(victim);
}

static void untether_reader(struct strand *victim)
{
    const char *timeouts =
        "untethered-window-limit-timeout=1100ms|untethered-linger-timeout=1100ms";
    incident_add_parameter(victim->source, "%s", timeouts);
    incident_add_parameter(victim->sink, "tether=false|%s", timeouts);
    fill_windows_soon(victim);
    /* It is cut off only when another reader has got ahead of it. */
    victim->spy = actor_new(victim->sink->node, victim->flow, false);
    memcpy(victim->spy->channel, victim->sink->channel, CHANNEL_CAPACITY);
}

static void stop_reader_until_cut_off(struct strand *victim)
{
    stop_reader(victim);
    machine_run(machine.now_ns + 3 * SECONDS);
}

static void lose_data(struct strand *victim)
{
    (void)victim;
    link_from(END_SENDING)->loss = ONE_OF(double, 0.02, 0.05, 0.2);
}

/* Otherwise so few datagrams may leave that a look sees none lost. */
static void send_singly(struct strand *victim)
{
    victim->traffic.interval_ns /= victim->traffic.burst;
    victim->traffic.burst = 1;
}

static void read_unreliably(struct strand *victim)
{
    send_singly(victim);
    incident_add_parameter(victim->sink, "reliable=false");
}

static void shrink_socket_buffer(struct strand *victim)
{
    host_at(END_RECEIVING)->max_buffer_length = 16 * KIB;
    incident_add_parameter(victim->sink, "rcv-wnd=128k");
    incident_add_parameter(victim->source, "term-length=1m");
    victim->traffic = (struct trial_stream){TRAFFIC_PACED, .interval_ns = 50 * MS, .burst = 60};
}

static void drop_reader(struct strand *victim)
{
    victim->sink = NULL;
}

static void subscribe_to_another_stream(struct strand *victim)
{
    victim->source->flow = world_add_flow();
    victim->source->flow->stream_id += 100;
}

static void exceed_window(struct strand *victim)
{
    incident_add_parameter(victim->source, "mtu=8192");
    incident_add_parameter(victim->sink, "rcv-wnd=4096");
}

static void misspell_host(struct strand *victim)
{
    snprintf(victim->source->channel, CHANNEL_CAPACITY, "aeron:udp?endpoint=nowhere:40010");
}

static void await_larger_group(struct strand *victim)
{
    incident_add_parameter(victim->source, "fc=min,g:/%ld", between(2, 5));
}

static void leave_claim(struct strand *victim)
{
    victim->source->departure = DEPART_DIE_IN_CLAIM;
}

static void need_much_storage(struct strand *victim)
{
    incident_add_parameter(victim->source, "term-length=16m");
    victim->traffic = (struct trial_stream){TRAFFIC_PACED, .interval_ns = 5 * MS, .burst = 20};
    victim->source->start_ns += SECONDS;
}

static void fill_storage(struct strand *victim)
{
    (void)victim;
    host_at(END_SENDING)->storage_full = true;
    machine_run(machine.now_ns + 4 * SECONDS);
}

static void send_full_datagrams(struct strand *victim)
{
    victim->traffic.length = TRIAL_FULL_LENGTH;
}

static void swallow_long_datagrams(struct strand *victim)
{
    (void)victim;
    link_from(END_SENDING)->longest_datagram = 1300;
}

static void lower_link_mtu(struct strand *victim)
{
    swallow_long_datagrams(victim);
    link_from(END_SENDING)->is_limit_known = true;
}

static void cut_data(struct strand *victim)
{
    (void)victim;
    link_from(END_SENDING)->cut = true;
}

static void cut_status_messages(struct strand *victim)
{
    (void)victim;
    link_from(END_RECEIVING)->cut = true;
}

static void freeze_receiving_driver(struct strand *victim)
{
    (void)victim;
    node_stall(&world.nodes[END_RECEIVING], machine.now_ns + 8 * SECONDS);
}

const struct fault incident_faults[] = {
    {"a reader stops", ANY, END_RECEIVING, {"slow-subscriber"}, fill_windows_soon, stop_reader},
    {"a reader is slow", ANY, END_RECEIVING, {"slow-subscriber"}, fill_windows_soon, slow_reader},
    {"a spy stops", UDP, END_SENDING, {"slow-subscriber"}, add_spy, stop_reader},
    {"a remote reader stops", UDP, END_SENDING, {"slow-receiver"}, fill_windows_soon, stop_reader},
    {"a remote reader is slow",
     UDP,
     END_SENDING,
     {"slow-receiver"},
     fill_windows_soon,
     slow_reader},
    {"an untethered reader is cut off",
     ANY,
     END_RECEIVING,
     {"subscriber-cut-off"},
     untether_reader,
     stop_reader_until_cut_off},
    {"the network loses data", UDP, END_RECEIVING, {"network-loss"}, send_singly, lose_data},
    {"an unreliable reader loses data",
     UDP,
     END_RECEIVING,
     {"data-skipped", "network-loss"},
     read_unreliably,
     lose_data},
    {"a socket buffer is too small",
     UDP,
     END_RECEIVING,
     {"small-buffer"},
     shrink_socket_buffer,
     NULL},
    {"nobody listens", UNICAST, END_SENDING, {"nobody-listens"}, drop_reader, NULL},
    {"the stream ids differ",
     UNICAST,
     END_RECEIVING,
     {"unwanted-stream"},
     subscribe_to_another_stream,
     NULL},
    {"the MTU exceeds the window", UDP, END_RECEIVING, {"refused"}, exceed_window, NULL},
    {"a name does not resolve", UNICAST, END_SENDING, {"unresolved"}, misspell_host, NULL},
    {"a group is too small", GROUPS, END_SENDING, {"group-too-small"}, await_larger_group, NULL},
    {"a claim is never committed", ANY, END_SENDING, {"unfinished-message"}, NULL, leave_claim},
    {"storage is full", ANY, END_SENDING, {"storage-full"}, need_much_storage, fill_storage},
    {"a path swallows long datagrams",
     UDP,
     END_RECEIVING,
     {"unrepaired-gap", "path-mtu"},
     send_full_datagrams,
     swallow_long_datagrams},
    {"a link's MTU is too low",
     UNICAST,
     END_SENDING,
     {"path-mtu"},
     send_full_datagrams,
     lower_link_mtu},
    {"data no longer arrives", UDP, END_RECEIVING, {"peer-silent"}, NULL, cut_data},
    {"status messages no longer arrive",
     UDP,
     END_SENDING,
     {"peer-silent"},
     NULL,
     cut_status_messages},
    {"the receiving driver hangs",
     UDP,
     END_SENDING,
     {"peer-silent"},
     NULL,
     freeze_receiving_driver},
};
const size_t incident_fault_count = COUNT_OF(incident_faults);
