/* A sends, and B answers each message that it has checked with an equal one. */
#include "harness/player.h"

#include "common/timing.h"

#define TERMS_IN_A_LOG 3

struct conversation {
    struct link_stream *publication, *subscription;
    struct message_cursor writer, reader;
};

static int subscribe(struct player *player, struct conversation *talk, bool pings)
{
    const struct bench_job *job = player->job;
    message_cursor_init(&talk->reader, job->plan.shape);
    return player_add(player, LINK_SUBSCRIPTION,
                      pings ? job->reply_channel : job->receive_channels[0],
                      pings ? REPLY_STREAM_ID : DATA_STREAM_ID, &talk->subscription, 1);
}

static int publish(struct player *player, struct conversation *talk, bool pings)
{
    const struct bench_job *job = player->job;
    message_cursor_init(&talk->writer, job->plan.shape);
    return player_add(player, LINK_PUBLICATION, pings ? job->send_channel : job->reply_channel,
                      pings ? DATA_STREAM_ID : REPLY_STREAM_ID, &talk->publication, 1);
}

static int await_connections(struct player *player, struct conversation *talk)
{
    return player_await_connection(player, talk->publication, LINK_PUBLICATION) < 0
               ? -1
               : player_await_connection(player, talk->subscription, LINK_SUBSCRIPTION);
}

static int open_conversation(struct player *player, struct conversation *talk)
{
    struct bench_job *job = player->job;
    bool pings = player->side == SIDE_A;
    if (subscribe(player, talk, pings) < 0)
        return -1;
    if (!pings)
        job->subscribed = true;
    if (player_await_flag(player, &job->subscribed) < 0 || publish(player, talk, pings) < 0 ||
        await_connections(player, talk) < 0)
        return -1;
    return player_meet(player);
}

static int open_both_ends(struct player *player, struct conversation *talk,
                          struct conversation *echo)
{
    if (subscribe(player, talk, true) < 0 || subscribe(player, echo, false) < 0 ||
        publish(player, talk, true) < 0 || publish(player, echo, false) < 0 ||
        await_connections(player, talk) < 0 || await_connections(player, echo) < 0)
        return -1;
    player->job->connected[SIDE_A] = player->job->connected[SIDE_B] = true;
    return 0;
}

static int answer(struct player *player, struct conversation *echo)
{
    if (player_receive(player, echo->subscription, &echo->reader) < 0)
        return -1;
    while (echo->writer.next < echo->reader.next)
        if (player_send(player, echo->publication, &echo->writer) < 0)
            return -1;
    return 0;
}

/* A pinger that sends a further message for each one that returns. */
struct exchange {
    struct conversation *talk;
    struct conversation *echo; /* NULL unless this thread plays the other end too. */
    int64_t in_flight;
    int64_t sent_ns[JOB_MAX_IN_FLIGHT];
    int64_t now_ns, position; /* As of the last answer, and the last message sent. */
};

/* Fills the window, waits for at least one answer, and records those that came, unless `times` is
 * NULL. */
static int exchange_once(struct player *player, struct exchange *exchange, struct histogram *times)
{
    struct conversation *talk = exchange->talk;
    if (player_tend(player, exchange->now_ns) < 0)
        return -1;
    while (talk->writer.next < talk->reader.next + exchange->in_flight) {
        exchange->sent_ns[talk->writer.next % JOB_MAX_IN_FLIGHT] = timing_now_ns();
        exchange->position = player_send(player, talk->publication, &talk->writer);
        if (exchange->position < 0)
            return -1;
    }
    int count;
    while ((count = player_receive(player, talk->subscription, &talk->reader)) == 0)
        if ((exchange->echo && answer(player, exchange->echo) < 0) || player_idle(player) < 0)
            return -1;
    if (count < 0)
        return -1;
    exchange->now_ns = timing_now_ns();
    for (int64_t n = talk->reader.next - count; times && n < talk->reader.next; n++)
        histogram_record(times, exchange->now_ns - exchange->sent_ns[n % JOB_MAX_IN_FLIGHT]);
    return 0;
}

