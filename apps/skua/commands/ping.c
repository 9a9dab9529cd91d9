/* skua ping: round-trip times through two drivers and the path between them. */
#include "base/memory.h"
#include "base/random.h"
#include "commands.h"
#include "common/histogram.h"
#include "common/interrupt.h"
#include "common/timing.h"
#include "echo.h"
#include "output.h"
#include "session.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

struct pinger {
    struct tool_session session;
    struct skua_publication *publication;
    struct skua_subscription *subscription;
    int64_t stream_id, count, length, interval_ns, timeout_ns;
    bool quiet;

    uint8_t *message; /* Starts with a number that no other ping has. */
    bool answered;
    int64_t sent;
    struct histogram times;
};

static enum status time_out(const struct pinger *self, const char *problem, const char *channel)
{
    struct error err;
    error_record(&err, ERROR_GENERIC, 0,
                 "%s %s within %s\nCheck that skua pong runs with the same two channels, and that "
                 "UDP passes both ways.",
                 problem, channel, text_duration(self->timeout_ns).text);
    return cli_fail(self->session.call, STATUS_FAILED, &err);
}

static enum status connect_both_ways(struct pinger *self)
{
    struct tool_session *session = &self->session;
    char **channels = session->call->argv;
    int32_t stream_id = (int32_t)self->stream_id;
    int rc =
        skua_subscription_add(session->client, channels[1], stream_id + 1, 0, &self->subscription);
    if (rc >= 0)
        rc = skua_publication_add(session->client, channels[0], stream_id, SKUA_EXCLUSIVE,
                                  &self->publication);
    if (rc < 0)
        return session_fail(session, rc);

    enum status status = STATUS_OK;
    while (status == STATUS_OK && !interrupt_has_come()) {
        bool heard = skua_publication_is_connected(self->publication);
        if (heard && skua_subscription_image_count(self->subscription) > 0)
            break;
        if (session_idle(session, 0) > self->timeout_ns)
            return heard
                       ? time_out(self, "pings get through, but nothing came back on", channels[1])
                       : time_out(self, "nothing subscribed to", channels[0]);
        status = session_check(session);
    }
    return status;
}

static void take_pong(void *context, const void *data, size_t length,
                      const struct skua_header *header)
{
    (void)header;
    struct pinger *self = context;
    if (length == (size_t)self->length && memcmp(data, self->message, length) == 0)
        self->answered = true;
}

/* Returns 1 with the round trip, 0 for none in time, or the library's failure. */
static int64_t exchange(struct pinger *self, int64_t timeout_ns, int64_t *round_trip_ns)
{
    uint64_t number = random_mix((uint64_t)timing_now_ns()) ^ (uint64_t)getpid();
    memcpy(self->message, &number, sizeof number);
    self->answered = false;
    int64_t start_ns = timing_now_ns(), position = SKUA_BACK_PRESSURED;
    for (; !interrupt_has_come(); sched_yield()) {
        if (position == SKUA_BACK_PRESSURED || position == SKUA_NOT_CONNECTED)
            position =
                skua_publication_offer(self->publication, self->message, (size_t)self->length);
        else if (position < 0)
            return position;
        int rc = skua_subscription_poll(self->subscription, take_pong, self, 64);
        *round_trip_ns = timing_now_ns() - start_ns;
        if (rc < 0 || self->answered || *round_trip_ns > timeout_ns)
            return rc < 0 ? rc : self->answered;
    }
    return 0;
}

/* The far end may learn of this subscriber a moment after this end has learnt of the far one, and
 * it drops pings until then. So pings are repeated, untimed, until one is answered. They also bring
 * in the first pages of the logs. */
static enum status await_first_pong(struct pinger *self)
{
    int64_t deadline_ns = timing_now_ns() + self->timeout_ns, round_trip_ns;
    for (int64_t wait_ns = 20 * MILLISECOND_NS; !interrupt_has_come(); wait_ns *= 2) {
        int64_t rc = exchange(self, min_i64(wait_ns, self->timeout_ns), &round_trip_ns);
        if (rc != 0)
            return rc < 0 ? session_fail(&self->session, rc) : STATUS_OK;
        if (timing_now_ns() > deadline_ns)
            return time_out(self, "no answer came on", self->session.call->argv[1]);
    }
    return STATUS_OK;
}

