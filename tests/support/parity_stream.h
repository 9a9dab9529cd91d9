/* parity_stream.h: a stream of datagrams and parities into a decoder, with the true bytes beside
 * it.
 */
#pragma once

#include "base/bits.h"
#include "base/random.h"
#include "protocol/parity_decoder.h"
#include "protocol/parity_plan.h"
#include "wire/parity.h"

#include <stdlib.h>

#define PARITY_STREAM_LENGTH (1024 * 1024)
#define PARITY_STREAM_START (((int64_t)1 << 33) - 4096) /* The decoder's ring soon wraps. */

struct parity_stream {
    struct parity_plan plan;
    struct parity_decoder *decoder;
    struct gaps gaps;
    int64_t position, now_ns;
    int64_t recovered_length, wrong_count;
};

static inline const uint8_t *parity_stream_bytes(int64_t position)
{
    static uint8_t bytes[PARITY_STREAM_LENGTH];
    static bool is_filled;
    struct random random = {1};
    for (size_t i = 0; !is_filled && i < sizeof bytes; i++)
        bytes[i] = (uint8_t)random_next(&random);
    is_filled = true;
    return bytes + (position - PARITY_STREAM_START);
}

static inline struct parity_stream parity_stream_open(uint32_t loss_per_million)
{
    struct parity_stream stream = {.plan = parity_plan_new(),
                                   .decoder = parity_decoder_new(PARITY_STREAM_START, 0),
                                   .gaps = {.high_position = PARITY_STREAM_START},
                                   .position = PARITY_STREAM_START};
    parity_plan_on_status(&stream.plan, loss_per_million, 0);
    return stream;
}

static inline void parity_stream_close(struct parity_stream *stream)
{
    parity_decoder_free(stream->decoder);
    gaps_free(&stream->gaps);
}

/* Returns false at the end of the stream. */
static inline bool parity_stream_send(struct parity_stream *stream, int32_t length, bool is_lost)
{
    int64_t start = stream->position, end = start + length;
    if (end > PARITY_STREAM_START + PARITY_STREAM_LENGTH)
        return false;
    stream->position = end;
    parity_plan_on_data(&stream->plan, &(struct parity_data){start, end, 0, 1, length},
                        stream->now_ns);
    if (!is_lost) {
        parity_decoder_on_data(stream->decoder, start, parity_stream_bytes(start), length, length);
        gaps_hear(&stream->gaps, start);
        gaps_fill(&stream->gaps, start, end);
    }
    return true;
}

/* Delivers the true parity of that window, with `damage` added to the first byte of its sum. */
static inline void parity_stream_deliver(struct parity_stream *stream, struct parity_window window,
                                         uint8_t damage)
{
    static uint8_t sum[WIRE_PARITY_ROW_MAX];
    const uint8_t *bytes = parity_stream_bytes(window.start_position);
    size_t length = (size_t)(window.end_position - window.start_position);
    memset(sum, 0, (size_t)window.row_length);
    parity_add(&window, sum, window.start_position, bytes, length);
    sum[0] ^= damage;

    struct parity_range ranges[PARITY_HOLES_MAX];
    struct parity parity = {window, galois_checksum(0, bytes, length), sum};
    gaps_hear(&stream->gaps, window.end_position);
    int32_t count =
        parity_decoder_on_parity(stream->decoder, &parity, &stream->gaps, stream->now_ns, ranges);
    for (int32_t i = 0; i < count; i++) {
        struct parity_range range = ranges[i];
        gaps_fill(&stream->gaps, range.start, range.end);
        stream->recovered_length += range.end - range.start;
        for (size_t piece = 0; range.start < range.end; range.start += (int64_t)piece) {
            const uint8_t *found = parity_decoder_bytes(stream->decoder, range, &piece);
            stream->wrong_count += memcmp(found, parity_stream_bytes(range.start), piece) != 0;
        }
    }
}

/* Sends the parities that are due, and returns how many. */
static inline int32_t parity_stream_send_due(struct parity_stream *stream, bool are_lost,
                                             uint8_t damage)
{
    struct parity_window window;
    int32_t count = parity_plan_take(&stream->plan, INT32_MAX, stream->now_ns, &window);
    for (int32_t i = 0; i < count && !are_lost; i++) {
        parity_stream_deliver(stream, window, damage);
        window.number = (uint8_t)((window.number + 1) % WIRE_PARITY_NUMBERS);
    }
    return count;
}
