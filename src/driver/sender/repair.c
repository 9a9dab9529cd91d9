#include "driver/sender/repair.h"

#include "driver/sender/announce_plan.h"
#include "driver/sender/boundary.h"

/* The `rrwm` option counts in windows of this length, whatever the receiver's window really is. */
#define RETRANSMIT_WINDOW_LENGTH (128 * KIB)

void send_repair_init(struct send_repair *repair, const struct publication_link *link,
                      bool is_group, const struct config *config)
{
    const struct send_params *params = &link->params;
    int32_t term_length = link->log.term_length;
    int64_t window = min_i64(RETRANSMIT_WINDOW_LENGTH, term_length / 2);
    struct retransmit_options options = {
        .capacity = is_group ? max_i32(params->max_resend, 1)
                             : min_i32(config->capacities.repair_ranges, RETRANSMIT_UNICAST_RANGES),
        .is_group = is_group,
        .longest_range =
            (int32_t)min_i64(max_i32(params->flow.retransmit_windows, 1) * window, term_length),
        .delay_ns = config->retransmit_delay_ns,
        .linger_ns = config->retransmit_linger_ns,
        .is_linger_set = config_is_set(config, &config->retransmit_linger_ns),
    };
    *repair = (struct send_repair){.retention = send_retention(term_length, link->mtu),
                                   .nak_heard_ns = LONG_AGO_NS};
    retransmit_init(&repair->retransmit, &options);
}

void send_repair_widen(const struct send_repair *repair, const struct log *log,
                       int64_t sender_position, int64_t *start_position, int64_t *end_position)
{
    int64_t floor_position = sender_position - repair->retention;
    *start_position = boundary_frame_at(log, *start_position, floor_position).start_position;
    int64_t last_position = *end_position - FRAME_ALIGNMENT;
    *end_position = min_i64(boundary_frame_at(log, last_position, *start_position).end_position,
                            sender_position);
}

enum retransmit_verdict send_repair_on_nak(struct send_repair *repair, int64_t start_position,
                                           int64_t end_position, int64_t now_ns)
{
    repair->nak_heard_ns = now_ns;
    return retransmit_on_nak(&repair->retransmit, start_position, end_position, now_ns);
}

/* Returns false if the batch filled before the range was done. */
static bool pack_range(struct send_batch *batch, const struct pack_source *source,
                       struct retransmit_range *range)
{
    if (source->is_slice_receiver) {
        pack_any_bytes(batch, source, &range->next_position, range->end_position);
        return range->next_position >= range->end_position;
    }
    /* A NAK may name any offset, so an invalid frame here does not mean that the log is damaged. */
    return pack_frames(batch, source, &range->next_position, range->end_position) != SCAN_MORE ||
           range->next_position >= range->end_position;
}

bool send_repair_add_next(struct send_repair *repair, struct send_batch *batch,
                          const struct pack_source *source, int64_t sender_position, int64_t now_ns,
                          struct repair_step *step)
{
    struct retransmit_range *range = retransmit_next(&repair->retransmit, now_ns);
    if (!range)
        return false;
    int64_t from = range->next_position;
    bool is_last =
        !send_repair_can_reach(repair, from, sender_position) || pack_range(batch, source, range);
    int64_t length = range->next_position - from;
    *step = (struct repair_step){.is_first = from == range->start_position && length > 0,
                                 .is_last = is_last,
                                 .start_position = range->start_position,
                                 .end_position = range->end_position};
    /* A repair that is a single datagram says nothing about the fate of trains. */
    step->suspects_black_hole = step->is_first && length > source->log->mtu_length &&
                                black_hole_on_repair(&repair->black_hole, from, now_ns);
    if (is_last)
        retransmit_finish(&repair->retransmit, now_ns);
    return true;
}
