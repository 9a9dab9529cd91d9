/* cnc.h: cnc.dat, the file through which clients find and command the driver.
 *
 * Threads:   a `struct cnc` never changes once made; the functions here are safe from any thread.
 * Ownership: a view of memory that the caller has mapped.
 * Restart:   cnc_attach opens a file in use without writing to it. */
#pragma once

#include "base/error.h"
#include "shm/broadcast.h"
#include "shm/counters.h"
#include "shm/ring.h"

#define CNC_FILE_NAME "cnc.dat"

enum { CNC_HEADER_LENGTH = 128, CNC_VERSION = 0x000200 };
enum { CNC_HEARTBEAT_CLOSED = -1 }; /* The heartbeat after an orderly shutdown. */

struct cnc_header {
    _Atomic int32_t version; /* 0 until the driver is ready. */
    int32_t ring_length;
    int32_t broadcast_length;
    int32_t counter_metadata_length;
    int32_t counter_values_length;
    int32_t error_log_length;
    int64_t client_liveness_timeout_ns;
    int64_t start_time_ms;
    int64_t pid;
    int32_t page_size;
};
_Static_assert(offsetof(struct cnc_header, error_log_length) == 20, "cnc error log length");
_Static_assert(offsetof(struct cnc_header, client_liveness_timeout_ns) == 24, "cnc liveness");
_Static_assert(offsetof(struct cnc_header, pid) == 40, "cnc pid");
_Static_assert(offsetof(struct cnc_header, page_size) == 48, "cnc page size");

struct cnc_lengths {
    int32_t ring_length;           /* A power of two plus RING_TRAILER_LENGTH. */
    int32_t broadcast_length;      /* A power of two plus BROADCAST_TRAILER_LENGTH. */
    int32_t counter_values_length; /* The metadata takes four times as much again. */
    int32_t error_log_length;
    int32_t page_size;
};

struct cnc_params {
    struct cnc_lengths lengths;
    int64_t client_liveness_timeout_ns;
    int64_t start_time_ms;
    int64_t pid;
};

struct cnc {
    struct cnc_header *header;
    struct cnc_lengths lengths;
    struct ring ring;
    struct broadcast broadcast;
    struct counters counters;
    uint8_t *error_log; /* lengths.error_log_length bytes; see error_log.h. */
};

int64_t cnc_file_length(const struct cnc_lengths *lengths);

/* Checks that the lengths make a file that every client can read. */
int cnc_check_lengths(const struct cnc_lengths *lengths, struct error *err);

/* Lays out all-zero memory of cnc_file_length() and writes the header, except for the version. */
void cnc_init(struct cnc *cnc, void *memory, const struct cnc_params *params);

/* Lets clients in: uses up correlation id 0, stamps the heartbeat and releases the version. The
 * system counters must be in place. */
void cnc_publish(const struct cnc *cnc, int64_t now_ms);

enum { CNC_NOT_READY = 1 };

/* Returns 0, CNC_NOT_READY if a driver may still be setting the file up, or a negative value if it
 * is of another version or damaged. `err` says why in both cases. */
int cnc_attach(struct cnc *cnc, void *memory, int64_t file_length, struct error *err);

/* Wall-clock time of the driver's last sign of life; 0 before the start. */
static inline int64_t cnc_heartbeat_ms(const struct cnc *cnc)
{
    return atomic_load_explicit(&cnc->ring.trailer->heartbeat_ms, memory_order_acquire);
}

static inline void cnc_set_heartbeat(const struct cnc *cnc, int64_t now_ms)
{
    atomic_store_explicit(&cnc->ring.trailer->heartbeat_ms, now_ms, memory_order_release);
}

/* Client, correlation, registration and image ids all come from here. */
static inline int64_t cnc_next_correlation_id(const struct cnc *cnc)
{
    return atomic_fetch_add(&cnc->ring.trailer->correlation_counter, 1);
}
