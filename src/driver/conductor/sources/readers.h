/* readers.h: one subscription's place in one source, and cutting off those that are untethered.
 *
 * A reader *counts* unless it is resting: it holds the stream back, and nothing that it has yet to
 * read is cleaned. Its position is written by a client, and so may be anything.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/sources/matching.h"

struct reader {
    struct durable durable;
    struct reader_record record;
    struct source *source;
    struct subscription *subscription;
    struct list_node source_node, subscription_node;
    _Atomic int64_t *position;
    int64_t tick_position; /* Its position at the last tick. */
    /* When an active reader last kept up, or when any other entered its state. */
    int64_t since_ns;
    bool is_new; /* It has been created, and not yet activated. */
};

static inline bool reader_counts(const struct reader *reader)
{
    return reader->record.state != READER_RESTING;
}

/* The positions of the readers that count. With none, `slowest` is INT64_MAX and `fastest`
 * INT64_MIN. */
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

/* Makes a reader if the subscription wants the source and has none for it yet; else returns NULL.
 * The reader is resting, so that it has no say in the choice of its own join position. */
struct reader *reader_create(struct conductor *c, struct source *source,
                             const struct subscription *subscription);

/* Builds a reader of that source from its record, and tells nobody. */
struct reader *reader_attach(struct conductor *c, struct source *source,
                             const struct reader_record *record);

/* Has a resting reader start at that position, and tells its client that it has an image. */
void reader_activate(struct conductor *c, struct reader *reader, int64_t position);

/* Tells the client that its image is gone, unless it has been told already. */
void reader_announce_loss(struct conductor *c, const struct reader *reader);
void readers_announce_loss(struct conductor *c, const struct source *source);

/* Frees the reader and its counter. The publication or image must have stopped using the reader's
 * position first. */
void reader_drop(struct conductor *c, struct reader *reader);

/* Cuts off a reader that counts, tethered or not. It lingers and rests as an untethered one does,
 * but never joins this source again. `front` is how far the source has come. */
void reader_evict(struct conductor *c, struct reader *reader, int64_t front);

/* What the owner of the source has to do after reader_check_untethered. */
enum reader_verdict {
    READER_STAYS,             /* Nothing. */
    READER_HAS_BEGUN_TO_REST, /* Stop waiting for the reader. */
    READER_MUST_RETURN,       /* Choose a join position, and activate the reader. */
    READER_MUST_GO,           /* Drop the reader. */
};

/* Moves a reader with `tether=false` through its states. It lags if it is at or below
 * `lag_position`. One that lags for long loses its image, lingers, and then rests until it may join
 * again. */
enum reader_verdict reader_check_untethered(struct conductor *c, struct reader *reader,
                                            int64_t lag_position);

/* Notes for `skua why` what holds the source up here: a lack of storage, or readers that have stood
 * still for a tick although there is data for them up to `available_position`. */
void readers_note_findings(struct conductor *c, struct source *source, int64_t available_position);

/* A reader lags if it is three quarters of a window or more behind `front`. */
static inline int64_t readers_lag_position(int64_t front, int64_t window)
{
    return saturating_add(front, window / 4 - window);
}
