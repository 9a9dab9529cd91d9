#include "net/interceptors.h"

#include "base/map.h"
#include "base/memory.h"
#include "config/config.h"
#include "wire/data.h"

/* For each stream, a *mark* is the term offset up to which an interceptor has dealt its loss, so
 * that a repair is not dropped again. Peers choose the streams, so the number of marks is limited,
 * and streams beyond the limit lose nothing. */
enum { MAX_MARKS = 65536 };

struct interceptor_chain {
    struct interceptor_config config;
    uint64_t draw_state;
    struct map marks; /* By the kind of interceptor, stream id and session id. */
};

void interceptors_init(struct interceptors *interceptors, const struct config *config)
{
    interceptors->chain = NULL;
    if (config->interceptors.count == 0)
        return;
    struct interceptor_chain *chain = NEW(struct interceptor_chain);
    chain->config = config->interceptors;
    /* A seed loses the same datagrams as with the stock driver, which reverses its three words. */
    uint64_t seed = chain->config.loss.seed;
    chain->draw_state = (seed & 0xFFFF) << 32 | (seed & 0xFFFF0000) | (seed >> 32 & 0xFFFF);
    interceptors->chain = chain;
}

void interceptors_free(struct interceptors *interceptors)
{
    struct interceptor_chain *chain = interceptors->chain;
    if (!chain)
        return;
    size_t cursor = 0;
    for (void *mark; (mark = map_next(&chain->marks, &cursor));)
        free(mark);
    map_free(&chain->marks);
    free(chain);
    interceptors->chain = NULL;
}

/* The sequence that POSIX defines for erand48, without that function's process-wide state. */
static double draw(struct interceptor_chain *chain)
{
    chain->draw_state = (chain->draw_state * 0x5DEECE66DU + 0xB) & ((UINT64_C(1) << 48) - 1);
    return (double)chain->draw_state * 0x1p-48;
}

static bool drops_at_random(struct interceptor_chain *chain, int type)
{
    double rate = chain->config.loss.rate;
    return rate > 0 && type < 64 && (chain->config.loss.frame_type_mask >> type & 1) &&
           draw(chain) <= rate;
}

/* The bytes of a term that a datagram carries. */
struct extent {
    int64_t start, end;
};

static int64_t *find_mark(struct interceptor_chain *chain, enum interceptor_kind kind,
                          const struct wire_data *frame)
{
    struct map_key key = map_key(kind, map_pair(frame->stream_id, frame->session_id));
    int64_t *mark = map_get(&chain->marks, key);
    if (!mark && chain->marks.count < MAX_MARKS) {
        mark = NEW(int64_t);
        *mark = frame->term_offset;
        map_put(&chain->marks, key, mark);
    }
    return mark;
}

static bool is_in_fixed_loss(const struct interceptor_config *config, struct extent extent,
                             int64_t mark)
{
    return extent.start <= mark && mark < extent.end &&
           mark < (int64_t)config->fixed.term_offset + config->fixed.length;
}

static bool is_in_a_gap(const struct interceptor_config *config, struct extent extent, int64_t mark)
{
    int64_t radix = 1;
    while (radix < config->multi_gap.gap_radix)
        radix *= 2;
    int64_t gap_length = config->multi_gap.gap_length;
    int64_t last = (int64_t)config->multi_gap.total_gaps * config->multi_gap.gap_radix + gap_length;
    if (extent.start < mark || extent.start > last)
        return false;
    int64_t gap = align_down(extent.start, radix);
    return (gap > 0 && extent.start < gap + gap_length) || extent.end > gap + radix;
}

static bool drops_by_place(struct interceptor_chain *chain, enum interceptor_kind kind,
                           const void *bytes, size_t length)
{
    const struct interceptor_config *config = &chain->config;
    bool is_fixed = kind == INTERCEPTOR_FIXED_LOSS;
    struct wire_data frame;
    if (!wire_data_decode(bytes, length, &frame) ||
        frame.term_id != (is_fixed ? config->fixed.term_id : config->multi_gap.term_id))
        return false;

    /* A heartbeat holds none of the term. Dropping it would move the mark, and so spare the data
     * that follows it at the same offset. */
    if (frame.header.frame_length == 0)
        return false;

    struct extent extent = {frame.term_offset, frame.term_offset + (int64_t)length};
    if (wire_is_slice(&frame.header))
        extent.end -= WIRE_DATA_HEADER_LENGTH;
    int64_t *mark = find_mark(chain, kind, &frame);
    if (!mark || !(is_fixed ? is_in_fixed_loss : is_in_a_gap)(config, extent, *mark))
        return false;
    *mark = extent.end;
    return true;
}

bool interceptor_chain_drops(struct interceptor_chain *chain, const void *bytes, size_t length)
{
    int type = wire_type_of(bytes, length);
    if (type < 0)
        return false;
    if (type == WIRE_SLICE)
        type = WIRE_DATA;
    for (int i = 0; i < chain->config.count; i++) {
        enum interceptor_kind kind = chain->config.kinds[i];
        if (kind == INTERCEPTOR_LOSS
                ? drops_at_random(chain, type)
                : type == WIRE_DATA && drops_by_place(chain, kind, bytes, length))
            return true;
    }
    return false;
}
