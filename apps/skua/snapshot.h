/* snapshot.h: the streams and clients in a driver's directory at one moment: the model that every
 * command which reports on streams shares. Built from the counters, the logs' metadata and the
 * loss report, so it holds for stock drivers too.
 *
 * Threads:   one per snapshot.
 * Ownership: a private copy that keeps no file open. Every text in it is sanitised. */
#pragma once

#include "base/array.h"
#include "driver_files.h"

/* In place of a number that this stream or this driver does not have. */
#define ABSENT (-1)

enum stream_kind { STREAM_IPC, STREAM_SEND, STREAM_RECEIVE };

enum stream_state {
    STREAM_CONNECTED,
    STREAM_UNCONNECTED,
    STREAM_BACK_PRESSURED, /* The publisher is at its limit, which a busy one often is. */
    STREAM_CLOSING,        /* Its publisher or its last subscriber has gone. */
};

enum trouble {
    TROUBLE_NONE,
    TROUBLE_UNCONNECTED,
    TROUBLE_STALLED, /* Data has waited since the previous snapshot, and none of it was taken. */
    TROUBLE_LOSING,  /* Datagrams were lost in the last seconds, repaired or not. */
};

struct client_entry {
    int64_t id;
    int64_t pid; /* ABSENT unless the client says. */
    char name[104];
};

/* A subscription's place in one stream. */
struct reader {
    int64_t subscription_id, client_id;
    int64_t position;
    bool is_spy;
};

struct stream {
    enum stream_kind kind;
    enum stream_state state;
    enum trouble trouble;
    int64_t registration_id; /* Of the publication, or the image's id. */
    int32_t session_id, stream_id;
    char channel[COUNTER_LABEL_CAPACITY];
    int64_t publisher_id; /* The client that created it; ABSENT for a received stream. */
    ARRAY(struct reader) readers;

    int64_t position;          /* Published, or received without a gap. */
    int64_t consumed_position; /* Of the slowest of the sender and the readers. */
    int64_t backlog_length;    /* Between that and the furthest byte known. */
    int64_t publisher_limit, sender_position, sender_limit, highest_position;
    int64_t back_pressure_events, naks; /* NAKs received by a sender, sent by a receiver. */
    int64_t lost_length, last_loss_ms;  /* From the loss report, so for received streams only. */

    /* Since the previous snapshot, frame headers included; ABSENT if it was not in that one. */
    int64_t in_bytes_per_second, out_bytes_per_second;
    int64_t new_naks;
};

struct snapshot {
    int64_t taken_ns, taken_ms; /* Monotonic and wall-clock. */
    struct driver_status driver;
    int64_t system[SYSTEM_COUNTER_COUNT]; /* ABSENT where the driver is too old to have one. */
    int32_t counters_used, counter_capacity;
    ARRAY(struct client_entry) clients; /* By id. */
    ARRAY(struct stream) streams;       /* By registration id. */
};

/* Opens the directory afresh, so a series of snapshots follows the driver through restarts.
 * `previous` may be NULL or empty. After a failure the snapshot is empty. */
int snapshot_take(struct snapshot *snapshot, const char *path, const struct snapshot *previous,
                  struct error *err);

/* Takes two, `interval_ns` apart, and keeps the second, which then has rates. */
int snapshot_take_over(struct snapshot *snapshot, const char *path, int64_t interval_ns,
                       struct error *err);

/* Leaves it empty, as zeroed memory is. */
void snapshot_free(struct snapshot *snapshot);

/* Each NULL if there is none. */
struct stream *snapshot_stream(const struct snapshot *snapshot, int64_t registration_id);
const struct client_entry *snapshot_client(const struct snapshot *snapshot, int64_t id);

/* How far the reader is behind the stream. */
int64_t reader_lag_length(const struct stream *stream, const struct reader *reader);

/* Growth per second, rounded up so that any movement shows. */
int64_t snapshot_rate(int64_t growth, int64_t elapsed_ns);
