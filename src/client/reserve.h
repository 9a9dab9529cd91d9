/* reserve.h: claims room in a publication's log, for an offer, a claim or a batch.
 *
 * Threads: any on a shared publication; the one writer on an exclusive one. */
#pragma once

#include "client/publication.h"

#define ALWAYS_INLINE __attribute__((always_inline)) static inline

/* An offer may have to rotate the term, and may lose the race for that to another publisher. After
 * more attempts than that it reports back pressure, so that it never loops for long. */
enum { RESERVE_ATTEMPTS = 4 };

/* A result that never reaches the caller: the term is used up, and the next is ready. */
enum { ROTATED = INT32_MIN };

/* These two say why there is no room. */
int64_t reserve_not_ready(const struct skua_publication *publication);
int64_t reserve_at_limit(const struct log *log, int64_t position, int32_t length);

/* Pads the rest of a term and rotates the log. It is called by the publisher whose claim, from
 * `term_offset` on, went past the end of the term. */
int64_t reserve_finish_term(struct skua_publication *publication, int32_t term_count,
                            uint32_t term_offset);
int64_t reserve_finish_exclusive_term(struct skua_publication *publication);

ALWAYS_INLINE int64_t reserve_exclusive(struct skua_publication *publication, int32_t length,
                                        struct place *place)
{
    *place = publication->next;
    if (UNLIKELY(place->position >= counter_get(publication->limit)))
        return reserve_at_limit(&publication->log, place->position, length);
    int32_t end_offset = place->term_offset + length;
    if (UNLIKELY(end_offset > publication->log.term_length))
        return reserve_finish_exclusive_term(publication);
    atomic_store_explicit(publication->tail, log_tail(place->term_id, end_offset),
                          memory_order_release);
    publication->next.term_offset = end_offset;
    publication->next.position = place->position + length;
    return place->position + length;
}

ALWAYS_INLINE int64_t reserve_shared(struct skua_publication *publication, int32_t length,
                                     struct place *place)
{
    const struct log *log = &publication->log;
    int32_t term_count =
        atomic_load_explicit(&log->metadata->active_term_count, memory_order_acquire);
    int32_t partition = log_partition(term_count);
    _Atomic int64_t *tail_word = &log->metadata->tails[partition];
    int64_t tail = atomic_load_explicit(tail_word, memory_order_acquire);
    if (UNLIKELY(wrapping_sub(log_tail_term_id(tail), log->initial_term_id) != term_count ||
                 term_count < 0))
        return ROTATED;
    int64_t position = (int64_t)term_count * log->term_length + log_tail_offset(log, tail);
    if (UNLIKELY(position >= counter_get(publication->limit)))
        return reserve_at_limit(log, position, length);
    /* The term is used up, so nothing more is added to its tail. Enough additions would overflow
     * the offset into the term id, which shares the word. */
    if (UNLIKELY((uint32_t)tail >= (uint32_t)log->term_length))
        return reserve_finish_term(publication, term_count, (uint32_t)tail);

    /* This thread may have been descheduled since it read the tail, so only the value that the
     * addition returns says where the claim lies. */
    tail = atomic_fetch_add(tail_word, length);
    place->term_id = log_tail_term_id(tail);
    term_count = wrapping_sub(place->term_id, log->initial_term_id);
    uint32_t term_offset = (uint32_t)tail & (uint32_t)-FRAME_ALIGNMENT;
    if (UNLIKELY(term_offset > (uint32_t)(log->term_length - length)))
        return reserve_finish_term(publication, term_count, term_offset);
    place->term = log->terms + ((int64_t)partition << log->term_shift);
    place->term_offset = (int32_t)term_offset;
    place->position = (int64_t)term_count * log->term_length + term_offset;
    return UNLIKELY(term_count < 0) ? ROTATED : place->position + length;
}

/* Claims `length` bytes of frames. Returns the position after them, or why it could not. */
ALWAYS_INLINE int64_t reserve(struct skua_publication *publication, int32_t length,
                              struct place *place)
{
    for (int attempt = 0; attempt < RESERVE_ATTEMPTS; attempt++) {
        int64_t result = publication->exclusive ? reserve_exclusive(publication, length, place)
                                                : reserve_shared(publication, length, place);
        if (LIKELY(result != ROTATED))
            return result;
    }
    return SKUA_BACK_PRESSURED;
}
