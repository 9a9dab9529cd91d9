#include "shm/log.h"

#include "base/bits.h"
#include "base/zero.h"

#include <inttypes.h>
#include <string.h>

enum { PAGE_MIN_SIZE = 4096, PAGE_MAX_SIZE = 1024 * 1024 * 1024 };

/* Rotation replaces the tail of the term that was in use three terms ago. That tail changes only if
 * a long-stalled publisher adds to it, so few attempts are ever needed. */
enum { ROTATE_ATTEMPTS = 64 };

/* With terms this long, cleaned bytes have left the cache before the publisher writes there again.
 * Cleaning then bypasses the cache. */
enum { UNCACHED_TERM_LENGTH = 4 * 1024 * 1024 };

int64_t log_file_length(int32_t term_length, int32_t page_size)
{
    return align_up((int64_t)LOG_PARTITIONS * term_length + LOG_METADATA_LENGTH, page_size);
}

static struct log_metadata *metadata_of(void *memory, int64_t file_length)
{
    return (struct log_metadata *)((uint8_t *)memory + file_length - LOG_METADATA_LENGTH);
}

void log_view(struct log *log, void *memory, const struct log_geometry *geometry)
{
    int64_t file_length = log_file_length(geometry->term_length, geometry->page_size);
    *log = (struct log){
        .terms = memory,
        .metadata = metadata_of(memory, file_length),
        .term_length = geometry->term_length,
        .term_shift = __builtin_ctz((unsigned)geometry->term_length),
        .mtu_length = geometry->mtu_length,
        .initial_term_id = geometry->initial_term_id,
        .session_id = geometry->session_id,
        .stream_id = geometry->stream_id,
    };
}

/* Rotation replaces a tail only if it holds the id of three terms earlier, so the two tails that
 * are not yet in use start with those ids. */
static void init_tails(const struct log *log, int64_t position)
{
    struct log_metadata *metadata = log->metadata;
    int32_t count = log_term_count(log, position);
    int32_t term_id = log_term_id(log, position);
    int32_t active = log_partition(count);
    metadata->tails[active] = log_tail(term_id, log_term_offset(log, position));
    metadata->tails[(active + 1) % LOG_PARTITIONS] = log_tail(wrapping_sub(term_id, 2), 0);
    metadata->tails[(active + 2) % LOG_PARTITIONS] = log_tail(wrapping_sub(term_id, 1), 0);
    metadata->active_term_count = count;
}

static void describe_stream(struct log_metadata *metadata, const struct log_params *params)
{
    metadata->publication_window_length = params->publication_window_length;
    metadata->receiver_window_length = params->receiver_window_length;
    metadata->socket_sndbuf_length = params->socket_sndbuf_length;
    metadata->os_default_sndbuf_length = params->os_default_sndbuf_length;
    metadata->os_max_sndbuf_length = params->os_max_sndbuf_length;
    metadata->socket_rcvbuf_length = params->socket_rcvbuf_length;
    metadata->os_default_rcvbuf_length = params->os_default_rcvbuf_length;
    metadata->os_max_rcvbuf_length = params->os_max_rcvbuf_length;
    metadata->max_resend = params->max_resend;
    metadata->entity_tag = params->entity_tag;
    metadata->response_correlation_id = params->response_correlation_id;
    metadata->linger_timeout_ns = params->linger_timeout_ns;
    metadata->untethered_window_limit_timeout_ns = params->untethered_window_limit_timeout_ns;
    metadata->untethered_resting_timeout_ns = params->untethered_resting_timeout_ns;
    memcpy(metadata->untethered_linger_timeout_ns, &params->untethered_linger_timeout_ns,
           sizeof metadata->untethered_linger_timeout_ns);
    metadata->group = params->group;
    metadata->is_response = params->is_response;
    metadata->rejoin = params->rejoin;
    metadata->reliable = params->reliable;
    metadata->sparse = params->sparse;
    metadata->signal_eos = params->signal_eos;
    metadata->spies_simulate_connection = params->spies_simulate_connection;
    metadata->tether = params->tether;
    metadata->kind = (uint8_t)params->kind;
}

void log_init(struct log *log, void *memory, const struct log_params *params)
{
    log_view(log, memory, &params->geometry);
    struct log_metadata *metadata = log->metadata;
    init_tails(log, params->start_position);
    metadata->end_of_stream_position = INT64_MAX;
    metadata->correlation_id = params->correlation_id;
    metadata->initial_term_id = log->initial_term_id;
    metadata->default_header_length = FRAME_HEADER_LENGTH;
    metadata->mtu_length = log->mtu_length;
    metadata->term_length = log->term_length;
    metadata->page_size = params->geometry.page_size;
    metadata->default_header = (struct frame){
        .flags = FRAME_FLAGS_WHOLE,
        .type = FRAME_TYPE_DATA,
        .session_id = log->session_id,
        .stream_id = log->stream_id,
        .term_id = log->initial_term_id,
    };
    describe_stream(metadata, params);
}

static bool is_power_of_two_within(int32_t value, int32_t min, int32_t max)
{
    return is_power_of_two(value) && value >= min && value <= max;
}

