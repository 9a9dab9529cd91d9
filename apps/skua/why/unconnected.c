/* Why a publication has no receiver, or a subscription no publisher. */
#include "why/inquiry.h"

#include "config/channel.h"

static bool has_image(const struct snapshot *snapshot, const struct finding *finding)
{
    ARRAY_EACH (const struct stream_entry, stream, &snapshot->streams)
        if (stream->kind == STREAM_RECEIVE && stream->state != STREAM_CLOSING &&
            stream->stream_id == finding->stream_id && stream->session_id == finding->session_id &&
            stream->endpoint && stream->endpoint->id == finding->subject_id)
            return true;
    return false;
}

/* Returns NULL unless the clue is about an endpoint and still holds. `stream` may be NULL. */
static struct diagnosis *tell(struct inquiry *inquiry, struct clue *clue,
                              const struct stream_entry *stream)
{
    const struct finding *finding = &clue->finding;
    struct address_text source = address_text(&finding->address);
    struct diagnosis *diagnosis = NULL;
    if (finding->kind == FINDING_UNRESOLVED) {
        diagnosis =
            diagnose(inquiry, stream, "unresolved", "A name does not resolve: %s", finding->text);
        prescribe(diagnosis, "Mend the name or its DNS record; the driver keeps trying.");
    } else if (finding->kind == FINDING_IMAGE_REFUSED && !has_image(inquiry->snapshot, finding)) {
        diagnosis =
            diagnose(inquiry, stream, "refused", "This driver refuses stream %d from %s: %s",
                     finding->stream_id, source.text, finding->text);
        prescribe(diagnosis, "Change that at either end; the sender keeps trying.");
    } else if (finding->kind == FINDING_UNWANTED_STREAM && !has_image(inquiry->snapshot, finding)) {
        diagnosis = diagnose(inquiry, stream, "unwanted-stream",
                             "The endpoint receives stream %d (session %d) from %s, which nobody "
                             "here subscribes to.",
                             finding->stream_id, finding->session_id, source.text);
        prescribe(diagnosis, "Give the publisher and the subscriber the same stream id, and any "
                             "session-id the same value.");
    }
    clue->is_told |= diagnosis != NULL;
    return diagnosis;
}

/* Tells the first clue of that kind about the stream's endpoint. */
static bool tell_of_endpoint(struct inquiry *inquiry, const struct stream_entry *stream,
                             enum finding_kind kind)
{
    ARRAY_EACH (struct clue, clue, &inquiry->clues) {
        const struct finding *finding = &clue->finding;
        if (stream->endpoint && finding->subject_id == stream->endpoint->id &&
            finding->kind == (int32_t)kind &&
            (kind != FINDING_IMAGE_REFUSED || finding->stream_id == stream->stream_id) &&
            tell(inquiry, clue, stream))
            return true;
    }
    return false;
}

static void prescribe_for_silence(struct diagnosis *diagnosis)
{
    prescribe(diagnosis, "Check that a publisher runs and sends to this address, and that UDP gets "
                         "through; skua why on its host may say more.");
}

static bool has_silent_peer(const struct inquiry *inquiry, const struct stream_entry *stream)
{
    return map_get(&inquiry->silent_streams, map_key(stream->registration_id, 0)) != NULL;
}

static void explain_subscription(struct inquiry *inquiry, const struct stream_entry *stream)
{
    if (tell_of_endpoint(inquiry, stream, FINDING_IMAGE_REFUSED) ||
        tell_of_endpoint(inquiry, stream, FINDING_UNRESOLVED) ||
        tell_of_endpoint(inquiry, stream, FINDING_UNWANTED_STREAM) ||
        has_silent_peer(inquiry, stream))
        return;
    struct interfaces_text interfaces = describe_group_interface(inquiry, stream->endpoint);
    if (interfaces.text[0])
        prescribe(diagnose(inquiry, stream, "no-publisher", "Nothing arrives for stream %d.%s",
                           stream->stream_id, interfaces.text),
                  "Name the interface that faces the publisher with interface=ADDRESS. Check too "
                  "that a publisher runs, and that its ttl reaches this host.");
    else if (stream->endpoint)
        prescribe_for_silence(diagnose(inquiry, stream, "no-publisher",
                                       "Nothing arrives for stream %d.", stream->stream_id));
    else
        prescribe(diagnose(inquiry, stream, "no-publisher",
                           "No publication on this driver has that channel and stream %d.",
                           stream->stream_id),
                  "Start the publisher, in the same driver's directory.");
    /* One that joins a group expects a publisher there. Any other is how a server awaits clients.
     */
    if (!stream->endpoint || !stream->endpoint->is_group)
        call_it_waiting(inquiry);
}

