#include "protocol/retransmit.h"

#include "base/memory.h"

#include <string.h>

/* Receivers report the round trip themselves. This bound keeps a wrong figure from one of them from
 * putting off the repairs of all. */
#define LONGEST_MEASURED_LINGER_NS (500 * MILLISECOND_NS)

void retransmit_init(struct retransmit *retransmit, const struct retransmit_options *options)
{
    *retransmit = (struct retransmit){.options = *options, .linger_ns = options->linger_ns};
}

void retransmit_free(struct retransmit *retransmit)
{
    free(retransmit->ranges);
    retransmit->ranges = NULL;
    retransmit_clear(retransmit);
}

void retransmit_clear(struct retransmit *retransmit)
{
    retransmit->count = 0;
    retransmit->sent_count = 0;
}

void retransmit_set_round_trip(struct retransmit *retransmit, int64_t round_trip_ns)
{
    const struct retransmit_options *options = &retransmit->options;
    /* In a group, other receivers' NAKs for the same loss keep coming for a round trip. A lone
     * receiver waits a round trip before it asks again, and by then the range must be forgotten, or
     * a lost repair would not be sent again. */
    if (options->is_linger_set || round_trip_ns < 0 || (options->is_group && round_trip_ns == 0))
        retransmit->linger_ns = options->linger_ns;
    else
        retransmit->linger_ns = min_i64(options->is_group ? round_trip_ns : round_trip_ns / 2,
                                        LONGEST_MEASURED_LINGER_NS);
}

static void forget_oldest(struct retransmit *retransmit, int32_t count)
{
    retransmit->count -= count;
    retransmit->sent_count -= count;
    memmove(retransmit->ranges, retransmit->ranges + count,
            (size_t)retransmit->count * sizeof(*retransmit->ranges));
}

static void forget_expired(struct retransmit *retransmit, int64_t now_ns)
{
    int32_t expired = 0;
    while (expired < retransmit->sent_count && retransmit->ranges[expired].due_ns <= now_ns)
        expired++;
    if (expired > 0)
        forget_oldest(retransmit, expired);
}

/* Moves `position` past what was sent lately. A sent range ends where its last frame did, so the
 * result is a frame boundary if `position` was. */
static int64_t skip_lingering(const struct retransmit *retransmit, int64_t position, int64_t now_ns)
{
    for (int32_t i = 0; i < retransmit->sent_count; i++) {
        const struct retransmit_range *range = &retransmit->ranges[i];
        if (position >= range->start_position && position < range->end_position &&
            now_ns < range->due_ns)
            position = range->end_position;
    }
    return position;
}

static struct retransmit_range *find_waiting(const struct retransmit *retransmit, int64_t position)
{
    for (int32_t i = retransmit->sent_count; i < retransmit->count; i++) {
        struct retransmit_range *range = &retransmit->ranges[i];
        if (position >= range->start_position && position < range->end_position)
            return range;
    }
    return NULL;
}

enum retransmit_verdict retransmit_on_nak(struct retransmit *retransmit, int64_t start_position,
                                          int64_t end_position, int64_t now_ns)
{
    const struct retransmit_options *options = &retransmit->options;
    if (!retransmit->ranges)
        retransmit->ranges = memory_new((size_t)options->capacity * sizeof(*retransmit->ranges));
    forget_expired(retransmit, now_ns);

    end_position = min_i64(end_position, start_position + options->longest_range);
    start_position = skip_lingering(retransmit, start_position, now_ns);
    if (start_position >= end_position)
        return RETRANSMIT_REPEATED;

    struct retransmit_range *waiting = find_waiting(retransmit, start_position);
    if (waiting) {
        waiting->end_position = clamp_i64(end_position, waiting->end_position,
                                          waiting->start_position + options->longest_range);
        return RETRANSMIT_REPEATED;
    }

    if (retransmit->count == options->capacity) {
        if (retransmit->sent_count == 0 ||
            (options->is_group && now_ns - retransmit->ranges[0].sent_ns < options->linger_ns))
            return RETRANSMIT_OVERFLOW;
        forget_oldest(retransmit, options->is_group ? 1 : (retransmit->sent_count + 1) / 2);
    }
    retransmit->ranges[retransmit->count++] = (struct retransmit_range){
        .start_position = start_position,
        .end_position = end_position,
        .next_position = start_position,
        .due_ns = saturating_add(now_ns, options->delay_ns),
    };
    return RETRANSMIT_QUEUED;
}

void retransmit_finish(struct retransmit *retransmit, int64_t now_ns)
{
    struct retransmit_range *range = &retransmit->ranges[retransmit->sent_count++];
    range->end_position = range->next_position;
    range->sent_ns = now_ns;
    range->due_ns = saturating_add(now_ns, retransmit->linger_ns);
}
