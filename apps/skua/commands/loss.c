/* skua loss: the gaps that streams have had, and the bytes that subscribers never got. */
#include "commands.h"
#include "model/describe.h"
#include "output.h"
#include "report.h"
#include "shm/loss_report.h"

/* A session as one source sent it. The driver keeps its gaps and its skips in different files. */
struct loss {
    int32_t stream_id, session_id;
    char *channel, *source;
    int64_t gap_count, lost_length, skipped_length;
    int64_t first_ms, last_ms; /* Of the gaps. */
    ARRAY(const struct skip_account *) skips;
};

typedef ARRAY(struct loss) loss_list;

static int read_gaps(loss_list *losses, const char *path, struct error *err)
{
    struct viewed_file file;
    if (driver_files_view(path, LOSS_REPORT_FILE_NAME, &file, err) < 0)
        return -1;
    int32_t capacity = (int32_t)min_size(file.mapping.length, INT32_MAX);
    struct loss_report_entry entry;
    for (int32_t at = 0; loss_report_next(file.mapping.bytes, capacity, &at, &entry);)
        ARRAY_PUSH(losses,
                   (struct loss){.stream_id = entry.stream_id,
                                 .session_id = entry.session_id,
                                 .channel = report_text(entry.channel, entry.channel_length),
                                 .source = report_text(entry.source, entry.source_length),
                                 .gap_count = entry.observations,
                                 .lost_length = entry.bytes_lost,
                                 .first_ms = entry.first_ms,
                                 .last_ms = entry.last_ms});
    viewed_file_close(&file);
    return 0;
}

/* An account holds only the start of a long channel. */
static struct loss *find_or_add(loss_list *losses, const struct skip_account *skip)
{
    struct address_text source = address_text(&skip->source);
    ARRAY_EACH (struct loss, loss, losses)
        if (loss->stream_id == skip->stream_id && loss->session_id == skip->session_id &&
            strcmp(loss->source, source.text) == 0 &&
            text_starts_with(loss->channel, skip->channel))
            return loss;
    ARRAY_PUSH(losses, (struct loss){.stream_id = skip->stream_id,
                                     .session_id = skip->session_id,
                                     .channel = memory_text(skip->channel, strlen(skip->channel)),
                                     .source = memory_text(source.text, strlen(source.text))});
    return &losses->items[losses->count - 1];
}

static void print_loss(const struct loss *loss)
{
    printf("Stream %d, session %d%s%s on %s:\n", loss->stream_id, loss->session_id,
           loss->source[0] ? ", from " : ",", loss->source, loss->channel);
    if (loss->gap_count > 0)
        printf("    %s bytes in %s gaps, from %s to %s\n", output_grouped(loss->lost_length).text,
               output_grouped(loss->gap_count).text, output_time(loss->first_ms).text,
               output_time(loss->last_ms).text);
    for (size_t i = 0; i < loss->skips.count; i++) {
        const struct skip_account *skip = loss->skips.items[i];
        printf("    %s bytes SKIPPED, from %s to %s,\n        because %s\n",
               output_grouped(skip->length).text, output_time(skip->first_ms).text,
               output_time(skip->last_ms).text, history_reason_text(skip->reason));
    }
}

static json_t *loss_json(const struct loss *loss, bool knows_skips)
{
    int64_t first_ms = loss->gap_count > 0 ? loss->first_ms : INT64_MAX, last_ms = loss->last_ms;
    json_t *skips = json_array();
    for (size_t i = 0; i < loss->skips.count; i++) {
        const struct skip_account *skip = loss->skips.items[i];
        first_ms = min_i64(first_ms, skip->first_ms);
        last_ms = max_i64(last_ms, skip->last_ms);
        json_array_append_new(
            skips, json_pack("{ss? sI ss ss}", "reason", history_reason_name(skip->reason), "bytes",
                             (json_int_t)skip->length, "first", output_time(skip->first_ms).text,
                             "last", output_time(skip->last_ms).text));
    }
    return json_pack("{si si ss ss sI sI so so ss ss}", "stream_id", loss->stream_id, "session_id",
                     loss->session_id, "channel", loss->channel, "source", loss->source, "gaps",
                     (json_int_t)loss->gap_count, "lost_bytes", (json_int_t)loss->lost_length,
                     "skipped_bytes",
                     describe_number_json(knows_skips ? loss->skipped_length : ABSENT), "skips",
                     skips, "first", output_time(first_ms).text, "last", output_time(last_ms).text);
}

/* The table of accounts is bounded, but the totals forget nothing. */
static int64_t forgotten_length(const struct snapshot *snapshot)
{
    int64_t length = 0;
    for (size_t i = 0; i < COUNT_OF(snapshot->skipped_lengths); i++)
        length = saturating_add(length, snapshot->skipped_lengths[i]);
    ARRAY_EACH (const struct skip_account, skip, &snapshot->skips)
        length = max_i64(length - skip->length, 0);
    return length;
}

static void print_summary(const struct snapshot *snapshot, size_t count)
{
    int64_t time_outs = snapshot->event_counts[HISTORY_IMAGE_TIMED_OUT];
    if (forgotten_length(snapshot) > 0)
        printf("Another %s bytes were skipped in streams that are no longer listed.\n",
               output_grouped(forgotten_length(snapshot)).text);
    else if (count == 0)
        puts(time_outs > 0 ? "No loss is known." : "No loss.");
    if (time_outs > 0)
        printf("Images have timed out: %s. What a sender sent after that is counted only once it "
               "is heard\nagain; see skua events.\n",
               output_grouped(time_outs).text);
}

static enum status run(struct invocation *call)
{
    cli_parse(call, NULL);
    struct error err;
    struct snapshot snapshot;
    loss_list losses = {0};
    if (snapshot_take(&snapshot, call->dir, NULL, &err) < 0)
        return cli_fail(call, STATUS_NO_DRIVER, &err);
    if (read_gaps(&losses, call->dir, &err) < 0) {
        snapshot_free(&snapshot);
        return cli_fail(call, STATUS_FAILED, &err);
    }
    ARRAY_EACH (const struct skip_account, skip, &snapshot.skips) {
        struct loss *loss = find_or_add(&losses, skip);
        loss->skipped_length = saturating_add(loss->skipped_length, skip->length);
        ARRAY_PUSH(&loss->skips, skip);
    }

    json_t *items = json_array();
    ARRAY_EACH (struct loss, loss, &losses) {
        if (call->json)
            json_array_append_new(items, loss_json(loss, snapshot.has_history));
        else
            print_loss(loss);
        free(loss->channel);
        free(loss->source);
        ARRAY_FREE(&loss->skips);
    }
    if (!call->json)
        print_summary(&snapshot, losses.count);
    enum status status = report_finish(call, &snapshot.driver, "losses", items);
    ARRAY_FREE(&losses);
    snapshot_free(&snapshot);
    return status;
}

const struct cli_command loss_command = {
    .name = "loss",
    .summary = "Print the gaps that streams have had, and the bytes that were skipped",
    .description =
        "Prints each stream that has had gaps or skips since the driver started. A gap that\n"
        "is repaired costs time but no data. Skipped bytes are those that subscribers never\n"
        "got, as after an outage; only a Skua counts them.",
    .example = "skua loss --json",
    .takes_dir = true,
    .takes_json = true,
    .run = run,
};
