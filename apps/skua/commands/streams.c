/* skua streams: every stream, with its clients, state, rates, backlog and loss. */
#include "base/bits.h"
#include "commands.h"
#include "model/describe.h"
#include "model/filter.h"
#include "report.h"
#include "why/why.h"

#define COLUMNS "%c %-7s %7s %11s  %-14s %5s %5s %7s %5s %5s  %s\n"

static struct short_text decimal(int32_t value)
{
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%d", value);
    return out;
}

static void print_stream(const struct snapshot *snapshot, const struct stream_entry *stream)
{
    printf(COLUMNS, stream->trouble ? '!' : ' ', describe_kind(stream->kind),
           decimal(stream->stream_id).text,
           stream->kind == STREAM_WAITING ? "-" : decimal(stream->session_id).text,
           describe_condition(stream), describe_amount(stream->in_bytes_per_second).text,
           describe_amount(stream->out_bytes_per_second).text,
           describe_amount(stream->backlog_length).text, describe_amount(stream->lost_length).text,
           describe_amount(stream->naks).text, stream->channel);
    if (stream->publisher_id != ABSENT)
        printf("      publisher   %s\n", describe_client(snapshot, stream->publisher_id).text);
    ARRAY_EACH (const struct stream_peer, peer, &stream->peers)
        printf("      %-11s %s\n", stream->kind == STREAM_SEND ? "receiver" : "source",
               describe_peer(stream, peer).text);
    ARRAY_EACH (const struct stream_reader, reader, &stream->readers)
        printf("      %-11s %s%s\n", reader->is_spy ? "spy" : "subscriber",
               describe_client(snapshot, reader->client_id).text,
               describe_reader(stream, reader).text);
    if (stream->skipped_length > 0)
        printf("      skipped     %s that subscribers never got; see skua loss\n",
               text_rounded_size(stream->skipped_length).text);
    if (stream->diagnosis)
        printf("      why         %s\n", stream->diagnosis->text);
}

static enum status run(struct invocation *call)
{
    int64_t interval_ns = 500 * MILLISECOND_NS;
    struct filter filter = FILTER_NONE;
    const struct cli_option options[] = {
        {"interval", "TIME", "How long to watch for the rates (500ms); 0 gives none.",
         .duration_ns = &interval_ns},
        FILTER_OPTIONS(&filter),
        {0},
    };
    cli_parse(call, options);
    struct error err;
    struct snapshot snapshot;
    if (snapshot_take_twice(&snapshot, call->dir, interval_ns, &err) < 0)
        return cli_fail(call, STATUS_NO_DRIVER, &err);

    why_explain(&snapshot, call->dir);
    json_t *items = json_array();
    size_t count = 0;
    ARRAY_EACH (const struct stream_entry, stream, &snapshot.streams)
        count += filter_matches(&filter, &snapshot, stream);
    if (!call->json && count == 0)
        puts(filter_is_set(&filter) ? "No stream matches." : "No streams.");
    else if (!call->json)
        printf(COLUMNS, ' ', "KIND", "STREAM", "SESSION", "STATE", "IN/s", "OUT/s", "BACKLOG",
               "LOST", "NAKS", "CHANNEL");
    ARRAY_EACH (const struct stream_entry, stream, &snapshot.streams) {
        if (!filter_matches(&filter, &snapshot, stream))
            continue;
        if (call->json)
            json_array_append_new(items, describe_stream_json(&snapshot, stream));
        else
            print_stream(&snapshot, stream);
    }
    enum status status = report_finish(call, &snapshot.driver, "streams", items);
    snapshot_free(&snapshot);
    return status;
}

const struct cli_command streams_command = {
    .name = "streams",
    .summary = "List the streams with their clients, peers, rates, backlog and loss",
    .description =
        "Lists what this driver sends, receives and passes over IPC. IN is what is\n"
        "published or received, and OUT what the slowest reader or the sender takes, in\n"
        "bytes. A '!' marks a stream in trouble; skua why has the remedy.",
    .example = "skua streams --json | jq '.streams[] | select(.trouble)'",
    .takes_dir = true,
    .takes_json = true,
    .run = run,
};
