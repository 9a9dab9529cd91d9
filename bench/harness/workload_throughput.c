/* A publishes as fast as it may. B times what arrives after the warm-up, says when that is enough,
 * and reads on until it has seen everything that was sent. */
#include "harness/player.h"

#include "common/timing.h"

#define MESSAGES_PER_LOOK 256

int workload_publish(struct player *player)
{
    struct bench_job *job = player->job;
    struct link_stream *publication;
    if (player_await_flag(player, &job->subscribed) < 0 ||
        player_add(player, LINK_PUBLICATION, job->send_channel,
                   DATA_STREAM_ID + job->stream_id_offset, &publication, 1) < 0)
        return -1;
    if (player_await_connection(player, publication, LINK_PUBLICATION) < 0 ||
        player_meet(player) < 0)
        return -1;

    struct message_cursor writer;
    message_cursor_init(&writer, job->plan.shape);
    struct player_batch batch = {0};
    bool batched = job->plan.batch > 0;
    int64_t position = 0;
    while (!job->stop) {
        for (int64_t end = writer.next + MESSAGES_PER_LOOK; writer.next < end && position >= 0;)
            position = batched ? player_send_batch(player, publication, &writer, &batch)
                               : player_send(player, publication, &writer);
        if (position < 0 || player_tend(player, timing_now_ns()) < 0)
            return -1;
    }
    job->sent = writer.next;
    job->sent_position = position;
    job->sent_all = true;
    return player_await_flag(player, &job->read_all);
}

struct readers {
    int count;
    struct link_stream *subscriptions[JOB_MAX_RECEIVERS];
    struct message_cursor cursors[JOB_MAX_RECEIVERS];
    int64_t messages, bytes, now_ns; /* As of the last poll. */
};

static int poll_once(struct player *player, struct readers *readers)
{
    int64_t before = readers->messages;
    readers->messages = readers->bytes = 0;
    for (int i = 0; i < readers->count; i++) {
        if (player_receive(player, readers->subscriptions[i], &readers->cursors[i]) < 0)
            return -1;
        readers->messages += readers->cursors[i].next;
        readers->bytes += readers->cursors[i].bytes;
    }
    if (readers->messages == before && player_idle(player) < 0)
        return -1;
    readers->now_ns = timing_now_ns();
    return player_tend(player, readers->now_ns);
}

static int poll_for(struct player *player, struct readers *readers, int64_t duration_ns)
{
    for (int64_t end_ns = readers->now_ns + duration_ns; readers->now_ns < end_ns;)
        if (poll_once(player, readers) < 0)
            return -1;
    return 0;
}

static int open_readers(struct player *player, struct readers *readers)
{
    struct bench_job *job = player->job;
    for (int i = 0; i < readers->count; i++) {
        message_cursor_init(&readers->cursors[i], job->plan.shape);
        if (player_add(player, LINK_SUBSCRIPTION, job->receive_channels[i],
                       DATA_STREAM_ID + job->stream_id_offset, &readers->subscriptions[i], 1) < 0)
            return -1;
    }
    job->subscribed = true;
    for (int i = 0; i < readers->count; i++)
        if (player_await_connection(player, readers->subscriptions[i], LINK_SUBSCRIPTION) < 0)
            return -1;
    return player_meet(player);
}

int workload_subscribe(struct player *player)
{
    struct bench_job *job = player->job;
    struct readers readers = {.count = max_i32(job->plan.receivers, 1)};
    if (open_readers(player, &readers) < 0)
        return -1;
    while (readers.messages == 0)
        if (poll_once(player, &readers) < 0)
            return -1;
    if (poll_for(player, &readers, job->warmup_ns) < 0)
        return -1;

    int64_t messages = readers.messages, bytes = readers.bytes, start_ns = readers.now_ns;
    if (poll_for(player, &readers, job->duration_ns) < 0)
        return -1;
    job->messages = readers.messages - messages;
    job->bytes = readers.bytes - bytes;
    job->elapsed_ns = readers.now_ns - start_ns;
    job->stop = true;

    while (!job->sent_all || readers.messages < job->sent * readers.count)
        if (poll_once(player, &readers) < 0)
            return -1;
    job->read_all = true;
    return 0;
}
