/* skua events: what has happened to the driver, its clients and its streams. */
#include "model/events.h"
#include "commands.h"
#include "common/interrupt.h"
#include "common/timing.h"
#include "model/filter.h"
#include "os/clock.h"
#include "output.h"
#include "report.h"

#define FOLLOW_INTERVAL_NS (100 * MILLISECOND_NS)

struct reading {
    const struct invocation *call;
    struct filter filter;
    int64_t earliest_ms;
    int64_t serial; /* Of the last entry that has been seen. */
    json_t *items;  /* NULL while following, when each entry is printed as it comes. */
};

/* A client gives its name only after it has connected, so its first entry has none. */
static void fill_in_names(history_entries *entries, const char *path)
{
    struct snapshot snapshot = {0};
    struct error ignored;
    snapshot_take(&snapshot, path, NULL, &ignored);
    const struct history_entry *end = entries->items + entries->count;
    ARRAY_EACH (struct history_entry, entry, entries) {
        if (entry->kind != HISTORY_CLIENT_CONNECTED)
            continue;
        const struct history_entry *later = entry + 1;
        while (later < end && later->kind != HISTORY_STARTED &&
               !(event_has_client(later) && later->client_id == entry->client_id))
            later++;
        const struct client_entry *client = snapshot_client(&snapshot, entry->client_id);
        if (later == end && client)
            memcpy(entry->text, client->name, sizeof entry->text);
        else if (later < end && later->kind != HISTORY_STARTED)
            memcpy(entry->text, later->text, sizeof entry->text);
    }
    snapshot_free(&snapshot);
}

static bool is_of_client(const struct history_entry *entry, const char *client)
{
    char *end;
    int64_t id = strtoll(client, &end, 10);
    bool is_id = end != client && *end == '\0';
    return event_has_client(entry) &&
           (is_id ? id == entry->client_id : strstr(entry->text, client) != NULL);
}

/* What happens to the driver concerns every stream and client, so no filter hides it. */
static bool is_wanted(const struct reading *reading, const struct history_entry *entry)
{
    const struct filter *filter = &reading->filter;
    if (entry->time_ms < reading->earliest_ms)
        return false;
    if (!event_has_stream(entry) && !event_has_client(entry))
        return true;
    return (filter->stream_id == FILTER_ANY_STREAM ||
            (event_has_stream(entry) && entry->stream_id == filter->stream_id)) &&
           (!filter->channel || strstr(entry->channel, filter->channel)) &&
           (!filter->client || is_of_client(entry, filter->client));
}

static void show(const struct reading *reading, const struct history_entry *entry)
{
    if (!reading->call->json)
        printf("%s  %-18s  %s%s%s\n", output_time(entry->time_ms).text,
               history_kind_name(entry->kind), describe_event(entry).text,
               entry->channel[0] ? "; channel=" : "", entry->channel);
    else if (reading->items)
        json_array_append_new(reading->items, describe_event_json(entry));
    else
        output_json(describe_event_json(entry));
}

/* Opens the file afresh, since a cold start makes a new one. */
static int show_new(struct reading *reading, struct error *err)
{
    struct viewed_history viewed;
    if (events_open(&viewed, reading->call->dir, err) < 0)
        return -1;
    history_entries entries = {0};
    int64_t last = events_read(&viewed, reading->serial, &entries);
    /* A cold start that finds no history begins to count again. */
    if (last < reading->serial && atomic_load(&viewed.history.header->kind_counts[HISTORY_STARTED]))
        events_read(&viewed, reading->serial = 0, &entries);
    events_close(&viewed);
    if (entries.count == 0)
        return 0;

    last = entries.items[entries.count - 1].serial;
    int64_t missed = last - reading->serial - (int64_t)entries.count;
    if (missed > 0)
        fprintf(stderr, "skua events: %jd events have been overwritten by later ones\n",
                (intmax_t)missed);
    fill_in_names(&entries, reading->call->dir);
    ARRAY_EACH (const struct history_entry, entry, &entries)
        if (is_wanted(reading, entry))
            show(reading, entry);
    reading->serial = last;
    ARRAY_FREE(&entries);
    return 0;
}

static enum status follow(struct reading *reading)
{
    struct error ignored; /* The directory may be between two drivers. */
    interrupt_catch_signals();
    while (fflush(stdout) == 0 && !interrupt_has_come()) {
        timing_sleep(FOLLOW_INTERVAL_NS);
        show_new(reading, &ignored);
    }
    return STATUS_OK;
}

static enum status run(struct invocation *call)
{
    bool follows = false;
    int64_t since_ns = -1;
    struct reading reading = {.call = call, .filter = FILTER_NONE};
    const struct cli_option options[] = {
        {"follow", NULL, "Go on printing events as they happen.", .flag = &follows},
        {"since", "TIME", "Only events that are no older than this.", .duration_ns = &since_ns},
        FILTER_OPTIONS(&reading.filter),
        {0},
    };
    cli_parse(call, options);
    reading.earliest_ms = since_ns < 0 ? 0 : os_epoch_ms() - since_ns / MILLISECOND_NS;
    struct error err;
    struct driver_files files;
    if (driver_files_open(&files, call->dir, &err) < 0)
        return cli_fail(call, STATUS_NO_DRIVER, &err);
    struct driver_status status = driver_files_status(&files, DEFAULT_DRIVER_TIMEOUT_MS);
    driver_files_close(&files);

    reading.items = follows ? NULL : json_array();
    if (show_new(&reading, &err) < 0) {
        json_decref(reading.items);
        return cli_fail(call, STATUS_FAILED, &err);
    }
    return follows ? follow(&reading) : report_finish(call, &status, "events", reading.items);
}

const struct cli_command events_command = {
    .name = "events",
    .summary = "Print what has happened: connects, time-outs, skips, take-overs",
    .description =
        "Prints the driver's history, oldest first, with times in UTC. It is kept in the\n"
        "directory, so it outlasts a crash. When it is full, the oldest events make way.\n"
        "With --follow and --json, each event is an object on a line of its own.",
    .example = "skua events --since 600s --follow",
    .takes_dir = true,
    .takes_json = true,
    .run = run,
};
