/* state.h: the conductor's own state, which the files in all its folders share.
 *
 * Each kind of resource has a file, and in it up to three steps. *Create* decides the resource's
 * record, and takes counters, sockets and files. *Attach* builds the resource from a record,
 * whether that is new or restored. *Remove* gives everything back. Nothing that clients or agents
 * can act on leaves the conductor before transaction_commit.
 *
 * Threads: conductor only. */
#pragma once

#include "base/map.h"
#include "base/random.h"
#include "base/sweep.h"
#include "driver/capacity.h"
#include "driver/conductor/core/event_queue.h"
#include "driver/conductor/core/index.h"
#include "driver/conductor/core/params.h"
#include "driver/mail.h"
#include "driver/map_ahead.h"
#include "driver/takeover/journal/journal.h"
#include "driver/takeover/journal/layout.h"
#include "os/guard.h"
#include "os/socket.h"
#include "shm/cnc.h"
#include "shm/error_log.h"
#include "shm/system_counters.h"
#include "trace/trace.h"

struct log_file;

/* A log that a predecessor left without a record: one that it had retired, or not yet recorded. */
struct stray_log {
    int64_t id;
    bool is_image, is_deleted;
};

/* Counts the oldest items in each of a transaction's three arrays of things to free. */
struct retired_count {
    size_t counters, files, stray_logs;
};

/* What transaction_commit has yet to do. */
struct transaction {
    struct event_queue events;
    int64_t ring_head; /* 0 unless a command was taken from the ring. */
    ARRAY(int32_t) freed_counters;
    ARRAY(struct log_file *) doomed_files;
    ARRAY(struct stray_log) stray_logs;
    /* Whether the last commit told the journal that events were being held back. */
    bool was_saved_behind;
    /* The `waiting` items are kept until clients have read the events up to `awaited_position`. */
    struct retired_count waiting;
    int64_t awaited_position;
};

/* The lanes of commands that wait (see lanes.h), and the watch on the command ring. */
struct command_intake {
    struct list ready, awaiting_close;
    int64_t close_deadline_ns;
    /* Where the ring's head has stood still although commands were claimed, and since when. */
    int64_t stalled_head, stalled_since_ns;
};

/* The account of the file system's space; see space.h and storage.h. */
struct storage {
    struct capacity cgroup;
    int64_t capacity, free;
    bool has_huge_pages;
    bool is_measured;
    int64_t measured_ns;

    int64_t promised; /* Bytes that logs may still claim. */
    /* The part of the promised bytes that tasks in progress have taken. Workers add to it. */
    _Atomic int64_t being_taken;
    int64_t measured_taken; /* The value of `being_taken` when `free` was measured. */
    int64_t log_length;     /* The total length of all logs, sparse or not. */
    int64_t image_length;   /* What images hold or are promised. */
    int64_t shared_length;  /* Given out from the reserve that idle logs share. */
    /* How many logs have no promise: those of publications, then those of images. */
    int64_t unpromised_count[2];

    struct list on_credit;
    /* The most that the writers of any one log on credit could take at once. */
    int64_t most_exposure;
    int64_t watch_ns;
    struct list starved;
    int64_t retry_ns;

    bool is_paused;          /* See log_files_pause. */
    struct list paused_jobs; /* The tasks that wait for the end of that pause. */
};

/* The texts that have been printed already. It keeps warnings, and errors for which the error log
 * has no room, from being printed twice. */
struct printed_texts {
    struct map digests; /* The keys are the digests of the texts. */
    int64_t period_ns;
    int period_count;
};

/* How many lines of one kind have been printed in the present period. */
struct line_quota {
    int64_t period_ns;
    int count;
};

/* The file that an operator's orders come through; see orders.h. */
struct order_desk {
    struct os_mapping mapping;
    struct os_guard *guard;
    uint64_t serial; /* Of the last order that was answered. */
};

struct conductor {
    struct conductor_params params;
    const struct config *config;
    const struct cnc *cnc;
    const struct trace *trace;
    struct names *names;
    struct error_log error_log;
    struct os_socket_limits socket_limits;
    struct random random;

    int64_t now_ns;
    int64_t tick_ns, last_tick_ns;
    int64_t heartbeat_ns;
    int work; /* The work that this cycle's sweep over the publications has done. */

    struct journal journal;
    struct transaction transaction;
    struct command_intake intake;
    struct storage storage;
    struct printed_texts printed;
    struct line_quota skip_lines;
    struct order_desk orders;

    struct indexes index;
    struct list clients, publications, images, image_orders, relookups;

    struct map_ahead_turn map_ahead_turn;
    struct sweep publication_sweep;
    /* Counts the publications that wait for their consumers, or for cleaning. */
    size_t backlog_count;
    size_t stream_count, closing_socket_count;
    /* Until then, the driver before this one may still hold copies of the sockets. */
    int64_t shared_sockets_until_ns;
    int64_t image_count, image_bytes;
    /* How many mappings the process may make. It is read when the first image is asked for. */
    int64_t mapping_limit;

    int32_t next_session_id;
    int64_t next_receiver_id;
    int32_t next_port_number[2]; /* By enum endpoint_side. */
};

/* NULL for COUNTER_NONE. */
static inline _Atomic int64_t *counter_of(const struct conductor *c, int32_t counter_id)
{
    return counter_id == COUNTER_NONE ? NULL : counters_value(&c->cnc->counters, counter_id);
}

static inline void count_event(const struct conductor *c, enum system_counter counter)
{
    counter_add_shared(counter_of(c, (int32_t)counter), 1);
}

static inline bool has_elapsed(const struct conductor *c, int64_t since_ns, int64_t duration_ns)
{
    return c->now_ns - since_ns > duration_ns;
}
