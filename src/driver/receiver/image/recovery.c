#include "driver/receiver/image/recovery.h"

#include "driver/receiver/image/progress.h"

/* A parity also says how far the sender has come, so it is held to the same bounds as data. */
static bool admits(struct receiver_image *image, const struct parity_window *window)
{
    if (!image->can_use_parity || image->rejection || image->has_ended || !image->window.is_settled)
        return false;
    if (window->end_position > window_bound(&image->window))
        window_refresh(&image->window, image->rebuild.position);
    return window->start_position >= 0 && window->end_position <= window_bound(&image->window) &&
           window->end_position <= image_link_storage_limit(image->link);
}

/* Recovered bytes go into the log as a slice's do, so their frames are checked like any others.
 * Returns false if one was invalid. */
static bool store(struct receiver_image *image, struct parity_range range)
{
    struct arrival arrival = {.start = range.start, .end = range.end};
    for (size_t length = 0; range.start < range.end; range.start += (int64_t)length) {
        const uint8_t *bytes = parity_decoder_bytes(image->parity, range, &length);
        rebuild_copy_slice(&image->rebuild, range.start, bytes, length);
    }
    image->set->last_data_ns = image->agent->now_ns;
    return rebuild_commit(&image->rebuild, arrival, image_link_storage_limit(image->link));
}

/* A heartbeat can announce bytes that have not come, and those can still be recovered. */
static int64_t end_of_arrivals(const struct gaps *gaps)
{
    const struct gap *last = gaps_any(gaps) ? &gaps->open.items[gaps->open.count - 1] : NULL;
    return last && last->end == gaps->high_position ? last->start : gaps->high_position;
}

bool recovery_on_parity(struct receiver_image *image, const struct wire_parity *header,
                        const uint8_t *sum, int32_t row_length)
{
    const struct wire_nak *frame = &header->frame;
    const struct log *log = &image->rebuild.log;
    if (frame->length > log->term_length - frame->term_offset)
        return false;
    int64_t start = log_position(log, frame->term_id, frame->term_offset);
    struct parity parity = {.window = {.start_position = start,
                                       .end_position = start + frame->length,
                                       .row_length = row_length,
                                       .number = frame->header.flags % WIRE_PARITY_NUMBERS},
                            .checksum = header->checksum,
                            .sum = sum};
    if (!admits(image, &parity.window))
        return true;

    struct gaps *gaps = &image->rebuild.gaps;
    int64_t now_ns = image->agent->now_ns;
    if (!image->parity)
        image->parity = parity_decoder_new(end_of_arrivals(gaps), now_ns);
    if (parity.window.end_position > gaps->high_position)
        gaps_hear(gaps, parity.window.end_position);

    struct parity_range recovered[PARITY_HOLES_MAX];
    int32_t count = parity_decoder_on_parity(image->parity, &parity, gaps, now_ns, recovered);
    bool is_valid = true;
    for (int32_t i = 0; i < count && is_valid; i++) {
        /* A log's terms do not lie one after the other in memory, so each is filled by itself. */
        struct parity_range range = recovered[i];
        range.end =
            min_i64(range.end, align_down(range.start, log->term_length) + log->term_length);
        is_valid = store(image, range);
    }
    image->repair.nak.parity_wait_ns =
        parity_decoder_wait_ns(image->parity, image->repair.rtt.smoothed_ns);
    progress_after_rebuild(image, is_valid);
    return true;
}
