/* Takes a source's messages from a driver or a TCP connection, and counts and times them. */
#include "paths/role.h"

#include "common/histogram.h"
#include "common/timing.h"
#include "shm/system_counters.h"

#include <skua/client.h>

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

/* Only Skua could wake a subscriber, so every driver is polled. */
#define POLL_PAUSE_NS (200 * MICROSECOND_NS)
#define TCP_PATIENCE_MS 10

struct traffic_sink {
    struct skua_client *client;
    struct skua_subscription *subscriptions[ROLE_LANE_CAPACITY];
    int lane_count, lane; /* `lane` is the one that is being read. */
    int connection;       /* If there is no client. */
    size_t length;        /* Of each message. */
    uint8_t input[64 * KIB];
    size_t input_length;
    int64_t next_numbers[ROLE_LANE_CAPACITY];

    /* Since the measurement began. */
    int64_t start_ns, earlier_naks;
    int64_t messages, gaps;
    struct histogram delays;
};

static void on_message(void *context, const void *data, size_t length,
                       const struct skua_header *header)
{
    (void)header;
    struct traffic_sink *sink = context;
    struct stamp stamp;
    memcpy(&stamp, data, sizeof stamp);
    int64_t *next_number = &sink->next_numbers[sink->lane];
    if (length != sink->length || stamp.number < *next_number) {
        fprintf(stderr, "message %jd was repeated or damaged\n", (intmax_t)stamp.number);
        exit(EXIT_FAILURE);
    }
    sink->gaps += stamp.number > *next_number;
    *next_number = stamp.number + 1;
    sink->messages++;
    if (stamp.due_ns != 0)
        histogram_record(&sink->delays, timing_now_ns() - stamp.due_ns);
}

static void poll_driver(struct traffic_sink *sink)
{
    int64_t before = sink->messages;
    for (sink->lane = 0; sink->lane < sink->lane_count; sink->lane++)
        role_check_skua(
            skua_subscription_poll(sink->subscriptions[sink->lane], on_message, sink, 1024));
    if (sink->messages == before)
        timing_sleep(POLL_PAUSE_NS);
}

static void read_connection(struct traffic_sink *sink)
{
    if (poll(&(struct pollfd){sink->connection, POLLIN, 0}, 1, TCP_PATIENCE_MS) <= 0)
        return;
    ssize_t length = recv(sink->connection, sink->input + sink->input_length,
                          sizeof sink->input - sink->input_length, 0);
    sink->input_length += (size_t)max_i64(length, 0);
    size_t at = 0;
    for (; sink->input_length - at >= sink->length; at += sink->length)
        on_message(sink, sink->input + at, sink->length, NULL);
    sink->input_length -= at;
    memmove(sink->input, sink->input + at, sink->input_length);
}

static void accept_source(struct traffic_sink *sink, const char *host, const char *port)
{
    struct sockaddr_in address = role_tcp_address(host, port);
    int listener = role_check_system(socket(AF_INET, SOCK_STREAM, 0), "socket");
    role_check_system(bind(listener, (struct sockaddr *)&address, sizeof address), "bind");
    role_check_system(listen(listener, 1), "listen");
    role_say_ready();
    sink->connection = role_check_system(accept(listener, NULL, NULL), "accept");
}

static void subscribe(struct traffic_sink *sink, const char *directory, const char *channel)
{
    role_check_skua(skua_connect(directory, &sink->client));
    for (int i = 0; i < sink->lane_count; i++)
        role_check_skua(skua_subscription_add(sink->client, channel, ROLE_STREAM_ID + i, 0,
                                              &sink->subscriptions[i]));
    role_say_ready();
}

static int64_t count_naks(const struct traffic_sink *sink)
{
    int64_t count = 0;
    if (sink->client)
        role_check_skua(skua_client_read_counter(sink->client, SYSTEM_NAKS_SENT, &count));
    return count;
}

static void start_measuring(struct traffic_sink *sink)
{
    sink->start_ns = timing_now_ns();
    sink->earlier_naks = count_naks(sink);
    sink->messages = sink->gaps = 0;
    memset(&sink->delays, 0, sizeof sink->delays);
}

int main(int argc, char **argv)
{
    role_begin(argc, 6, "path_sink {aeron DIRECTORY CHANNEL | tcp HOST PORT} LENGTH LANES");
    static struct traffic_sink sink;
    sink.length =
        (size_t)clamp_i64(strtol(argv[4], NULL, 10), sizeof(struct stamp), ROLE_MESSAGE_CAPACITY);
    sink.lane_count = role_lane_count(argv[5]);
    (strcmp(argv[1], "tcp") == 0 ? accept_source : subscribe)(&sink, argv[2], argv[3]);
    while (!role_is_ending()) {
        if (role_starts_measuring())
            start_measuring(&sink);
        (sink.client ? poll_driver : read_connection)(&sink);
    }
    printf("{\"seconds\": %.6f, \"messages\": %jd, \"gaps\": %jd, \"naks\": %jd, \"p50_ms\": %.3f, "
           "\"p99_ms\": %.3f, \"p999_ms\": %.3f}\n",
           (double)(timing_now_ns() - sink.start_ns) / 1e9, (intmax_t)sink.messages,
           (intmax_t)sink.gaps, (intmax_t)(count_naks(&sink) - sink.earlier_naks),
           histogram_percentile_us(&sink.delays, 50) / 1e3,
           histogram_percentile_us(&sink.delays, 99) / 1e3,
           histogram_percentile_us(&sink.delays, 99.9) / 1e3);
    skua_client_close(sink.client);
    return 0;
}
