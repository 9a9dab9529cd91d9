#include "harness/player.h"

#include "common/timing.h"

#include <sched.h>

#define SERVICE_INTERVAL_NS (10 * MILLISECOND_NS)

/* This many adds are in flight at once. That is enough to hide a driver's naps, and too few to
 * overrun its event buffer. */
#define ADD_WINDOW 64

int player_tend(struct player *player, int64_t now_ns)
{
    if (LIKELY(now_ns < player->service_due_ns))
        return 0;
    player->service_due_ns = now_ns + SERVICE_INTERVAL_NS;
    const struct bench_job *job = player->job;
    if (job->failed)
        return error_set(&player->err, 0, "the other side failed");
    if (now_ns > job->deadline_ns)
        return error_set(&player->err, 0, "timed out %s",
                         !job->connected[SIDE_A] || !job->connected[SIDE_B]
                             ? "before the streams connected"
                             : "with messages still undelivered");
    return link_service(player->link, &player->err);
}

int player_idle(struct player *player)
{
    if (player_tend(player, timing_now_ns()) < 0)
        return -1;
    if (player->run_driver)
        player->run_driver(player->driver);
    else if (!player->job->plan.spins)
        sched_yield();
    return 0;
}

int player_await_driver(struct player *player)
{
    return player_idle(player) < 0 ? -1 : link_service(player->link, &player->err);
}

int player_await_flag(struct player *player, const atomic_bool *flag)
{
    while (!*flag)
        if (player_await_driver(player) < 0)
            return -1;
    return 0;
}

int player_add(struct player *player, enum link_direction direction, const char *channel,
               int32_t first_stream_id, struct link_stream **streams, int count)
{
    struct link_request *requests[ADD_WINDOW];
    for (int asked = 0, added = 0; added < count;) {
        for (; asked < count && asked - added < ADD_WINDOW; asked++) {
            struct link_request **request = &requests[asked % ADD_WINDOW];
            *request =
                link_add(player->link, direction, channel, first_stream_id + asked, &player->err);
            if (!*request)
                return -1;
        }
        int rc =
            link_add_poll(requests[added % ADD_WINDOW], direction, &streams[added], &player->err);
        if (rc < 0 || (rc == 0 && player_await_driver(player) < 0))
            return -1;
        added += rc;
    }
    return 0;
}

int player_await_connection(struct player *player, struct link_stream *stream,
                            enum link_direction direction)
{
    while (!link_is_connected(stream, direction))
        if (player_await_driver(player) < 0)
            return -1;
    return 0;
}

int player_meet(struct player *player)
{
    player->job->connected[player->side] = true;
    return player_await_flag(player, &player->job->connected[player->side == SIDE_A]);
}

int64_t player_send(struct player *player, struct link_stream *publication,
                    struct message_cursor *writer)
{
    size_t length = message_compose(writer, writer->buffer);
    int64_t position;
    while ((position = link_offer(publication, writer->buffer, length)) == 0)
        if (player_idle(player) < 0)
            return -1;
    if (position < 0)
        return error_set(&player->err, 0, "the publication closed at message %jd",
                         (intmax_t)writer->next);
    writer->next++;
    return position;
}

int64_t player_send_batch(struct player *player, struct link_stream *publication,
                          struct message_cursor *writer, struct player_batch *batch)
{
    size_t count = (size_t)player->job->plan.batch;
    uint8_t *buffer = batch->bytes;
    for (size_t i = 0; i < count; i++, writer->next++) {
        batch->messages[i] = (struct iovec){buffer, message_compose(writer, buffer)};
        buffer += batch->messages[i].iov_len;
    }
    int64_t position = 0;
    for (size_t sent = 0; sent < count;) {
        int taken = link_offer_batch(publication, batch->messages + sent, count - sent, &position);
        if (taken < 0)
            return error_set(&player->err, 0, "the publication closed before message %jd",
                             (intmax_t)writer->next);
        if (taken == 0 && player_idle(player) < 0)
            return -1;
        sent += (size_t)taken;
    }
    return position;
}

int player_receive(struct player *player, struct link_stream *subscription,
                   struct message_cursor *reader)
{
    int count = link_poll(subscription, reader);
    if (count < 0)
        return error_set(&player->err, 0, "the subscription closed at message %jd",
                         (intmax_t)reader->next);
    if (reader->wrong > 0)
        return error_set(&player->err, 0, "message %jd was lost, repeated or damaged",
                         (intmax_t)reader->first_wrong);
    return count;
}
