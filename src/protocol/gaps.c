#include "protocol/gaps.h"

#include "base/bits.h"

void gaps_hear(struct gaps *gaps, int64_t position)
{
    if (position <= gaps->high_position)
        return;
    /* A new gap is kept apart from an earlier one that it touches, because no NAK has asked for the
     * new one yet. */
    if (gaps->open.count < GAPS_MAX)
        ARRAY_PUSH(&gaps->open, (struct gap){.start = gaps->high_position, .end = position});
    else
        gaps->open.items[GAPS_MAX - 1].end = position;
    gaps->high_position = position;
}

/* The index of the first gap that ends after `position`. */
static size_t search(const struct gaps *gaps, int64_t position)
{
    size_t low = 0;
    size_t high = gaps->open.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (gaps->open.items[middle].end > position)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void split(struct gaps *gaps, size_t index, int64_t start, int64_t end)
{
    if (gaps->open.count == GAPS_MAX)
        return;
    ARRAY_RESERVE(&gaps->open, gaps->open.count + 1);
    struct gap *gap = &gaps->open.items[index];
    memmove(gap + 1, gap, (gaps->open.count++ - index) * sizeof *gap);
    gap[0].end = start;
    gap[1].start = end;
}

static void close_range(struct gaps *gaps, int64_t start, int64_t end)
{
    size_t first = search(gaps, start);
    size_t count = gaps->open.count;
    struct gap *open = gaps->open.items;
    if (first == count || open[first].start >= end)
        return;
    /* Once a gap has been asked for twice, there is no telling which NAK this data answers. */
    if (open[first].asked_count == 1)
        gaps->served_serial = max_i64(gaps->served_serial, open[first].serial);

    /* Repairs are getting through, so the time between this gap's NAKs need not stay doubled. */
    open[first].asked_count = min_i32(open[first].asked_count, 2);

    if (open[first].start < start) {
        if (open[first].end > end) {
            split(gaps, first, start, end);
            return;
        }
        open[first++].end = start;
    }
    size_t kept = first;
    while (kept < count && open[kept].end <= end)
        kept++;
    if (kept < count)
        open[kept].start = max_i64(open[kept].start, end);
    if (kept > first) {
        memmove(open + first, open + kept, (count - kept) * sizeof *open);
        gaps->open.count -= kept - first;
    }
}

void gaps_fill(struct gaps *gaps, int64_t start, int64_t end)
{
    if (start >= end)
        return;
    if (start < gaps->high_position)
        close_range(gaps, start, end);
    else
        gaps_hear(gaps, start);
    gaps->high_position = max_i64(gaps->high_position, end);
}

void gaps_forget(struct gaps *gaps, int64_t position)
{
    int64_t high_position = gaps->high_position;
    gaps->open.count = 0;
    gaps->high_position = position;
    gaps_hear(gaps, high_position);
}

int64_t gaps_missing_length(const struct gaps *gaps)
{
    int64_t length = 0;
    ARRAY_EACH (const struct gap, gap, &gaps->open)
        length += gap->end - gap->start;
    return length;
}

void gaps_free(struct gaps *gaps)
{
    ARRAY_FREE(&gaps->open);
}
