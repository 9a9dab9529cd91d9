/* tcp.h: a model of a TCP flow that always has data, for streams to compete with.
 *
 * It sends no bytes: it only takes its place in the link's queue. Every packet is acknowledged at
 * once, no acknowledgement is lost, and a packet counts as lost when a later one is acknowledged.
 * Buffers have no limit, and what arrives counts as delivered, in order or not. */
#pragma once

#include "paths/trial.h"

enum { TCP_PACKET_LENGTH = 1500, TCP_PAYLOAD_LENGTH = 1448 };

/* What an acknowledgement tells a congestion controller. */
struct tcp_ack {
    int64_t sent_ns, round_trip_ns;
    double packets_per_second; /* Delivered while this one was on its way. */
    bool starts_round;         /* It was sent after the last round began. */
    int64_t in_flight;
};

/* What a controller decides. */
struct tcp_limits {
    double window;             /* In packets. */
    double packets_per_second; /* 0 for no pacing. */
};

/* RFC 9438, with an exit from slow start when the round trip grows (RFC 9406). Starts zeroed. */
struct cubic {
    bool has_left_slow_start;
    double peak_window, reno_window;
    double peak_after_s; /* How long after `epoch_ns` the curve is back at the peak. */
    int64_t epoch_ns;    /* When the window was last cut. */
    int64_t least_round_trip_ns;
};

void cubic_on_ack(struct cubic *cubic, const struct tcp_ack *ack, struct tcp_limits *limits);
void cubic_on_loss(struct cubic *cubic, int64_t sent_ns, struct tcp_limits *limits);

enum bbr_state { BBR_STARTUP, BBR_DRAIN, BBR_PROBE_BANDWIDTH, BBR_PROBE_ROUND_TRIP };
enum { BBR_ROUNDS = 10 };

/* Version 1, as in Linux, which takes no notice of loss but to end a probe. Starts zeroed. */
struct bbr {
    enum bbr_state state;
    int64_t round;
    double best_rates[BBR_ROUNDS]; /* Of the last rounds. */
    int64_t least_round_trip_ns, least_seen_ns;
    double startup_rate; /* The last that was a quarter above the one before, */
    int flat_rounds;     /* and the rounds since. */
    int phase;
    int64_t phase_ns; /* When the phase, or the probe of the round trip, began. */
    bool has_lost;    /* In this phase. */
};

void bbr_on_ack(struct bbr *bbr, const struct tcp_ack *ack, struct tcp_limits *limits);

/* Starts flow number `index` of a trial. `stream` and `delivery` must outlast the run. */
void tcp_start(int index, const struct trial_stream *stream, struct computer *from,
               struct computer *to, struct delivery *delivery);
