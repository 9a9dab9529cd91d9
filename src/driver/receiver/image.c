#include "driver/receiver/image.h"

#include "bell/bell.h"
#include "driver/receiver/sessions.h"

/* Periodic status messages fall on this many instants of their period: few enough that idle
 * streams share system calls, many enough that they do not flood a sender's socket. */
#define TICK_PHASES 16

static bool can_take_slices(const struct receiver *receiver, const struct image *image)
{
    /* Skipping a gap, merging sources and stamping frames all need datagrams of whole frames. */
    const struct receive_params *params = &image->link->params;
    return receiver->config->wire_extensions && params->wire_version > 0 && params->reliable &&
           !image->endpoint->link->manual && !image->endpoint->has_timestamps;
}

static int64_t tick_period_ns(const struct receiver *receiver)
{
    return clamp_i64(receiver->config->status_message_timeout_ns, TICK_PHASES, INT64_MAX / 4);
}

static int64_t first_tick_ns(struct receiver *receiver)
{
    int64_t period_ns = tick_period_ns(receiver);
    int64_t step_ns = period_ns / TICK_PHASES;
    int64_t earliest_ns = receiver->now_ns - receiver->now_ns % step_ns + step_ns;
    return earliest_ns + step_ns * random_below(&receiver->random, TICK_PHASES);
}

void image_open(struct receiver *receiver, struct image_link *link)
{
    struct image *image = NEW(struct image);
    image->link = link;
    image->endpoint = link->endpoint->agent_state;
    image->heard_ns = receiver->now_ns;
    image->storage_asked = -1;
    image->takes_slices = can_take_slices(receiver, image);
    image->tick_ns = first_tick_ns(receiver);
    link->agent_state = image;
    list_append(&image->endpoint->images, &image->node);

    /* The counter lies in memory that clients can write. */
    int64_t position = clamp_i64(counter_get(link->position), 0, log_max_position(&link->log));
    rebuild_attach(&image->rebuild, &link->log, align_down(position, FRAME_ALIGNMENT),
                   image_storage_limit(image));
    image->published_position = image->rebuild.position;
    counter_set(link->position, image->published_position);
    counter_max(link->high_water_mark, image->rebuild.position);
    cleaning_init(&image->cleaning, link, image->rebuild.position);
    window_init(receiver, image);
    repair_init(receiver, image);
    sessions_attach(receiver, image);
    image_wake_by(receiver, image, receiver->now_ns);
}

static void stop_repair(struct receiver *receiver, struct image *image)
{
    if (list_holds(&receiver->with_gaps, &image->gaps_node))
        list_remove(&receiver->with_gaps, &image->gaps_node);
}

void image_close(struct receiver *receiver, struct image *image)
{
    sessions_detach(receiver, image);
    stop_repair(receiver, image);
    deadlines_cancel(&receiver->image_timers, &image->timer);
    list_remove(&image->endpoint->images, &image->node);
    window_free(receiver, image);
    paths_free(&image->paths);
    rebuild_free(&image->rebuild);
    free(image->rejection);
    free(image);
}

static void finish(struct receiver *receiver, struct image *image, bool cools_down)
{
    image->has_ended = true;
    image->is_silent |= cools_down;
    stop_repair(receiver, image);
    sessions_on_end(receiver, image, cools_down);
    window_report(receiver, image);
}

static void end(struct receiver *receiver, struct image *image, enum image_end how)
{
    finish(receiver, image, how == IMAGE_END_SILENCE);
    bell_received(receiver->context->bell, image->link->stream_id);
    receiver_tell(receiver, &(struct conductor_message){
                                .kind = CONDUCTOR_IMAGE_ENDED, .id = image->link->id, .end = how});
}

void image_abandon(struct receiver *receiver, struct image *image)
{
    if (!image->has_ended)
        finish(receiver, image, false);
}

static void send_rejection(struct receiver *receiver, struct image *image)
{
    const struct receive_endpoint_link *endpoint = image->endpoint->link;
    struct wire_err_message error = {
        .frame = {.header.flags = endpoint->has_group_tag ? WIRE_ERR_HAS_GROUP_TAG : 0,
                  .session_id = image->link->session_id,
                  .stream_id = image->link->stream_id,
                  .receiver_id = endpoint->receiver_id,
                  .group_tag = endpoint->has_group_tag ? endpoint->group_tag : 0,
                  .error_code = ERROR_IMAGE_REJECTED,
                  .text_length = (int32_t)strnlen(image->rejection, WIRE_ERR_TEXT_MAX)},
        .text = image->rejection,
    };
    uint8_t bytes[WIRE_ERR_CAPACITY];
    receiver_count(receiver, SYSTEM_ERROR_FRAMES_SENT,
                   paths_send(receiver, image, bytes, wire_err_encode(bytes, &error)));
}