static enum status ping(struct pinger *self)
{
    bool each = !self->quiet && !self->session.call->json;
    while (self->sent < self->count) {
        int64_t round_trip_ns = 0;
        int64_t rc = exchange(self, self->timeout_ns, &round_trip_ns);
        if (rc < 0)
            return session_fail(&self->session, rc);
        if (rc == 0 && interrupt_has_come())
            break;
        self->sent++;
        if (rc > 0)
            histogram_record(&self->times, round_trip_ns);
        if (each && rc > 0)
            printf("ping %jd: %.1f us\n", (intmax_t)self->sent, (double)round_trip_ns / 1e3);
        else if (each)
            printf("ping %jd: no answer\n", (intmax_t)self->sent);
        fflush(stdout);
        if (self->sent < self->count && round_trip_ns < self->interval_ns)
            timing_sleep(self->interval_ns - round_trip_ns);
    }
    return STATUS_OK;
}

static enum status summarise(const struct pinger *self)
{
    static const struct {
        const char *field, *word;
        double percent;
    } points[] = {
        {"min_us", "min", 0}, {"p50_us", "p50", 50}, {"p99_us", "p99", 99}, {"max_us", "max", 100}};
    bool json = self->session.call->json;
    int64_t answered = self->times.count;
    json_t *report =
        json_pack("{sI sI}", "sent", (json_int_t)self->sent, "answered", (json_int_t)answered);
    if (!json)
        printf("%jd of %jd answered", (intmax_t)answered, (intmax_t)self->sent);
    for (size_t i = 0; i < COUNT_OF(points); i++) {
        double us = histogram_percentile_us(&self->times, points[i].percent);
        json_object_set_new(report, points[i].field, answered > 0 ? json_real(us) : json_null());
        if (!json && answered > 0)
            printf(", %s %.1f us", points[i].word, us);
    }
    if (json) {
        output_json(report);
    } else {
        putchar('\n');
        json_decref(report);
    }
    return answered > 0 && answered == self->sent ? STATUS_OK : STATUS_FAILED;
}

static enum status run(struct invocation *call)
{
    struct pinger self = {.stream_id = ECHO_DEFAULT_STREAM_ID,
                          .count = 10,
                          .length = 32,
                          .interval_ns = 100 * MILLISECOND_NS,
                          .timeout_ns = 5 * SECOND_NS};
    const struct cli_option options[] = {
        {"count", "N", "How many pings (10).", .number = &self.count, .min = 1, .max = INT64_MAX},
        {"interval", "TIME", "Between pings (100ms); 0 is back to back.",
         .duration_ns = &self.interval_ns},
        {"length", "BYTES", "Of each message (32).", .number = &self.length, .min = 8,
         .max = 16 * MIB},
        {"timeout", "TIME", "For connecting, and for each answer (5s).",
         .duration_ns = &self.timeout_ns, .min = 1},
        echo_stream_option(&self.stream_id),
        {"quiet", NULL, "Print only the summary.", .flag = &self.quiet},
        {0},
    };
    cli_parse(call, options);
    self.message = memory_new((size_t)self.length);
    enum status status = session_open(&self.session, call);
    if (status == STATUS_OK)
        status = connect_both_ways(&self);
    if (status == STATUS_OK)
        status = await_first_pong(&self);
    if (status == STATUS_OK)
        status = ping(&self);
    if (status == STATUS_OK)
        status = summarise(&self);
    free(self.message);
    return session_close(&self.session, status);
}

const struct cli_command ping_command = {
    .name = "ping",
    .summary = "Time round trips to a skua pong",
    .operands = ECHO_OPERANDS,
    .min_operands = 2,
    .max_operands = 2,
    .description = "Sends messages on PING_CHANNEL and times their return on PONG_CHANNEL. Run\n"
                   "skua pong with the same two channels at the far end. Exits with 1 unless\n"
                   "every ping was answered.",
    .example = "skua ping 'aeron:udp?endpoint=far:40123' 'aeron:udp?endpoint=near:40124'",
    .takes_dir = true,
    .takes_json = true,
    .run = run,
};
