/* broadcast.h: the event buffer, which the driver writes and every client reads.
 *
 * Threads:   one writer; each listener has its own struct broadcast_listener.
 * Ownership: a view of a section of cnc.dat.
 * Restart:   the writer keeps nothing of its own. A new one continues from the stored tail, also
 *            over a write that was torn; a write has happened once the tail has moved. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum { BROADCAST_TRAILER_LENGTH = 128 };

struct broadcast_trailer {
    _Atomic int64_t tail_intent;
    _Atomic int64_t tail;
    _Atomic int64_t latest;
    uint8_t unused_24[104];
};
_Static_assert(offsetof(struct broadcast_trailer, tail) == 8, "broadcast tail");
_Static_assert(offsetof(struct broadcast_trailer, latest) == 16, "broadcast latest");
_Static_assert(sizeof(struct broadcast_trailer) == BROADCAST_TRAILER_LENGTH, "broadcast trailer");

struct broadcast {
    uint8_t *buffer;
    struct broadcast_trailer *trailer;
    int32_t capacity;
};

/* `section_length` is a power of two plus the trailer. Reads and writes nothing. */
void broadcast_view(struct broadcast *broadcast, void *section, int32_t section_length);

static inline int64_t broadcast_tail(const struct broadcast *broadcast)
{
    return atomic_load_explicit(&broadcast->trailer->tail, memory_order_acquire);
}

/* Where the tail will be once a payload of `length` is written at `tail`. With it, a new writer
 * can tell how many of a recorded series of events went out. */
int64_t broadcast_tail_after(const struct broadcast *broadcast, int64_t tail, int32_t length);

/* `length` is at most capacity / 8. */
void broadcast_write(const struct broadcast *broadcast, int32_t type, const void *payload,
                     int32_t length);

struct broadcast_listener {
    struct broadcast broadcast;
    int64_t position;
};

/* The listener sees what is written from now on. */
void broadcast_listener_init(struct broadcast_listener *listener,
                             const struct broadcast *broadcast);

struct broadcast_record {
    uint8_t *payload; /* Set by the caller: where to copy the payload. */
    int32_t capacity; /* Set by the caller: the room there. A longer payload is cut. */
    int32_t type;
    int32_t length; /* Bytes copied. */
};

enum broadcast_read {
    BROADCAST_EMPTY,
    BROADCAST_RECORD,
    BROADCAST_LAPPED, /* Events were lost; the listener has moved on to the tail. */
};

enum broadcast_read broadcast_read(struct broadcast_listener *listener,
                                   struct broadcast_record *record);
