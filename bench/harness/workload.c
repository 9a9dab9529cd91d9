#include "harness/workload.h"

#include "base/memory.h"
#include "common/timing.h"
#include "harness/player.h"

/* The first and the last so many adds are timed. */
#define TIMED_ADDS 200

static int connect_idle_streams(struct player *player)
{
    const struct bench_job *job = player->job;
    int count = job->plan.idle_streams;
    if (count == 0)
        return 0;
    enum link_direction direction = player->side == SIDE_A ? LINK_PUBLICATION : LINK_SUBSCRIPTION;
    struct link_stream **streams = memory_new((size_t)count * sizeof *streams);
    int rc = player_add(player, direction, job->idle_channel, FIRST_IDLE_STREAM_ID, streams, count);
    for (int i = 0; i < count && rc == 0; i++)
        rc = player_await_connection(player, streams[i], direction);
    free(streams);
    return rc;
}

static int rest(struct player *player)
{
    if (player_meet(player) < 0)
        return -1;
    while (!player->job->stop) {
        timing_sleep(20 * MILLISECOND_NS);
        if (player_tend(player, timing_now_ns()) < 0)
            return -1;
    }
    return 0;
}

static int time_adds(struct player *player)
{
    struct bench_job *job = player->job;
    for (int i = 0; i < job->plan.adds; i++) {
        struct link_stream *publication;
        int64_t start_ns = timing_now_ns();
        if (player_add(player, LINK_PUBLICATION, job->idle_channel, FIRST_IDLE_STREAM_ID + i,
                       &publication, 1) < 0)
            return -1;
        int64_t elapsed_ns = timing_now_ns() - start_ns;
        if (i < TIMED_ADDS)
            histogram_record(&job->times, elapsed_ns);
        if (i >= job->plan.adds - TIMED_ADDS)
            histogram_record(&job->last_times, elapsed_ns);
    }
    return 0;
}

static int play(struct player *player)
{
    bool leads = player->side == SIDE_A;
    if (connect_idle_streams(player) < 0)
        return -1;
    switch (player->job->plan.workload) {
    case WORKLOAD_THROUGHPUT:
        return leads ? workload_publish(player) : workload_subscribe(player);
    case WORKLOAD_ROUND_TRIP:
        return leads ? workload_ping(player) : workload_echo(player);
    case WORKLOAD_IDLE:
        return rest(player);
    case WORKLOAD_ADD:
        return leads ? time_adds(player) : 0;
    case WORKLOAD_STEADY:
        return leads ? workload_feed(player) : workload_watch_gaps(player);
    }
    return error_set(&player->err, 0, "unknown workload");
}

void workload_run_with_driver(struct bench_job *job, enum side side,
                              void (*run_driver)(void *driver), void *driver)
{
    struct player player = {.job = job, .side = side, .run_driver = run_driver, .driver = driver};
    player.link = link_open(job->directory[side], &player.err);
    if (!player.link || play(&player) < 0)
        job_fail(job, &player.err);
    if (player.link)
        link_close(player.link);
}

void workload_run(struct bench_job *job, enum side side)
{
    workload_run_with_driver(job, side, NULL, NULL);
}
