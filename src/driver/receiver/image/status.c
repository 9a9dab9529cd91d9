#include "driver/receiver/image/status.h"

static bool needs_watching(const struct receiver_image *image)
{
    return !image->has_ended && !image->rejection &&
           window_may_earn_report(&image->window, image->rebuild.position);
}

static struct wire_extension extension_of(const struct receiver_image *image)
{
    if (!image->agent->config->wire_extensions || image->link->params.wire_version == 0)
        return (struct wire_extension){0};
    return (struct wire_extension){
        .present = true,
        .features = image->features | (image->can_use_parity ? WIRE_FEATURE_PARITY : 0),
        .loss_per_million = image->parity ? parity_decoder_loss_per_million(image->parity) : 0,
        .round_trip_ns = image->repair.rtt.smoothed_ns,
        .pace_bytes_per_second = image->window.congestion.decision.pace_bytes_per_second,
    };
}

static void send_present_grant(struct receiver_image *image)
{
    struct status_report report = {.position = image->window.reported_position,
                                   .granted_position = image->window.granted_position,
                                   .has_ended = image->has_ended,
                                   .extension = extension_of(image)};
    feedback_send_status(&image->feedback, &report);
}

/* Storage is usually asked for as the high-water mark rises, but when less than a datagram fits,
 * nothing can raise it. This runs for every status message, so the request can be left out while
 * the mailbox is full. */
static void ask_for_storage_if_stuck(const struct receiver_image *image)
{
    int64_t room = image_link_storage_limit(image->link) - image->window.consumed_position;
    if (room < image->link->mtu && !image->has_ended &&
        !mailbox_is_full(image->agent->context->from_receiver))
        receiver_tell(image->agent, &(struct conductor_mail){.kind = CONDUCTOR_STORAGE_WANTED,
                                                             .id = image->link->id});
}

/* The conductor reserves storage for the window that is wanted. It is told when that window has
 * outgrown the storage, but only once for each storage limit. */
static void ask_for_storage_if_outgrown(struct receiver_image *image)
{
    const struct window *window = &image->window;
    int64_t wanted = window->wanted_position - window->consumed_position;
    counter_set(&image->link->wanted_window, wanted);
    if (wanted <= image->link->params.window || !window_was_cut_short(window) ||
        window->granted_position == image->outgrown_position)
        return;
    image->outgrown_position = window->granted_position;
    receiver_tell(image->agent, &(struct conductor_mail){.kind = CONDUCTOR_STORAGE_WANTED,
                                                         .id = image->link->id});
}

static void count_as_busy(struct receiver_image *image)
{
    bool is_busy = image->window.congestion.decision.is_busy && !image->has_ended &&
                   image->paths.all.count > 0;
    if (is_busy && !image->sender_host) {
        image->sender_host = senders_join(&image->set->senders, &image->paths.all.items[0].source);
        /* Congestion control may want the round trip measured from now on. */
        image_wake_by(image, image->agent->now_ns);
    } else if (!is_busy && image->sender_host) {
        senders_leave(&image->set->senders, image->sender_host);
        image->sender_host = NULL;
    }
}

void status_send(struct receiver_image *image)
{
    struct window *window = &image->window;
    window_refresh(window, image->rebuild.position);
    if (!window->is_settled || image->rejection)
        return;
    if (window_grant(window, status_window_input(image)))
        image_wake_by(image, window->repeat_ns);
    count_as_busy(image);
    ask_for_storage_if_stuck(image);
    ask_for_storage_if_outgrown(image);
    send_present_grant(image);
    if (!image->watch.place)
        status_start_watching(image);
}

void status_send_soon(struct receiver_image *image)
{
    image->window.is_report_due = true;
    image_wake_by(image, image->agent->now_ns);
}

void status_on_timer(struct receiver_image *image)
{
    struct window *window = &image->window;
    if (window->is_report_due)
        status_send(image);
    if (image->rejection)
        return;
    if (window_poll_repeat(window, status_window_input(image)))
        send_present_grant(image);
    if (window->repeats_left > 0)
        image_wake_by(image, window->repeat_ns);
}

void status_on_arrivals(struct receiver_image *image)
{
    struct window *window = &image->window;
    if (window->congestion.decision.counts_arrivals && !image->has_ended &&
        !window->is_report_due && window_arrivals_earn_report(window, status_window_input(image)))
        status_send(image);
}

void status_on_loss(struct receiver_image *image)
{
    if (window_on_loss(&image->window, status_window_input(image)))
        status_send(image);
}

void status_start_watching(struct receiver_image *image)
{
    if (needs_watching(image))
        sweep_touch(&image->set->watched, &image->watch, image->agent->now_ns);
}

bool status_watch(struct receiver_image *image)
{
    if (!needs_watching(image)) {
        sweep_remove(&image->set->watched, &image->watch);
        return false;
    }
    if (!window_poll_readers(&image->window, image->rebuild.position))
        return false;
    status_send(image);
    return true;
}

void status_publish_source_count(struct receiver_image *image)
{
    const struct receiver_agent *agent = image->agent;
    int32_t count =
        paths_active_count(&image->paths, agent->now_ns, agent->config->image_liveness_timeout_ns);
    if (count != image->paths.published_count)
        log_set_active_source_count(&image->link->log, count);
    image->paths.published_count = count;
}
