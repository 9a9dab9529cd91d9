/* What the driver's history says: peers that it has given up on, data that subscribers never got,
 * subscribers that were cut off, and crashes. The streams concerned may be gone by now. */
#include "why/inquiry.h"

#include "model/describe.h"
#include "output.h"

/* An incident that is over is still reported for this long. */
#define RECENT_MS 60000

/* A server whose last client died looks just like a subscriber whose feed did. So a stream that
 * others come to is in trouble for this long, in which an alert fires, and then waits again. */
#define DESERTED_MS (15 * INT64_C(60000))

/* What was sent to a dead driver's sockets is found missing within this time of its recovery. */
#define CRASH_LOSS_MS 2000

static int64_t age_ms(const struct inquiry *inquiry, int64_t time_ms)
{
    return max_i64(inquiry->snapshot->taken_ms - max_i64(time_ms, 0), 0);
}

static bool is_recent(const struct inquiry *inquiry, int64_t time_ms)
{
    return age_ms(inquiry, time_ms) < RECENT_MS;
}

/* Puts the latest diagnosis down to a stream, or else to what the history knows of one. */
static void attribute(struct diagnosis *diagnosis, struct stream_entry *stream,
                      enum trouble trouble, int32_t stream_id, const char *channel)
{
    diagnosis->trouble = trouble;
    diagnosis->has_stream_id = true;
    diagnosis->stream_id = stream_id;
    diagnosis->channel = stream ? stream->channel : channel;
    if (stream && stream->trouble < trouble)
        stream->trouble = trouble;
}

/* Ids come from one sequence, so a subscription that had the image has a lower id than the image.
 * The history may have shortened the channel. */
static struct stream_entry *find_deserted(const struct inquiry *inquiry,
                                          const struct history_entry *entry)
{
    size_t length = strlen(entry->channel);
    ARRAY_EACH (struct stream_entry, stream, &inquiry->snapshot->streams) {
        if (stream->kind == STREAM_WAITING && stream->stream_id == entry->stream_id &&
            stream->registration_id < entry->subject_id && stream->endpoint &&
            (strncmp(stream->channel, entry->channel, length) == 0 ||
             strncmp(stream->endpoint->channel, entry->channel, length) == 0))
            return stream;
    }
    return NULL;
}

static void explain_time_out(struct inquiry *inquiry, const struct history_entry *entry)
{
    bool is_sender = entry->kind == HISTORY_IMAGE_TIMED_OUT;
    struct stream_entry *stream = is_sender ? find_deserted(inquiry, entry)
                                            : snapshot_stream(inquiry->snapshot, entry->subject_id);
    bool is_alone = stream && stream->state == STREAM_UNCONNECTED;
    bool is_passive = is_alone && stream->endpoint &&
                      (is_sender ? !stream->endpoint->is_group : stream->endpoint->is_dynamic);
    if (is_passive && age_ms(inquiry, entry->time_ms) > DESERTED_MS)
        return;
    /* A publication that goes on for others has only lost something if it waited for this one. */
    bool matters = is_sender || (stream && entry->kind == HISTORY_MEMBER_TIMED_OUT);
    if (!is_alone && !(matters && is_recent(inquiry, entry->time_ms)))
        return;
    int64_t silence_ns =
        saturating_add(min_i64(age_ms(inquiry, entry->time_ms), INT32_MAX) * MILLISECOND_NS,
                       max_i64(entry->duration_ns, 0));
    struct diagnosis *diagnosis =
        diagnose_silence(inquiry, stream, is_sender, &entry->address, silence_ns,
                         is_sender ? " Its image has timed out."
                                   : " It has timed out, and the stream no longer waits for it.");
    attribute(diagnosis, stream, is_alone ? TROUBLE_UNCONNECTED : TROUBLE_SILENT, entry->stream_id,
              entry->channel);
}

static void explain_cut_off(struct inquiry *inquiry, const struct history_entry *entry)
{
    struct stream_entry *stream = snapshot_stream(inquiry->snapshot, entry->subject_id);
    int64_t missed = entry->length;
    bool is_resting = false;
    for (size_t i = 0; stream && i < stream->readers.count; i++) {
        const struct stream_reader *reader = &stream->readers.items[i];
        if (reader->subscription_id == entry->subscription_id && reader->is_resting) {
            is_resting = true;
            missed = reader_lag_length(stream, reader);
        }
    }
    bool is_evicted = entry->kind == HISTORY_EVICTED;
    if (!is_recent(inquiry, entry->time_ms) && (is_evicted || !is_resting))
        return;
    struct diagnosis *diagnosis = diagnose(
        inquiry, stream, "subscriber-cut-off",
        "Subscription %jd of %s was cut off %jd s ago, %s. It has missed %s%s.",
        (intmax_t)entry->subscription_id, describe_client(inquiry->snapshot, entry->client_id).text,
        (intmax_t)age_ms(inquiry, entry->time_ms) / 1000,
        is_evicted ? "by skua evict" : "because it is untethered and fell behind",
        is_resting ? "" : "at least ", text_rounded_size(missed).text);
    prescribe(diagnosis,
              "Make that client keep up, and get what it missed from elsewhere, such as an "
              "Archive. %s",
              is_evicted ? "To get this session back, it must subscribe again."
                         : "With tether=true the stream would wait for it.");
    attribute(diagnosis, stream, TROUBLE_LOSING, entry->stream_id, entry->channel);
}

