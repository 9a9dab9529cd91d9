/* peer_table.h: skua-peers.dat, where the sender shows the receivers of each publication and the
 * receiver shows the sources of each image.
 *
 * The file is a header and two tables of equal length, the sender's first. An agent notes each of
 * its peers again on every tick, and an entry that is no longer noted goes stale. A peer that finds
 * no room is left out. Times are on the host's monotonic clock.
 *
 * Threads:   each table has one writer; any number of readers, in any process.
 * Ownership: views of memory that the caller has mapped. A zeroed view holds nothing.
 * Restart:   soft state. */
#pragma once

#include "base/address.h"
#include "base/bits.h"

#define PEERS_FILE_NAME "skua-peers.dat"

enum { PEERS_MAGIC = 0x72656550, PEERS_VERSION = 1, PEERS_HEADER_LENGTH = 128 };

enum peer_flag {
    PEER_IS_MEMBER = 1,  /* A receiver that flow control waits for. */
    PEER_IS_OVERRUN = 2, /* A source that has of late sent only what lies beyond the window. */
};

struct peer_status {
    int64_t subject_id; /* The registration id of the publication or image. */
    int64_t peer_id;    /* A receiver's id, or that of the transport by which a source is heard. */
    int64_t stale_ns;
    int64_t heard_ns;
    int64_t round_trip_ns; /* 0 or less if it is not known. */
    /* What a receiver has reported as consumed, or how far a source is known to have sent. */
    int64_t position;
    int64_t setup_ns; /* When a source last sent a SETUP although it has an image; else 0. */
    int32_t window_length;
    uint32_t flags;
    struct address address;
    char name[32]; /* Who the peer has proved to be, or empty. Terminated, but not sanitised. */
};
_Static_assert(sizeof(struct peer_status) == 120, "read by other releases");

struct peer_table {
    void *slots;
    size_t count;
};

struct peer_tables {
    struct peer_table receivers, sources;
};

/* The length of a file for a driver with that many counters, which bound its streams. */
int64_t peer_tables_length(int32_t counter_capacity);

/* Writes the header of a zeroed file. */
void peer_tables_init(void *bytes);

/* False if the file is not one that this release can read. */
bool peer_tables_attach(struct peer_tables *tables, void *bytes, size_t length);

/* Notes a peer that will be noted again within `interval_ns`. It fills in `stale_ns`. */
void peer_table_note(const struct peer_table *table, struct peer_status *peer, int64_t now_ns,
                     int64_t interval_ns);
void peer_table_forget(const struct peer_table *table, int64_t subject_id, int64_t peer_id);

/* False if the slot holds nothing that is current. */
bool peer_table_read(const struct peer_table *table, size_t index, int64_t now_ns,
                     struct peer_status *peer);
