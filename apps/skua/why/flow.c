/* Why a connected stream is held up, or loses datagrams. */
#include "why/inquiry.h"

#include "model/describe.h"
#include "model/trouble.h"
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
    char how[128];
    snprintf(how, sizeof how, "reads more slowly than the publisher writes, at %s a second",
             text_rounded_size(stream->out_bytes_per_second).text);
    if (stream->trouble == TROUBLE_STALLED)
        snprintf(how, sizeof how, "has read nothing for %s",
                 inquiry_age(inquiry, stall_of(inquiry, reader)).text);
    struct diagnosis *diagnosis = diagnose(
        inquiry, stream, "slow-subscriber",
        "%s %jd of %s holds the stream back: it is %s behind, and %s.",
        reader->is_spy ? "Spy subscription" : "Subscription", (intmax_t)reader->subscription_id,
        describe_client(inquiry->snapshot, reader->client_id).text,
        text_rounded_size(reader_lag_length(stream, reader)).text, how);
    if (reader->is_untethered)
        prescribe(diagnosis, "Make that client poll faster. It is untethered, so the driver will "
                             "cut it off if it stays this far behind.");
    else
        prescribe(diagnosis,
                  "Make that client poll, or close it, or cut it off with 'skua evict %jd'; with "
                  "tether=false it would be left behind by itself.",
                  (intmax_t)reader->subscription_id);
}

static bool blame_readers(struct inquiry *inquiry, const struct stream_entry *stream)
{
    bool found = false;
    ARRAY_EACH (const struct stream_reader, reader, &stream->readers) {
        if (!reader_is_slowest(stream, reader))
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
    prescribe(diagnosis,
              "Run skua why on that host, to see whether a subscriber is slow or "
              "nothing arrives. On a long path, subscribe there with cc=adaptive and no rcv-wnd, "
              "or on a stock driver with a larger rcv-wnd.");
}

/* A status message says only how far the receiver's subscribers have come, not why no further. */
void explain_stuck_receiver(struct inquiry *inquiry, const struct stream_entry *stream)
{
    ARRAY_EACH (const struct stream_peer, peer, &stream->peers) {
        if (peer->is_stuck)
            prescribe(diagnose(inquiry, stream, "slow-receiver",
                               "The receiver at %s is heard, but has taken none of the last %s: "
                               "its subscribers have stopped, or what this host sends does not "
                               "reach it.",
                               address_text(&peer->address).text,
                               text_rounded_size(peer_lag_length(stream, peer)).text),
                      "Run skua why on that host, which can tell the two apart.");
    }
}

static void blame_gap(struct inquiry *inquiry, const struct stream_entry *stream)
{
    struct short_text backlog = text_rounded_size(stream->backlog_length);
    struct diagnosis *diagnosis =
        stream->kind == STREAM_RECEIVE
            ? diagnose(inquiry, stream, "unrepaired-gap",
                       "A gap at position %s is not being repaired, and holds up %s.",
                       output_grouped(stream->position).text, backlog.text)
            : diagnose(inquiry, stream, "unrepaired-gap",
                       "A receiver keeps asking for data that does not reach it, and %s waits to "
                       "be sent.",
                       backlog.text);
    prescribe(diagnosis,
              "Check that the path carries datagrams of the stream's mtu, %d bytes, or publish "
              "with a lower mtu. Check too that the sender still runs, and that NAKs reach it.",
              stream->mtu_length);
}

void explain_held_up(struct inquiry *inquiry, const struct stream_entry *stream,
                     bool is_path_blamed)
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
    } else if (blame_readers(inquiry, stream) || is_path_blamed ||
               stream->trouble == TROUBLE_LOSING) {
        return;
    } else if (stream->kind == STREAM_RECEIVE ||
               (stream->trouble == TROUBLE_STALLED && stream->new_naks > 0)) {
        blame_gap(inquiry, stream);
    } else if (stream->kind == STREAM_SEND && stream->backlog_length > 0) {
        blame_receiver(inquiry, stream);
    } else {
        prescribe(diagnose(inquiry, stream, "slow-driver",
                           "Everything has been consumed, but the driver has not raised the "
                           "publisher's limit."),
                  "See skua errors, and whether the driver gets enough CPU time.");
    }
}

/* The kernel counts a socket's drops from its opening on, so the count alone proves nothing about
 * now. A stock driver does not say when it last rose, which leaves what this look has seen. */
static bool has_overflowed(const struct inquiry *inquiry, const struct stream_entry *stream)
{
    const struct endpoint_entry *endpoint = stream->endpoint;
    if (!endpoint)
        return false;
    if (endpoint->is_dropping || inquiry_clue(inquiry, FINDING_SOCKET_OVERFLOW, endpoint->id))
        return true;
    return !inquiry->snapshot->driver.is_skua && endpoint->drop_count > 0 &&
           stream->new_lost_length == 0;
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
                  "so-rcvbuf=%s, or lower rcv-wnd if it is set.",
                  (intmax_t)wanted, text_size(wanted).text);
    else
        prescribe(diagnosis,
                  "Subscribe with so-rcvbuf=%s, which net.core.rmem_max allows, or lower "
                  "rcv-wnd if it is set.",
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
    if (has_overflowed(inquiry, stream) || stream->trouble == TROUBLE_AT_RISK)
        explain_buffer(inquiry, stream, stream->endpoint ? stream->endpoint->drop_count : 0);
    else
        prescribe(diagnose(inquiry, stream, "network-loss",
                           "Datagrams go missing before they reach this socket: %s so far.",
                           text_rounded_size(stream->lost_length).text),
                  "Look for drops on the path (ip -s link, ethtool -S). If a link is full, "
                  "subscribe with cc=adaptive and no rcv-wnd, or on a stock driver with cc=cubic.");
}