int log_attach(struct log *log, void *memory, int64_t file_length, struct error *err)
{
    if (file_length < LOG_METADATA_LENGTH || file_length % PAGE_MIN_SIZE != 0)
        return error_set(err, 0, "a log cannot be %" PRId64 " bytes long", file_length);
    const struct log_metadata *metadata = metadata_of(memory, file_length);
    struct log_geometry geometry = {
        .term_length = metadata->term_length,
        .page_size = metadata->page_size,
        .mtu_length = metadata->mtu_length,
        .initial_term_id = metadata->initial_term_id,
        .session_id = metadata->default_header.session_id,
        .stream_id = metadata->default_header.stream_id,
    };
    if (!is_power_of_two_within(geometry.term_length, LOG_TERM_MIN_LENGTH, LOG_TERM_MAX_LENGTH) ||
        !is_power_of_two_within(geometry.page_size, PAGE_MIN_SIZE, PAGE_MAX_SIZE) ||
        log_file_length(geometry.term_length, geometry.page_size) != file_length)
        return error_set(err, 0,
                         "term length %d and page size %d do not fit a log of %" PRId64 " bytes",
                         geometry.term_length, geometry.page_size, file_length);
    if (geometry.mtu_length <= FRAME_HEADER_LENGTH || geometry.mtu_length > LOG_MTU_MAX_LENGTH ||
        geometry.mtu_length % FRAME_ALIGNMENT != 0)
        return error_set(err, 0, "a log cannot have an MTU of %d", geometry.mtu_length);
    log_view(log, memory, &geometry);
    return 0;
}

int64_t log_clean(const struct log *log, int64_t from_position, int64_t to_position)
{
    int64_t from = align_down(from_position, FRAME_ALIGNMENT);
    int64_t to = align_down(to_position, FRAME_ALIGNMENT);
    if (to <= from)
        return from_position;
    size_t room = (size_t)(log->term_length - log_term_offset(log, from));
    size_t length = min_size((uint64_t)to - (uint64_t)from, room);

    /* The length word of the first frame is zeroed last, so that whoever finds it zero finds the
     * rest zero too. */
    struct frame *frame = log_frame(log, from);
    uint8_t *rest = (uint8_t *)frame + sizeof frame->length;
    if (log->term_length >= UNCACHED_TERM_LENGTH)
        zero_uncached(rest, length - sizeof frame->length);
    else
        memset(rest, 0, length - sizeof frame->length);
    frame_publish(frame, 0);
#ifdef __SANITIZE_THREAD__
    __tsan_release(log->metadata); /* See log_follow_cleaning. */
#endif
    return from + (int64_t)length;
}

void log_write_padding(const struct log *log, int64_t position, int32_t length)
{
    struct frame *frame = log_frame(log, position);
    frame->version = 0;
    frame->flags = FRAME_FLAGS_WHOLE;
    frame->type = FRAME_TYPE_PADDING;
    frame->term_offset = log_term_offset(log, position);
    frame->session_id = log->session_id;
    frame->stream_id = log->stream_id;
    frame->term_id = log_term_id(log, position);
    frame->reserved_value = 0;
    frame_publish(frame, length);
}

void log_rotate(const struct log *log, int32_t term_count)
{
    int32_t next_count = wrapping_add(term_count, 1);
    int32_t next_id = wrapping_add(log->initial_term_id, next_count);
    _Atomic int64_t *next_tail = &log->metadata->tails[log_partition(next_count)];
    int64_t tail = atomic_load(next_tail);
    for (int i = 0; log_tail_term_id(tail) == wrapping_sub(next_id, LOG_PARTITIONS); i++) {
        if (i == ROTATE_ATTEMPTS)
            return;
        if (atomic_compare_exchange_strong(next_tail, &tail, log_tail(next_id, 0)))
            break;
    }
    atomic_compare_exchange_strong(&log->metadata->active_term_count, &term_count, next_count);
}

static int32_t active_term_count(const struct log *log)
{
    return atomic_load_explicit(&log->metadata->active_term_count, memory_order_acquire);
}

bool log_may_be_blocked(const struct log *log, int64_t position)
{
    return active_term_count(log) != log_term_count(log, position) ||
           log_publisher_position(log) > position;
}

static int32_t next_written(uint8_t *term, int32_t offset, int32_t limit)
{
    while (offset < limit && frame_length(frame_at(term, offset)) == 0)
        offset += FRAME_ALIGNMENT;
    return offset;
}

/* Pads over a claim whose publisher died before it had written even the length. The claim's end is
 * then found by looking for the next frame. */
static bool pad_gap(const struct log *log, int64_t position)
{
    int32_t term_count = log_term_count(log, position);
    int64_t tail = atomic_load(&log->metadata->tails[log_partition(term_count)]);
    if (log_tail_term_id(tail) != log_term_id(log, position))
        return false;

    uint8_t *term = log_term(log, position);
    int32_t offset = log_term_offset(log, position);
    int32_t limit = log_tail_offset(log, tail);
    int32_t end = next_written(term, offset, limit);
    /* If there are only zeroes up to a tail in mid-term, the last of them may be the newest claim
     * of a live publisher, which must not be padded over. */
    if (end == offset || (end >= limit && limit < log->term_length) ||
        next_written(term, offset, end) != end)
        return false;
    log_write_padding(log, position, end - offset);
    if (end == log->term_length)
        log_rotate(log, term_count);
    return true;
}

bool log_unblock(const struct log *log, int64_t position)
{
    if (position < 0 || position % FRAME_ALIGNMENT != 0)
        return false;
    int32_t offset = log_term_offset(log, position);
    int32_t previous_count = wrapping_sub(log_term_count(log, position), 1);
    if (offset == 0 && active_term_count(log) == previous_count) {
        log_rotate(log, previous_count);
        return true;
    }

    int32_t length = frame_length(log_frame(log, position));
    if (length == 0)
        return pad_gap(log, position);
    if (length > -FRAME_HEADER_LENGTH || length < offset - log->term_length)
        return false;
    log_write_padding(log, position, -length);
    return true;
}
