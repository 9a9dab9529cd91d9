/* player.h: one side of a job in progress: the steps that all workloads are made of.
 * Private to the workload files. Every function that waits fails once the job has.
 *
 * Threads: one. */
#pragma once

#include "harness/job.h"
#include "harness/link.h"

#define DATA_STREAM_ID 1
#define REPLY_STREAM_ID 2
#define FIRST_IDLE_STREAM_ID 1000

struct player {
    struct bench_job *job;
    enum side side;
    struct link *link;
    void (*run_driver)(void *driver); /* NULL unless this thread runs the driver too. */
    void *driver;
    int64_t service_due_ns;
    struct error err;
};

/* Keeps the client alive, and notices failure. Cheap unless that is due. */
int player_tend(struct player *player, int64_t now_ns);

/* For when there is nothing to do: lets the driver run, unless it has a CPU of its own. */
int player_idle(struct player *player);

/* As player_idle, for when the driver's answer is awaited. */
int player_await_driver(struct player *player);

int player_await_flag(struct player *player, const atomic_bool *flag);

/* Adds `count` streams with consecutive ids. */
int player_add(struct player *player, enum link_direction direction, const char *channel,
               int32_t first_stream_id, struct link_stream **streams, int count);

int player_await_connection(struct player *player, struct link_stream *stream,
                            enum link_direction direction);

/* Returns when both sides have called it. */
int player_meet(struct player *player);

/* Offers the writer's next message until it is taken, and returns the new position. */
int64_t player_send(struct player *player, struct link_stream *publication,
                    struct message_cursor *writer);

struct player_batch {
    struct iovec messages[JOB_MAX_BATCH];
    alignas(CACHE_LINE) uint8_t bytes[JOB_MAX_BATCH * MESSAGE_MAX_LENGTH];
};

/* The same for as many messages as the plan has in a batch, which it composes in `batch`. */
int64_t player_send_batch(struct player *player, struct link_stream *publication,
                          struct message_cursor *writer, struct player_batch *batch);

/* Returns how many messages came, or fails if one was not the expected one. */
int player_receive(struct player *player, struct link_stream *subscription,
                   struct message_cursor *reader);

int workload_publish(struct player *player);
int workload_subscribe(struct player *player);
int workload_ping(struct player *player);
int workload_echo(struct player *player);
int workload_feed(struct player *player);
int workload_watch_gaps(struct player *player);
