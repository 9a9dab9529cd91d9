/* skua sub: prints the messages of a stream. */
#include "base/bits.h"
#include "base/memory.h"
#include "commands.h"
#include "common/interrupt.h"
#include "hold_watch.h"
#include "output.h"
#include "session.h"

#include <string.h>
#include <unistd.h>

#define POLL_LIMIT 256

struct subscriber {
    struct tool_session session;
    struct skua_subscription *subscription;
    struct hold_watch watch;
    struct text_list destinations;
    const char *reject_reason;
    int64_t wanted, received;
    int64_t missed_images; /* As far as they have been reported. */
    int64_t timeout_ns;
    bool until_end, verbose, to_terminal;

    /* The client's own thread writes these, as publishers come and go. */
    atomic_int images;
    atomic_bool ended;     /* The last publisher has gone. */
    atomic_bool cut_short; /* One went without having delivered everything. */
};

static void note_image(const struct subscriber *self, const struct skua_image *image,
                       const char *event)
{
    char source[128];
    text_sanitize(source, sizeof source, skua_image_source(image),
                  strlen(skua_image_source(image)));
    if (self->verbose)
        fprintf(stderr, "skua sub: session %d from %s %s\n", skua_image_session_id(image), source,
                event);
}

static void image_came(void *context, struct skua_image *image)
{
    struct subscriber *self = context;
    self->images++;
    note_image(self, image, "joined");
    if (self->reject_reason && skua_image_reject(image, self->reject_reason) < 0)
        fprintf(stderr, "skua sub: %s\n", skua_last_error());
}

static void image_went(void *context, struct skua_image *image)
{
    struct subscriber *self = context;
    bool revoked = skua_image_is_revoked(image);
    bool complete = !revoked && skua_image_is_end_of_stream(image);
    note_image(self, image, revoked ? "was revoked" : complete ? "ended" : "left");
    if (!complete)
        self->cut_short = true;
    if (--self->images == 0)
        self->ended = true;
}

/* A publisher that was missed altogether has come and gone without a callback. */
static void note_missed_images(struct subscriber *self)
{
    int64_t count = skua_subscription_missed_image_count(self->subscription);
    for (; self->missed_images < count; self->missed_images++) {
        fprintf(stderr, "skua sub: a publisher was missed: its log was gone, or cannot be read\n");
        self->cut_short = true;
        if (self->images == 0)
            self->ended = true;
    }
}

static void print_message(void *context, const void *data, size_t length,
                          const struct skua_header *header)
{
    struct subscriber *self = context;
    self->received++;
    if (!self->session.call->json && !self->to_terminal) {
        fwrite(data, 1, length, stdout);
        putchar('\n');
        return;
    }
    if (self->session.call->json) {
        output_json(output_message_json(skua_header_session_id(header),
                                        skua_header_position(header), data, length));
        return;
    }
    char *text = memory_new(length + 1);
    text_sanitize(text, length + 1, data, length);
    puts(text);
    free(text);
}

static enum status open_subscription(struct subscriber *self, const char *channel,
                                     int32_t stream_id)
{
    struct skua_subscription_options *options = skua_subscription_options_new();
    if (!options)
        abort();
    skua_subscription_options_on_image(options, image_came, image_went, self);
    int rc = skua_subscription_add_with(self->session.client, channel, stream_id, 0, options,
                                        &self->subscription);
    skua_subscription_options_free(options);
    for (size_t i = 0; i < self->destinations.count && rc >= 0; i++)
        rc = skua_subscription_add_destination(self->subscription, self->destinations.items[i], 0,
                                               NULL);
    if (rc < 0)
        return session_fail(&self->session, rc);
    if (!self->verbose)
        return STATUS_OK;
    char address[SKUA_ADDRESS_CAPACITY];
    for (int i = 0; skua_subscription_local_address(self->subscription, i, address) > 0; i++)
        fprintf(stderr, "skua sub: bound to %s\n", address);
    fprintf(stderr, "skua sub: subscription %jd is ready\n",
            (intmax_t)skua_subscription_registration_id(self->subscription));
    return STATUS_OK;
}

static enum status fail(const struct subscriber *self, const char *what)
{
    struct error err;
    error_record(&err, ERROR_GENERIC, 0, "%s, after %jd messages", what, (intmax_t)self->received);
    return cli_fail(self->session.call, STATUS_FAILED, &err);
}

static enum status print_stream(struct subscriber *self)
{
    while (self->received < self->wanted && !interrupt_has_come() && !ferror(stdout)) {
        note_missed_images(self);
        bool ended = self->until_end && self->ended;
        int limit = (int)min_i64(self->wanted - self->received, POLL_LIMIT);
        int count = skua_subscription_poll(self->subscription, print_message, self, limit);
        if (count < 0)
            return session_fail(&self->session, count);
        if (count > 0) {
            session_idle(&self->session, count);
            continue;
        }
        self->watch.has_caught_up = true;
        fflush(stdout);
        if (ended && !self->cut_short)
            return STATUS_OK;
        enum status status = session_check(&self->session);
        if (status != STATUS_OK)
            return status;
        if (ended)
            return fail(self, "the stream was cut short");
        if (session_await_message(&self->session, self->subscription) > self->timeout_ns)
            return fail(self, "nothing came within the time-out");
    }
    return STATUS_OK;
}

static enum status run(struct invocation *call)
{
    struct subscriber self = {
        .wanted = INT64_MAX, .timeout_ns = NEVER_NS, .to_terminal = isatty(STDOUT_FILENO)};
    const struct cli_option options[] = {
        {"count", "N", "Stop after N messages.", .number = &self.wanted, .min = 1,
         .max = INT64_MAX},
        {"until-end", NULL, "Stop when the last publisher has gone.", .flag = &self.until_end},
        {"timeout", "TIME", "Fail if nothing comes for this long.",
         .duration_ns = &self.timeout_ns},
        {"destination", "CHANNEL", "Add a destination to a manual channel; repeatable.",
         .list = &self.destinations},
        {"reject", "REASON", "Turn publishers away, for all of this driver's subscribers.",
         .text = &self.reject_reason},
        {"verbose", NULL, "Print bound addresses and publishers on stderr.", .flag = &self.verbose},
        {0},
    };
    cli_parse(call, options);
    int32_t stream_id = session_stream_id(call, call->argv[1]);
    enum status status = session_open(&self.session, call);
    if (status == STATUS_OK)
        status = open_subscription(&self, call->argv[0], stream_id);
    if (status == STATUS_OK) {
        hold_watch_start(&self.watch, call->dir,
                         skua_subscription_registration_id(self.subscription));
        status = print_stream(&self);
        hold_watch_stop(&self.watch);
    }
    return session_close(&self.session, status);
}

const struct cli_command sub_command = {
    .name = "sub",
    .summary = "Print each message of a stream as a line",
    .operands = "CHANNEL STREAM_ID",
    .min_operands = 2,
    .max_operands = 2,
    .description =
        "Prints each message and a line end, until it is interrupted. A pipe or a file\n"
        "gets the bytes as they are; a terminal gets '?' for control characters. With\n"
        "--json each message is one object on a line of its own. It is a real subscriber,\n"
        "for which the stream waits; to look only, use skua tap.",
    .example = "skua sub --count 1 'aeron:udp?endpoint=localhost:40123' 10",
    .takes_dir = true,
    .takes_json = true,
    .run = run,
};
