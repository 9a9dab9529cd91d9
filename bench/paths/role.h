/* role.h: what the relay, the source and the sink have in common.
 *
 * The rig starts each with fixed arguments. It prints "ready" when it is, starts to measure at
 * SIGUSR1, and at SIGTERM prints its figures as a line of JSON and exits. */
#pragma once

#include "base/bits.h"
#include "base/error.h"

#include <netinet/in.h>

#define ROLE_STREAM_ID 1
#define ROLE_MESSAGE_CAPACITY 1376

/* A source may spread its messages over many stream ids of one channel, which are its lanes. */
#define ROLE_LANE_CAPACITY 4096

/* The start of every message. All hosts share one clock. */
struct stamp {
    int64_t number;
    int64_t due_ns; /* When it was to be offered; 0 if its delay is not measured. */
};

/* Exits with the usage unless there are that many arguments. */
void role_begin(int argument_count, int wanted_count, const char *usage);

void role_say_ready(void);

/* True once for each SIGUSR1. */
bool role_starts_measuring(void);
bool role_is_ending(void);

/* Each exits if `rc` is negative, with errno's text or with libskua's. */
int role_check_system(int rc, const char *action);
void role_check_skua(int64_t rc);

struct sockaddr_in role_tcp_address(const char *host, const char *port);
int role_lane_count(const char *text);
