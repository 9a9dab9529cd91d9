/* datagrams.h: plain loopback sockets with both UDP offloads, for the relay and for the rows that
 * measure the kernel. Kept apart from the driver's socket code, which it is a yardstick for.
 *
 * Threads: one per socket. */
#pragma once

#include "base/error.h"

#include <netinet/in.h>
#include <stddef.h>
#include <stdint.h>

#define TRAIN_MAX_LENGTH 65000
#define TRAIN_MAX_DATAGRAMS 64
#define TRAINS_PER_RECEIVE 16

/* Datagrams that lie end to end, all of `segment_length` but for a last one that may be shorter. */
struct bench_train {
    uint8_t *data;
    size_t length, segment_length;
};

struct arrivals {
    struct bench_train trains[TRAINS_PER_RECEIVE];
    struct sockaddr_in sources[TRAINS_PER_RECEIVE];
    uint8_t buffers[TRAINS_PER_RECEIVE][65536];
};

struct sockaddr_in datagrams_address(int port);

/* A non-blocking socket on the loopback address; port 0 takes any. */
int datagrams_open(int port, struct error *err);

/* Returns how many trains were waiting, up to `limit`. */
int datagrams_receive(int fd, struct arrivals *arrivals, int limit);

/* Returns a negative value, with errno set, if the kernel did not take the train. */
int datagrams_send(int fd, const struct sockaddr_in *to, const struct bench_train *train);
