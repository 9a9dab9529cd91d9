/* Why a connected stream is held up, or loses datagrams. */
#include "why/inquiry.h"

#include "machine.h"
#include "model/describe.h"
#include "output.h"

static bool explain_storage(struct inquiry *inquiry, const struct stream_entry *stream)
{
    if (!inquiry_clue(inquiry, FINDING_NO_STORAGE, stream->registration_id))
        return false;
    struct os_storage storage = {0};
    struct error ignored;
    os_storage_describe(inquiry->path, &storage, &ignored);
    prescribe(diagnose(inquiry, stream, "storage-full",
                       "Its log cannot get storage: the file system of %s has %s free of %s.",
                       inquiry->path, text_rounded_size(storage.free_length).text,
                       text_rounded_size(storage.capacity_length).text),
              "Free some space there or enlarge it, and the stream goes on by itself. A lower "
              "term-length needs less.");
    return true;
}

static const struct clue *stall_of(const struct inquiry *inquiry,
                                   const struct stream_reader *reader)
{
    ARRAY_EACH (const struct clue, clue, &inquiry->clues)
        if (clue->finding.kind == FINDING_STALLED_READER &&
            clue->finding.other_id == reader->counter_id)
            return clue;
    return NULL;
}

static void blame_reader(struct inquiry *inquiry, const struct stream_entry *stream,
                         const struct stream_reader *reader)
{
    char how[64] = "reads more slowly than the publisher writes";
    if (stream->trouble == TROUBLE_STALLED)
        snprintf(how, sizeof how, "has read nothing for %s",
                 inquiry_age(inquiry, stall_of(inquiry, reader)).text);
    struct diagnosis *diagnosis = diagnose(
        inquiry, stream, "slow-subscriber",
        "%s %jd of %s holds the stream back: it is %s behind, and %s.",
        reader->is_spy ? "Spy subscription" : "Subscription", (intmax_t)reader->subscription_id,
        describe_client(inquiry->snapshot, reader->client_id).text,
        text_rounded_size(reader_lag_length(stream, reader)).text, how);
    prescribe(diagnosis, "Make that client poll, or close it; with tether=false it would be left "
                         "behind instead.");
}

static bool blame_readers(struct inquiry *inquiry, const struct stream_entry *stream)
{
    bool found = false;
    /* A publisher may be a message ahead of what can be sent. So a spy that has read all that was
     * sent is not counted as behind. */
    int64_t level = stream->kind == STREAM_SEND ? stream->sender_position : stream->position;
    ARRAY_EACH (const struct stream_reader, reader, &stream->readers) {
        if (reader->is_resting || reader->position != stream->consumed_position ||
            reader->position >= level)
            continue;
        blame_reader(inquiry, stream, reader);
        found = true;
    }
    return found;
}

static void blame_receiver(struct inquiry *inquiry, const struct stream_entry *stream)
{
    const struct clue *clue = inquiry_clue(inquiry, FINDING_SLOW_RECEIVER, stream->registration_id);
    struct short_text backlog = text_rounded_size(stream->backlog_length);
    char who[96] = "A receiver";
    if (clue)
        snprintf(who, sizeof who, "The receiver at %s", address_text(&clue->finding.address).text);
    struct diagnosis *diagnosis =
        stream->trouble == TROUBLE_STALLED
            ? diagnose(inquiry, stream, "slow-receiver",
                       "%s has not opened its window for %s, and %s waits to be sent.", who,
                       inquiry_age(inquiry, clue).text, backlog.text)
            : diagnose(inquiry, stream, "slow-receiver",
                       "%s, or the path to it, takes only %s a second, and %s waits to be sent.",
                       who, text_rounded_size(stream->out_bytes_per_second).text, backlog.text);
    prescribe(diagnosis, "Run skua why on that host, to see which subscriber is slow. On a long "
                         "path, a larger rcv-wnd there allows more.");
}

