#include "protocol/parity_decoder.h"

#include "base/bits.h"
#include "base/memory.h"
#include "wire/parity.h"

#define RING_LENGTH (2 * (int64_t)WIRE_PARITY_WINDOW_MAX)

/* The loss is measured over the last one to two thousand datagrams. */
#define LOSS_DATAGRAMS 2048

/* A first NAK waits for this many parities, since a gap may need several. */
#define PARITIES_AWAITED 8
#define LEAST_WAIT_NS MILLISECOND_NS
#define LONGEST_WAIT_NS (20 * MILLISECOND_NS)

struct parity_decoder {
    int64_t start_position, high_position;

    /* The parities that are kept, oldest first. They all have the same length of row. */
    int32_t count;
    struct parity_window windows[PARITY_EQUATIONS_MAX];
    uint32_t checksums[PARITY_EQUATIONS_MAX];
    int32_t row_length;
    uint8_t *sums; /* A row for each kept parity, and as many more rows as scratch space. */

    int64_t lost_length, total_length, datagram_count;
    int64_t heard_ns, interval_ns; /* When the last parity came, and how often they come. */

    uint8_t ring[RING_LENGTH]; /* By position. What lies in a gap is meaningless. */
};

struct parity_decoder *parity_decoder_new(int64_t position, int64_t now_ns)
{
    struct parity_decoder *decoder = NEW(struct parity_decoder);
    decoder->start_position = decoder->high_position = position;
    decoder->heard_ns = now_ns;
    decoder->interval_ns = LONGEST_WAIT_NS;
    return decoder;
}

void parity_decoder_free(struct parity_decoder *decoder)
{
    if (decoder)
        free(decoder->sums);
    free(decoder);
}

/* ---- The bytes that have arrived ---- */

static int64_t oldest_position(const struct parity_decoder *decoder)
{
    return max_i64(decoder->start_position, decoder->high_position - RING_LENGTH);
}

static size_t piece_length(int64_t position, int64_t end)
{
    return (size_t)min_i64(end - position, RING_LENGTH - position % RING_LENGTH);
}

const uint8_t *parity_decoder_bytes(const struct parity_decoder *decoder, struct parity_range range,
                                    size_t *length)
{
    *length = piece_length(range.start, range.end);
    return decoder->ring + range.start % RING_LENGTH;
}

/* Notes that the sender has reached `end`, and that the bytes from `arrived` to `end` have just
 * come. Any that were skipped before `arrived` count as lost. */
static void reach(struct parity_decoder *decoder, int64_t arrived, int64_t end)
{
    if (end <= decoder->high_position)
        return;
    decoder->lost_length += max_i64(arrived - decoder->high_position, 0);
    decoder->total_length += end - decoder->high_position;
    decoder->high_position = end;
    if (++decoder->datagram_count == LOSS_DATAGRAMS) {
        decoder->datagram_count /= 2;
        decoder->lost_length /= 2;
        decoder->total_length /= 2;
    }
}

void parity_decoder_on_data(struct parity_decoder *decoder, int64_t position, const uint8_t *bytes,
                            int32_t length, int32_t span)
{
    reach(decoder, position, position + length);
    /* The body of padding never travels, so it counts neither as lost nor as having arrived. */
    decoder->high_position = max_i64(decoder->high_position, position + span);
    int64_t end = position + length;
    for (int64_t at = max_i64(position, oldest_position(decoder)); at < end;) {
        size_t piece = piece_length(at, end);
        memcpy(decoder->ring + at % RING_LENGTH, bytes + (at - position), piece);
        at += (int64_t)piece;
    }
}

uint32_t parity_decoder_loss_per_million(const struct parity_decoder *decoder)
{
    double total = (double)max_i64(decoder->total_length, 1);
    return (uint32_t)(1e6 * (double)decoder->lost_length / total);
}

/* ---- The parities that are kept ---- */

static uint8_t *sum_at(const struct parity_decoder *decoder, int32_t index)
{
    return decoder->sums + (size_t)index * (size_t)decoder->row_length;
}

/* The index of the first gap that ends after `position`. The latest gaps are the ones of interest.
 */
static size_t first_gap_after(const struct gaps *gaps, int64_t position)
{
    size_t index = gaps->open.count;
    while (index > 0 && gaps->open.items[index - 1].end > position)
        index--;
    return index;
}

static bool is_of_use(const struct parity_decoder *decoder, const struct parity_window *window,
                      const struct gaps *gaps)
{
    size_t index = first_gap_after(gaps, window->start_position);
    return window->start_position >= oldest_position(decoder) && index < gaps->open.count &&
           gaps->open.items[index].start < window->end_position;
}

/* Drops the parities that are of no more use, and the oldest one if there is no room for
 * another. */
static void make_room(struct parity_decoder *decoder, const struct gaps *gaps)
{
    int32_t kept = 0;
    for (int32_t i = decoder->count == PARITY_EQUATIONS_MAX; i < decoder->count; i++) {
        if (!is_of_use(decoder, &decoder->windows[i], gaps))
            continue;
        if (kept < i) {
            decoder->windows[kept] = decoder->windows[i];
            decoder->checksums[kept] = decoder->checksums[i];
            memcpy(sum_at(decoder, kept), sum_at(decoder, i), (size_t)decoder->row_length);
        }
        kept++;
    }
    decoder->count = kept;
}

static void keep(struct parity_decoder *decoder, const struct parity *parity,
                 const struct gaps *gaps)
{
    size_t row_length = (size_t)parity->window.row_length;
    if (parity->window.row_length != decoder->row_length) {
        decoder->row_length = parity->window.row_length;
        decoder->sums = memory_resize(decoder->sums, row_length * 2 * PARITY_EQUATIONS_MAX);
        decoder->count = 0;
    }
    make_room(decoder, gaps);
    decoder->windows[decoder->count] = parity->window;
    decoder->checksums[decoder->count] = parity->checksum;
    memcpy(sum_at(decoder, decoder->count++), parity->sum, row_length);
}

