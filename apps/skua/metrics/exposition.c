#include "metrics/exposition.h"

#include "base/bits.h"
#include "metrics/components.h"
#include "metrics/samples.h"
#include "metrics/sealing.h"
#include "why/why.h"

static const struct system_metric {
    enum system_counter id;
    const char *name, *help;
} system_metrics[] = {
    {SYSTEM_BYTES_SENT, "sent_bytes_total", "Bytes of data and heartbeats sent."},
    {SYSTEM_BYTES_RECEIVED, "received_bytes_total", "Bytes of datagrams received."},
    {SYSTEM_NAKS_SENT, "naks_sent_total", "Requests for retransmission sent."},
    {SYSTEM_NAKS_RECEIVED, "naks_received_total", "Requests for retransmission received."},
    {SYSTEM_STATUS_MESSAGES_SENT, "status_messages_sent_total", "Status messages sent."},
    {SYSTEM_STATUS_MESSAGES_RECEIVED, "status_messages_received_total",
     "Status messages received."},
    {SYSTEM_STATUS_MESSAGES_REJECTED, "status_messages_rejected_total",
     "Status messages too far from the sender's position."},
    {SYSTEM_HEARTBEATS_SENT, "heartbeats_sent_total", "Heartbeat frames sent."},
    {SYSTEM_HEARTBEATS_RECEIVED, "heartbeats_received_total", "Heartbeat frames received."},
    {SYSTEM_RETRANSMITS_SENT, "retransmits_total", "Ranges sent again."},
    {SYSTEM_RETRANSMITTED_BYTES, "retransmitted_bytes_total", "Bytes sent again."},
    {SYSTEM_RETRANSMIT_OVERFLOWS, "retransmit_overflows_total",
     "NAKs dropped because too many retransmissions were pending."},
    {SYSTEM_FLOW_CONTROL_UNDER_RUNS, "flow_control_under_runs_total",
     "Datagrams dropped as behind the window."},
    {SYSTEM_FLOW_CONTROL_OVER_RUNS, "flow_control_over_runs_total",
     "Datagrams dropped as beyond the window."},
    {SYSTEM_SENDER_FLOW_CONTROL_LIMITS, "flow_control_limits_total",
     "Times that a sender ran into its flow control limit."},
    {SYSTEM_INVALID_PACKETS, "invalid_datagrams_total", "Datagrams dropped as malformed."},
    {SYSTEM_SHORT_SENDS, "short_sends_total", "Sends that the socket did not take in full."},
    {SYSTEM_LOSS_GAP_FILLS, "loss_gap_fills_total", "Gaps skipped on unreliable streams."},
    {SYSTEM_POSSIBLE_TTL_ASYMMETRY, "ttl_asymmetries_total",
     "Multicast set-up frames with a TTL above the receiver's."},
    {SYSTEM_ERROR_FRAMES_SENT, "error_frames_sent_total", "Error frames sent."},
    {SYSTEM_ERROR_FRAMES_RECEIVED, "error_frames_received_total", "Error frames received."},
    {SYSTEM_ERRORS, "errors_total", "Errors logged, repeats included."},
    {SYSTEM_CLIENT_TIMEOUTS, "client_timeouts_total", "Clients that fell silent and were dropped."},
    {SYSTEM_UNBLOCKED_PUBLICATIONS, "unblocked_publications_total",
     "Abandoned claims in logs that were padded over."},
    {SYSTEM_UNBLOCKED_COMMANDS, "unblocked_commands_total",
     "Abandoned claims in the command ring that were padded over."},
    {SYSTEM_PUBLICATIONS_REVOKED, "publications_revoked_total", "Publications revoked here."},
    {SYSTEM_IMAGES_REVOKED, "images_revoked_total", "Images whose publication was revoked."},
    {SYSTEM_IMAGES_REJECTED, "images_rejected_total", "Images rejected by subscribers."},
    {SYSTEM_FREE_FAILS, "log_free_failures_total", "Failures to unmap or delete a log."},
    {SYSTEM_RESOLUTION_CHANGES, "resolution_changes_total", "Names that moved to a new address."},
    {SYSTEM_BYTES_MAPPED, "mapped_bytes", "Bytes of files mapped."},
    {SYSTEM_RESOLVER_MAX_TIME, "longest_lookup_seconds", "The longest name look-up."},
    {SYSTEM_RESOLVER_OVER_THRESHOLD, "slow_lookups_total", "Name look-ups over their threshold."},
};

static void write_agents(FILE *out, const struct snapshot *snapshot, const char *name,
                         const char *help, const enum system_counter ids[3])
{
    static const char *const agents[] = {"conductor", "sender", "receiver"};
    write_family(out, name, help);
    for (size_t i = 0; i < COUNT_OF(agents); i++) {
        if (snapshot->system[ids[i]] == ABSENT)
            continue;
        fprintf(out, "skua_%s{agent=\"%s\"}", name, agents[i]);
        write_value(out, name, snapshot->system[ids[i]]);
    }
}

