/* skua pub: publishes the lines of its input, or the messages that skua tap has saved. */
#include "base/bits.h"
#include "base/text.h"
#include "commands.h"
#include "common/interrupt.h"
#include "common/timing.h"
#include "session.h"
#include "tap/tap_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

struct publisher {
    struct tool_session session;
    struct skua_publication *publication;
    struct text_list destinations;
    int64_t timeout_ns;
    FILE *replayed; /* NULL for lines. */
    bool exclusive, revoke, verbose, without_delay;
    bool said_waiting;
    int64_t sent;
    int64_t first_sent_ns, first_seen_ns; /* Of a replay's first message, here and at the tap. */
};

static enum status open_publication(struct publisher *self, const char *channel, int32_t stream_id)
{
    unsigned flags = self->exclusive || self->revoke ? SKUA_EXCLUSIVE : 0;
    int rc =
        skua_publication_add(self->session.client, channel, stream_id, flags, &self->publication);
    for (size_t i = 0; i < self->destinations.count && rc >= 0; i++)
        rc = skua_publication_add_destination(self->publication, self->destinations.items[i], 0,
                                              NULL);
    if (rc < 0)
        return session_fail(&self->session, rc);
    char address[SKUA_ADDRESS_CAPACITY];
    if (self->verbose)
        fprintf(stderr, "skua pub: session %d\n", skua_publication_session_id(self->publication));
    if (self->verbose && skua_publication_local_address(self->publication, address) > 0)
        fprintf(stderr, "skua pub: bound to %s\n", address);
    return STATUS_OK;
}

static enum status give_up(const struct publisher *self, const char *reason)
{
    struct error err;
    error_record(&err, ERROR_GENERIC, 0, "%s %jd and those after it were not sent: %s",
                 self->replayed ? "message" : "line", (intmax_t)self->sent + 1, reason);
    return cli_fail(self->session.call, STATUS_FAILED, &err);
}

static enum status send_message(struct publisher *self, const char *line, size_t length)
{
    session_idle(&self->session, 1);
    for (;;) {
        enum status status = session_check(&self->session);
        if (status != STATUS_OK)
            return status;
        int64_t result = skua_publication_offer(self->publication, line, length);
        if (result >= 0)
            return STATUS_OK;
        if (result != SKUA_NOT_CONNECTED && result != SKUA_BACK_PRESSURED)
            return give_up(self, skua_last_error());
        if (interrupt_has_come())
            return give_up(self, "interrupted");
        int64_t waited_ns = session_idle(&self->session, 0);
        if (waited_ns > self->timeout_ns)
            return give_up(self, result == SKUA_NOT_CONNECTED ? "there is no subscriber"
                                                              : "a subscriber does not keep up");
        if (result == SKUA_NOT_CONNECTED && waited_ns > SECOND_NS && !self->said_waiting) {
            fputs("skua pub: waiting for a subscriber\n", stderr);
            self->said_waiting = true;
        }
    }
}

static enum status send_input(struct publisher *self)
{
    char *line = NULL;
    size_t capacity = 0;
    ssize_t length;
    enum status status = STATUS_OK;
    while (status == STATUS_OK && (length = getline(&line, &capacity, stdin)) > 0 &&
           !interrupt_has_come()) {
        status = send_message(self, line, (size_t)length - (line[length - 1] == '\n'));
        self->sent += status == STATUS_OK;
    }
    free(line);
    if (status != STATUS_OK)
        return status;
    if (interrupt_has_come() || ferror(stdin))
        return give_up(self, interrupt_has_come() ? "interrupted" : "the input cannot be read");
    return session_check(&self->session);
}

/* Sends a message as long after the first one as the tap saw it. */
static enum status replay_message(struct publisher *self, const struct tap_record *record,
                                  const struct bytes *message)
{
    int64_t time_ns = max_i64(record->time_ns, 0);
    int64_t due_ns = saturating_add(self->first_sent_ns, max_i64(time_ns - self->first_seen_ns, 0));
    while (self->sent > 0 && !self->without_delay && timing_now_ns() < due_ns &&
           !interrupt_has_come())
        timing_sleep(due_ns - timing_now_ns());
    if (interrupt_has_come())
        return give_up(self, "interrupted");
    enum status status = send_message(self, (const char *)message->items, message->count);
    if (self->sent == 0) {
        self->first_sent_ns = timing_now_ns();
        self->first_seen_ns = time_ns;
    }
    self->sent += status == STATUS_OK;
    return status;
}

static enum status replay(struct publisher *self)
{
    struct tap_record record;
    struct bytes message = {0};
    struct error err;
    enum status status = STATUS_OK;
    int rc = 0;
    while (status == STATUS_OK &&
           (rc = tap_file_read(self->replayed, &record, &message, &err)) > 0) {
        if (record.kind == TAP_MESSAGE)
            status = replay_message(self, &record, &message);
        else if (record.kind == TAP_MISSED)
            fprintf(stderr, "skua pub: after message %jd the tap had missed %jd bytes\n",
                    (intmax_t)self->sent, (intmax_t)record.missed_length);
    }
    ARRAY_FREE(&message);
    if (status != STATUS_OK)
        return status;
    return rc < 0 ? give_up(self, err.text) : session_check(&self->session);
}

static enum status run(struct invocation *call)
{
    struct publisher self = {.timeout_ns = NEVER_NS};
    const char *path = NULL;
    const struct cli_option options[] = {
        {"destination", "CHANNEL", "Add a destination to a manual channel; repeatable.",
         .list = &self.destinations},
        {"exclusive", NULL, "Publish in a session of its own.", .flag = &self.exclusive},
        {"revoke", NULL, "Be exclusive, and at the end abandon what is unread.",
         .flag = &self.revoke},
        {"replay", "FILE", "Publish what skua tap has saved, at its pace; - is stdin.",
         .text = &path},
        {"no-delay", NULL, "Replay as fast as subscribers allow.", .flag = &self.without_delay},
        {"timeout", "TIME", "Fail if a line cannot be sent for this long.",
         .duration_ns = &self.timeout_ns},
        {"verbose", NULL, "Print the session and the bound address on stderr.",
         .flag = &self.verbose},
        {0},
    };
    cli_parse(call, options);
    int32_t stream_id = session_stream_id(call, call->argv[1]);
    if (self.without_delay && !path)
        cli_usage_error(call, "--no-delay goes with --replay");
    struct error err;
    if (path && !(self.replayed = tap_file_open(path, &err)))
        return cli_fail(call, STATUS_FAILED, &err);
    enum status status = session_open(&self.session, call);
    if (status == STATUS_OK)
        status = open_publication(&self, call->argv[0], stream_id);
    if (status == STATUS_OK)
        status = self.replayed ? replay(&self) : send_input(&self);
    if (self.replayed)
        fclose(self.replayed);
    int rc = self.revoke && self.publication ? skua_publication_revoke(self.publication) : 0;
    if (status == STATUS_OK && rc < 0)
        status = session_fail(&self.session, rc);
    return session_close(&self.session, status);
}

const struct cli_command pub_command = {
    .name = "pub",
    .summary = "Publish each line of the input as a message",
    .operands = "CHANNEL STREAM_ID",
    .min_operands = 2,
    .max_operands = 2,
    .description = "Publishes each line of stdin, without its line end, as one message. It waits\n"
                   "for a subscriber, and for slow ones. The driver delivers what is still on its\n"
                   "way after the command has ended.",
    .example = "echo hello | skua pub 'aeron:udp?endpoint=localhost:40123' 10",
    .takes_dir = true,
    .run = run,
};
