/* skua why: the cause of each stream's trouble, and the remedy. */
#include "why/why.h"
#include "base/bits.h"
#include "commands.h"
#include "model/describe.h"
#include "report.h"

static void print_diagnosis(const struct diagnosis *diagnosis)
{
    static const char *const roles[] = {[STREAM_IPC] = "published",
                                        [STREAM_SEND] = "published",
                                        [STREAM_RECEIVE] = "received",
                                        [STREAM_WAITING] = "subscribed to"};
    const struct stream_entry *stream = diagnosis->stream;
    if (stream)
        printf("Stream %d, %s on %s, is %s:\n", stream->stream_id, roles[stream->kind],
               stream->channel, describe_trouble(diagnosis->trouble));
    else if (diagnosis->channel)
        printf("At %s:\n", diagnosis->channel);
    else
        puts("A stream could not be set up:");
    printf("    %s\n    %s\n", diagnosis->text, diagnosis->remedy);
}

static json_t *diagnosis_json(const struct snapshot *snapshot, const struct diagnosis *diagnosis)
{
    return json_pack("{ss ss ss ss so? ss? so?}", "trouble", describe_trouble(diagnosis->trouble),
                     "cause", diagnosis->cause, "text", diagnosis->text, "remedy",
                     diagnosis->remedy, "stream_id",
                     diagnosis->has_stream_id ? json_integer(diagnosis->stream_id) : NULL,
                     "channel", diagnosis->channel, "stream",
                     diagnosis->stream ? describe_stream_json(snapshot, diagnosis->stream) : NULL);
}

static enum status run(struct invocation *call)
{
    int64_t interval_ns = 500 * MILLISECOND_NS;
    const struct cli_option options[] = {
        {"interval", "TIME", "How long to watch for progress (500ms).", .duration_ns = &interval_ns,
         .min = 1},
        {0},
    };
    cli_parse(call, options);
    struct error err;
    struct snapshot snapshot;
    if (snapshot_take_twice(&snapshot, call->dir, interval_ns, &err) < 0 ||
        driver_status_check(&snapshot.driver, call->dir, &err) < 0) {
        snapshot_free(&snapshot);
        return cli_fail(call, STATUS_NO_DRIVER, &err);
    }
    why_explain(&snapshot, call->dir);

    json_t *items = json_array();
    ARRAY_EACH (const struct diagnosis, diagnosis, &snapshot.diagnoses) {
        if (call->json)
            json_array_append_new(items, diagnosis_json(&snapshot, diagnosis));
        else
            print_diagnosis(diagnosis);
    }
    bool is_well = snapshot.diagnoses.count == 0;
    if (is_well && !call->json)
        puts("No stream is in trouble.");
    report_finish(call, &snapshot.driver, "diagnoses", items);
    snapshot_free(&snapshot);
    return is_well ? STATUS_OK : STATUS_FAILED;
}

const struct cli_command why_command = {
    .name = "why",
    .summary = "Say why a stream is unconnected, held up or losing data",
    .description =
        "For each stream in trouble, prints the cause and the remedy, and exits with 1. It\n"
        "says nothing of healthy streams. A stock driver keeps fewer facts, so there some\n"
        "causes are only narrowed down.",
    .example = "skua why --json | jq -r '.diagnoses[].cause'",
    .takes_dir = true,
    .takes_json = true,
    .run = run,
};