void image_reject(struct receiver *receiver, struct image *image, const char *reason)
{
    if (image->rejection)
        return;
    image->rejection = reason ? memory_text(reason, strlen(reason)) : memory_text("", 0);
    send_rejection(receiver, image);
}

static void send_response_setup(struct receiver *receiver, struct image *image)
{
    struct wire_rsp_setup frame = {
        .session_id = image->link->session_id,
        .stream_id = image->link->stream_id,
        .response_session_id = image->response_session_id,
    };
    uint8_t bytes[WIRE_CONTROL_CAPACITY];
    paths_send(receiver, image, bytes, wire_rsp_setup_encode(bytes, &frame));
}

void image_announce_response(struct receiver *receiver, struct image *image, bool is_on,
                             int32_t session_id)
{
    image->announces_response = is_on;
    image->response_session_id = session_id;
    if (is_on)
        send_response_setup(receiver, image);
}

static void tick(struct receiver *receiver, struct image *image)
{
    int64_t period_ns = tick_period_ns(receiver);
    image->tick_ns += ((receiver->now_ns - image->tick_ns) / period_ns + 1) * period_ns;
    paths_publish_count(receiver, image);
    if (image->rejection) {
        send_rejection(receiver, image);
        return;
    }
    window_report(receiver, image);
    if (image->announces_response)
        send_response_setup(receiver, image);
}

static void clean(struct receiver *receiver, struct image *image, int64_t advance)
{
    struct cleaning_bounds bounds = {.consumed_position = image->window.consumed_position,
                                     .gate_position = image->rebuild.position,
                                     .high_position = image->rebuild.gaps.high_position};
    /* Not in this cycle again, so that the sockets are read in between. */
    if (cleaning_follow(&image->cleaning, image->link, bounds, advance))
        image_wake_by(receiver, image, receiver->now_ns + 1);
}

void image_on_timer(struct receiver *receiver, struct image *image)
{
    int64_t expiry_ns =
        max_i64(saturating_add(image->heard_ns, receiver->config->image_liveness_timeout_ns),
                receiver->absence.grace_end_ns);
    if (!image->has_ended && receiver->now_ns >= expiry_ns) {
        paths_publish_count(receiver, image);
        end(receiver, image, IMAGE_END_SILENCE);
    }
    if (image->is_silent)
        return;

    if (receiver->now_ns >= image->tick_ns)
        tick(receiver, image);
    image_wake_by(receiver, image, image->tick_ns);
    if (!image->has_ended) {
        image_wake_by(receiver, image, expiry_ns);
        window_on_timer(receiver, image);
        repair_poll(receiver, image);
    }
    clean(receiver, image, 0);
}

void image_on_progress(struct receiver *receiver, struct image *image)
{
    struct image_link *link = image->link;
    int64_t high_position = image->rebuild.gaps.high_position;
    counter_max(link->high_water_mark, high_position);
    int64_t advance = image->rebuild.position - image->published_position;
    if (advance != 0) {
        image->published_position = image->rebuild.position;
        counter_set(link->position, image->published_position);
        bell_received(receiver->context->bell, link->stream_id);
        clean(receiver, image, advance);
    }

    int64_t trip = atomic_load_explicit(&link->storage_trip, memory_order_relaxed);
    if (UNLIKELY(high_position > trip) && trip != image->storage_asked) {
        image->storage_asked = trip;
        receiver_tell(receiver, &(struct conductor_message){.kind = CONDUCTOR_STORAGE_WANTED,
                                                            .id = link->id});
    }
    window_on_progress(receiver, image);
    if (UNLIKELY(image->is_at_end) && !image->has_ended && image->rebuild.position >= high_position)
        end(receiver, image, IMAGE_END_OF_STREAM);
}

static void after_rebuild(struct receiver *receiver, struct image *image, bool was_valid)
{
    if (!was_valid)
        receiver_count_invalid(receiver);
    if (gaps_any(&image->rebuild.gaps))
        repair_soon(receiver, image);
    image_on_progress(receiver, image);
}

void image_commit(struct receiver *receiver, struct image *image, struct arrival arrival)
{
    receiver->last_data_ns = receiver->now_ns;
    after_rebuild(receiver, image,
                  rebuild_commit(&image->rebuild, arrival, image_storage_limit(image)));
}

void image_on_storage(struct receiver *receiver, struct image *image)
{
    if (image->has_ended)
        return;
    after_rebuild(receiver, image, rebuild_advance(&image->rebuild, image_storage_limit(image)));
    window_on_storage(receiver, image);
}

