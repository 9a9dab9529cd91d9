#include "driver/receiver/image/progress.h"

#include "bell/bell.h"
#include "driver/receiver/image/status.h"

void progress_repair_soon(struct receiver_image *image)
{
    if (!list_holds(&image->set->with_gaps, &image->gaps_node))
        list_append(&image->set->with_gaps, &image->gaps_node);
}

void progress_cancel_repair(struct receiver_image *image)
{
    if (list_holds(&image->set->with_gaps, &image->gaps_node))
        list_remove(&image->set->with_gaps, &image->gaps_node);
}

void progress_finish(struct receiver_image *image, bool cools_down)
{
    image->has_ended = true;
    image->feedback.is_silent |= cools_down;
    progress_cancel_repair(image);
    repair_rest(&image->repair);
    /* After a clean end, even a SETUP at the last position is older than the end. */
    struct past_image past = {.position = image->rebuild.position + image->is_at_end,
                              .initial_term_id = image->link->log.initial_term_id,
                              .term_length = image->link->log.term_length,
                              .heard_ns = image->heard_ns};
    if (image->session)
        session_on_image_ended(image->session, &past, cools_down);
    status_send(image);
}

void progress_end(struct receiver_image *image, enum image_end how)
{
    progress_finish(image, how == IMAGE_END_SILENCE || how == IMAGE_END_OVERRUN);
    bell_received(image->agent->context->bell, image->link->stream_id);
    receiver_tell(
        image->agent,
        &(struct conductor_mail){.kind = CONDUCTOR_IMAGE_ENDED, .id = image->link->id, .end = how});
}

void progress_clean(struct receiver_image *image, int64_t advance)
{
    struct cleaning_bounds bounds = {.consumed_position = image->window.consumed_position,
                                     .gate_position = image->rebuild.position,
                                     .high_position = image->rebuild.gaps.high_position};
    /* What is left waits for the next cycle, so that the sockets are read in between. */
    if (cleaning_follow(&image->cleaning, image->link, bounds, advance))
        image_wake_by(image, image->agent->now_ns + 1);
}

static int64_t reserved_position(const struct receiver_image *image)
{
    return atomic_load_explicit(&image->link->reserved_position, memory_order_acquire);
}

void progress_map_ahead(struct receiver_image *image)
{
    if (image->received_length > 0)
        map_ahead_step(&image->map_ahead, &image->link->log, image->published_position,
                       reserved_position(image), &image->set->map_ahead_turn, image->agent->now_ns);
}

static void publish(struct receiver_image *image)
{
    struct image_link *link = image->link;
    int64_t high_position = image->rebuild.gaps.high_position;
    counter_max(link->high_water_mark, high_position);
    int64_t advance = image->rebuild.position - image->published_position;
    if (advance != 0) {
        image->published_position = image->rebuild.position;
        counter_set(link->position, image->published_position);
        bell_received(image->agent->context->bell, link->stream_id);
        progress_clean(image, advance);
        /* That waits for the next cycle, so that a subscriber on this CPU goes first. */
        if (map_ahead_is_due(&image->map_ahead, image->published_position,
                             reserved_position(image)))
            image_wake_by(image, image->agent->now_ns + 1);
    }

    int64_t trip = atomic_load_explicit(&link->storage_trip, memory_order_relaxed);
    if (UNLIKELY(high_position > trip) && trip != image->storage_asked) {
        image->storage_asked = trip;
        receiver_tell(image->agent,
                      &(struct conductor_mail){.kind = CONDUCTOR_STORAGE_WANTED, .id = link->id});
    }
    status_on_arrivals(image);
    status_start_watching(image);
    if (UNLIKELY(image->is_at_end) && !image->has_ended && image->rebuild.position >= high_position)
        progress_end(image, IMAGE_END_OF_STREAM);
}

void progress_after_rebuild(struct receiver_image *image, bool was_valid)
{
    if (!was_valid)
        receiver_count_invalid(image->agent);
    repair_on_arrivals(&image->repair, image->sender_host, image->received_length);
    if (gaps_any(&image->rebuild.gaps))
        progress_repair_soon(image);
    publish(image);
}

void progress_check_for_end(struct receiver_image *image)
{
    struct image_link *link = image->link;
    struct stream_end end;
    if (image->is_at_end || image->has_ended || !paths_agree_on_end(&image->paths, &end))
        return;
    image->is_at_end = true;
    if (end.is_revoked) {
        log_set_revoked(&link->log);
        receiver_count(image->agent, SYSTEM_IMAGES_REVOKED, 1);
        TRACE_STREAM(image->agent->trace, TRACE_PUBLICATION_IMAGE_REVOKE, link->stream_id,
                     "position=%jd session=%d stream=%d channel=%s", (intmax_t)end.position,
                     link->session_id, link->stream_id, link->uri);
    }
    log_set_end_of_stream(&link->log, end.position);
    if (end.is_revoked)
        progress_end(image, IMAGE_END_REVOKED);
    else
        publish(image);
}

static void tell_of_padding(struct receiver_image *image, int64_t length)
{
    if (atomic_fetch_add(&image->link->padded_length, length) == 0)
        receiver_tell(image->agent, &(struct conductor_mail){.kind = CONDUCTOR_GAPS_PADDED,
                                                             .id = image->link->id});
}

static void pursue_gaps(struct receiver_image *image)
{
    if (image->link->params.reliable) {
        if (repair_ask_for_gaps(&image->repair, &image->rebuild))
            status_on_loss(image);
        image_wake_by(image, image->repair.nak.due_ns);
    } else {
        for (int32_t length; (length = repair_skip_gap(&image->repair, &image->rebuild)) > 0;) {
            tell_of_padding(image, length);
            status_on_loss(image);
        }
        publish(image);
    }
}

/* A group's sender may go on while this image's readers stand still. The image has no room for what
 * it then misses, and would only drop the repairs as well. What a sender has sent within the window
 * is always asked for, since that sender may be gone by the time the readers move. */
static bool has_room_for_repair(const struct receiver_image *image)
{
    int64_t start = gaps_complete_position(&image->rebuild.gaps);
    int64_t least_length = image->repair.distant_position > 0 ? image->link->mtu : FRAME_ALIGNMENT;
    return !image->link->params.group || !image->link->params.reliable ||
           start + least_length <= window_bound(&image->window);
}

void progress_repair(struct receiver_image *image)
{
    if (image->has_ended || image->rejection || !image->window.is_settled)
        return;
    struct gaps *gaps = &image->rebuild.gaps;
    /* Datagrams that were not stored still show how far the sender has come. */
    int64_t position = repair_dropped_position(&image->repair, window_bound(&image->window));
    if (position > gaps->high_position) {
        gaps_hear(gaps, position);
        publish(image);
    }
    if (gaps_any(gaps) && has_room_for_repair(image) && !repair_is_hopeless(&image->repair, gaps))
        pursue_gaps(image);
    else
        repair_rest(&image->repair);
    image_wake_by(image,
                  repair_measure_round_trip(&image->repair, gaps, &image->window.congestion));
}
