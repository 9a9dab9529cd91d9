#include "driver/receiver/window.h"

#include "driver/receiver/image.h"
#include "driver/receiver/transports.h"

#define REPEATS 3

static void publish_length(const struct image *image)
{
    if (image->link->congestion_window)
        counter_set(image->link->congestion_window,
                    image->window.congestion.decision.window_length);
}

static struct congestion_sample sample_of(const struct image *image, int64_t now_ns)
{
    return (struct congestion_sample){.now_ns = now_ns,
                                      .rtt_ns = image->rtt.smoothed_ns,
                                      .received_position = image->rebuild.gaps.high_position};
}

void window_init(struct receiver *receiver, struct image *image)
{
    const struct config *config = receiver->config;
    const struct image_link *link = image->link;
    struct congestion_params params = {
        .settings = &config->congestion_settings,
        .max_window_length = link->params.window,
        .mtu_length = link->mtu,
    };
    congestion_init(&image->window.congestion,
                    congestion_strategy_numbered(&config->strategies, link->params.congestion),
                    &params, sample_of(image, receiver->now_ns));
    image->window.is_report_due = true;
    publish_length(image);
}

void window_free(struct receiver *receiver, struct image *image)
{
    sweep_remove(&receiver->watched, &image->watch);
    ARRAY_FREE(&image->window.readers);
    congestion_free(&image->window.congestion);
}

void window_add_reader(struct receiver *receiver, struct image *image, _Atomic int64_t *position)
{
    ARRAY_PUSH(&image->window.readers, position);
    image->window.joins_taken++;
    if (!image->window.is_settled)
        window_report_soon(receiver, image);
}

void window_remove_reader(struct receiver *receiver, struct image *image,
                          const _Atomic int64_t *position)
{
    ARRAY_EACH (_Atomic int64_t *, reader, &image->window.readers) {
        if (*reader == position) {
            ARRAY_SWAP_REMOVE(&image->window.readers, reader);
            break;
        }
    }
    window_on_progress(receiver, image);
}

/* Never beyond the gate, whatever the clients have written. */
static int64_t slowest_position(const struct image *image)
{
    const struct window *window = &image->window;
    int64_t slowest = image->rebuild.position;
    for (size_t i = 0; i < window->readers.count; i++)
        slowest = min_i64(slowest, counter_get(window->readers.items[i]));
    return align_down(slowest, FRAME_ALIGNMENT);
}

void window_refresh(struct image *image)
{
    struct window *window = &image->window;
    int64_t slowest = slowest_position(image);
    if (window->is_settled && (slowest <= window->consumed_position || window->readers.count == 0))
        return;
    /* Pairs with the conductor's fence: see joins_begun in driver/links.h. */
    atomic_thread_fence(memory_order_seq_cst);
    if (atomic_load(&image->link->joins_begun) != window->joins_taken)
        return;

    if (!window->is_settled) {
        int64_t oldest = image->rebuild.position - 2 * (int64_t)image->rebuild.log.term_length;
        slowest = max_i64(slowest, max_i64(oldest, 0));
        window->reported_position = slowest;
        window->is_settled = true;
    }
    window->consumed_position = slowest;
}

int64_t window_bound(const struct image *image)
{
    return image->window.consumed_position + image->rebuild.log.term_length / 2;
}

/* Subscribers that pass this have earned the sender a status message. */
static int64_t report_position(const struct image *image)
{
    /* In a small window, less than the usual share can keep a full datagram from fitting. */
    const struct window *window = &image->window;
    int64_t spare = window->granted_position - window->reported_position - image->link->mtu;
    return window->reported_position +
           clamp_i64(spare, 0, window->congestion.decision.report_length);
}

static bool needs_watching(const struct image *image)
{
    return !image->has_ended && !image->rejection && image->window.readers.count > 0 &&
           image->rebuild.position > report_position(image);
}

static struct wire_extension extension(const struct receiver *receiver, const struct image *image)
{
    if (!receiver->config->wire_extensions || image->link->params.wire_version == 0)
        return (struct wire_extension){0};
    return (struct wire_extension){
        .present = true,
        .features = image->takes_slices ? WIRE_FEATURE_SLICES : 0,
        .round_trip_ns = image->rtt.smoothed_ns,
    };
}

