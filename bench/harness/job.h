/* job.h: one measurement, as the two clients that carry it out see it: what to do, the flags by
 * which they keep in step, and what they found.
 *
 * Threads:   written by the starter before the clients run, and read by it after they end; the
 *            atomics are for the time between.
 * Ownership: holds no pointers, so it can lie in memory that processes share. */
#pragma once

#include "base/bits.h"
#include "base/error.h"
#include "common/histogram.h"
#include "harness/message.h"

#include <limits.h>
#include <stdalign.h>
#include <stdatomic.h>

#define JOB_MAX_RECEIVERS 4
#define JOB_MAX_BATCH 32
#define JOB_MAX_IN_FLIGHT 8
#define JOB_STEADY_STREAMS 100
#define JOB_CHANNEL_CAPACITY 192

/* A publishes or pings; B subscribes or echoes. */
enum side { SIDE_A, SIDE_B, SIDES };

enum workload {
    WORKLOAD_THROUGHPUT,
    WORKLOAD_ROUND_TRIP,
    WORKLOAD_IDLE, /* Holds the idle streams open until `stop`. */
    WORKLOAD_ADD,
    WORKLOAD_STEADY, /* Feeds JOB_STEADY_STREAMS streams in turn until `stop`. */
};

struct job_plan {
    enum workload workload;
    struct message_shape shape;
    int64_t interval_ns;  /* Between messages; 0 sends each ping when the last has returned. */
    int batch;            /* So many messages are offered in one call; 0 offers each alone. */
    bool has_random_gaps; /* The interval is their mean. */
    int in_flight;        /* Pings that may be unanswered at once, if that is more than one. */
    bool times_first_lap; /* Times a new log's three terms, and then the term after them. */
    bool spins;           /* A plays both ends of the round trip, and never offers its CPU. */
    int idle_streams;
    int adds;
    int receivers; /* More than one are reached as the destinations of one publication. */
};

struct bench_job {
    size_t size; /* Of this struct: a client program built from other sources must not run. */
    struct job_plan plan;
    int64_t warmup_ns, duration_ns;
    int64_t deadline_ns; /* On the monotonic clock; waiting past it fails the job. */
    /* Added to a throughput stream's id. IPC has no port to keep a subscriber from joining the
     * publication that the last row left behind. */
    int32_t stream_id_offset;
    char directory[SIDES][PATH_MAX];
    char send_channel[JOB_CHANNEL_CAPACITY];
    char receive_channels[JOB_MAX_RECEIVERS][JOB_CHANNEL_CAPACITY];
    char reply_channel[JOB_CHANNEL_CAPACITY];
    char idle_channel[JOB_CHANNEL_CAPACITY];

    alignas(CACHE_LINE) atomic_bool subscribed; /* B's subscriptions exist. */
    atomic_bool connected[SIDES];
    atomic_bool stop;     /* Enough has been measured. */
    atomic_bool sent_all; /* `sent` is final. */
    atomic_bool read_all;
    atomic_bool failed; /* Whoever sets it first writes `failure`. */

    /* How many messages every steady stream has delivered. */
    alignas(CACHE_LINE) _Atomic int64_t laps;
    /* The longest time between two deliveries of one stream. The process that started the job
     * resets it. */
    _Atomic int64_t longest_gap_ns;

    alignas(CACHE_LINE) struct error failure;
    int64_t sent, sent_position;
    int64_t messages, bytes, elapsed_ns; /* Delivered after the warm-up. */
    struct histogram times;              /* Round trips, or the first adds. */
    struct histogram last_times; /* The last adds, or the round trips after the first lap. */
};

static inline void job_fail(struct bench_job *job, const struct error *err)
{
    if (!atomic_exchange(&job->failed, true))
        job->failure = *err;
}
