/* A sends to many streams in turn, at a fixed total rate. B notes the longest time that any one of
 * them goes without a delivery, and at the end reads on until it has seen all that was sent. */
#include "harness/player.h"

#include "common/timing.h"

struct streams {
    struct message_cursor cursors[JOB_STEADY_STREAMS];
    struct link_stream *handles[JOB_STEADY_STREAMS];
    int64_t delivered_ns[JOB_STEADY_STREAMS]; /* 0 before the first. */
    int64_t messages;
};

static int open_streams(struct player *player, struct streams *streams)
{
    struct bench_job *job = player->job;
    bool sends = player->side == SIDE_A;
    enum link_direction direction = sends ? LINK_PUBLICATION : LINK_SUBSCRIPTION;
    if ((sends && player_await_flag(player, &job->subscribed) < 0) ||
        player_add(player, direction, sends ? job->send_channel : job->receive_channels[0],
                   DATA_STREAM_ID, streams->handles, JOB_STEADY_STREAMS) < 0)
        return -1;
    job->subscribed = true;
    for (int i = 0; i < JOB_STEADY_STREAMS; i++) {
        message_cursor_init(&streams->cursors[i], job->plan.shape);
        if (player_await_connection(player, streams->handles[i], direction) < 0)
            return -1;
    }
    return player_meet(player);
}

int workload_feed(struct player *player)
{
    struct bench_job *job = player->job;
    struct streams streams = {0};
    if (open_streams(player, &streams) < 0)
        return -1;
    for (int64_t start_ns = timing_now_ns(); !job->stop;) {
        int64_t due = (timing_now_ns() - start_ns) / job->plan.interval_ns;
        for (; streams.messages < due; streams.messages++) {
            int64_t i = streams.messages % JOB_STEADY_STREAMS;
            if (player_send(player, streams.handles[i], &streams.cursors[i]) < 0)
                return -1;
        }
        if (player_idle(player) < 0)
            return -1;
    }
    job->sent = streams.messages;
    job->sent_all = true;
    return player_await_flag(player, &job->read_all);
}

static void note_delivery(struct bench_job *job, int64_t *delivered_ns)
{
    int64_t now_ns = timing_now_ns();
    if (*delivered_ns > 0 && now_ns - *delivered_ns > job->longest_gap_ns)
        job->longest_gap_ns = now_ns - *delivered_ns;
    *delivered_ns = now_ns;
}

static int poll_streams(struct player *player, struct streams *streams)
{
    int64_t laps = INT64_MAX;
    for (int i = 0; i < JOB_STEADY_STREAMS; i++) {
        int count = player_receive(player, streams->handles[i], &streams->cursors[i]);
        if (count < 0)
            return -1;
        if (count > 0)
            note_delivery(player->job, &streams->delivered_ns[i]);
        streams->messages += count;
        laps = min_i64(laps, streams->cursors[i].next);
    }
    player->job->laps = laps;
    return 0;
}

int workload_watch_gaps(struct player *player)
{
    struct bench_job *job = player->job;
    struct streams streams = {0};
    if (open_streams(player, &streams) < 0)
        return -1;
    while (!job->sent_all || streams.messages < job->sent)
        if (poll_streams(player, &streams) < 0 || player_idle(player) < 0)
            return -1;
    job->read_all = true;
    return 0;
}
