/* trial.h: measures streams on a path with a bottleneck, in virtual time.
 *
 * Each sender is a host with its own driver. So is each receiver, behind a port that all senders
 * share. The way back has the same delay and loss, and no bottleneck. Drivers have their default
 * settings, and their work takes no time: a trial shows what the protocol does, not what it costs.
 */
#pragma once

#include "world/world.h"

enum {
    TRIAL_STREAMS = 8,
    TRIAL_LANES = 512,
    TRIAL_RECEIVERS = 2,
    TRIAL_SETTINGS = 8,
    TRIAL_FULL_LENGTH = 1376, /* A message that fills a datagram. */
    TRIAL_LEAST_LENGTH = 16,
};

enum traffic {
    TRAFFIC_NONE, /* Ends the list of streams. */
    TRAFFIC_BULK, /* Offers whenever it can. */
    TRAFFIC_PACED,
    TRAFFIC_CUBIC, /* Models of a TCP flow that always has data, to the first receiver. */
    TRAFFIC_BBR,
};

struct trial_stream {
    enum traffic traffic;
    int sender;     /* Counted from 0. */
    int32_t length; /* Of a message; 0 for TRIAL_FULL_LENGTH. */
    /* A paced stream offers `burst` messages at a time, or one if that is 0. */
    int64_t interval_ns;
    int32_t burst;
    int lanes;        /* So many stream ids on the one channel each do all this; 0 for one. */
    int64_t start_ns; /* After the trial's start. */
};

struct trial {
    uint64_t seed;
    int64_t warm_up_ns, duration_ns; /* Only the second is measured. */

    int64_t round_trip_ns;
    double loss;               /* Of datagrams, each way. */
    struct bottleneck port;    /* In front of each receiver. */
    struct bottleneck device;  /* Of each sender. TCP flows pass it by. */
    int32_t max_buffer_length; /* Every host's rmem_max and wmem_max; 0 for 4 MiB. */
    int32_t longest_datagram;  /* Once the warm-up is over, longer ones vanish. 0 for no limit. */

    /* With more than one receiver, streams are multicast. */
    int receiver_count;
    bool has_stock_senders, is_stock_receiver[TRIAL_RECEIVERS];
    const char *parameters; /* For every channel, such as "cc=cubic|mtu=4096". May be NULL. */
    struct {
        const char *name, *value;
    } settings[TRIAL_SETTINGS]; /* For every driver that is not stock. */

    struct trial_stream streams[TRIAL_STREAMS];
};

/* What one receiver got of one stream. */
struct delivery {
    int64_t length, framed_length; /* Of the messages, without and with their headers. */
    int64_t lane_lengths[TRIAL_LANES];
    struct histogram delays; /* From when a paced message was due to be offered. */
};

struct trial_result {
    struct delivery deliveries[TRIAL_STREAMS][TRIAL_RECEIVERS];
    double goodputs[TRIAL_STREAMS][TRIAL_RECEIVERS]; /* Bits of payload a second. */
    double unfairness; /* The best goodput over the worst, of those streams that are not paced. */

    double least_lane_share; /* Of the first stream: what its worst lane got, to their mean. */

    double sent_per_second; /* Bytes of UDP payload, from all senders' drivers. */
    double excess;          /* What they sent beyond the frames delivered, as a share of those. */
    int64_t naks;

    /* Of the devices and the ports together. */
    double overflow; /* The share of packets that found a queue full. */
    struct histogram waits;
};

/* False if the world has failed, as when a unicast stream skips a message; see machine.failure. The
 * result is large, and better not put on a stack. */
bool trial_run(const struct trial *trial, struct trial_result *result);