/* A stock driver leaves no clue, but the channel may say. */
static int64_t receivers_needed(const struct inquiry *inquiry, const struct stream_entry *stream)
{
    const struct clue *clue =
        inquiry_clue(inquiry, FINDING_GROUP_TOO_SMALL, stream->registration_id);
    if (clue)
        return clue->finding.other_id;
    struct channel channel;
    struct error ignored;
    if (channel_parse(stream->channel, strlen(stream->channel), CHANNEL_PUBLICATION,
                      &built_in_registry, &channel, &ignored) < 0)
        return 0;
    return channel.flow.group_min_size.value;
}

static bool explain_small_group(struct inquiry *inquiry, const struct stream_entry *stream)
{
    int64_t needed = stream->tracked_receivers == ABSENT ? 0 : receivers_needed(inquiry, stream);
    if (needed <= max_i64(stream->tracked_receivers, 0))
        return false;
    prescribe(diagnose(inquiry, stream, "group-too-small",
                       "Flow control waits for a group of %jd receivers, and has %jd.",
                       (intmax_t)needed, (intmax_t)stream->tracked_receivers),
              "Start the others (with the matching gtag, if it is tagged), or lower the size in "
              "fc=...,g:/N.");
    return true;
}

static void explain_publication(struct inquiry *inquiry, const struct stream_entry *stream)
{
    const struct clue *clue =
        inquiry_clue(inquiry, FINDING_REFUSED_BY_PEER, stream->registration_id);
    if (clue) {
        prescribe(diagnose(inquiry, stream, "refused", "The driver at %s refuses the stream: %s",
                           address_text(&clue->finding.address).text, clue->finding.text),
                  "Change that at either end; this driver keeps trying.");
        return;
    }
    if (tell_of_endpoint(inquiry, stream, FINDING_UNRESOLVED) ||
        explain_small_group(inquiry, stream))
        return;
    clue = stream->endpoint ? inquiry_clue(inquiry, FINDING_NOBODY_LISTENS, stream->endpoint->id)
                            : NULL;
    if (!clue && has_silent_peer(inquiry, stream))
        return;
    if (clue)
        prescribe(diagnose(inquiry, stream, "nobody-listens",
                           "Nothing listens at %s: its host answers that the port is closed.",
                           address_text(&clue->finding.address).text),
                  "Start the subscriber, or correct the endpoint.");
    else
        prescribe(diagnose(inquiry, stream, "no-subscriber", "No receiver answers.%s",
                           describe_group_interface(inquiry, stream->endpoint).text),
                  "Check that a subscriber runs with this channel and stream %d, and that UDP gets "
                  "through both ways; skua why on its host may say more.",
                  stream->stream_id);
    if (!clue && stream->endpoint && stream->endpoint->is_dynamic)
        call_it_waiting(inquiry);
}

void explain_unconnected(struct inquiry *inquiry, const struct stream_entry *stream)
{
    if (stream->kind == STREAM_WAITING)
        explain_subscription(inquiry, stream);
    else if (stream->kind == STREAM_SEND)
        explain_publication(inquiry, stream);
    else
        prescribe(diagnose(inquiry, stream, "no-subscriber",
                           "Nobody subscribes to stream %d on this driver.", stream->stream_id),
                  "Start the subscriber, in the same driver's directory.");
}

static bool has_stream(const struct snapshot *snapshot, const struct endpoint_entry *endpoint)
{
    ARRAY_EACH (const struct stream_entry, stream, &snapshot->streams)
        if (stream->kind == STREAM_RECEIVE && (!stream->endpoint || stream->endpoint == endpoint))
            return true;
    return false;
}

void explain_endpoints(struct inquiry *inquiry)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    ARRAY_EACH (struct clue, clue, &inquiry->clues) {
        const struct finding *finding = &clue->finding;
        const struct endpoint_entry *endpoint =
            snapshot_endpoint(snapshot, finding->subject_id, true);
        if (!endpoint)
            endpoint = snapshot_endpoint(snapshot, finding->subject_id, false);
        /* A group carries many streams, and it is normal to want only some. */
        if (clue->is_told || !endpoint ||
            (finding->kind == FINDING_UNWANTED_STREAM && endpoint->is_group))
            continue;
        struct diagnosis *diagnosis = tell(inquiry, clue, NULL);
        if (!diagnosis)
            continue;
        diagnosis->channel = endpoint->channel;
        diagnosis->has_stream_id = finding->kind != FINDING_UNRESOLVED;
        diagnosis->stream_id = finding->stream_id;
    }
    ARRAY_EACH (const struct endpoint_entry, endpoint, &snapshot->endpoints) {
        if (snapshot->knows_subscriptions || !endpoint->receives || has_stream(snapshot, endpoint))
            continue;
        struct diagnosis *diagnosis = diagnose(inquiry, NULL, "no-publisher",
                                               "No stream that is subscribed to has connected.");
        diagnosis->channel = endpoint->channel;
        prescribe_for_silence(diagnosis);
        call_it_waiting(inquiry);
    }
}
