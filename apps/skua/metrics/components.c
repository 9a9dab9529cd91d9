#include "metrics/components.h"

#include "base/bits.h"
#include "metrics/samples.h"

/* What a counter's key begins with. */
enum key_kind { ARCHIVE_ID, RECORDING_ID, CLUSTER_ID };

static const struct component_metric {
    int32_t type_id;
    enum key_kind key;
    const char *name, *help;
} metrics[] = {
    {100, RECORDING_ID, "archive_recorded_bytes_total", "Position of an active recording."},
    {101, ARCHIVE_ID, "archive_errors_total", "Errors of the Archive."},
    {102, ARCHIVE_ID, "archive_control_sessions", "Clients of the Archive."},
    {103, ARCHIVE_ID, "archive_longest_cycle_seconds", "An Archive agent's longest duty cycle."},
    {104, ARCHIVE_ID, "archive_slow_cycles_total", "Its duty cycles over their threshold."},
    {105, ARCHIVE_ID, "archive_longest_write_seconds", "The longest write to a recording."},
    {106, ARCHIVE_ID, "archive_written_bytes_total", "Bytes written to recordings."},
    {107, ARCHIVE_ID, "archive_write_seconds_total", "Time spent writing them."},
    {108, ARCHIVE_ID, "archive_longest_read_seconds", "The longest read for a replay."},
    {109, ARCHIVE_ID, "archive_read_bytes_total", "Bytes read for replays."},
    {110, ARCHIVE_ID, "archive_read_seconds_total", "Time spent reading them."},
    {111, ARCHIVE_ID, "archive_recordings", "Active recordings."},
    {112, ARCHIVE_ID, "archive_replays", "Active replays."},
    {200, CLUSTER_ID, "cluster_state", "The consensus module's state; 1 is active."},
    {201, CLUSTER_ID, "cluster_role", "The node's role: 0 follower, 1 candidate, 2 leader."},
    {203, CLUSTER_ID, "cluster_committed_bytes_total", "The log's commit position."},
    {205, CLUSTER_ID, "cluster_snapshots_total", "Snapshots taken."},
    {207, CLUSTER_ID, "cluster_election_state", "The state of the election; 17 if there is none."},
    {212, CLUSTER_ID, "cluster_errors_total", "Errors of the consensus module."},
    {213, CLUSTER_ID, "cluster_client_timeouts_total", "Cluster clients that timed out."},
    {215, CLUSTER_ID, "cluster_service_errors_total", "Errors of a clustered service."},
    {216, CLUSTER_ID, "cluster_longest_cycle_seconds", "The consensus module's longest cycle."},
    {218, CLUSTER_ID, "cluster_service_longest_cycle_seconds", "A service's longest cycle."},
    {238, CLUSTER_ID, "cluster_elections_total", "Elections that the node has taken part in."},
    {239, CLUSTER_ID, "cluster_leadership_term", "The id of the leadership term."},
};

/* Several agents or services can have counters of one type and key, so the counter's id is a label
 * too. */
static void write_sample(FILE *out, const struct component_metric *metric,
                         const struct counter_info *info)
{
    static const char *const labels[] = {
        [ARCHIVE_ID] = "archive_id", [RECORDING_ID] = "recording_id", [CLUSTER_ID] = "cluster_id"};
    int64_t key;
    memcpy(&key, info->key.bytes, sizeof key);
    fprintf(out, "skua_%s{%s=\"%jd\",counter_id=\"%d\"}", metric->name, labels[metric->key],
            (intmax_t)(metric->key == CLUSTER_ID ? (int32_t)key : key), info->id);
    write_value(out, metric->name, info->value);
}

void write_components(FILE *out, const char *directory)
{
    struct driver_files files;
    struct error ignored;
    if (driver_files_open(&files, directory, &ignored) < 0)
        return;
    ARRAY(struct counter_info) found = {0};
    struct counter_info info;
    for (int32_t id = 0; counters_next(&files.cnc.counters, id, &info); id = info.id + 1) {
        if (info.type_id >= metrics[0].type_id &&
            info.type_id <= metrics[COUNT_OF(metrics) - 1].type_id)
            ARRAY_PUSH(&found, info);
    }
    driver_files_close(&files);

    for (const struct component_metric *metric = metrics; metric < metrics + COUNT_OF(metrics);
         metric++) {
        write_family(out, metric->name, metric->help);
        ARRAY_EACH (const struct counter_info, counter, &found) {
            if (counter->type_id == metric->type_id)
                write_sample(out, metric, counter);
        }
    }
    ARRAY_FREE(&found);
}