static void write_driver(FILE *out, const struct snapshot *snapshot)
{
    const struct driver_status *driver = &snapshot->driver;
    write_family(out, "driver_info", "Which driver this is.");
    fprintf(out, "skua_driver_info{implementation=\"%s\",version=\"%s\"} 1\n",
            driver->is_skua ? "skua" : "aeron", driver->version);
    write_family(out, "start_time_seconds", "When the driver started, since the epoch.");
    fprintf(out, "skua_start_time_seconds %.3f\n", (double)driver->start_time_ms / 1e3);
    write_single(out, "heartbeat_age_seconds", "Time since the driver's last sign of life.",
                 driver->heartbeat_age_ms * MILLISECOND_NS);
    write_single(out, "clients", "Clients that hold something.", (int64_t)snapshot->clients.count);
    write_single(out, "streams", "Publications, images and waiting subscriptions.",
                 (int64_t)snapshot->streams.count);
    write_single(out, "counters_used", "Slots in use in the counters file.",
                 snapshot->counters_used);
    write_single(out, "counters_capacity", "Slots in the counters file.",
                 snapshot->counter_capacity);
    write_single(out, "dropped_lines_total", "Lines that stdout, the trace or a hook did not take.",
                 snapshot->dropped_lines);
    for (size_t i = 0; i < COUNT_OF(system_metrics); i++)
        write_single(out, system_metrics[i].name, system_metrics[i].help,
                     snapshot->system[system_metrics[i].id]);
    write_agents(out, snapshot, "longest_cycle_seconds", "An agent's longest duty cycle.",
                 (enum system_counter[]){SYSTEM_CONDUCTOR_MAX_CYCLE_TIME,
                                         SYSTEM_SENDER_MAX_CYCLE_TIME,
                                         SYSTEM_RECEIVER_MAX_CYCLE_TIME});
    write_agents(out, snapshot, "slow_cycles_total", "Duty cycles over the agent's threshold.",
                 (enum system_counter[]){SYSTEM_CONDUCTOR_CYCLES_OVER_THRESHOLD,
                                         SYSTEM_SENDER_CYCLES_OVER_THRESHOLD,
                                         SYSTEM_RECEIVER_CYCLES_OVER_THRESHOLD});
    write_agents(out, snapshot, "queue_full_total", "Times that the queue to an agent was full.",
                 (enum system_counter[]){SYSTEM_CONDUCTOR_PROXY_FAILS, SYSTEM_SENDER_PROXY_FAILS,
                                         SYSTEM_RECEIVER_PROXY_FAILS});
}

static void write_storage(FILE *out, const char *directory)
{
    struct os_storage storage;
    struct error ignored;
    if (os_storage_describe(directory, &storage, &ignored) < 0 ||
        storage.capacity_length == INT64_MAX)
        return;
    write_single(out, "storage_size_bytes", "Size of the directory's file system.",
                 storage.capacity_length);
    write_single(out, "storage_free_bytes", "Free space in the directory's file system.",
                 storage.free_length);
}

struct stream_metric {
    const char *name, *help;
    int64_t value;
};

/* The name is NULL past the last one. */
static struct stream_metric stream_metric(const struct stream_entry *stream, size_t index)
{
    const struct stream_metric metrics[] = {
        {"stream_bytes_total", "Position published or received.", stream->position},
        {"stream_consumed_bytes_total", "Position of the slowest of the readers and the sender.",
         stream->consumed_position},
        {"stream_backlog_bytes", "Bytes not yet consumed.", stream->backlog_length},
        {"stream_unconnected",
         "1 if a publication has no receiver, or a subscription no publisher.",
         stream->state == STREAM_UNCONNECTED},
        {"stream_waiting", "1 if it is unconnected only because no peer has come to it yet.",
         stream->state == STREAM_UNCONNECTED && stream->trouble == TROUBLE_NONE},
        {"stream_back_pressured", "1 if the publisher is at its limit.",
         stream->state == STREAM_BACK_PRESSURED},
        {"stream_subscribers", "Subscriptions and spies on this driver.",
         (int64_t)stream->readers.count},
        {"stream_lost_bytes_total", "Bytes found missing, repaired or not.", stream->lost_length},
        {"stream_skipped_bytes_total", "Bytes of the session that subscribers never got.",
         stream->skipped_length},
        {"stream_naks_total", "NAKs received by a sender, or sent by a receiver.", stream->naks},
        {"stream_flow_control_limits_total", "Times that the sender ran into its limit.",
         stream->back_pressure_events},
        {0},
    };
    return metrics[index];
}

static void write_streams(FILE *out, const struct snapshot *snapshot)
{
    for (size_t i = 0;; i++) {
        struct stream_metric family = stream_metric(&(struct stream_entry){0}, i);
        if (!family.name)
            return;
        write_family(out, family.name, family.help);
        ARRAY_EACH (const struct stream_entry, stream, &snapshot->streams) {
            int64_t value = stream_metric(stream, i).value;
            if (value == ABSENT)
                continue;
            begin_stream_sample(out, family.name, stream);
            fprintf(out, "} %jd\n", (intmax_t)value);
        }
    }
}

