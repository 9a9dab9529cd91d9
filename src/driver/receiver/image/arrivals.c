#include "driver/receiver/image/arrivals.h"

#include "driver/receiver/image/progress.h"
#include "driver/receiver/image/stamps.h"
#include "driver/receiver/image/status.h"

/* What an image makes of a datagram's range of positions. */
enum admission {
    ADMISSION_STORE,
    ADMISSION_OVERRUN,    /* It lies further ahead of the readers than any window reaches. */
    ADMISSION_NO_STORAGE, /* The log has no storage for it yet. */
    ADMISSION_SKIPPED,    /* An unreliable image has already given up on its start. */
    ADMISSION_CONSUMED,   /* The readers have had it, within the last window. */
    ADMISSION_ANCIENT,    /* The readers had it so long ago that its source may be a stale one. */
};

/* After a take-over, data is waiting in the socket before the image's first timer has settled its
 * window. An unreliable image would lose that for good, so the window is settled here. */
static bool is_listening(struct receiver_image *image)
{
    if (UNLIKELY(!image->window.is_settled))
        window_refresh(&image->window, image->rebuild.position);
    return !image->rejection && image->window.is_settled;
}

static enum admission image_admits(const struct receiver_image *image, int64_t start, int64_t end)
{
    const struct window *window = &image->window;
    const struct receive_params *params = &image->link->params;
    int64_t gate = image->rebuild.position;
    if (UNLIKELY(end > window_bound(window)))
        return ADMISSION_OVERRUN;
    if (UNLIKELY(end > image_link_storage_limit(image->link)))
        return ADMISSION_NO_STORAGE;
    if (UNLIKELY(start < window->reported_position) && end <= gate)
        return end >= window->reported_position - params->window ? ADMISSION_CONSUMED
                                                                 : ADMISSION_ANCIENT;
    /* The padding over a skipped gap need not end where one of the sender's frames does. */
    return params->reliable || start >= gate ? ADMISSION_STORE : ADMISSION_SKIPPED;
}

/* The window's bound follows the readers' positions as they were last read, so it is brought up to
 * date before anything is judged to lie beyond it. */
static void refresh_bound_for(struct receiver_image *image, int64_t end)
{
    if (UNLIKELY(end > window_bound(&image->window)))
        window_refresh(&image->window, image->rebuild.position);
}

static void hear_path(struct receiver_image *image, const struct origin *origin)
{
    enum path_change change = paths_hear(&image->paths, origin, image->agent->now_ns);
    if (LIKELY(change == PATH_UNCHANGED))
        return;
    if (change == PATH_ADDED) {
        receiver_tell(image->agent,
                      &(struct conductor_mail){.kind = CONDUCTOR_PATH_LEARNED,
                                               .id = image->link->id,
                                               .other_id = origin->transport->link->id,
                                               .address = *origin_reply_address(origin)});
        status_publish_source_count(image);
    }
    status_send_soon(image);
}

/* The sender is alive, and within reach of the window. */
static void hear_sender(struct receiver_image *image, const struct origin *origin)
{
    image->heard_ns = image->agent->now_ns;
    image->repair.overrun_position = image->repair.distant_position = 0;
    hear_path(image, origin);
}

static void note_overrun(struct receiver_image *image, int64_t position)
{
    receiver_count(image->agent, SYSTEM_FLOW_CONTROL_OVER_RUNS, 1);
    image->overrun_ns = image->agent->now_ns;
    if (repair_on_overrun(&image->repair, &image->rebuild, position))
        progress_repair_soon(image);
}

/* Counts a datagram that is not stored, and learns from it what can be learned. */
static void drop(struct receiver_image *image, const struct origin *origin, enum admission why,
                 int64_t start)
{
    switch (why) {
    case ADMISSION_OVERRUN:
        note_overrun(image, start);
        break;
    case ADMISSION_NO_STORAGE:
        /* The datagram counts as a heartbeat would: it raises the high-water mark, which makes the
         * conductor reserve more storage, and its bytes are then asked for again. */
        receiver_count(image->agent, SYSTEM_FLOW_CONTROL_OVER_RUNS, 1);
        image->heard_ns = image->agent->now_ns;
        image->repair.unstored_position = max_i64(image->repair.unstored_position, start);
        progress_repair_soon(image);
        break;
    case ADMISSION_SKIPPED:
        hear_sender(image, origin);
        break;
    case ADMISSION_CONSUMED:
        receiver_count(image->agent, SYSTEM_FLOW_CONTROL_UNDER_RUNS, 1);
        hear_path(image, origin);
        break;
    case ADMISSION_ANCIENT:
        receiver_count(image->agent, SYSTEM_FLOW_CONTROL_UNDER_RUNS, 1);
        break;
    case ADMISSION_STORE:
        break;
    }
}

