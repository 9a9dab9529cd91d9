/* congestion_strategy.h: a way of choosing the window that a receiver grants for one image.
 *
 * The strategy is told when the image starts, when it finds a loss, and before each status message.
 * Each time it may change its decision, which congestion.h then holds within safe bounds.
 *
 * Threads:   the receiver calls the functions. They must not block.
 * Ownership: each image gives its strategy `state_length` bytes, which start as zeroes.
 * Restart:   that state is soft, so a new process searches for the window again. */
#pragma once

#include "protocol/registry.h"

#include <stdbool.h>

/* The driver's settings that bear on congestion control. A strategy may ignore them. */
struct congestion_settings {
    int64_t initial_rtt_ns; /* The round trip to assume until one is measured. */
    bool measures_rtt;      /* Whether to measure the round trip continually. */
    bool is_tcp_friendly;   /* Whether to grow at least as fast as TCP Reno would. */
};

/* What stays the same for the life of an image. */
struct congestion_params {
    const struct congestion_settings *settings;
    int32_t max_window_length;
    int32_t mtu_length;
};

/* What the receiver knows at the time of a call. */
struct congestion_sample {
    int64_t now_ns;
    int64_t rtt_ns;            /* Smoothed, and 0 while it is unknown. */
    int64_t received_position; /* The end of the furthest data so far. Two samples give a rate. */
};

struct congestion_decision {
    /* It is held between one MTU and the greatest window, where it also starts. */
    int32_t window_length;

    /* How far subscribers must advance before that is worth a status message. It is held to at most
     * a quarter of the window, where it also starts. */
    int32_t report_length;
};

typedef void congestion_event(void *state, const struct congestion_params *params,
                              const struct congestion_sample *sample,
                              struct congestion_decision *decision);

/* Any function may be NULL. */
struct congestion_strategy {
    struct strategy header;
    size_t state_length;

    /* The names of two counters that each image gets, for its round trip and its window. Either
     * both are NULL or neither is. */
    const char *rtt_counter_name, *window_counter_name;

    congestion_event *on_start, *on_loss, *on_status_message;

    /* How long after one measurement of the round trip the next is due, or NEVER_NS. */
    int64_t (*rtt_interval_ns)(const void *state, const struct congestion_params *params,
                               int64_t latest_rtt_ns);
};

/* cc=static always grants the greatest window. cc=cubic follows RFC 8312. */
extern const struct congestion_strategy static_congestion_strategy, cubic_congestion_strategy;

/* The strategy that the journal means by this number, or NULL if there is none. */
static inline const struct congestion_strategy *
congestion_strategy_numbered(const struct registry *registry, int64_t number)
{
    return (const void *)registry_find_number(registry, STRATEGY_CONGESTION_CONTROL, number);
}

static inline bool congestion_strategy_has_counters(const struct congestion_strategy *strategy)
{
    return STRATEGY_MEMBER(strategy, window_counter_name) != NULL;
}
