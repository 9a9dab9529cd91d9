/* follower.h: reads a stream's messages out of its log, without being one of its subscribers.
 *
 * The log is mapped read-only and the driver knows nothing of the follower, so nothing ever waits
 * for it. The price is that the driver may zero a message before the follower has copied it. Any
 * driver zeroes only what lies some way behind the slowest consumer. A Skua that is short of
 * storage comes closer, but says so first. After each copy the follower checks that the message is
 * still ahead of both, and otherwise counts it as missed.
 *
 * Threads:   one.
 * Ownership: owns its mapping of the log; borrows the counters and the directory's path. */
#pragma once

#include "model/snapshot.h"
#include "shm/log.h"
#include "tap/tap_file.h"

/* A counter that says how far somebody has come, for as long as it keeps its type and owner. */
struct watched_counter {
    int32_t id, type_id;
    int64_t registration_id;
};

struct follower {
    int64_t registration_id;
    enum stream_kind kind;
    const char *directory;
    struct viewed_file file;
    struct log log;
    const struct counters *counters;
    struct watched_counter gate;  /* Of an image: how far it is complete. Else its id is none. */
    struct watched_counter first; /* It has a Skua's durable positions. Else its id is none. */
    ARRAY(struct watched_counter) consumers;
    int64_t retention; /* What the driver leaves unzeroed behind the slowest consumer. */

    int64_t position;          /* Of the next frame. */
    int64_t message_position;  /* Where the message in `message` begins; ABSENT if there is none. */
    int64_t reported_position; /* All before this has been delivered, or reported as missed. */
    struct bytes message;
    bool is_message_whole;
};

enum { FOLLOWER_GONE = 1 };

/* Starts at the stream's beginning if `is_new`, and otherwise at its present end. Returns 0,
 * FOLLOWER_GONE if the log has been deleted, or a negative value if it cannot be read. */
int follower_open(struct follower *follower, const struct driver_files *files,
                  const struct snapshot *snapshot, const struct stream_entry *stream, bool is_new);
void follower_close(struct follower *follower);

/* Takes note of the stream's present consumers. */
void follower_update(struct follower *follower, const struct stream_entry *stream);

/* Fills in the next message, or the next run of bytes that was missed, but for its time. Returns
 * false if there is neither. A message's bytes are in `follower->message`. */
bool follower_next(struct follower *follower, struct tap_record *record);
