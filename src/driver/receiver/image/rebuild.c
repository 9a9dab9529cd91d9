#include "driver/receiver/image/rebuild.h"

#include "base/bits.h"
#include "wire/data.h"

/* Returns a copy, because a subscriber could change the log between a check and a use. */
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
    withheld_free(&rebuild->withheld);
}

static int32_t word_at(const uint8_t *bytes)
{
    int32_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static void copy_header_without_length(uint8_t *to, const uint8_t *from)
{
    /* Two overlapping halves are two instructions, where the 28 bytes would be three. */
    enum { HALF = FRAME_HEADER_LENGTH / 2 };
    memcpy(to + sizeof(int32_t), from + sizeof(int32_t), HALF);
    memcpy(to + HALF, from + HALF, HALF);
}

void rebuild_copy_slice(struct rebuild *rebuild, int64_t position, const uint8_t *bytes,
                        size_t length)
{
    int64_t gate = rebuild->position;
    int64_t end = position + (int64_t)length;
    if (end <= gate)
        return;
    withheld_make_room(&rebuild->withheld, gate, end);
    const struct withheld withheld = rebuild->withheld;

    int64_t at = max_i64(position, gate);
    const uint8_t *from = bytes + (at - position);
    uint8_t *to = log_at(&rebuild->log, at);
    int32_t offset = log_term_offset(&rebuild->log, at);
    for (; at < end; at += FRAME_ALIGNMENT) {
        /* Where frames begin is not known yet, but every header names its own offset. */
        if (at == gate) {
            rebuild->held_length = word_at(from);
            copy_header_without_length(to, from);
        } else if (word_at(from + offsetof(struct frame, term_offset)) == offset &&
                   word_at(from) > 0) {
            *withheld_place(&withheld, at) = word_at(from);
            copy_header_without_length(to, from);
        } else {
            memcpy(to, from, FRAME_ALIGNMENT);
        }
        from += FRAME_ALIGNMENT;
        to += FRAME_ALIGNMENT;
        offset += FRAME_ALIGNMENT;
    }
}

void rebuild_copy_frames(struct rebuild *rebuild, int64_t position, const uint8_t *bytes,
                         size_t length)
{
    /* A repair may start before the gate. A faulty sender's might have no frame boundary at the
     * gate, so the rest is taken as a slice, whose frames are validated again. */
    if (UNLIKELY(position < rebuild->position)) {
        rebuild_copy_slice(rebuild, position, bytes, length);
        return;
    }
    uint8_t *to = log_at(&rebuild->log, position);
    bool is_at_gate = position == rebuild->position;
    for (size_t at = 0; at < length; is_at_gate = false) {
        int32_t frame_length = word_at(bytes + at);
        size_t span = min_size((size_t)frame_align(frame_length), length - at);
        copy_header_without_length(to + at, bytes + at);
        /* For frames of any usual length this is faster than a call of memcpy. */
        for (size_t i = at + FRAME_HEADER_LENGTH; i < at + span; i += FRAME_ALIGNMENT)
            memcpy(to + i, bytes + i, FRAME_ALIGNMENT);
        if (is_at_gate)
            rebuild->held_length = frame_length;
        else
            frame_publish((struct frame *)(to + at), frame_length);
        at += span;
    }
}

static void move_gate(struct rebuild *rebuild, int64_t position)
{
    struct frame *old_gate = log_frame(&rebuild->log, rebuild->position);
    struct frame *new_gate = log_frame(&rebuild->log, position);
    int32_t length = rebuild->held_length;

    int32_t withheld = withheld_take(&rebuild->withheld, position);
    rebuild->held_length = withheld != 0 ? withheld : new_gate->length;
    frame_publish(new_gate, 0);
    /* This store is a release, so whoever sees the length also sees the frames that follow, and the
     * new gate. */
    frame_publish(old_gate, length);
    rebuild->position = position;
}

static int32_t length_at(const struct rebuild *rebuild, int64_t position, int32_t stored_length)
{
    const struct withheld *withheld = &rebuild->withheld;
    if (position == rebuild->position)
        return rebuild->held_length;
    int32_t word = position < withheld->end_position ? *withheld_place(withheld, position) : 0;
    return word != 0 ? word : stored_length;
}

/* Puts the withheld words of a complete frame into the log, with its length last. The others are
 * parts of its payload that looked like headers. */
static void release_frame(struct rebuild *rebuild, int64_t position, int32_t span)
{
    const struct withheld withheld = rebuild->withheld;
    int64_t end = min_i64(position + span, withheld.end_position);
    for (int64_t at = end - FRAME_ALIGNMENT; at >= position; at -= FRAME_ALIGNMENT) {
        int32_t *word = withheld_place(&withheld, at);
        if (*word != 0) {
            frame_publish(log_frame(&rebuild->log, at), *word);
            *word = 0;
        }
    }
}

static bool is_foreign(const struct log *log, const struct wire_data *header)
{
    return header->header.type != WIRE_PAD &&
           (header->session_id != log->session_id || header->stream_id != log->stream_id);
}

/* Moves `*position`, which is a frame boundary, past the complete frames that follow it. Returns
 * false if it meets an invalid frame. */
static bool walk(struct rebuild *rebuild, int64_t *position, int64_t limit)
{
    const struct log *log = &rebuild->log;
    int64_t complete = gaps_complete_position(&rebuild->gaps);
    int64_t at = *position;
    bool is_valid = true;

    while (at < complete) {
        struct wire_data header = header_at(log, at);
        header.header.frame_length = length_at(rebuild, at, header.header.frame_length);
        int32_t span = wire_frame_span(&header, log_term_offset(log, at), log->term_length);
        is_valid = span != 0 && !(rebuild->checks_ids && is_foreign(log, &header));
        if (!is_valid || at + span > limit)
            break;
        if (at + span > complete) {
            if (header.header.type != WIRE_PAD)
                break;
            /* Only the header of padding travels, so the rest of it is not missing. */
            gaps_fill(&rebuild->gaps, at, at + span);
            complete = gaps_complete_position(&rebuild->gaps);
        }
        release_frame(rebuild, at, span);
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
    if (!is_valid) {
        gaps_forget(&rebuild->gaps, position);
        withheld_free(&rebuild->withheld);
    }
    return is_valid;
}

bool rebuild_advance(struct rebuild *rebuild, int64_t limit)
{
    return advance_from(rebuild, rebuild->position, limit);
}

bool rebuild_commit(struct rebuild *rebuild, struct arrival arrival, int64_t limit)
{
    gaps_fill(&rebuild->gaps, arrival.start, arrival.end);
    /* Most arrivals are validated frames that start at the gate, and need no second look. */
    bool skips_walk = arrival.is_checked && !rebuild->checks_ids &&
                      arrival.start == rebuild->position && arrival.end <= limit &&
                      rebuild->withheld.end_position <= arrival.start;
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
    rebuild_copy_frames(rebuild, gap.start, (const uint8_t *)&padding, sizeof padding);
    gaps_fill(&rebuild->gaps, gap.start, end);
    /* If what follows is no valid frame, it becomes the next gap to skip. */
    (void)rebuild_advance(rebuild, limit);
    return padding.length;
}