static void take_heartbeat(struct receiver_image *image, const struct origin *origin,
                           unsigned flags, int64_t position)
{
    int32_t term_length = image->rebuild.log.term_length;
    /* Only the header of padding must fit in the window, so a sender that keeps to the window can
     * stand beyond it by the longest message with its headers. A sender that is further ahead no
     * longer has the bytes that this image lacks. */
    int64_t slack = send_retention(term_length, image->link->mtu) - term_length / 2;
    refresh_bound_for(image, position - slack);
    if (position - slack > window_bound(&image->window)) {
        note_overrun(image, position);
        return;
    }
    if (position < max_i64(image->window.reported_position - term_length, 0)) {
        receiver_count(image->agent, SYSTEM_FLOW_CONTROL_UNDER_RUNS, 1);
        return;
    }
    receiver_count(image->agent, SYSTEM_HEARTBEATS_RECEIVED, 1);
    hear_sender(image, origin);

    if (position > image->rebuild.gaps.high_position) {
        gaps_hear(&image->rebuild.gaps, position);
        progress_after_rebuild(image, true);
    }
    if (flags & WIRE_DATA_EOS) {
        struct stream_end end = {.position = position,
                                 .is_revoked = (flags & WIRE_DATA_REVOKED) != 0};
        paths_end(&image->paths, origin->transport, end);
        progress_check_for_end(image);
    }
}

/* The gate is at a frame boundary, so no true padding spans it. If such padding were believed, the
 * bytes at the gate would count as having arrived. */
static bool pads_over_gate(int64_t gate, int64_t position, const struct wire_extent *extent)
{
    return position + extent->length <= gate && position + extent->span > gate;
}

static void add_to_run(struct arrival_run *run, struct receiver_image *image, int64_t position,
                       const struct wire_extent *extent, bool has_whole_frames)
{
    if (!run->image) {
        run->image = image;
        run->arrival = (struct arrival){.start = position, .is_checked = true};
    }
    if (has_whole_frames)
        rebuild_copy_frames(&image->rebuild, position, extent->bytes, (size_t)extent->length);
    else
        rebuild_copy_slice(&image->rebuild, position, extent->bytes, (size_t)extent->length);
    image->received_length += extent->length;
    run->arrival.end = position + extent->span;
    run->arrival.is_checked &= has_whole_frames;
}

static bool takes_slice(const struct receiver_image *image, const struct wire_header *header)
{
    return image->features &
           (wire_is_group_slice(header) ? WIRE_FEATURE_GROUP_SLICES : WIRE_FEATURE_SLICES);
}

bool arrivals_on_data(struct receiver_image *image, const struct origin *origin,
                      const struct data_datagram *datagram, struct arrival_run *run)
{
    const struct log *log = &image->rebuild.log;
    struct wire_extent extent;
    enum wire_data_kind kind =
        wire_data_measure(datagram->bytes, datagram->length, log->term_length, &extent);
    if (kind == WIRE_DATA_INVALID)
        return false;
    /* A group's sender may slice before it has heard from this image, and that is no fault. */
    if (kind == WIRE_DATA_SLICE && UNLIKELY(!takes_slice(image, &datagram->first.header)))
        return wire_is_group_slice(&datagram->first.header);
    if (UNLIKELY(!is_listening(image)))
        return true;

    int64_t position = log_position(log, datagram->first.term_id, datagram->first.term_offset);
    if (kind == WIRE_DATA_HEARTBEAT) {
        take_heartbeat(image, origin, datagram->first.header.flags, position);
        return true;
    }
    refresh_bound_for(image, position + extent.length);
    enum admission admission = image_admits(image, position, position + extent.length);
    if (UNLIKELY(admission != ADMISSION_STORE)) {
        drop(image, origin, admission, position);
        return true;
    }

    hear_sender(image, origin);
    if (UNLIKELY(pads_over_gate(image->rebuild.position, position, &extent)))
        return false;
    if (UNLIKELY(image->endpoint->has_timestamps))
        stamps_apply(image->endpoint->link, datagram->bytes, datagram->length, datagram->media_ns);
    if (UNLIKELY(image->parity != NULL))
        parity_decoder_on_data(image->parity, position, extent.bytes, extent.length, extent.span);
    add_to_run(run, image, position, &extent, kind == WIRE_DATA_FRAMES);
    return true;
}

void arrivals_commit(struct arrival_run *run)
{
    struct receiver_image *image = run->image;
    if (!image)
        return;
    run->image = NULL;
    image->set->last_data_ns = image->agent->now_ns;
    progress_after_rebuild(image, rebuild_commit(&image->rebuild, run->arrival,
                                                 image_link_storage_limit(image->link)));
}

void arrivals_on_setup(struct receiver_image *image, const struct origin *origin)
{
    if (image->rejection)
        return;
    image->setup_ns = image->agent->now_ns;
    hear_path(image, origin);
    /* A sender with one receiver repeats its SETUP only because no status message has reached it.
     */
    if (!image->link->params.group)
        status_send_soon(image);
}

void arrivals_on_rttm(struct receiver_image *image, const struct wire_rttm *rttm)
{
    bool is_first_measurement = image->repair.rtt.smoothed_ns == 0;
    if (!repair_on_rttm(&image->repair, rttm))
        return;
    window_on_round_trip(&image->window, status_window_input(image));
    /* A Skua sender times its repairs by the round trip, which it learns from status messages. */
    if (is_first_measurement && image->link->params.wire_version > 0)
        status_send_soon(image);
}
