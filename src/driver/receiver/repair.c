#include "driver/receiver/repair.h"

#include "driver/receiver/image.h"
#include "os/clock.h"

#define NAKS_PER_POLL 64
/* Within what a Skua sender remembers, with room for the ranges that linger there. */
#define SKUA_RANGES 256
/* A sender further ahead than this is another stream, or a forgery; liveness settles it. */
#define MOST_TERMS_SKIPPED 65536
/* From this request on, the first gap is asked for from its frame's start. */
#define WHOLE_FRAME_REQUEST 4

/* 0, to follow the round trip, unless the URI or a setting gives a delay or a ratio. */
static int64_t set_retry_ns(const struct config *config, int64_t delay_ns)
{
    if (delay_ns < 0 && !config_is_set(config, &config->nak_unicast_retry_ratio))
        return 0;
    delay_ns = max_i64(delay_ns < 0 ? config->nak_unicast_delay_ns : delay_ns, MICROSECOND_NS);
    int64_t ratio = max_i64(config->nak_unicast_retry_ratio, 1);
    return min_i64(delay_ns, INT64_MAX / ratio) * ratio;
}

void repair_init(struct receiver *receiver, struct image *image)
{
    const struct config *config = receiver->config;
    const struct receive_params *params = &image->link->params;
    bool is_lone_skua =
        params->wire_version > 0 && !params->group && !image->endpoint->link->manual;
    image->repair.nak = (struct nak){
        .delay_ns = max_i64(params->nak_delay_ns, 0),
        .retry_ns = set_retry_ns(config, params->nak_delay_ns),
        .max_backoff_ns = config->nak_multicast_max_backoff_ns,
        .group_size = (int32_t)min_i64(config->nak_multicast_group_size, INT32_MAX),
        .is_group = params->group,
        .displaces = !is_lone_skua && !params->group,
        .max_ranges = is_lone_skua ? SKUA_RANGES : NAK_STOCK_RANGES,
        .random = {random_next(&receiver->random)},
    };
}

void repair_soon(struct receiver *receiver, struct image *image)
{
    if (!list_holds(&receiver->with_gaps, &image->gaps_node))
        list_append(&receiver->with_gaps, &image->gaps_node);
}

static void record_loss(struct receiver *receiver, struct image *image, int64_t length)
{
    losses_record(&receiver->losses, &image->repair.loss_entry, image->link, length, os_epoch_ms());
}

static void send_naks(struct receiver *receiver, struct image *image, int64_t start, int64_t end)
{
    const struct log *log = &image->rebuild.log;
    while (start < end) {
        int32_t offset = log_term_offset(log, start);
        struct wire_nak nak = {
            .session_id = image->link->session_id,
            .stream_id = image->link->stream_id,
            .term_id = log_term_id(log, start),
            .term_offset = offset,
            .length = (int32_t)min_i64(end - start, log->term_length - offset),
        };
        TRACE(receiver->trace, TRACE_NAK_SENT,
              "session=%d stream=%d term_id=%d term_offset=%d length=%d channel=%s", nak.session_id,
              nak.stream_id, nak.term_id, nak.term_offset, nak.length, image->link->uri);
        uint8_t bytes[WIRE_CONTROL_CAPACITY];
        int count = paths_send(receiver, image, bytes, wire_nak_encode(bytes, &nak));
        receiver_count(receiver, SYSTEM_NAKS_SENT, count);
        counter_add(image->link->nak_count, count);
        start += nak.length;
    }
}

static void ask_for_gaps(struct receiver *receiver, struct image *image)
{
    struct rebuild *rebuild = &image->rebuild;
    struct nak_request requests[NAKS_PER_POLL];
    size_t count =
        nak_poll(&image->repair.nak, &rebuild->gaps, &image->rtt, receiver->now_ns, requests,
                 min_size((size_t)receiver->config->capacities.naks, NAKS_PER_POLL));
    bool is_new_loss = false;
    for (size_t i = 0; i < count; i++) {
        struct nak_request *request = &requests[i];
        /* A sender that has stopped using slices serves only from a frame boundary. */
        if (request->asked_count >= WHOLE_FRAME_REQUEST &&
            request->start == gaps_complete_position(&rebuild->gaps))
            request->start = rebuild->position;
        int32_t term_length = rebuild->log.term_length;
        if (request->is_alone)
            request->end =
                min_i64(request->end, align_down(request->start, term_length) + term_length);
        /* What there is no storage for would only be dropped again. */
        if (request->start < image_storage_limit(image))
            send_naks(receiver, image, request->start, request->end);
        if (request->lost_length > 0) {
            record_loss(receiver, image, request->lost_length);
            is_new_loss = true;
        }
    }
    if (is_new_loss)
        window_on_loss(receiver, image);
    image_wake_by(receiver, image, image->repair.nak.due_ns);
}

