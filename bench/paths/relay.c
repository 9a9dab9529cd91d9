/* A long path between two Ethernet devices: a delay and random loss each way, and on the way out a
 * rate behind a queue that drops what does not fit. It carries any protocol. */
#include "paths/role.h"

#include "base/list.h"
#include "base/memory.h"
#include "base/random.h"
#include "common/histogram.h"
#include "common/timing.h"

#include <linux/if_packet.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum { OUT, BACK, WAYS };
enum { READS_AT_A_TIME = 64, SOCKET_BUFFER_LENGTH = 16 * MIB };

struct packet {
    struct list_node node;
    int64_t due_ns;
    size_t length;
    uint8_t bytes[ETH_FRAME_LEN];
};

struct long_path {
    double ns_per_byte, loss;
    int64_t delay_ns, queue_ns;
    int sockets[WAYS]; /* Where the packets of each way come in. */
    struct list packets[WAYS];
    int64_t idle_ns; /* When the queue will be empty. */
    struct random random;

    int64_t arrivals, overflows;
    struct histogram waits;
};

static int open_device(const char *name)
{
    int handle = role_check_system(socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK, 0), "socket");
    struct sockaddr_ll address = {.sll_family = AF_PACKET,
                                  .sll_protocol = htons(ETH_P_ALL),
                                  .sll_ifindex = (int)if_nametoindex(name)};
    role_check_system(
        setsockopt(handle, SOL_PACKET, PACKET_IGNORE_OUTGOING, &(int){1}, sizeof(int)),
        "setsockopt");
    setsockopt(handle, SOL_SOCKET, SO_RCVBUF, &(int){SOCKET_BUFFER_LENGTH}, sizeof(int));
    role_check_system(bind(handle, (struct sockaddr *)&address, sizeof address), name);
    return handle;
}

/* A burst that the relay's own socket could not hold would not have fitted the queue either. */
static void count_unread_packets(struct long_path *relay)
{
    struct tpacket_stats stats = {0};
    socklen_t length = sizeof stats;
    getsockopt(relay->sockets[OUT], SOL_PACKET, PACKET_STATISTICS, &stats, &length);
    relay->arrivals += stats.tp_drops;
    relay->overflows += stats.tp_drops;
}

/* Gives the time at which the packet has left the queue, or NEVER_NS if it does not fit. */
static int64_t enter_queue(struct long_path *relay, size_t frame_length, int64_t now_ns)
{
    int64_t wait_ns = max_i64(relay->idle_ns - now_ns, 0);
    relay->arrivals++;
    if (wait_ns > relay->queue_ns) {
        relay->overflows++;
        return NEVER_NS;
    }
    histogram_record(&relay->waits, wait_ns);
    relay->idle_ns =
        now_ns + wait_ns + (int64_t)((double)(frame_length - ETH_HLEN) * relay->ns_per_byte);
    return relay->idle_ns;
}

static void take_packets(struct long_path *relay, int way)
{
    static struct packet packet;
    for (int i = 0; i < READS_AT_A_TIME; i++) {
        ssize_t length = recv(relay->sockets[way], packet.bytes, sizeof packet.bytes, 0);
        if (length < ETH_HLEN)
            return;
        if (random_fraction(&relay->random) < relay->loss)
            continue;
        packet.length = (size_t)length;
        int64_t now_ns = timing_now_ns();
        int64_t left_ns = way == OUT ? enter_queue(relay, packet.length, now_ns) : now_ns;
        if (left_ns == NEVER_NS)
            continue;
        packet.due_ns = left_ns + relay->delay_ns;
        struct packet *copy = memory_copy(&packet, sizeof packet);
        list_append(&relay->packets[way], &copy->node);
    }
}

/* Returns when the next packet is due. */
static int64_t pass_packets(struct long_path *relay, int way)
{
    struct packet *packet;
    while ((packet = LIST_FIRST_OF(&relay->packets[way], struct packet, node)) != NULL) {
        if (packet->due_ns > timing_now_ns())
            return packet->due_ns;
        send(relay->sockets[way == OUT ? BACK : OUT], packet->bytes, packet->length, 0);
        free(list_pop(&relay->packets[way]));
    }
    return NEVER_NS;
}

static void run(struct long_path *relay)
{
    while (!role_is_ending()) {
        if (role_starts_measuring()) {
            count_unread_packets(relay);
            relay->arrivals = relay->overflows = 0;
            memset(&relay->waits, 0, sizeof relay->waits);
        }
        int64_t due_ns = min_i64(pass_packets(relay, OUT), pass_packets(relay, BACK));
        struct timespec pause = timing_span(min_i64(due_ns - timing_now_ns(), 10 * MILLISECOND_NS));
        struct pollfd inputs[WAYS] = {{relay->sockets[OUT], POLLIN, 0},
                                      {relay->sockets[BACK], POLLIN, 0}};
        ppoll(inputs, WAYS, &pause, NULL);
        for (int way = 0; way < WAYS; way++) {
            if (inputs[way].revents)
                take_packets(relay, way);
        }
    }
    count_unread_packets(relay);
}

int main(int argc, char **argv)
{
    role_begin(argc, 7,
               "path_relay NEAR_DEVICE FAR_DEVICE MBIT ROUND_TRIP_MS QUEUE_MS LOSS_PERCENT");
    static struct long_path relay;
    relay.sockets[OUT] = open_device(argv[1]);
    relay.sockets[BACK] = open_device(argv[2]);
    relay.ns_per_byte = 8e3 / strtod(argv[3], NULL);
    relay.delay_ns = (int64_t)(strtod(argv[4], NULL) * 1e6 / 2);
    relay.queue_ns = (int64_t)(strtod(argv[5], NULL) * 1e6);
    relay.loss = strtod(argv[6], NULL) / 100;
    relay.random.state = (uint64_t)timing_now_ns();
    role_say_ready();
    run(&relay);
    printf("{\"packets\": %jd, \"overflows\": %jd, \"queueing_p99_ms\": %.3f}\n",
           (intmax_t)relay.arrivals, (intmax_t)relay.overflows,
           histogram_percentile_us(&relay.waits, 99) / 1e3);
    return 0;
}