void explain_held_up(struct inquiry *inquiry, const struct stream_entry *stream)
{
    if (explain_storage(inquiry, stream))
        return;
    if (stream->awaits_commit && stream->trouble == TROUBLE_STALLED) {
        prescribe(diagnose(inquiry, stream, "unfinished-message",
                           "A publisher has claimed the space at position %s, and has not finished "
                           "its message.",
                           output_grouped(stream->consumed_position).text),
                  "Commit or abort every claim. If the publisher has died, the driver skips the "
                  "claim after aeron.publication.unblock.timeout.");
    } else if (blame_readers(inquiry, stream)) {
        return;
    } else if (stream->kind == STREAM_SEND && stream->backlog_length > 0) {
        blame_receiver(inquiry, stream);
    } else if (stream->kind == STREAM_RECEIVE) {
        prescribe(diagnose(inquiry, stream, "unrepaired-gap",
                           "A gap at position %s is not being repaired, and holds up %s.",
                           output_grouped(stream->position).text,
                           text_rounded_size(stream->backlog_length).text),
                  "Check that the sender still runs and that NAKs reach it, and that the path "
                  "carries datagrams of the stream's mtu.");
    } else {
        prescribe(diagnose(inquiry, stream, "slow-driver",
                           "Everything has been consumed, but the driver has not raised the "
                           "publisher's limit."),
                  "See skua errors, and whether the driver gets enough CPU time.");
    }
}

static int64_t count_drops(struct inquiry *inquiry, const struct endpoint_entry *endpoint)
{
    int64_t pid = inquiry->snapshot->driver.pid, drops = 0;
    if (!endpoint)
        return 0;
    if (inquiry->network_pid == ABSENT)
        inquiry->network_pid = driver_files_are_mapped_by(inquiry->path, pid) ? pid : 0;
    ARRAY_EACH (const uint16_t, port, &endpoint->ports)
        drops += machine_udp_drops(inquiry->network_pid, *port);
    return drops;
}

/* The kernel charges a datagram for more than its length, so a buffer only as large as the window
 * can still overflow. */
static void explain_buffer(struct inquiry *inquiry, const struct stream_entry *stream,
                           int64_t drops)
{
    int64_t limit =
        stream->buffer_limit > 0 ? stream->buffer_limit : machine_sysctl("net.core.rmem_max");
    int64_t wanted = stream->window_length > stream->buffer_length
                         ? stream->window_length
                         : 2 * max_i64(stream->buffer_length, 128 * KIB);
    char sizes[128] = "";
    if (stream->window_length > 0 && stream->buffer_length > 0)
        snprintf(sizes, sizeof sizes, "The window is %s and the socket buffer %s. ",
                 text_rounded_size(stream->window_length).text,
                 text_rounded_size(stream->buffer_length).text);
    struct diagnosis *diagnosis =
        diagnose(inquiry, stream, "small-buffer",
                 "%sThe kernel allows a buffer of %s, and has dropped %s datagrams at this one.",
                 sizes, text_rounded_size(limit).text, output_grouped(drops).text);
    if (wanted > limit)
        prescribe(diagnosis,
                  "Run 'sysctl -w net.core.rmem_max=%jd' and subscribe again with "
                  "so-rcvbuf=%s, or lower rcv-wnd.",
                  (intmax_t)wanted, text_size(wanted).text);
    else
        prescribe(diagnosis,
                  "Subscribe with so-rcvbuf=%s, which net.core.rmem_max allows, or lower "
                  "rcv-wnd.",
                  text_size(wanted).text);
}

void explain_loss(struct inquiry *inquiry, const struct stream_entry *stream)
{
    if (stream->kind == STREAM_SEND) {
        prescribe(diagnose(inquiry, stream, "network-loss",
                           "Receivers miss datagrams: they sent %s NAKs in %.1f s.",
                           output_grouped(stream->new_naks).text,
                           (double)inquiry->snapshot->interval_ns / 1e9),
                  "Run skua why on their hosts, to see whether their kernels drop them.");
        return;
    }
    int64_t drops = count_drops(inquiry, stream->endpoint);
    if (drops > 0 || stream->trouble == TROUBLE_AT_RISK)
        explain_buffer(inquiry, stream, drops);
    else
        prescribe(diagnose(inquiry, stream, "network-loss",
                           "Datagrams go missing before they reach this socket: %s so far.",
                           text_rounded_size(stream->lost_length).text),
                  "Look for drops on the path (ip -s link, ethtool -S). If a link is full, "
                  "subscribe with cc=cubic or a lower rcv-wnd.");
}
