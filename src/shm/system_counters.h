/* system_counters.h: the counters that describe the driver as a whole. Each one's counter id is
 * its number here, so its value is counters_value(counters, SYSTEM_...).
 *
 * Threads:   allocated before the agents start. */
#pragma once

#include "shm/counter_pool.h"

enum system_counter {
    SYSTEM_BYTES_SENT = 0,
    SYSTEM_BYTES_RECEIVED = 1,
    SYSTEM_RECEIVER_PROXY_FAILS = 2,
    SYSTEM_SENDER_PROXY_FAILS = 3,
    SYSTEM_CONDUCTOR_PROXY_FAILS = 4,
    SYSTEM_NAKS_SENT = 5,
    SYSTEM_NAKS_RECEIVED = 6,
    SYSTEM_STATUS_MESSAGES_SENT = 7,
    SYSTEM_STATUS_MESSAGES_RECEIVED = 8,
    SYSTEM_HEARTBEATS_SENT = 9,
    SYSTEM_HEARTBEATS_RECEIVED = 10,
    SYSTEM_RETRANSMITS_SENT = 11,
    SYSTEM_FLOW_CONTROL_UNDER_RUNS = 12,
    SYSTEM_FLOW_CONTROL_OVER_RUNS = 13,
    SYSTEM_INVALID_PACKETS = 14,
    SYSTEM_ERRORS = 15,
    SYSTEM_SHORT_SENDS = 16,
    SYSTEM_FREE_FAILS = 17,
    SYSTEM_SENDER_FLOW_CONTROL_LIMITS = 18,
    SYSTEM_UNBLOCKED_PUBLICATIONS = 19,
    SYSTEM_UNBLOCKED_COMMANDS = 20,
    SYSTEM_POSSIBLE_TTL_ASYMMETRY = 21,
    SYSTEM_CONTROLLABLE_IDLE_STRATEGY = 22,
    SYSTEM_LOSS_GAP_FILLS = 23,
    SYSTEM_CLIENT_TIMEOUTS = 24,
    SYSTEM_RESOLUTION_CHANGES = 25,
    SYSTEM_CONDUCTOR_MAX_CYCLE_TIME = 26,
    SYSTEM_CONDUCTOR_CYCLES_OVER_THRESHOLD = 27,
    SYSTEM_SENDER_MAX_CYCLE_TIME = 28,
    SYSTEM_SENDER_CYCLES_OVER_THRESHOLD = 29,
    SYSTEM_RECEIVER_MAX_CYCLE_TIME = 30,
    SYSTEM_RECEIVER_CYCLES_OVER_THRESHOLD = 31,
    SYSTEM_RESOLVER_MAX_TIME = 32,
    SYSTEM_RESOLVER_OVER_THRESHOLD = 33,
    SYSTEM_SOFTWARE_VERSION = 34,
    SYSTEM_BYTES_MAPPED = 35,
    SYSTEM_RETRANSMITTED_BYTES = 36,
    SYSTEM_RETRANSMIT_OVERFLOWS = 37,
    SYSTEM_ERROR_FRAMES_RECEIVED = 38,
    SYSTEM_ERROR_FRAMES_SENT = 39,
    SYSTEM_PUBLICATIONS_REVOKED = 40,
    SYSTEM_IMAGES_REVOKED = 41,
    SYSTEM_IMAGES_REJECTED = 42,
    SYSTEM_CONTROL_PROTOCOL_VERSION = 43,
    SYSTEM_STATUS_MESSAGES_REJECTED = 44,
    SYSTEM_WORKER_PROXY_FAILS = 45,
    SYSTEM_COUNTER_COUNT
};

/* Version 1.0.0 of the control protocol. From this version on, a driver answers requests for the
 * next session id. */
enum { CONTROL_PROTOCOL_VERSION = 1 << 16 };

/* What the labels say. */
struct system_counter_params {
    const char *threading_mode; /* "DEDICATED", "SHARED", ... */
    const char *resolver_name;  /* May be NULL. */
    int64_t conductor_threshold_ns, sender_threshold_ns, receiver_threshold_ns;
    int64_t resolver_threshold_ns;
};

/* Allocates them from an empty pool, and sets the two versions. If they exist already, as after a
 * take-over, only brings their labels and the versions up to date. */
int system_counters_allocate(struct counter_pool *pool, const struct system_counter_params *params,
                             struct error *err);