/* ---- Recovering ---- */

/* Stores the parts of gaps that lie in `range`, and returns how many; or 0 if they are too many. */
static int32_t find_holes(const struct gaps *gaps, struct parity_range range,
                          struct parity_range holes[PARITY_HOLES_MAX])
{
    int32_t count = 0;
    for (size_t i = first_gap_after(gaps, range.start); i < gaps->open.count; i++) {
        const struct gap *gap = &gaps->open.items[i];
        if (gap->start >= range.end)
            break;
        if (count == PARITY_HOLES_MAX)
            return 0;
        holes[count++] =
            (struct parity_range){max_i64(gap->start, range.start), min_i64(gap->end, range.end)};
    }
    return count;
}

static void zero(struct parity_decoder *decoder, struct parity_range range)
{
    for (size_t piece = 0; range.start < range.end; range.start += (int64_t)piece) {
        piece = piece_length(range.start, range.end);
        memset(decoder->ring + range.start % RING_LENGTH, 0, piece);
    }
}

static void take_out_known_bytes(const struct parity_decoder *decoder,
                                 const struct parity_window *window, uint8_t *sum)
{
    struct parity_range range = {window->start_position, window->end_position};
    for (size_t piece = 0; range.start < range.end; range.start += (int64_t)piece) {
        const uint8_t *bytes = parity_decoder_bytes(decoder, range, &piece);
        parity_add(window, sum, range.start, bytes, piece);
    }
}

static uint32_t checksum_of(const struct parity_decoder *decoder,
                            const struct parity_window *window)
{
    uint32_t checksum = 0;
    struct parity_range range = {window->start_position, window->end_position};
    for (size_t piece = 0; range.start < range.end; range.start += (int64_t)piece) {
        const uint8_t *bytes = parity_decoder_bytes(decoder, range, &piece);
        checksum = galois_checksum(checksum, bytes, piece);
    }
    return checksum;
}

/* Fills the holes in the ring from the parities from `first` on. Returns false if a checksum then
 * differs, as it does after a forged parity or a log that a client has changed. */
static bool fill_holes(struct parity_decoder *decoder, int32_t first,
                       const struct parity_problem *problem)
{
    for (int32_t i = 0; i < problem->hole_count; i++)
        zero(decoder, problem->holes[i]);
    uint8_t *work = sum_at(decoder, PARITY_EQUATIONS_MAX);
    memcpy(work, sum_at(decoder, first),
           (size_t)problem->window_count * (size_t)decoder->row_length);
    for (int32_t i = 0; i < problem->window_count; i++)
        take_out_known_bytes(decoder, &problem->windows[i],
                             sum_at(decoder, PARITY_EQUATIONS_MAX + i));
    parity_solve(problem, work, decoder->ring, RING_LENGTH);

    for (int32_t i = first; i < decoder->count; i++)
        if (checksum_of(decoder, &decoder->windows[i]) != decoder->checksums[i])
            return false;
    return true;
}

/* Tries the newest parity alone, then the two newest, and so on. Older parities add equations, but
 * may also bring in older gaps that are past recovery. */
static int32_t recover(struct parity_decoder *decoder, const struct gaps *gaps,
                       struct parity_range holes[PARITY_HOLES_MAX])
{
    struct parity_range reached = {INT64_MAX, 0};
    for (int32_t first = decoder->count - 1; first >= 0; first--) {
        reached.start = min_i64(reached.start, decoder->windows[first].start_position);
        reached.end = max_i64(reached.end, decoder->windows[first].end_position);
        struct parity_problem problem = {.windows = &decoder->windows[first],
                                         .window_count = decoder->count - first,
                                         .holes = holes,
                                         .hole_count = find_holes(gaps, reached, holes)};
        if (problem.hole_count == 0 || !parity_can_solve(&problem))
            continue;
        if (!fill_holes(decoder, first, &problem)) {
            decoder->count = 0;
            return 0;
        }
        /* A window need not begin at a frame. If only the end of a gap were filled, the rest of it
         * would end inside a frame, so that gap is left whole for its repair. */
        if (gaps->open.items[first_gap_after(gaps, reached.start)].start == holes[0].start)
            return problem.hole_count;
        memmove(holes, holes + 1, (size_t)(problem.hole_count - 1) * sizeof(*holes));
        return problem.hole_count - 1;
    }
    return 0;
}

int32_t parity_decoder_on_parity(struct parity_decoder *decoder, const struct parity *parity,
                                 const struct gaps *gaps, int64_t now_ns,
                                 struct parity_range recovered[PARITY_HOLES_MAX])
{
    int64_t interval_ns = min_i64(now_ns - decoder->heard_ns, LONGEST_WAIT_NS);
    decoder->interval_ns += (interval_ns - decoder->interval_ns) / 16;
    decoder->heard_ns = now_ns;
    reach(decoder, parity->window.end_position, parity->window.end_position);
    if (!is_of_use(decoder, &parity->window, gaps))
        return 0;
    keep(decoder, parity, gaps);
    return recover(decoder, gaps, recovered);
}

/* On a path whose round trip is shorter than the wait, a NAK is the quicker way. */
int64_t parity_decoder_wait_ns(const struct parity_decoder *decoder, int64_t round_trip_ns)
{
    int64_t wait_ns =
        clamp_i64(PARITIES_AWAITED * decoder->interval_ns, LEAST_WAIT_NS, LONGEST_WAIT_NS);
    return round_trip_ns > 0 ? min_i64(wait_ns, round_trip_ns) : wait_ns;
}