static int exchange_for(struct player *player, struct exchange *exchange, int64_t duration_ns,
                        struct histogram *times)
{
    for (int64_t end_ns = exchange->now_ns + duration_ns; exchange->now_ns < end_ns;)
        if (exchange_once(player, exchange, times) < 0)
            return -1;
    return 0;
}

static int exchange_up_to(struct player *player, struct exchange *exchange, int64_t term_count,
                          struct histogram *times)
{
    int64_t end_position = term_count * link_term_length(exchange->talk->publication);
    while (exchange->position < end_position)
        if (exchange_once(player, exchange, times) < 0)
            return -1;
    return 0;
}

static int ping_back_to_back(struct player *player, struct conversation *talk,
                             struct conversation *echo)
{
    struct bench_job *job = player->job;
    struct exchange exchange = {.talk = talk,
                                .echo = echo,
                                .in_flight = max_i32(job->plan.in_flight, 1),
                                .now_ns = timing_now_ns()};
    if (job->plan.times_first_lap)
        return exchange_up_to(player, &exchange, TERMS_IN_A_LOG, &job->times) < 0
                   ? -1
                   : exchange_up_to(player, &exchange, TERMS_IN_A_LOG + 1, &job->last_times);
    return exchange_for(player, &exchange, job->warmup_ns, NULL) < 0
               ? -1
               : exchange_for(player, &exchange, job->duration_ns, &job->times);
}

/* The time from message `n` to the next. Random gaps keep the messages from falling into step with
 * a driver's naps. They are drawn evenly from nothing to twice the interval. */
static int64_t gap_ns(const struct job_plan *plan, int64_t n)
{
    if (!plan->has_random_gaps)
        return plan->interval_ns;
    return (int64_t)(random_mix((uint64_t)n + 1) % (2 * (uint64_t)plan->interval_ns));
}

/* Times each message from when it should have left, so that a stall counts against every message
 * that it held back and not only against the first. */
static int ping_at_intervals(struct player *player, struct conversation *talk)
{
    struct bench_job *job = player->job;
    int64_t first_timed = job->warmup_ns / job->plan.interval_ns;
    int64_t total = first_timed + max_i64(job->duration_ns / job->plan.interval_ns, 1);
    /* When the next message to send, and the next one to return, were due to leave. */
    int64_t unsent_due_ns = timing_now_ns(), unanswered_due_ns = unsent_due_ns;
    while (talk->reader.next < total) {
        int count = player_receive(player, talk->subscription, &talk->reader);
        if (count < 0)
            return -1;
        int64_t now_ns = timing_now_ns();
        for (int64_t n = talk->reader.next - count; n < talk->reader.next; n++) {
            if (n >= first_timed)
                histogram_record(&job->times, now_ns - unanswered_due_ns);
            unanswered_due_ns += gap_ns(&job->plan, n);
        }
        /* After a stall, what is due may exceed both windows. It goes out in parts, and only while
         * no answers are waiting, or each side would wait for the other to read. */
        int64_t end = count < LINK_POLL_LIMIT ? talk->writer.next + LINK_POLL_LIMIT : 0;
        while (talk->writer.next < min_i64(end, total) && unsent_due_ns <= now_ns) {
            unsent_due_ns += gap_ns(&job->plan, talk->writer.next);
            if (player_send(player, talk->publication, &talk->writer) < 0)
                return -1;
        }
        if ((count < LINK_POLL_LIMIT ? player_idle(player) : player_tend(player, now_ns)) < 0)
            return -1;
    }
    return 0;
}

int workload_ping(struct player *player)
{
    const struct job_plan *plan = &player->job->plan;
    struct conversation talk, echo;
    if ((plan->spins ? open_both_ends(player, &talk, &echo) : open_conversation(player, &talk)) < 0)
        return -1;
    int rc = plan->interval_ns > 0 ? ping_at_intervals(player, &talk)
                                   : ping_back_to_back(player, &talk, plan->spins ? &echo : NULL);
    player->job->stop = true;
    return rc;
}

int workload_echo(struct player *player)
{
    struct conversation talk;
    if (open_conversation(player, &talk) < 0)
        return -1;
    while (!player->job->stop)
        if (answer(player, &talk) < 0 || player_idle(player) < 0)
            return -1;
    return 0;
}