static void skip_gaps(struct receiver *receiver, struct image *image)
{
    int32_t length = 0;
    while ((length = rebuild_skip(&image->rebuild, image_storage_limit(image))) > 0) {
        receiver_count(receiver, SYSTEM_LOSS_GAP_FILLS, 1);
        record_loss(receiver, image, length);
        window_on_loss(receiver, image);
    }
    image_on_progress(receiver, image);
}

static void send_rttm(struct receiver *receiver, struct image *image, unsigned flags,
                      int64_t timestamp_ns)
{
    struct wire_rttm rttm = {
        .header.flags = (uint8_t)flags,
        .session_id = image->link->session_id,
        .stream_id = image->link->stream_id,
        .echo_timestamp_ns = timestamp_ns,
        .receiver_id = image->endpoint->link->receiver_id,
    };
    uint8_t bytes[WIRE_CONTROL_CAPACITY];
    paths_send(receiver, image, bytes, wire_rttm_encode(bytes, &rttm));
}

static int64_t probe_due_ns(const struct image *image)
{
    const struct receive_params *params = &image->link->params;
    const struct rtt *rtt = &image->rtt;
    bool has_loss = params->reliable && gaps_any(&image->rebuild.gaps);
    return min_i64(
        rtt_probe_due_ns(rtt, has_loss, params->group),
        congestion_rtt_due_ns(&image->window.congestion, rtt->latest_ns, rtt->probed_ns));
}

/* Frames that were not stored still show how far the sender is. */
static void hear_dropped_frames(struct receiver *receiver, struct image *image)
{
    const struct repair *repair = &image->repair;
    int64_t position = min_i64(repair->overrun_position, window_bound(image));
    position = max_i64(position, repair->unstored_position);
    if (position > image->rebuild.gaps.high_position) {
        gaps_hear(&image->rebuild.gaps, position);
        image_on_progress(receiver, image);
    }
}

void repair_poll(struct receiver *receiver, struct image *image)
{
    if (image->has_ended || image->rejection || !image->window.is_settled)
        return;
    hear_dropped_frames(receiver, image);
    if (gaps_any(&image->rebuild.gaps)) {
        if (image->link->params.reliable)
            ask_for_gaps(receiver, image);
        else
            skip_gaps(receiver, image);
    }
    if (probe_due_ns(image) <= receiver->now_ns) {
        send_rttm(receiver, image, WIRE_RTTM_REQUEST, receiver->now_ns);
        rtt_on_probe(&image->rtt, receiver->now_ns);
    }
    image_wake_by(receiver, image, probe_due_ns(image));
}

void repair_on_overrun(struct receiver *receiver, struct image *image, int64_t position)
{
    /* An unreliable image owes its subscribers only the present, so it pads its way there as fast
     * as they skip. A reliable one waits for the sender, or for its liveness to run out. */
    int64_t reach = MOST_TERMS_SKIPPED * (int64_t)image->rebuild.log.term_length;
    if (image->link->params.reliable || position - image->rebuild.position > reach)
        return;
    image->repair.overrun_position = position;
    repair_soon(receiver, image);
}

void repair_on_rttm(struct receiver *receiver, struct image *image, const struct wire_rttm *rttm)
{
    if (rttm->receiver_id != 0 && rttm->receiver_id != image->endpoint->link->receiver_id)
        return;
    if (rttm->header.flags & WIRE_RTTM_REQUEST) {
        send_rttm(receiver, image, 0, rttm->echo_timestamp_ns);
        return;
    }
    int64_t sample_ns = 0;
    bool was_unknown = image->rtt.smoothed_ns == 0;
    if (__builtin_sub_overflow(receiver->now_ns, rttm->echo_timestamp_ns, &sample_ns) ||
        __builtin_sub_overflow(sample_ns, rttm->reception_delta_ns, &sample_ns) ||
        !rtt_sample(&image->rtt, sample_ns))
        return;
    if (image->link->congestion_rtt)
        counter_set(image->link->congestion_rtt, image->rtt.latest_ns);
    /* A Skua sender times its repairs by the figure in the status message. */
    if (was_unknown && image->link->params.wire_version > 0)
        window_report_soon(receiver, image);
}
