/* Offers numbered messages to a driver, or writes them to a TCP connection, until it is ended. */
#include "paths/role.h"

#include "common/timing.h"

#include <skua/client.h>

#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

/* A publisher may lead the sender by megabytes, so such a pause never leaves the sender idle. */
#define BACK_PRESSURE_PAUSE_NS (500 * MICROSECOND_NS)

struct lane {
    struct skua_publication *publication;
    int64_t next_number;
};

struct traffic_source {
    struct skua_client *client;
    struct lane lanes[ROLE_LANE_CAPACITY];
    int lane_count, next_lane;
    int connection; /* If there is no client. */
    size_t length;
    int64_t interval_ns; /* 0 to offer whenever it can. */
    int64_t burst;
};

static void connect_by_tcp(struct traffic_source *source, const char *host, const char *port)
{
    struct sockaddr_in address = role_tcp_address(host, port);
    source->connection = role_check_system(socket(AF_INET, SOCK_STREAM, 0), "socket");
    setsockopt(source->connection, IPPROTO_TCP, TCP_NODELAY, &(int){source->interval_ns > 0},
               sizeof(int));
    role_check_system(connect(source->connection, (struct sockaddr *)&address, sizeof address),
                      "connect");
}

static void connect_by_driver(struct traffic_source *source, const char *directory,
                              const char *channel)
{
    role_check_skua(skua_connect(directory, &source->client));
    for (int i = 0; i < source->lane_count; i++)
        role_check_skua(skua_publication_add(source->client, channel, ROLE_STREAM_ID + i,
                                             SKUA_EXCLUSIVE, &source->lanes[i].publication));
    for (int i = 0; i < source->lane_count; i++) {
        while (!skua_publication_is_connected(source->lanes[i].publication) && !role_is_ending())
            timing_sleep(MILLISECOND_NS);
    }
}

static void write_whole(const struct traffic_source *source, const uint8_t *message)
{
    for (size_t done = 0; done < source->length && !role_is_ending();) {
        ssize_t written =
            send(source->connection, message + done, source->length - done, MSG_NOSIGNAL);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            exit(EXIT_SUCCESS); /* The sink has ended first. */
    }
}

/* The lanes take turns, and one that has no room loses its turn. */
static void offer(struct traffic_source *source, uint8_t *message)
{
    for (int refusals = 1; !role_is_ending(); refusals++) {
        struct lane *lane = &source->lanes[source->next_lane];
        source->next_lane = (source->next_lane + 1) % source->lane_count;
        memcpy(message + offsetof(struct stamp, number), &lane->next_number, sizeof(int64_t));
        int64_t rc = skua_publication_offer(lane->publication, message, source->length);
        if (rc != SKUA_BACK_PRESSURED && rc != SKUA_NOT_CONNECTED) {
            role_check_skua(rc);
            lane->next_number++;
            return;
        }
        if (refusals % source->lane_count == 0)
            timing_sleep(BACK_PRESSURE_PAUSE_NS);
    }
}

static void run(struct traffic_source *source)
{
    static uint8_t message[ROLE_MESSAGE_CAPACITY];
    int64_t start_ns = timing_now_ns();
    for (struct stamp stamp = {0}; !role_is_ending(); stamp.number++) {
        if (source->interval_ns > 0) {
            int64_t due_ns = start_ns + stamp.number / source->burst * source->interval_ns;
            while (timing_now_ns() < due_ns && !role_is_ending())
                timing_sleep(due_ns - timing_now_ns());
            /* A burst has arrived when its last message has. */
            stamp.due_ns = (stamp.number + 1) % source->burst == 0 ? due_ns : 0;
        }
        memcpy(message, &stamp, sizeof stamp);
        if (source->client)
            offer(source, message);
        else
            write_whole(source, message);
    }
}

int main(int argc, char **argv)
{
    role_begin(
        argc, 8,
        "path_source {aeron DIRECTORY CHANNEL | tcp HOST PORT} LENGTH PER_SECOND BURST LANES");
    double per_second = strtod(argv[5], NULL);
    struct traffic_source source = {.length = (size_t)clamp_i64(strtol(argv[4], NULL, 10),
                                                                sizeof(struct stamp),
                                                                ROLE_MESSAGE_CAPACITY),
                                    .interval_ns = per_second > 0 ? (int64_t)(1e9 / per_second) : 0,
                                    .burst = max_i64(strtol(argv[6], NULL, 10), 1),
                                    .lane_count = role_lane_count(argv[7])};
    (strcmp(argv[1], "tcp") == 0 ? connect_by_tcp : connect_by_driver)(&source, argv[2], argv[3]);
    role_say_ready();
    run(&source);
    skua_client_close(source.client);
    puts("{}");
    return 0;
}
