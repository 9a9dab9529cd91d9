/* A sends, and B answers each message that it has checked with an equal one. */
#include "harness/player.h"

#include "common/timing.h"

struct conversation {
    struct link_stream *publication, *subscription;
    struct message_cursor writer, reader;
};

static int open_conversation(struct player *player, struct conversation *talk)
{
    struct bench_job *job = player->job;
    bool pings = player->side == SIDE_A;
    message_cursor_init(&talk->writer, job->plan.shape);
    message_cursor_init(&talk->reader, job->plan.shape);
    if (player_add(player, LINK_SUBSCRIPTION, pings ? job->reply_channel : job->receive_channels[0],
                   pings ? REPLY_STREAM_ID : DATA_STREAM_ID, &talk->subscription, 1) < 0)
        return -1;
    if (!pings)
        job->subscribed = true;
    if (player_await_flag(player, &job->subscribed) < 0 ||
        player_add(player, LINK_PUBLICATION, pings ? job->send_channel : job->reply_channel,
                   pings ? DATA_STREAM_ID : REPLY_STREAM_ID, &talk->publication, 1) < 0 ||
        player_await_connection(player, talk->publication, LINK_PUBLICATION) < 0 ||
        player_await_connection(player, talk->subscription, LINK_SUBSCRIPTION) < 0)
        return -1;
    return player_meet(player);
}

static int ping_back_to_back(struct player *player, struct conversation *talk)
{
    struct bench_job *job = player->job;
    int64_t sent_ns = timing_now_ns();
    int64_t warm_ns = sent_ns + job->warmup_ns;
    do {
        if (player_tend(player, sent_ns) < 0)
            return -1;
        sent_ns = timing_now_ns();
        if (player_send(player, talk->publication, &talk->writer) < 0)
            return -1;
        int count;
        while ((count = player_receive(player, talk->subscription, &talk->reader)) == 0)
            if (player_idle(player) < 0)
                return -1;
        if (count < 0)
            return -1;
        if (sent_ns >= warm_ns)
            histogram_record(&job->times, timing_now_ns() - sent_ns);
    } while (sent_ns < warm_ns + job->duration_ns);
    return 0;
}

/* Times each message from when it should have left, so that a stall counts against every message
 * that it held back and not only against the first. */
static int ping_at_intervals(struct player *player, struct conversation *talk)
{
    struct bench_job *job = player->job;
    int64_t interval_ns = job->plan.interval_ns;
    int64_t first_timed = job->warmup_ns / interval_ns;
    int64_t total = first_timed + max_i64(job->duration_ns / interval_ns, 1);
    int64_t start_ns = timing_now_ns();
    while (talk->reader.next < total) {
        int count = player_receive(player, talk->subscription, &talk->reader);
        if (count < 0)
            return -1;
        int64_t now_ns = timing_now_ns();
        for (int64_t n = max_i64(talk->reader.next - count, first_timed); n < talk->reader.next;
             n++)
            histogram_record(&job->times, now_ns - (start_ns + n * interval_ns));

        int64_t due = min_i64((now_ns - start_ns) / interval_ns + 1, total);
        while (talk->writer.next < due)
            if (player_send(player, talk->publication, &talk->writer) < 0)
                return -1;
        if ((count < LINK_POLL_LIMIT ? player_idle(player) : player_tend(player, now_ns)) < 0)
            return -1;
    }
    return 0;
}

int workload_ping(struct player *player)
{
    struct conversation talk;
    if (open_conversation(player, &talk) < 0)
        return -1;
    int rc = player->job->plan.interval_ns > 0 ? ping_at_intervals(player, &talk)
                                               : ping_back_to_back(player, &talk);
    player->job->stop = true;
    return rc;
}

int workload_echo(struct player *player)
{
    struct conversation talk;
    if (open_conversation(player, &talk) < 0)
        return -1;
    while (!player->job->stop) {
        if (player_receive(player, talk.subscription, &talk.reader) < 0)
            return -1;
        while (talk.writer.next < talk.reader.next)
            if (player_send(player, talk.publication, &talk.writer) < 0)
                return -1;
        if (player_idle(player) < 0)
            return -1;
    }
    return 0;
}
