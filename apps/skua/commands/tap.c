/* skua tap: shows or saves a live stream's messages, without being one of its subscribers. */
#include "commands.h"
#include "common/interrupt.h"
#include "common/timing.h"
#include "model/filter.h"
#include "os/clock.h"
#include "output.h"
#include "session.h"
#include "tap/follower.h"

#include <errno.h>

/* Nobody wakes a tap, so it naps between looks. Its times are that exact. */
#define NAP_NS (100 * MICROSECOND_NS)

/* Streams are looked for when the driver has told clients something, but no more often than the
 * first of these, and at least as often as the second. */
#define SOONEST_SURVEY_NS (20 * MILLISECOND_NS)
#define LATEST_SURVEY_NS (2 * SECOND_NS)

enum { RECORDS_PER_TURN = 1024 };

struct tap {
    const struct invocation *call;
    struct filter filter;
    struct driver_files files;
    ARRAY(struct follower) followers;
    FILE *saved; /* NULL if messages are printed. */
    int64_t wanted, message_count, missed_length;
    int64_t timeout_ns, heard_ns;
    int64_t surveyed_ns, surveyed_tail;
    struct error err;
};

static void print_record(const struct tap *self, const struct tap_record *record, const void *data)
{
    struct short_text time = output_exact_time(record->time_ns);
    if (record->kind == TAP_MISSED && self->call->json) {
        output_json(json_pack("{ss si sI sI}", "time", time.text, "session_id", record->session_id,
                              "position", (json_int_t)record->position, "missed_bytes",
                              (json_int_t)record->missed_length));
    } else if (record->kind == TAP_MESSAGE && self->call->json) {
        json_t *object =
            output_message_json(record->session_id, record->position, data, record->length);
        json_object_set_new(object, "time", json_string(time.text));
        output_json(object);
    } else if (record->kind == TAP_MESSAGE) {
        char *text = memory_new(record->length + 1);
        text_sanitize(text, record->length + 1, data, record->length);
        printf("%s %11d %6u  %s\n", time.text, record->session_id, record->length, text);
        free(text);
    }
}

/* Returns how many records there were. */
static int drain(struct tap *self, struct follower *follower, int most)
{
    int count = 0;
    struct tap_record record;
    for (; count < most && self->message_count < self->wanted && follower_next(follower, &record);
         count++) {
        const void *data = record.length > 0 ? (const void *)follower->message.items : "";
        record.time_ns = os_epoch_ns();
        self->message_count += record.kind == TAP_MESSAGE;
        self->missed_length += record.missed_length;
        if (record.kind == TAP_MISSED)
            fprintf(stderr, "skua tap: missed %s bytes of session %d, up to position %jd\n",
                    output_grouped(record.missed_length).text, record.session_id,
                    (intmax_t)record.position);
        if (self->saved)
            tap_file_write(self->saved, &record, data);
        else
            print_record(self, &record, data);
    }
    return count;
}

/* A driver that sends a stream to itself has it twice, and the publication comes first. */
static bool is_followed(const struct tap *self, const struct stream_entry *stream)
{
    ARRAY_EACH (const struct follower, follower, &self->followers) {
        if (follower->registration_id == stream->registration_id ||
            (stream->kind == STREAM_RECEIVE && follower->kind == STREAM_SEND &&
             follower->log.session_id == stream->session_id))
            return true;
    }
    return false;
}

static int follow(struct tap *self, const struct snapshot *snapshot,
                  const struct stream_entry *stream)
{
    struct follower follower;
    int rc = follower_open(&follower, &self->files, snapshot, stream, self->surveyed_ns != 0);
    if (rc == FOLLOWER_GONE)
        return 0;
    if (rc < 0)
        return error_set(&self->err, 0,
                         "the log of session %d cannot be read\nRun this as a user who could be a "
                         "client of the driver.",
                         stream->session_id);
    fprintf(stderr, "skua tap: following session %d on %s from position %jd\n", stream->session_id,
            stream->channel, (intmax_t)follower.position);
    ARRAY_PUSH(&self->followers, follower);
    return 0;
}

/* A publication's follower stays for as long as this holds, so that the image is not shown too. */
static bool has_image_of(const struct snapshot *snapshot, const struct follower *follower)
{
    ARRAY_EACH (const struct stream_entry, stream, &snapshot->streams) {
        if (stream->kind == STREAM_RECEIVE && stream->stream_id == follower->log.stream_id &&
            stream->session_id == follower->log.session_id)
            return true;
    }
    return false;
}

static void drop_ended(struct tap *self, const struct snapshot *snapshot)
{
    for (size_t i = self->followers.count; i-- > 0;) {
        struct follower *follower = &self->followers.items[i];
        const struct stream_entry *stream = snapshot_stream(snapshot, follower->registration_id);
        if (stream)
            follower_update(follower, stream);
        if (stream || (follower->kind == STREAM_SEND && has_image_of(snapshot, follower)))
            continue;
        drain(self, follower, INT32_MAX);
        fprintf(stderr, "skua tap: session %d has ended\n", follower->log.session_id);
        follower_close(follower);
        ARRAY_SWAP_REMOVE(&self->followers, follower);
    }
}

