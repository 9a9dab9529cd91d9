/* skua evict: cuts one subscriber off a stream. */
#include "commands.h"
#include "common/timing.h"
#include "model/describe.h"
#include "model/filter.h"
#include "orders/ask.h"

#include <stdio.h>

#define ANY_SUBSCRIPTION (-1)
#define POLL_INTERVAL_NS (100 * MILLISECOND_NS)

struct target {
    const struct stream_entry *stream;
    const struct stream_reader *reader;
};

struct eviction {
    struct filter filter;
    int64_t subscription_id;
    struct snapshot snapshot;
    ARRAY(struct target) targets; /* A subscription has a reader in each session of its stream. */
};

static void find_targets(struct eviction *eviction)
{
    const struct snapshot *snapshot = &eviction->snapshot;
    ARRAY_EACH (const struct stream_entry, stream, &snapshot->streams) {
        if (stream->kind == STREAM_WAITING || !filter_matches(&eviction->filter, snapshot, stream))
            continue;
        ARRAY_EACH (const struct stream_reader, reader, &stream->readers) {
            if (!reader->is_resting &&
                filter_matches_client(&eviction->filter, snapshot, reader->client_id) &&
                (eviction->subscription_id == ANY_SUBSCRIPTION ||
                 eviction->subscription_id == reader->subscription_id))
                ARRAY_PUSH(&eviction->targets, (struct target){stream, reader});
        }
    }
}

static int check_targets(const struct eviction *eviction, struct error *err)
{
    if (eviction->targets.count == 0)
        return error_set(err, 0, "no subscriber that reads a stream matches; see skua streams");
    bool is_one = true;
    ARRAY_EACH (const struct target, target, &eviction->targets)
        is_one &=
            target->reader->subscription_id == eviction->targets.items->reader->subscription_id;
    if (is_one)
        return 0;
    error_record(err, ERROR_GENERIC, 0, "several subscribers match; choose one of these:");
    ARRAY_EACH (const struct target, target, &eviction->targets)
        error_append(err, "\nskua evict %jd  for %s on stream %d%s",
                     (intmax_t)target->reader->subscription_id,
                     describe_client(&eviction->snapshot, target->reader->client_id).text,
                     target->stream->stream_id,
                     describe_reader(target->stream, target->reader).text);
    return -1;
}

static bool still_lingers(const struct snapshot *snapshot, int64_t subscription_id)
{
    ARRAY_EACH (const struct stream_entry, stream, &snapshot->streams)
        ARRAY_EACH (const struct stream_reader, reader, &stream->readers)
            if (reader->subscription_id == subscription_id && reader->is_evicted &&
                !reader->is_resting)
                return true;
    return false;
}

/* The subscriber may be in the middle of a message, so the driver leaves it that for a while. */
static enum status await_release(const struct invocation *call, int64_t subscription_id,
                                 int64_t timeout_ns)
{
    int64_t deadline_ns = saturating_add(timing_now_ns(), timeout_ns);
    for (;; timing_sleep(POLL_INTERVAL_NS)) {
        struct error err;
        struct snapshot snapshot;
        if (snapshot_take(&snapshot, call->dir, NULL, &err) < 0)
            return cli_fail(call, STATUS_NO_DRIVER, &err);
        bool lingers = still_lingers(&snapshot, subscription_id);
        snapshot_free(&snapshot);
        if (!lingers || timing_now_ns() >= deadline_ns) {
            puts(lingers ? "It holds the stream until its untethered linger time-out has passed."
                         : "The stream no longer waits for it.");
            return STATUS_OK;
        }
    }
}

static enum status evict(const struct invocation *call, const struct eviction *eviction,
                         int64_t timeout_ns)
{
    struct order order = {.kind = ORDER_EVICT};
    ARRAY_EACH (const struct target, target, &eviction->targets) {
        struct order_answer answer;
        order.source_id = target->stream->registration_id;
        order.subscription_id = target->reader->subscription_id;
        enum status status = ask_driver(call, order, &answer);
        if (status != STATUS_OK)
            return status;
        printf("Evicted %s from stream %d, session %d%s.\n",
               describe_client(&eviction->snapshot, target->reader->client_id).text,
               target->stream->stream_id, target->stream->session_id,
               describe_reader(target->stream, target->reader).text);
    }
    fflush(stdout);
    return await_release(call, order.subscription_id, timeout_ns);
}

static enum status run(struct invocation *call)
{
    struct eviction eviction = {.filter = FILTER_NONE, .subscription_id = ANY_SUBSCRIPTION};
    int64_t timeout_ns = 15 * SECOND_NS;
    const struct cli_option options[] = {
        FILTER_OPTIONS(&eviction.filter),
        {"timeout", "TIME", "How long to wait until the stream lets go of it (15s).",
         .duration_ns = &timeout_ns},
        {0},
    };
    cli_parse(call, options);
    if (call->argc > 0)
        eviction.subscription_id =
            cli_number(call, "the subscription id", call->argv[0], 0, INT64_MAX);
    if (!eviction.filter.client && eviction.subscription_id == ANY_SUBSCRIPTION)
        cli_usage_error(call, "say whom to evict, by a subscription id or with --client");
    struct error err;
    if (snapshot_take(&eviction.snapshot, call->dir, NULL, &err) < 0)
        return cli_fail(call, STATUS_NO_DRIVER, &err);
    find_targets(&eviction);
    enum status status = check_targets(&eviction, &err) < 0 ? cli_fail(call, STATUS_FAILED, &err)
                                                            : evict(call, &eviction, timeout_ns);
    ARRAY_FREE(&eviction.targets);
    snapshot_free(&eviction.snapshot);
    return status;
}

const struct cli_command evict_command = {
    .name = "evict",
    .summary = "Cut one subscriber off a stream, so that the others move again",
    .operands = "[SUBSCRIPTION]",
    .max_operands = 1,
    .description =
        "Give the id that skua why or skua clients shows, or options that single out one\n"
        "subscription. Its client sees its images go, as if it were untethered, and gets\n"
        "those sessions back only by subscribing again. Only the driver's user or root may\n"
        "do this.",
    .example = "skua evict --stream 1001 --client risk-report",
    .takes_dir = true,
    .run = run,
};
