#include "driver/services/warming.h"

#include "os/file.h"

#define FIRST_LENGTH (8 * KIB)
#define STEP_LENGTH (128 * KIB)

void warming_init(struct warming *warming, const struct log *log, int64_t position)
{
    *warming = (struct warming){
        .due_position = position + FIRST_LENGTH,
        .end_position = position + LOG_PARTITIONS * (int64_t)log->term_length,
    };
}

void warming_advance(struct warming *warming, const struct log *log, int64_t position,
                     int64_t limit)
{
    int64_t step = min_i64(STEP_LENGTH, log->term_length / 4);
    int64_t from = max_i64(warming->warm_position, position);
    int64_t step_end = align_down(position, step) + step;
    int64_t to = min_i64(min_i64(step_end + step, limit), warming->end_position);
    while (from < to) {
        int64_t length = min_i64(to - from, log->term_length - log_term_offset(log, from));
        /* A failure only leaves the pages to fault in one by one. */
        (void)os_prefault(log_at(log, from), (size_t)length);
        from += length;
    }
    warming->warm_position = from;
    warming->due_position = from < warming->end_position ? step_end : INT64_MAX;
}
