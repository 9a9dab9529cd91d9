/* skua loss: the driver's loss report. */
#include "base/bits.h"
#include "commands.h"
#include "output.h"
#include "report.h"
#include "shm/loss_report.h"

static json_t *show(const struct invocation *call, const struct loss_report_entry *entry)
{
    char *channel = report_text(entry->channel, entry->channel_length);
    char *source = report_text(entry->source, entry->source_length);
    struct short_text first = output_time(entry->first_ms), last = output_time(entry->last_ms);
    if (!call->json)
        printf("Stream %d, session %d, from %s on %s:\n    %s bytes in %s gaps, from %s to %s\n",
               entry->stream_id, entry->session_id, source, channel,
               output_grouped(entry->bytes_lost).text, output_grouped(entry->observations).text,
               first.text, last.text);
    json_t *item = json_pack("{si si ss ss sI sI ss ss}", "stream_id", entry->stream_id,
                             "session_id", entry->session_id, "channel", channel, "source", source,
                             "gaps", (json_int_t)entry->observations, "lost_bytes",
                             (json_int_t)entry->bytes_lost, "first", first.text, "last", last.text);
    free(channel);
    free(source);
    return item;
}

static enum status run(struct invocation *call)
{
    cli_parse(call, NULL);
    struct error err;
    struct driver_files files;
    if (driver_files_open(&files, call->dir, &err) < 0)
        return cli_fail(call, STATUS_NO_DRIVER, &err);
    struct driver_status status = driver_files_status(&files, DEFAULT_DRIVER_TIMEOUT_MS);
    driver_files_close(&files);
    struct viewed_file file;
    if (driver_files_view(call->dir, LOSS_REPORT_FILE_NAME, &file, &err) < 0)
        return cli_fail(call, STATUS_FAILED, &err);

    json_t *items = json_array();
    int32_t capacity = (int32_t)min_size(file.mapping.length, INT32_MAX);
    struct loss_report_entry entry;
    for (int32_t at = 0; loss_report_next(file.mapping.bytes, capacity, &at, &entry);)
        json_array_append_new(items, show(call, &entry));
    viewed_file_close(&file);
    if (!call->json && json_array_size(items) == 0)
        puts("No loss.");
    return report_finish(call, &status, "losses", items);
}

const struct cli_command loss_command = {
    .name = "loss",
    .summary = "Print the gaps that received streams have had",
    .description = "Prints each received stream that has had gaps since the driver started. On a\n"
                   "reliable stream they were repaired, and cost time but no data.",
    .example = "skua loss --json",
    .takes_dir = true,
    .takes_json = true,
    .run = run,
};
