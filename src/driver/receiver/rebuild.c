#include "driver/receiver/rebuild.h"

#include "base/bits.h"
#include "wire/data.h"

/* A copy, because a subscriber can change the log between a check and a use. */
static struct wire_data header_at(const struct log *log, int64_t position)
{
    struct wire_data header;
    memcpy(&header, log_at(log, position), sizeof header);
    return header;
}

void rebuild_attach(struct rebuild *rebuild, const struct log *log, int64_t position, int64_t limit)
{
    limit = min_i64(limit, position + 2 * (int64_t)log->term_length);
    for (;;) {
        struct wire_data header = header_at(log, position);
        int32_t span = wire_frame_span(&header, log_term_offset(log, position), log->term_length);
        if (span == 0 || header.term_id != log_term_id(log, position) || position + span > limit)
            break;
        position += span;
    }
    frame_publish(log_frame(log, position), 0);
    *rebuild = (struct rebuild){.log = *log, .position = position, .gaps.high_position = position};
}

void rebuild_free(struct rebuild *rebuild)
{
    gaps_free(&rebuild->gaps);
}

void rebuild_copy(struct rebuild *rebuild, int64_t position, const uint8_t *bytes, size_t length)
{
    size_t skipped = 0;
    if (position <= rebuild->position) {
        skipped = (size_t)(rebuild->position - position);
        if (skipped >= length)
            return;
        memcpy(&rebuild->held_length, bytes + skipped, sizeof rebuild->held_length);
        skipped += sizeof rebuild->held_length;
    }
    memcpy(log_at(&rebuild->log, position) + skipped, bytes + skipped, length - skipped);
}

static void move_gate(struct rebuild *rebuild, int64_t position)
{
    struct frame *old_gate = log_frame(&rebuild->log, rebuild->position);
    struct frame *new_gate = log_frame(&rebuild->log, position);
    int32_t length = rebuild->held_length;

    if (position < gaps_complete_position(&rebuild->gaps))
        rebuild->held_length = new_gate->length;
    new_gate->length = 0;
    /* Release: whoever sees this length also sees the frames behind it, and the new gate. */
    frame_publish(old_gate, length);
    rebuild->position = position;
}

/* Walks the complete frames from `*position`, which is a frame boundary. */
static bool walk(struct rebuild *rebuild, int64_t *position, int64_t limit)
{
    const struct log *log = &rebuild->log;
    int64_t complete = gaps_complete_position(&rebuild->gaps);
    int64_t at = *position;
    bool is_valid = true;

    while (at < complete) {
        struct wire_data header = header_at(log, at);
        if (at == rebuild->position)
            header.header.frame_length = rebuild->held_length;
        int32_t span = wire_frame_span(&header, log_term_offset(log, at), log->term_length);
        is_valid = span != 0;
        if (!is_valid || at + span > limit)
            break;
        if (at + span > complete) {
            if (header.header.type != WIRE_PAD)
                break;
            gaps_fill(&rebuild->gaps, at, at + span);
            complete = gaps_complete_position(&rebuild->gaps);
        }
        at += span;
    }
    *position = at;
    return is_valid;
}

static bool advance_from(struct rebuild *rebuild, int64_t position, int64_t limit)
{
    bool is_valid = walk(rebuild, &position, limit);
    if (position > rebuild->position)
        move_gate(rebuild, position);
    if (!is_valid)
        gaps_forget(&rebuild->gaps, position);
    return is_valid;
}

bool rebuild_advance(struct rebuild *rebuild, int64_t limit)
{
    return advance_from(rebuild, rebuild->position, limit);
}

bool rebuild_commit(struct rebuild *rebuild, struct arrival arrival, int64_t limit)
{
    gaps_fill(&rebuild->gaps, arrival.start, arrival.end);
    bool skips_walk =
        arrival.is_checked && arrival.start == rebuild->position && arrival.end <= limit;
    return advance_from(rebuild, skips_walk ? arrival.end : rebuild->position, limit);
}

int32_t rebuild_skip(struct rebuild *rebuild, int64_t limit)
{
    if (!gaps_any(&rebuild->gaps))
        return 0;
    const struct log *log = &rebuild->log;
    struct gap gap = rebuild->gaps.open.items[0];
    int64_t term_end = align_down(gap.start, log->term_length) + log->term_length;
    int64_t end = min_i64(min_i64(gap.end, term_end), align_down(limit, FRAME_ALIGNMENT));
    if (end <= gap.start)
        return 0;

    struct frame padding = {
        .length = (int32_t)(end - gap.start),
        .flags = FRAME_FLAGS_WHOLE,
        .type = FRAME_TYPE_PADDING,
        .term_offset = log_term_offset(log, gap.start),
        .session_id = log->session_id,
        .stream_id = log->stream_id,
        .term_id = log_term_id(log, gap.start),
    };
    rebuild_copy(rebuild, gap.start, (const uint8_t *)&padding, sizeof padding);
    gaps_fill(&rebuild->gaps, gap.start, end);
    /* If what follows is no valid frame, it becomes the next gap to skip. */
    (void)rebuild_advance(rebuild, limit);
    return padding.length;
}