/* Finds the sessions that have come and gone. A driver that has died may yet be recovered. */
static enum status survey(struct tap *self)
{
    struct snapshot snapshot;
    self->surveyed_tail = broadcast_tail(&self->files.cnc.broadcast);
    if (snapshot_take(&snapshot, self->files.path, NULL, &self->err) < 0)
        return STATUS_NO_DRIVER;
    enum status status = STATUS_OK;
    bool may_recover = self->surveyed_ns != 0 && snapshot.driver.state == DRIVER_DEAD &&
                       snapshot.driver.heartbeat_age_ms < DEFAULT_DRIVER_TIMEOUT_MS;
    if (snapshot.driver.start_time_ms != self->files.cnc.header->start_time_ms) {
        error_record(&self->err, ERROR_GENERIC, 0, "the driver has been restarted");
        status = STATUS_NO_DRIVER;
    } else if (!may_recover &&
               driver_status_check(&snapshot.driver, self->files.path, &self->err) < 0) {
        status = STATUS_NO_DRIVER;
    } else {
        drop_ended(self, &snapshot);
    }
    ARRAY_EACH (const struct stream_entry, stream, &snapshot.streams) {
        if (status == STATUS_OK && stream->kind != STREAM_WAITING &&
            filter_matches(&self->filter, &snapshot, stream) && !is_followed(self, stream) &&
            follow(self, &snapshot, stream) < 0)
            status = STATUS_FAILED;
    }
    snapshot_free(&snapshot);
    self->surveyed_ns = timing_now_ns();
    return status;
}

static bool is_survey_due(const struct tap *self, int64_t now_ns)
{
    bool has_news = broadcast_tail(&self->files.cnc.broadcast) != self->surveyed_tail;
    return now_ns - self->surveyed_ns > (has_news ? SOONEST_SURVEY_NS : LATEST_SURVEY_NS);
}

static enum status watch(struct tap *self)
{
    FILE *out = self->saved ? self->saved : stdout;
    enum status status = survey(self);
    if (status == STATUS_OK && self->followers.count == 0)
        fputs("skua tap: waiting for the stream to be published or received here\n", stderr);
    self->heard_ns = timing_now_ns();
    while (status == STATUS_OK && self->message_count < self->wanted && !interrupt_has_come() &&
           !ferror(out)) {
        int work = 0;
        ARRAY_EACH (struct follower, follower, &self->followers)
            work += drain(self, follower, RECORDS_PER_TURN);
        int64_t now_ns = timing_now_ns();
        if (is_survey_due(self, now_ns))
            status = survey(self);
        if (work > 0) {
            self->heard_ns = now_ns;
        } else if (now_ns - self->heard_ns > self->timeout_ns) {
            error_record(&self->err, ERROR_GENERIC, 0, "nothing came within the time-out");
            return STATUS_FAILED;
        } else {
            fflush(out);
            timing_sleep(NAP_NS);
        }
    }
    if (fflush(out) == 0 && !ferror(out))
        return status;
    error_record(&self->err, ERROR_GENERIC, errno, "cannot write the messages");
    return STATUS_FAILED;
}

static enum status run(struct invocation *call)
{
    struct tap self = {
        .call = call, .filter = FILTER_NONE, .wanted = INT64_MAX, .timeout_ns = NEVER_NS};
    const char *path = NULL;
    const struct cli_option options[] = {
        FILTER_CHANNEL_OPTION(&self.filter),
        {"save", "FILE", "Write a new file for skua pub --replay; - is stdout.", .text = &path},
        {"count", "N", "Stop after N messages.", .number = &self.wanted, .min = 1,
         .max = INT64_MAX},
        {"timeout", "TIME", "Fail if nothing comes for this long.",
         .duration_ns = &self.timeout_ns},
        {0},
    };
    cli_parse(call, options);
    self.filter.stream_id = session_stream_id(call, call->argv[0]);
    if (path && call->json)
        cli_usage_error(call, "--save writes its own format; leave out --json");
    if (driver_files_open(&self.files, call->dir, &self.err) < 0)
        return cli_fail(call, STATUS_NO_DRIVER, &self.err);

    interrupt_catch_signals();
    self.saved = path ? tap_file_create(path, &self.err) : NULL;
    enum status status = path && !self.saved ? STATUS_FAILED : watch(&self);
    if (self.surveyed_ns != 0)
        fprintf(stderr, "skua tap: %s messages; %s bytes missed\n",
                output_grouped(self.message_count).text, output_grouped(self.missed_length).text);
    if (self.saved && self.saved != stdout)
        fclose(self.saved);
    ARRAY_EACH (struct follower, follower, &self.followers)
        follower_close(follower);
    ARRAY_FREE(&self.followers);
    driver_files_close(&self.files);
    return status == STATUS_OK ? status : cli_fail(call, status, &self.err);
}

const struct cli_command tap_command = {
    .name = "tap",
    .summary = "Show or save a live stream's messages, never holding it up",
    .operands = "STREAM_ID",
    .min_operands = 1,
    .max_operands = 1,
    .description =
        "Prints the time, session, length and text of each message that this driver publishes\n"
        "or receives on the stream. It is no subscriber, so nothing waits for it; what it is\n"
        "too slow for, it reports as missed.",
    .example = "skua tap 10 --save feed.tap",
    .takes_dir = true,
    .takes_json = true,
    .run = run,
};
