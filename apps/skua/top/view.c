#include "top/view.h"

#include "base/bits.h"
#include "why/why.h"

const char *column_name(enum column column)
{
    static const char *const names[COLUMNS] = {"kind", "stream",  "state", "in",
                                               "out",  "backlog", "lost",  "channel"};
    return names[column];
}

bool column_descends(enum column column)
{
    return column >= COLUMN_STATE && column <= COLUMN_LOST;
}

static int64_t sort_key(const struct stream_entry *stream, enum column column)
{
    const int64_t keys[COLUMNS] = {
        [COLUMN_KIND] = stream->kind,
        [COLUMN_STREAM] = stream->stream_id,
        [COLUMN_STATE] =
            stream->state == STREAM_CLOSING && !stream->trouble ? -1 : (int64_t)stream->trouble,
        [COLUMN_IN] = stream->in_bytes_per_second,
        [COLUMN_OUT] = stream->out_bytes_per_second,
        [COLUMN_BACKLOG] = stream->backlog_length,
        [COLUMN_LOST] = stream->lost_length,
    };
    return keys[column];
}

static int compare_rows(const void *first, const void *second, void *context)
{
    const struct view *view = context;
    const struct stream_entry *a = *(const struct stream_entry *const *)first;
    const struct stream_entry *b = *(const struct stream_entry *const *)second;
    int64_t a_key = sort_key(a, view->order), b_key = sort_key(b, view->order);
    int order = view->order == COLUMN_CHANNEL ? strcmp(a->channel, b->channel)
                                              : (a_key > b_key) - (a_key < b_key);
    if (order == 0)
        return (a->registration_id > b->registration_id) -
               (a->registration_id < b->registration_id);
    return (order > 0) == (column_descends(view->order) == view->reversed) ? 1 : -1;
}

void view_sort(struct view *view)
{
    view->rows.count = 0;
    ARRAY_EACH (const struct stream_entry, stream, &view->snapshot.streams)
        if (filter_matches(&view->filter, &view->snapshot, stream))
            ARRAY_PUSH(&view->rows, stream);
    if (view->rows.count > 0)
        qsort_r(view->rows.items, view->rows.count, sizeof *view->rows.items, compare_rows, view);
    view->selected = 0;
    for (size_t i = 0; view->follows && i < view->rows.count; i++)
        if (view->rows.items[i]->registration_id == view->followed_id)
            view->selected = i;
}

static int64_t system_rate(const struct snapshot *now, const struct snapshot *before,
                           enum system_counter id)
{
    if (before->taken_ns == 0 || before->system[id] < 0 || now->system[id] < before->system[id])
        return ABSENT;
    return snapshot_rate(now->system[id] - before->system[id], now->taken_ns - before->taken_ns);
}

void view_refresh(struct view *view)
{
    struct snapshot before = view->snapshot;
    view->has_driver =
        snapshot_take(&view->snapshot, view->directory, &before, &view->problem) == 0 &&
        driver_status_check(&view->snapshot.driver, view->directory, &view->problem) == 0;
    if (view->has_driver)
        why_explain(&view->snapshot, view->directory);
    else
        snapshot_free(&view->snapshot);
    view->sent_per_second = system_rate(&view->snapshot, &before, SYSTEM_BYTES_SENT);
    view->received_per_second = system_rate(&view->snapshot, &before, SYSTEM_BYTES_RECEIVED);
    snapshot_free(&before);
    view_sort(view);
}

void view_move(struct view *view, int64_t steps)
{
    if (view->rows.count == 0)
        return;
    view->selected =
        (size_t)clamp_i64((int64_t)view->selected + steps, 0, (int64_t)view->rows.count - 1);
    view->follows = true;
    view->followed_id = view->rows.items[view->selected]->registration_id;
}

void view_free(struct view *view)
{
    snapshot_free(&view->snapshot);
    ARRAY_FREE(&view->rows);
}