static void write_readers(FILE *out, const struct snapshot *snapshot)
{
    const char *name = "subscriber_lag_bytes";
    write_family(out, name, "How far a subscription is behind a stream.");
    ARRAY_EACH (const struct stream_entry, stream, &snapshot->streams) {
        ARRAY_EACH (const struct stream_reader, reader, &stream->readers) {
            const struct client_entry *client = snapshot_client(snapshot, reader->client_id);
            begin_stream_sample(out, name, stream);
            fprintf(out, ",subscription_id=\"%jd\",client=", (intmax_t)reader->subscription_id);
            write_quoted(out, client ? client->name : "");
            fprintf(out, "} %jd\n", (intmax_t)reader_lag_length(stream, reader));
        }
    }
}

static struct stream_metric peer_metric(const struct stream_entry *stream,
                                        const struct stream_peer *peer, size_t index)
{
    const struct stream_metric metrics[] = {
        {"peer_round_trip_seconds", "The round trip to a receiver or source.", peer->round_trip_ns},
        {"peer_silence_seconds", "Time since it was last heard.", peer->silence_ns},
        {"peer_lag_bytes", "How far the receiving end is behind the sending end.",
         peer_lag_length(stream, peer)},
        {"peer_window_bytes", "The receiving end's window.", peer->window_length},
        {0},
    };
    return metrics[index];
}

/* Two receivers on one host can have the same address, so a peer's id is a label too. */
static void write_peers(FILE *out, const struct snapshot *snapshot)
{
    struct stream_metric family;
    for (size_t i = 0;
         (family = peer_metric(&(struct stream_entry){0}, &(struct stream_peer){0}, i)).name; i++) {
        write_family(out, family.name, family.help);
        ARRAY_EACH (const struct stream_entry, stream, &snapshot->streams) {
            ARRAY_EACH (const struct stream_peer, peer, &stream->peers) {
                int64_t value = peer_metric(stream, peer, i).value;
                if (value == ABSENT)
                    continue;
                begin_stream_sample(out, family.name, stream);
                fprintf(out, ",peer=\"%s\",peer_id=\"%jd\"}", address_text(&peer->address).text,
                        (intmax_t)peer->id);
                write_value(out, family.name, value);
            }
        }
    }
}

static void write_drops(FILE *out, const struct snapshot *snapshot)
{
    const char *name = "socket_drops_total";
    write_family(out, name, "Datagrams that the kernel dropped at an endpoint's full sockets.");
    ARRAY_EACH (const struct endpoint_entry, endpoint, &snapshot->endpoints) {
        fprintf(out, "skua_%s{side=\"%s\",endpoint_id=\"%jd\",channel=", name,
                endpoint->receives ? "receive" : "send", (intmax_t)endpoint->id);
        write_quoted(out, endpoint->channel);
        fputc('}', out);
        write_value(out, name, endpoint->drop_count);
    }
}

static void write_history(FILE *out, const struct snapshot *snapshot)
{
    const int64_t *counts = snapshot->event_counts;
    write_single(out, "take_overs_total", "Live take-overs.", counts[HISTORY_TOOK_OVER]);
    write_single(out, "recoveries_total", "Crashes that were recovered from.",
                 counts[HISTORY_RECOVERED]);
    write_single(out, "cut_offs_total", "Untethered subscribers that were cut off.",
                 counts[HISTORY_CUT_OFF]);
    write_single(out, "evictions_total", "Subscribers that were evicted.", counts[HISTORY_EVICTED]);
    write_single(out, "peer_timeouts_total", "Receivers and images that timed out.",
                 saturating_add(counts[HISTORY_IMAGE_TIMED_OUT],
                                saturating_add(counts[HISTORY_RECEIVER_TIMED_OUT],
                                               counts[HISTORY_MEMBER_TIMED_OUT])));
    const char *name = "skipped_bytes_total";
    write_family(out, name, "Bytes that subscribers never got.");
    for (int32_t reason = REASON_SILENCE; reason <= LAST_REASON_TO_SKIP; reason++) {
        if (!history_reason_is_known(reason))
            continue;
        fprintf(out, "skua_%s{reason=\"%s\"}", name, history_reason_name(reason));
        write_value(out, name, snapshot->skipped_lengths[reason]);
    }
}

int exposition_write(const struct exposition *exposition, FILE *out, struct error *err)
{
    struct snapshot snapshot;
    bool up = snapshot_take(&snapshot, exposition->directory, NULL, err) == 0 &&
              driver_status_check(&snapshot.driver, exposition->directory, err) == 0;
    write_single(out, "up", "1 if a driver is running in the directory.", up);
    if (up) {
        write_driver(out, &snapshot);
        write_storage(out, exposition->directory);
        write_sealing_metrics(out, exposition->directory);
        write_components(out, exposition->directory);
    }
    if (up && snapshot.has_history)
        write_history(out, &snapshot);
    if (up && !exposition->without_streams) {
        why_explain(&snapshot, exposition->directory);
        write_drops(out, &snapshot);
        write_peers(out, &snapshot);
        write_streams(out, &snapshot);
        write_readers(out, &snapshot);
    }
    snapshot_free(&snapshot);
    return up ? 0 : -1;
}
