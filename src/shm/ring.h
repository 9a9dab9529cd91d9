/* ring.h: the command ring, which many clients write and the driver reads.
 *
 * Threads:   ring_write from any thread of any process; the rest from one reader.
 * Ownership: a view of a section of cnc.dat.
 * Restart:   reading takes two steps, so that a command can be recorded before it disappears. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { RING_TRAILER_LENGTH = 768 };

struct ring_trailer {
    uint8_t unused_0[128];
    _Atomic int64_t tail;
    uint8_t unused_136[120];
    _Atomic int64_t head_cache; /* Writers only. */
    uint8_t unused_264[120];
    _Atomic int64_t head;
    uint8_t unused_392[120];
    _Atomic int64_t correlation_counter;
    uint8_t unused_520[120];
    _Atomic int64_t heartbeat_ms;
    uint8_t unused_648[120];
};
_Static_assert(offsetof(struct ring_trailer, tail) == 128, "ring tail");
_Static_assert(offsetof(struct ring_trailer, head_cache) == 256, "ring head cache");
_Static_assert(offsetof(struct ring_trailer, head) == 384, "ring head");
_Static_assert(offsetof(struct ring_trailer, correlation_counter) == 512, "correlation counter");
_Static_assert(offsetof(struct ring_trailer, heartbeat_ms) == 640, "driver heartbeat");
_Static_assert(sizeof(struct ring_trailer) == RING_TRAILER_LENGTH, "ring trailer size");

struct ring {
    uint8_t *buffer;
    struct ring_trailer *trailer;
    int32_t capacity;
};

/* `section_length` is a power of two plus the trailer. Reads and writes nothing. */
void ring_view(struct ring *ring, void *section, int32_t section_length);

static inline int32_t ring_max_payload_length(const struct ring *ring)
{
    return ring->capacity / 8;
}

static inline int64_t ring_head(const struct ring *ring)
{
    return atomic_load_explicit(&ring->trailer->head, memory_order_acquire);
}

static inline int64_t ring_tail(const struct ring *ring)
{
    return atomic_load_explicit(&ring->trailer->tail, memory_order_acquire);
}

/* Returns false if the ring is full, or the payload longer than ring_max_payload_length(). */
bool ring_write(const struct ring *ring, int32_t type, const void *payload, int32_t length);

struct ring_record {
    int32_t type;
    int32_t length;         /* Of the payload. */
    const uint8_t *payload; /* In the ring, until it is consumed. */
    int64_t next_head;      /* What to pass to ring_consume. */
};

enum ring_peek {
    RING_EMPTY,   /* Nothing complete at the head. */
    RING_RECORD,  /* `record` is filled in. */
    RING_PADDING, /* Nothing complete but padding. Only `next_head` is set. It must be consumed like
                     a record, since a writer may be waiting for its room. */
    RING_CORRUPT, /* An impossible length. Only `next_head` is set: consuming it drops all that
                     has been claimed so far, since no record boundary can be trusted. */
};

/* Looks at the oldest record, and changes nothing. Padding in front of it is skipped. */
enum ring_peek ring_peek(const struct ring *ring, struct ring_record *record);

/* Zeroes everything before `head` and releases it to the writers. Does nothing if the ring's head
 * is already there or beyond, so it may be repeated after a crash. */
void ring_consume(const struct ring *ring, int64_t head);

/* Turns a dead writer's claim at the head into padding. Returns true if it repaired something.
 * Call it only when tail > head and the head has stood still for the client liveness time-out. */
bool ring_unblock(const struct ring *ring);
