/* log.h: a log buffer: three terms and their metadata, and the arithmetic of positions in it.
 *
 * Threads:   a `struct log` never changes once made, so each thread may keep a copy.
 * Ownership: a view of memory that the caller has mapped.
 * Trust:     any client can scribble on a log. The geometry is therefore kept in the view and never
 *            read back, and no function here leaves the mapping or loops whatever the log holds.
 * Restart:   log_view attaches to a log in use without writing to it. */
#pragma once

#include "base/error.h"
#include "shm/frame.h"

#include <stdbool.h>

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

enum {
    LOG_PARTITIONS = 3,
    LOG_METADATA_LENGTH = 4096,
    LOG_TERM_MIN_LENGTH = 64 * 1024,
    LOG_TERM_MAX_LENGTH = 1024 * 1024 * 1024,
    LOG_MTU_MAX_LENGTH = 65504,
    LOG_IPC_MAX_RETENTION = 256 * 1024,
    LOG_MESSAGE_MAX_LENGTH = 16 * 1024 * 1024,
};

enum log_kind { LOG_CONCURRENT = 0, LOG_EXCLUSIVE = 1, LOG_IMAGE = 2 };

/* The last 4096 bytes of the file. */
struct log_metadata {
    _Atomic int64_t tails[LOG_PARTITIONS]; /* Term id in the high half, offset in the low. */
    _Atomic int32_t active_term_count;
    uint8_t unused_28[100];
    _Atomic int64_t end_of_stream_position;
    _Atomic int32_t connected;
    _Atomic int32_t active_source_count;
    uint8_t unused_144[112];
    int64_t correlation_id;
    int32_t initial_term_id;
    int32_t default_header_length;
    int32_t mtu_length;
    int32_t term_length;
    int32_t page_size;
    int32_t publication_window_length;
    int32_t receiver_window_length;
    int32_t socket_sndbuf_length, os_default_sndbuf_length, os_max_sndbuf_length;
    int32_t socket_rcvbuf_length, os_default_rcvbuf_length, os_max_rcvbuf_length;
    int32_t max_resend;
    struct frame default_header;
    uint8_t unused_352[96];
    int64_t entity_tag;
    int64_t response_correlation_id;
    int64_t linger_timeout_ns;
    int64_t untethered_window_limit_timeout_ns;
    int64_t untethered_resting_timeout_ns;
    uint8_t group, is_response, rejoin, reliable, sparse, signal_eos, spies_simulate_connection;
    uint8_t tether;
    _Atomic uint8_t revoked;
    uint8_t kind;
    uint8_t unused_498[2];
    uint8_t untethered_linger_timeout_ns[8]; /* An int64 that is not aligned. */
};
_Static_assert(offsetof(struct log_metadata, active_term_count) == 24, "log term count");
_Static_assert(offsetof(struct log_metadata, end_of_stream_position) == 128, "log end of stream");
_Static_assert(offsetof(struct log_metadata, active_source_count) == 140, "log source count");
_Static_assert(offsetof(struct log_metadata, correlation_id) == 256, "log correlation id");
_Static_assert(offsetof(struct log_metadata, page_size) == 280, "log page size");
_Static_assert(offsetof(struct log_metadata, default_header) == 320, "log default header");
_Static_assert(offsetof(struct log_metadata, entity_tag) == 448, "log entity tag");
_Static_assert(offsetof(struct log_metadata, group) == 488, "log flags");
_Static_assert(offsetof(struct log_metadata, revoked) == 496, "log revoked flag");
_Static_assert(offsetof(struct log_metadata, untethered_linger_timeout_ns) == 500, "log linger");

/* What fixes a log's layout and its frames' headers. A plain record, fit for durable state. */
struct log_geometry {
    int32_t term_length;
    int32_t page_size;
    int32_t mtu_length;
    int32_t initial_term_id;
    int32_t session_id;
    int32_t stream_id;
};

struct log_params {
    struct log_geometry geometry;
    enum log_kind kind;
    int64_t correlation_id;
    int64_t start_position;

    /* The rest only describes the stream to tools. */
    int32_t publication_window_length, receiver_window_length;
    int32_t socket_sndbuf_length, os_default_sndbuf_length, os_max_sndbuf_length;
    int32_t socket_rcvbuf_length, os_default_rcvbuf_length, os_max_rcvbuf_length;
    int32_t max_resend;
    int64_t entity_tag, response_correlation_id;
    int64_t linger_timeout_ns;
    int64_t untethered_window_limit_timeout_ns, untethered_linger_timeout_ns;
    int64_t untethered_resting_timeout_ns;
    bool group, is_response, rejoin, reliable, sparse, signal_eos, spies_simulate_connection;
    bool tether;
};

struct log {
    uint8_t *terms; /* The start of the mapping. */
    struct log_metadata *metadata;
    int32_t term_length;
    int32_t term_shift; /* log2(term_length) */
    int32_t mtu_length;
    int32_t initial_term_id;
    int32_t session_id;
    int32_t stream_id;
};

int64_t log_file_length(int32_t term_length, int32_t page_size);

/* Makes a view of `memory`, which is log_file_length() long. Reads and writes nothing. */
void log_view(struct log *log, void *memory, const struct log_geometry *geometry);

/* Writes the metadata of a new, all-zero log, and makes a view of it. */
void log_init(struct log *log, void *memory, const struct log_params *params);

/* For clients and tools: makes a view from the geometry in the metadata, after checking it. */
int log_attach(struct log *log, void *memory, int64_t file_length, struct error *err);

/* ---- Positions. Term ids wrap; positions are never negative in a sound log. ---- */

