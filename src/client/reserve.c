/* The rare turns of a reservation: the limit, and the end of a term. They stay out of line even
 * under link-time optimisation, which keeps an offer short. */
#include "client/reserve.h"

static struct place place_at(const struct log *log, int64_t position)
{
    return (struct place){.term = log_term(log, position),
                          .position = position,
                          .term_id = log_term_id(log, position),
                          .term_offset = log_term_offset(log, position)};
}

static void move_to(struct skua_publication *publication, int32_t term_count, int32_t term_offset)
{
    const struct log *log = &publication->log;
    publication->tail = &log->metadata->tails[log_partition(term_count)];
    publication->next = place_at(log, (int64_t)term_count * log->term_length);
    publication->next.position += term_offset;
    publication->next.term_offset = term_offset;
}

void publication_find_place(struct skua_publication *publication)
{
    const struct log *log = &publication->log;
    int32_t term_count = atomic_load(&log->metadata->active_term_count);
    int64_t tail = atomic_load(&log->metadata->tails[log_partition(term_count)]);
    move_to(publication, term_count, log_tail_offset(log, tail) & -FRAME_ALIGNMENT);
}

static int64_t stream_full(void)
{
    return failure(SKUA_ERROR_STREAM_FULL, "the publication has reached its highest position\n"
                                           "add a new one, and give it a longer term-length");
}

__attribute__((noinline)) int64_t reserve_at_limit(const struct log *log, int64_t position,
                                                   int32_t length)
{
    if (position + length >= log_max_position(log))
        return stream_full();
    return log_is_connected(log) ? SKUA_BACK_PRESSURED : SKUA_NOT_CONNECTED;
}

__attribute__((noinline)) int64_t reserve_not_ready(const struct skua_publication *publication)
{
    int state = handle_status(&publication->handle);
    return state < 0 ? state : SKUA_NOT_CONNECTED;
}

__attribute__((noinline)) int64_t reserve_finish_term(struct skua_publication *publication,
                                                      int32_t term_count, uint32_t term_offset)
{
    const struct log *log = &publication->log;
    if (term_offset < (uint32_t)log->term_length) {
        log_write_padding(log, (int64_t)term_count * log->term_length + term_offset,
                          log->term_length - (int32_t)term_offset);
        /* Sleepers are woken for the padding too: with a small window, no message can follow until
         * the padding has been consumed. */
        bell_pull(&publication->cord);
    }
    if (term_count == INT32_MAX)
        return stream_full();
    log_rotate(log, term_count);
    return ROTATED;
}

__attribute__((noinline)) int64_t
reserve_finish_exclusive_term(struct skua_publication *publication)
{
    const struct log *log = &publication->log;
    struct place *next = &publication->next;
    int32_t term_count = wrapping_sub(next->term_id, log->initial_term_id);
    atomic_store_explicit(publication->tail, log_tail(next->term_id, log->term_length),
                          memory_order_release);
    int64_t result = reserve_finish_term(publication, term_count, (uint32_t)next->term_offset);
    if (result == ROTATED)
        move_to(publication, term_count + 1, 0);
    else
        move_to(publication, term_count, log->term_length);
    return result;
}