static void explain_crash(struct inquiry *inquiry, const struct history_entry *entry)
{
    intmax_t age_s = age_ms(inquiry, entry->time_ms) / 1000;
    struct diagnosis *diagnosis =
        entry->kind == HISTORY_RECOVERED
            ? diagnose(inquiry, NULL, "driver-crashed",
                       "The driver died, and was recovered %jd s ago after %.1f s. Datagrams that "
                       "came meanwhile were lost, and reliable streams have asked for them again.",
                       age_s, (double)entry->duration_ns / 1e9)
            : diagnose(inquiry, NULL, "driver-crashed",
                       "The driver died, and its successor had to start cold %jd s ago.", age_s);
    diagnosis->trouble = TROUBLE_AT_RISK;
    prescribe(diagnosis, "Look in the driver's output and the kernel's log for the reason.");
    inquiry->crash_loss_until_ms = saturating_add(entry->time_ms, CRASH_LOSS_MS);
}

static void explain_skips(struct inquiry *inquiry, const struct skip_account *account)
{
    char source[96] = "";
    if (account->source.family != ADDRESS_NONE)
        snprintf(source, sizeof source, " from %s", address_text(&account->source).text);
    struct diagnosis *diagnosis = diagnose(
        inquiry, NULL, "data-skipped",
        "Subscribers never got %s bytes of session %d%s, because %s. The last were "
        "skipped %jd s ago.",
        output_grouped(account->length).text, account->session_id, source,
        history_reason_text(account->reason), (intmax_t)age_ms(inquiry, account->last_ms) / 1000);
    prescribe(diagnosis,
              "They will not be sent again; get them from elsewhere, such as an Archive. "
              "skua loss and skua events keep the record.");
    attribute(diagnosis, NULL, TROUBLE_LOSING, account->stream_id, account->channel);
}

/* Entries with the same key are about the same peer or subscriber, and only the latest counts. A
 * sender that is restarted comes back with another session, from another port. */
static struct map_key key_of(const struct history_entry *entry)
{
    struct {
        int64_t ids[3];
        uint8_t host[16];
        char channel[sizeof entry->channel];
    } key = {0};
    switch (entry->kind) {
    case HISTORY_IMAGE_OPENED:
    case HISTORY_IMAGE_TIMED_OUT:
        key.ids[0] = HISTORY_IMAGE_OPENED;
        key.ids[1] = entry->stream_id;
        text_copy(key.channel, sizeof key.channel, entry->channel, strlen(entry->channel));
        break;
    case HISTORY_RECEIVER_JOINED:
    case HISTORY_RECEIVER_TIMED_OUT:
    case HISTORY_MEMBER_TIMED_OUT:
        key.ids[0] = HISTORY_RECEIVER_JOINED;
        key.ids[1] = entry->subject_id;
        key.ids[2] = entry->address.port;
        break;
    default:
        key.ids[0] = entry->kind;
        key.ids[1] = entry->subject_id;
        key.ids[2] = entry->subscription_id;
        break;
    }
    memcpy(key.host, entry->address.bytes, sizeof key.host);
    return map_key_of_bytes(&key, sizeof key);
}

static void explain_entry(struct inquiry *inquiry, const struct history_entry *entry)
{
    bool is_crash = entry->kind == HISTORY_RECOVERED ||
                    (entry->kind == HISTORY_STARTED && entry->reason == REASON_CRASH);
    if (is_crash && is_recent(inquiry, entry->time_ms))
        explain_crash(inquiry, entry);
    else if (entry->kind == HISTORY_CUT_OFF || entry->kind == HISTORY_EVICTED)
        explain_cut_off(inquiry, entry);
    else if ((entry->kind == HISTORY_IMAGE_TIMED_OUT && entry->reason == REASON_SILENCE) ||
             entry->kind == HISTORY_RECEIVER_TIMED_OUT || entry->kind == HISTORY_MEMBER_TIMED_OUT)
        explain_time_out(inquiry, entry);
}

void explain_incidents(struct inquiry *inquiry)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    struct map seen = {0};
    for (size_t i = snapshot->history.count; i-- > 0;) {
        struct history_entry *entry = &snapshot->history.items[i];
        struct map_key key = key_of(entry);
        if (!map_get(&seen, key))
            explain_entry(inquiry, entry);
        map_put(&seen, key, entry);
    }
    map_free(&seen);
    ARRAY_EACH (const struct skip_account, account, &snapshot->skips) {
        if (is_recent(inquiry, account->last_ms))
            explain_skips(inquiry, account);
    }
}
