/* view.h: what skua top shows: the latest snapshot, in which order, and which stream is selected.
 * No terminal is involved here; screen.h draws it.
 *
 * Threads:   the main one.
 * Ownership: owns its snapshot, into which the rows point. */
#pragma once

#include "model/filter.h"

enum column {
    COLUMN_KIND,
    COLUMN_STREAM,
    COLUMN_STATE,
    COLUMN_IN,
    COLUMN_OUT,
    COLUMN_BACKLOG,
    COLUMN_LOST,
    COLUMN_CHANNEL,
    COLUMNS,
};

struct view {
    const char *directory;
    struct filter filter;
    struct snapshot snapshot;
    bool has_driver;
    struct error problem; /* Why there is no snapshot. */
    int64_t sent_per_second, received_per_second;

    enum column order;
    bool reversed;
    ARRAY(const struct stream_entry *) rows;
    size_t selected;
    bool follows; /* A stream was chosen, so the selection stays with it when rows move. */
    int64_t followed_id;
};

/* As --sort takes it. */
const char *column_name(enum column column);

/* Whether the column's highest values come first, unless the order is reversed. */
bool column_descends(enum column column);

void view_refresh(struct view *view);
void view_sort(struct view *view);

/* Moves the selection by so many rows, as far as there are any. */
void view_move(struct view *view, int64_t steps);

void view_free(struct view *view);
