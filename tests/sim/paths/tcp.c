#include "paths/tcp.h"

#define LEAST_TIMEOUT_NS (200 * MS)

enum { INITIAL_WINDOW = 10, MOST_IN_FLIGHT = 1 << 16 };

struct packet {
    int64_t sent_ns, ack_ns;                        /* The latter is NEVER_NS if it is lost. */
    int64_t delivered, delivered_ns, first_sent_ns; /* The flow's, when it was sent. */
};

struct tcp {
    struct process process;
    enum traffic traffic;
    int64_t start_ns;
    struct computer *from, *to;
    struct delivery *delivery;

    struct tcp_limits limits;
    struct cubic cubic;
    struct bbr bbr;

    int64_t head, tail; /* Numbers of the oldest packet in flight, and of the next to be sent. */
    int64_t next_send_ns, round_trip_ns;
    int64_t delivered, delivered_ns;
    int64_t first_sent_ns; /* Of the last packet that was acknowledged. */
    int64_t round_end;     /* The count of deliveries at which this round began. */
};

static struct tcp flows[TRIAL_STREAMS];
static struct packet packets[TRIAL_STREAMS][MOST_IN_FLIGHT];

static struct packet *packet_at(const struct tcp *tcp, int64_t number)
{
    return &packets[tcp - flows][number % MOST_IN_FLIGHT];
}

static bool has_window(const struct tcp *tcp)
{
    return tcp->tail - tcp->head < min_i64((int64_t)tcp->limits.window, MOST_IN_FLIGHT);
}

static void send_packet(struct tcp *tcp)
{
    int64_t now_ns = machine.now_ns;
    if (tcp->head == tcp->tail)
        tcp->delivered_ns = tcp->first_sent_ns = now_ns;
    int64_t arrival_ns = network_carry(tcp->from, tcp->to, TCP_PACKET_LENGTH);
    *packet_at(tcp, tcp->tail++) = (struct packet){
        .sent_ns = now_ns,
        .ack_ns = arrival_ns == NEVER_NS ? NEVER_NS
                                         : arrival_ns + tcp->to->links[tcp->from->index].delay_ns,
        .delivered = tcp->delivered,
        .delivered_ns = tcp->delivered_ns,
        .first_sent_ns = tcp->first_sent_ns};
    if (tcp->limits.packets_per_second > 0)
        tcp->next_send_ns = now_ns + (int64_t)(1e9 / tcp->limits.packets_per_second);
}

static void lose_oldest(struct tcp *tcp)
{
    const struct packet *packet = packet_at(tcp, tcp->head++);
    if (tcp->traffic == TRAFFIC_CUBIC)
        cubic_on_loss(&tcp->cubic, packet->sent_ns, &tcp->limits);
    else
        tcp->bbr.has_lost = true;
}

static void acknowledge_oldest(struct tcp *tcp)
{
    const struct packet *packet = packet_at(tcp, tcp->head++);
    tcp->delivered++;
    tcp->delivered_ns = packet->ack_ns;
    tcp->first_sent_ns = packet->sent_ns;
    tcp->round_trip_ns = packet->ack_ns - packet->sent_ns;
    tcp->delivery->length += TCP_PAYLOAD_LENGTH;

    /* Acknowledgements can bunch, so the rate is no more than that at which the packets left. */
    int64_t span_ns =
        max_i64(packet->ack_ns - packet->delivered_ns, packet->sent_ns - packet->first_sent_ns);
    struct tcp_ack ack = {.sent_ns = packet->sent_ns,
                          .round_trip_ns = tcp->round_trip_ns,
                          .packets_per_second =
                              1e9 * (double)(tcp->delivered - packet->delivered) / (double)span_ns,
                          .starts_round = packet->delivered >= tcp->round_end,
                          .in_flight = tcp->tail - tcp->head};
    if (ack.starts_round)
        tcp->round_end = tcp->delivered;
    if (tcp->traffic == TRAFFIC_CUBIC)
        cubic_on_ack(&tcp->cubic, &ack, &tcp->limits);
    else
        bbr_on_ack(&tcp->bbr, &ack, &tcp->limits);
}

/* Takes the acknowledgements and the time-outs that are due, and returns when the next is. */
static int64_t settle(struct tcp *tcp)
{
    while (tcp->head < tcp->tail) {
        int64_t next = tcp->head;
        while (next < tcp->tail && packet_at(tcp, next)->ack_ns == NEVER_NS)
            next++;
        int64_t due_ns = next < tcp->tail ? packet_at(tcp, next)->ack_ns
                                          : packet_at(tcp, next - 1)->sent_ns + tcp->round_trip_ns +
                                                LEAST_TIMEOUT_NS;
        if (due_ns > machine.now_ns)
            return due_ns;
        while (tcp->head < next)
            lose_oldest(tcp);
        if (next < tcp->tail)
            acknowledge_oldest(tcp);
    }
    return NEVER_NS;
}

static void run_flow(void *argument)
{
    struct tcp *tcp = argument;
    task_sleep(tcp->start_ns);
    for (;;) {
        int64_t wake_ns = settle(tcp);
        if (has_window(tcp) && machine.now_ns >= tcp->next_send_ns)
            send_packet(tcp);
        else
            task_sleep(has_window(tcp) ? min_i64(wake_ns, tcp->next_send_ns) : wake_ns);
    }
}

void tcp_start(int index, const struct trial_stream *stream, struct computer *from,
               struct computer *to, struct delivery *delivery)
{
    struct tcp *tcp = &flows[index];
    *tcp = (struct tcp){.traffic = stream->traffic,
                        .start_ns = machine.now_ns + stream->start_ns,
                        .from = from,
                        .to = to,
                        .delivery = delivery,
                        .limits.window = INITIAL_WINDOW};
    process_start(&tcp->process, from);
    task_start(&tcp->process, phrase("tcp%d", index), run_flow, tcp)->latency_ns = 1;
}