static void send_status(struct receiver *receiver, struct image *image)
{
    const struct image_link *link = image->link;
    const struct window *window = &image->window;
    struct session_id id = {.stream_id = link->stream_id, .session_id = link->session_id};
    struct wire_sm_message status =
        transport_status_message(image->endpoint, id, image->has_ended ? WIRE_SM_EOS : 0);
    status.frame.term_id = log_term_id(&link->log, window->reported_position);
    status.frame.term_offset = log_term_offset(&link->log, window->reported_position);
    status.frame.window = (int32_t)(window->granted_position - window->reported_position);
    status.extension = extension(receiver, image);

    uint8_t bytes[WIRE_CONTROL_CAPACITY];
    receiver_count(receiver, SYSTEM_STATUS_MESSAGES_SENT,
                   paths_send(receiver, image, bytes, wire_sm_encode(bytes, &status)));
}

static void repeat_later(struct receiver *receiver, struct image *image)
{
    struct window *window = &image->window;
    window->repeat_ns =
        receiver->now_ns + (rtt_timeout_ns(&image->rtt) << (REPEATS - window->repeats_left));
    image_wake_by(receiver, image, window->repeat_ns);
}

/* Storage is usually asked for as the high-water mark rises, but here no datagram has room to raise
 * it. Every report asks again, so a full mailbox may do without. */
static void ask_for_storage_if_stuck(struct receiver *receiver, const struct image *image)
{
    int64_t room = image_storage_limit(image) - image->window.consumed_position;
    if (room < image->link->mtu && !image->has_ended &&
        !mailbox_is_full(receiver->context->from_receiver))
        receiver_tell(receiver, &(struct conductor_message){.kind = CONDUCTOR_STORAGE_WANTED,
                                                            .id = image->link->id});
}

void window_report(struct receiver *receiver, struct image *image)
{
    struct window *window = &image->window;
    window_refresh(image);
    if (!window->is_settled || image->rejection)
        return;
    if (congestion_on_status_message(&window->congestion, sample_of(image, receiver->now_ns)))
        publish_length(image);

    int64_t position = window->consumed_position;
    int64_t granted = clamp_i64(image_storage_limit(image), position,
                                position + window->congestion.decision.window_length);
    ask_for_storage_if_stuck(receiver, image);
    if (granted > window->granted_position && position > window->reported_position) {
        window->previous_granted_position = window->granted_position;
        window->repeats_left = REPEATS;
        repeat_later(receiver, image);
    }
    window->reported_position = position;
    window->granted_position = granted;
    window->is_report_due = false;
    send_status(receiver, image);
    if (needs_watching(image) && !image->watch.place)
        sweep_touch(&receiver->watched, &image->watch, receiver->now_ns);
}

void window_report_soon(struct receiver *receiver, struct image *image)
{
    image->window.is_report_due = true;
    image_wake_by(receiver, image, receiver->now_ns);
}

int window_watch(struct receiver *receiver, struct image *image)
{
    if (!needs_watching(image)) {
        sweep_remove(&receiver->watched, &image->watch);
        return 0;
    }
    if (slowest_position(image) <= report_position(image))
        return 0;
    window_refresh(image);
    if (image->window.consumed_position <= report_position(image))
        return 0;
    window_report(receiver, image);
    /* An unreliable image may have been waiting for room to skip ahead. */
    if (image->repair.overrun_position != 0)
        repair_soon(receiver, image);
    return 1;
}

void window_on_progress(struct receiver *receiver, struct image *image)
{
    if (needs_watching(image))
        sweep_touch(&receiver->watched, &image->watch, receiver->now_ns);
}

void window_on_loss(struct receiver *receiver, struct image *image)
{
    if (!congestion_on_loss(&image->window.congestion, sample_of(image, receiver->now_ns)))
        return;
    publish_length(image);
    window_report(receiver, image);
}

void window_on_storage(struct receiver *receiver, struct image *image)
{
    const struct window *window = &image->window;
    if (window->granted_position - window->reported_position <
        window->congestion.decision.window_length)
        window_report_soon(receiver, image);
}

static bool sender_waits_at_previous_edge(const struct image *image)
{
    /* Padding may carry a sender past its edge, but then there is more to consume and report. */
    int64_t room = image->window.previous_granted_position - image->rebuild.gaps.high_position;
    return room >= 0 && room < image->link->mtu;
}

void window_on_timer(struct receiver *receiver, struct image *image)
{
    struct window *window = &image->window;
    if (window->is_report_due)
        window_report(receiver, image);
    if (window->repeats_left == 0 || image->rejection)
        return;

    if (receiver->now_ns < window->repeat_ns) {
        image_wake_by(receiver, image, window->repeat_ns);
    } else if (sender_waits_at_previous_edge(image)) {
        send_status(receiver, image);
        if (--window->repeats_left > 0)
            repeat_later(receiver, image);
    } else {
        window->repeats_left = 0;
    }
}