/* A sender whose `end` is beyond the window's bound has not been held back by this image. */
static bool is_overrun(struct receiver *receiver, struct image *image, int64_t start, int64_t end)
{
    if (LIKELY(end <= window_bound(image)))
        return false;
    window_refresh(image);
    if (end <= window_bound(image))
        return false;
    receiver_count(receiver, SYSTEM_FLOW_CONTROL_OVER_RUNS, 1);
    repair_on_overrun(receiver, image, start);
    return true;
}

bool image_admits(struct receiver *receiver, struct image *image, const struct origin *origin,
                  int64_t start, int64_t end)
{
    if (UNLIKELY(image->rejection || !image->window.is_settled) ||
        is_overrun(receiver, image, start, end))
        return false;
    if (UNLIKELY(end > image_storage_limit(image))) {
        /* As good as a heartbeat: it makes the conductor reserve more, and is asked for again. */
        receiver_count(receiver, SYSTEM_FLOW_CONTROL_OVER_RUNS, 1);
        image->heard_ns = receiver->now_ns;
        image->repair.unstored_position = max_i64(image->repair.unstored_position, start);
        repair_soon(receiver, image);
        return false;
    }

    const struct window *window = &image->window;
    if (UNLIKELY(start < window->reported_position) && end <= image->rebuild.position) {
        receiver_count(receiver, SYSTEM_FLOW_CONTROL_UNDER_RUNS, 1);
        if (end >= window->reported_position - image->link->params.window)
            paths_hear(receiver, image, origin);
        return false;
    }
    image->heard_ns = receiver->now_ns;
    image->repair.overrun_position = 0;
    paths_hear(receiver, image, origin);
    /* The padding over a skipped gap need not end where one of the sender's frames does. */
    return image->link->params.reliable || start >= image->rebuild.position;
}

static void check_for_end(struct receiver *receiver, struct image *image)
{
    struct stream_end stream_end;
    if (image->is_at_end || image->has_ended || !paths_agree_on_end(&image->paths, &stream_end))
        return;
    image->is_at_end = true;
    if (stream_end.is_revoked) {
        log_set_revoked(&image->link->log);
        receiver_count(receiver, SYSTEM_IMAGES_REVOKED, 1);
        TRACE(receiver->trace, TRACE_PUBLICATION_IMAGE_REVOKE,
              "position=%jd session=%d stream=%d channel=%s", (intmax_t)stream_end.position,
              image->link->session_id, image->link->stream_id, image->link->uri);
    }
    log_set_end_of_stream(&image->link->log, stream_end.position);
    if (stream_end.is_revoked)
        end(receiver, image, IMAGE_END_REVOKED);
    else
        image_on_progress(receiver, image);
}

void image_drop_transport(struct receiver *receiver, struct image *image,
                          const struct transport *transport)
{
    paths_remove(receiver, image, transport);
    check_for_end(receiver, image);
}

void image_on_heartbeat(struct receiver *receiver, struct image *image, const struct origin *origin,
                        const struct wire_data *heartbeat)
{
    const struct log *log = &image->rebuild.log;
    int64_t position = log_position(log, heartbeat->term_id, heartbeat->term_offset);
    /* Only the header of padding must fit in the window, so a sender that keeps to it can stand
     * beyond it by the longest message with its headers. One further ahead can repair no more. */
    int64_t slack = send_retention(log->term_length, image->link->mtu) - log->term_length / 2;
    if (image->rejection || !image->window.is_settled ||
        is_overrun(receiver, image, position, position - slack))
        return;
    if (position < max_i64(image->window.reported_position - log->term_length, 0)) {
        receiver_count(receiver, SYSTEM_FLOW_CONTROL_UNDER_RUNS, 1);
        return;
    }
    receiver_count(receiver, SYSTEM_HEARTBEATS_RECEIVED, 1);
    image->heard_ns = receiver->now_ns;
    image->repair.overrun_position = 0;
    struct path *path = paths_hear(receiver, image, origin);

    if (position > image->rebuild.gaps.high_position) {
        gaps_hear(&image->rebuild.gaps, position);
        after_rebuild(receiver, image, true);
    }
    if (heartbeat->header.flags & WIRE_DATA_EOS) {
        path->has_ended = true;
        path->end = (struct stream_end){
            .position = position,
            .is_revoked = (heartbeat->header.flags & WIRE_DATA_REVOKED) != 0,
        };
        check_for_end(receiver, image);
    }
}

void image_on_setup(struct receiver *receiver, struct image *image, const struct origin *origin)
{
    if (image->rejection)
        return;
    paths_hear(receiver, image, origin);
    /* A lone sender repeats its SETUP only because no status message has reached it. */
    if (!image->link->params.group)
        window_report_soon(receiver, image);
}