static inline int32_t log_term_offset(const struct log *log, int64_t position)
{
    return (int32_t)(position & (log->term_length - 1));
}

static inline int32_t log_term_count(const struct log *log, int64_t position)
{
    return (int32_t)(position >> log->term_shift);
}

static inline int32_t log_term_id(const struct log *log, int64_t position)
{
    return (int32_t)((uint32_t)log->initial_term_id + (uint32_t)log_term_count(log, position));
}

/* Negative for a term id before the initial one. */
static inline int64_t log_position(const struct log *log, int32_t term_id, int32_t term_offset)
{
    int32_t term_count = (int32_t)((uint32_t)term_id - (uint32_t)log->initial_term_id);
    return (int64_t)term_count * log->term_length + term_offset;
}

static inline int64_t log_max_position(const struct log *log)
{
    return (int64_t)log->term_length << 31;
}

static inline int32_t log_partition(int32_t term_count)
{
    return (int32_t)((uint32_t)term_count % LOG_PARTITIONS);
}

/* The start of the term that holds `position`. Inside the mapping for any position. */
static inline uint8_t *log_term(const struct log *log, int64_t position)
{
    return log->terms + ((int64_t)log_partition(log_term_count(log, position)) << log->term_shift);
}

/* The byte at `position`. */
static inline uint8_t *log_at(const struct log *log, int64_t position)
{
    return log_term(log, position) + log_term_offset(log, position);
}

/* `position` must be a multiple of FRAME_ALIGNMENT. */
static inline struct frame *log_frame(const struct log *log, int64_t position)
{
    return (struct frame *)log_at(log, position);
}

static inline int32_t log_max_message_length(int32_t term_length)
{
    return term_length / 8 < LOG_MESSAGE_MAX_LENGTH ? term_length / 8 : LOG_MESSAGE_MAX_LENGTH;
}

/* How much of an IPC log Skua leaves unzeroed behind its slowest subscriber, so that `skua tap`,
 * which nothing waits for, has time to copy it. */
static inline int32_t log_ipc_retention(int32_t term_length)
{
    return term_length / 4 < LOG_IPC_MAX_RETENTION ? term_length / 4 : LOG_IPC_MAX_RETENTION;
}

static inline int64_t log_tail(int32_t term_id, int32_t term_offset)
{
    return (int64_t)((uint64_t)(uint32_t)term_id << 32 | (uint32_t)term_offset);
}

static inline int32_t log_tail_term_id(int64_t tail)
{
    return (int32_t)(tail >> 32);
}

/* A finished term's tail may lie past its end; this stops at the end. */
static inline int32_t log_tail_offset(const struct log *log, int64_t tail)
{
    return (uint32_t)tail < (uint32_t)log->term_length ? (int32_t)tail : log->term_length;
}

/* The end of what publishers have claimed. Any value at all if the log is corrupt. */
static inline int64_t log_publisher_position(const struct log *log)
{
    int32_t count = atomic_load_explicit(&log->metadata->active_term_count, memory_order_acquire);
    int64_t tail =
        atomic_load_explicit(&log->metadata->tails[log_partition(count)], memory_order_acquire);
    return log_position(log, log_tail_term_id(tail), log_tail_offset(log, tail));
}

/* ---- The fields that the driver changes: release stores, acquire loads. ---- */

static inline void log_set_connected(const struct log *log, bool connected)
{
    atomic_store_explicit(&log->metadata->connected, connected, memory_order_release);
}

static inline bool log_is_connected(const struct log *log)
{
    return atomic_load_explicit(&log->metadata->connected, memory_order_acquire) == 1;
}

static inline void log_set_end_of_stream(const struct log *log, int64_t position)
{
    atomic_store_explicit(&log->metadata->end_of_stream_position, position, memory_order_release);
}

/* INT64_MAX while the stream has not ended. */
static inline int64_t log_end_of_stream(const struct log *log)
{
    return atomic_load_explicit(&log->metadata->end_of_stream_position, memory_order_acquire);
}

static inline void log_set_revoked(const struct log *log)
{
    atomic_store_explicit(&log->metadata->revoked, 1, memory_order_release);
}

static inline bool log_is_revoked(const struct log *log)
{
    return atomic_load_explicit(&log->metadata->revoked, memory_order_acquire) != 0;
}

static inline void log_set_active_source_count(const struct log *log, int32_t count)
{
    atomic_store_explicit(&log->metadata->active_source_count, count, memory_order_release);
}

/* ---- Upkeep. ---- */

/* Zeroes from `from_position` toward `to_position`, but not past the end of that term, and returns
 * how far it came. Positions are rounded down to a frame boundary. */
int64_t log_clean(const struct log *log, int64_t from_position, int64_t to_position);

/* For a thread that reads what clients write into cleaned ranges. Cleaning happens before such a
 * read by way of the client's process, where ThreadSanitizer cannot follow; this tells it so. */
static inline void log_follow_cleaning(const struct log *log)
{
#ifdef __SANITIZE_THREAD__
    __tsan_acquire(log->metadata);
#else
    (void)log;
#endif
}

/* Writes a padding frame of `length` bytes at `position`, publishing its length last. */
void log_write_padding(const struct log *log, int64_t position, int32_t length);

/* Moves publishers on from term `term_count` to the next, as any concurrent publisher may. */
void log_rotate(const struct log *log, int32_t term_count);

/* Whether a publisher has claimed space beyond `position`, or a rotation is half done. */
bool log_may_be_blocked(const struct log *log, int64_t position);

/* Pads over a dead publisher's claim at `position`. Returns true if it repaired something. */
bool log_unblock(const struct log *log, int64_t position);
