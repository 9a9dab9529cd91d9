/* skua why: the cause of each stream's trouble, and the remedy. */
#include "why/why.h"
#include "base/bits.h"
#include "commands.h"
#include "model/describe.h"
#include "model/filter.h"
#include "output.h"

/* More waiting streams than this are only counted, unless a filter asks for them. */
#define MOST_WAITS_SHOWN 10

static void print_diagnosis(const struct diagnosis *diagnosis, bool is_waiting)
{
    static const char *const roles[] = {[STREAM_IPC] = "published",
                                        [STREAM_SEND] = "published",
                                        [STREAM_RECEIVE] = "received",
                                        [STREAM_WAITING] = "subscribed to"};
    const struct stream_entry *stream = diagnosis->stream;
    const char *condition = is_waiting ? "waiting" : describe_trouble(diagnosis->trouble);
    if (stream)
        printf("Stream %d, %s on %s, is %s:\n", stream->stream_id, roles[stream->kind],
               stream->channel, condition);
    else if (diagnosis->channel && diagnosis->has_stream_id)
        printf("Stream %d at %s:\n", diagnosis->stream_id, diagnosis->channel);
    else if (diagnosis->channel)
        printf("At %s:\n", diagnosis->channel);
    else
        puts("For the driver as a whole:");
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

/* A diagnosis without a stream is left out only if what is known of it does not match. */
static bool is_wanted(const struct filter *filter, const struct snapshot *snapshot,
                      const struct diagnosis *diagnosis)
{
    if (diagnosis->stream)
        return filter_matches(filter, snapshot, diagnosis->stream);
    return (filter->stream_id == FILTER_ANY_STREAM || !diagnosis->has_stream_id ||
            filter->stream_id == diagnosis->stream_id) &&
           (!filter->channel || !diagnosis->channel || strstr(diagnosis->channel, filter->channel));
}

/* Prints the first `most_shown` of those that are wanted, and returns all of those as JSON. */
static json_t *report(const struct filter *filter, const struct snapshot *snapshot, bool are_waits,
                      size_t most_shown)
{
    const struct diagnosis *all = are_waits ? snapshot->waits.items : snapshot->diagnoses.items;
    size_t count = are_waits ? snapshot->waits.count : snapshot->diagnoses.count;
    json_t *items = json_array();
    for (size_t i = 0; i < count; i++) {
        if (!is_wanted(filter, snapshot, &all[i]))
            continue;
        if (json_array_size(items) < most_shown)
            print_diagnosis(&all[i], are_waits);
        json_array_append_new(items, diagnosis_json(snapshot, &all[i]));
    }
    return items;
}

static bool matches_any_stream(const struct filter *filter, const struct snapshot *snapshot)
{
    ARRAY_EACH (const struct stream_entry, stream, &snapshot->streams)
        if (filter_matches(filter, snapshot, stream))
            return true;
    return false;
}

/* Whoever asks about particular streams expects them to flow, so then neither a stream that waits
 * nor the lack of any is good news. */
static enum status answer(const struct invocation *call, const struct filter *filter,
                          const struct snapshot *snapshot)
{
    bool is_particular = filter_is_set(filter);
    size_t most_waits = is_particular ? SIZE_MAX : MOST_WAITS_SHOWN;
    json_t *troubles = report(filter, snapshot, false, call->json ? 0 : SIZE_MAX);
    bool is_well = json_array_size(troubles) == 0;
    if (is_well && !is_particular && !call->json)
        puts("No stream is in trouble.");
    json_t *waits = report(filter, snapshot, true, call->json ? 0 : most_waits);
    size_t wait_count = json_array_size(waits);
    if (wait_count > most_waits && !call->json)
        printf("%zu more streams are waiting; see skua streams.\n", wait_count - most_waits);
    if (is_well && is_particular) {
        bool exists = matches_any_stream(filter, snapshot);
        is_well = exists && wait_count == 0;
        if (wait_count == 0 && !call->json)
            puts(exists ? "No such stream is in trouble." : "This driver has no such stream.");
    }
    json_t *document = json_pack("{so so so}", "driver", describe_driver_json(&snapshot->driver),
                                 "diagnoses", troubles, "waiting", waits);
    if (call->json)
        output_json(document);
    else
        json_decref(document);
    return is_well ? STATUS_OK : STATUS_FAILED;
}

static enum status run(struct invocation *call)
{
    int64_t interval_ns = 500 * MILLISECOND_NS;
    struct filter filter = FILTER_NONE;
    const struct cli_option options[] = {
        FILTER_OPTIONS(&filter),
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
    enum status status = answer(call, &filter, &snapshot);
    snapshot_free(&snapshot);
    return status;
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
