#include "driver/conductor/publications/positions.h"

#include "driver/conductor/sources/readers.h"

int64_t publication_retention(const struct source_record *record)
{
    int32_t term_length = record->geometry.term_length;
    return record->endpoint_id == NO_ENDPOINT
               ? log_ipc_retention(term_length)
               : send_retention(term_length, record->geometry.mtu_length);
}

int64_t publication_front_position(const struct publication *publication)
{
    return counter_get(publication_is_ipc(publication)
                           ? &publication->source.positions->consumed_position
                           : publication->link.position);
}

bool publication_observe(struct publication *publication)
{
    const struct log *log = &publication->source.log;
    int64_t position = log_publisher_position(log);
    if (position < publication->position - 2 * (int64_t)log->term_length ||
        position > publication->highest_limit + 2 * (int64_t)log->term_length)
        return false;
    if (position > publication->position) {
        publication->position = position;
        counter_set(publication->position_counter, position);
    }
    return true;
}

int64_t publication_plausible(const struct publication *publication, int64_t position)
{
    return clamp_i64(position, counter_get(&publication->source.positions->clean_position),
                     publication->position);
}

void publication_note_consumed(struct publication *publication, int64_t position)
{
    publication_observe(publication);
    counter_max(&publication->source.positions->consumed_position,
                align_down(publication_plausible(publication, position), FRAME_ALIGNMENT));
}

int64_t publication_join_position(struct publication *publication)
{
    if (!publication_is_ipc(publication))
        return publication_front_position(publication);
    struct reader_spread spread = readers_spread(&publication->source);
    publication_observe(publication);
    return spread.count > 0 ? publication_plausible(publication, spread.slowest)
                            : publication_front_position(publication);
}

void publication_set_limit(struct publication *publication, int64_t limit)
{
    publication->limit = limit;
    publication->highest_limit = max_i64(publication->highest_limit, limit);
    counter_set(publication->limit_counter, limit);
}

void publication_end_log(struct publication *publication)
{
    publication_observe(publication);
    publication_set_limit(publication, publication->position);
    log_set_end_of_stream(&publication->source.log, publication->position);
}
