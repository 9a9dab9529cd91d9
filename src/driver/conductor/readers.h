/* readers.h: one subscription's place in one source, and cutting off those that are untethered.
 *
 * A reader *counts* unless it is resting: it holds the stream back, and nothing that it has yet to
 * read is cleaned. Its position is written by a client, and so may be anything.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/sources.h"

struct reader {
    struct durable durable;
    struct reader_record record;
    struct source *source;
    struct subscription *subscription;
    struct list_node source_node, subscription_node;
    _Atomic int64_t *position;
    int64_t tick_position; /* As of the last tick. */
    int64_t since_ns;      /* When it last kept up, or else entered its state. */
};

static inline bool reader_counts(const struct reader *reader)
{
    return reader->record.state != READER_RESTING;
}

/* Of the readers that count. With none, `slowest` is INT64_MAX and `fastest` INT64_MIN. */
struct reader_spread {
    size_t count;
    int64_t slowest, fastest;
};

static inline struct reader_spread readers_spread(const struct source *source)
{
    struct reader_spread spread = {.slowest = INT64_MAX, .fastest = INT64_MIN};
    LIST_EACH (struct reader, reader, &source->readers, source_node) {
        if (!reader_counts(reader))
            continue;
        int64_t position = counter_get(reader->position);
        spread.count++;
        spread.slowest = min_i64(spread.slowest, position);
        spread.fastest = max_i64(spread.fastest, position);
    }
    return spread;
}

/* Gives an image to each subscription that fits the source and lacks one, or the other way round.
 */
void readers_join_source(struct conductor *c, struct source *source);
void readers_join_subscription(struct conductor *c, struct subscription *subscription);

void reader_restore(struct conductor *c, const struct reader_record *record);

/* Tells the client that its image is gone, unless it has been told already. */
void reader_announce_loss(struct conductor *c, const struct reader *reader);
void readers_announce_loss(struct conductor *c, const struct source *source);

/* Removes it and tells the source, which may then be gone too. */
void reader_remove(struct conductor *c, struct reader *reader);

/* Removes it, and leaves the consequences to the caller. */
void reader_drop(struct conductor *c, struct reader *reader);

/* Moves untethered readers through their states. Those at or below `lag_position` are behind.
 * The caller sees to the consequences. */
void readers_check_untethered(struct conductor *c, struct source *source, int64_t lag_position);

/* Notes for `skua why` what holds the source up here: a lack of storage, or readers that have stood
 * still for a tick with data waiting, which ends at `available_position`. */
void readers_note_findings(struct conductor *c, struct source *source, int64_t available_position);

/* Behind is three quarters of a window or more from the front. */
static inline int64_t readers_lag_position(int64_t front, int64_t window)
{
    return saturating_add(front, window / 4 - window);
}
