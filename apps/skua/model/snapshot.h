/* snapshot.h: the streams and clients in a driver's directory at one moment: the model that every
 * command which reports on streams shares. Built from the counters, the logs' metadata and the
 * loss report, so it holds for stock drivers too; a Skua's journal adds what those lack.
 *
 * Threads:   one per snapshot.
 * Ownership: a private copy that keeps no file open. Every text in it is sanitised. */
#pragma once

#include "base/address.h"
#include "base/array.h"
#include "common/driver_files.h"
#include "shm/history.h"

/* In place of a number that this stream or this driver does not have. */
#define ABSENT (-1)

enum stream_kind {
    STREAM_IPC,
    STREAM_SEND,
    STREAM_RECEIVE,
    STREAM_WAITING, /* A subscription that no publisher has reached. It has no session. */
};

enum stream_state {
    STREAM_CONNECTED,
    STREAM_UNCONNECTED,
    STREAM_BACK_PRESSURED, /* The publisher is at its limit, which a busy one often is. */
    STREAM_CLOSING,        /* Its publisher or its last subscriber has gone. */
};

/* In rising order of urgency. */
enum trouble {
    TROUBLE_NONE,
    TROUBLE_AT_RISK, /* It flows, but a burst would lose datagrams. */
    TROUBLE_UNCONNECTED,
    TROUBLE_LAGGING, /* It moves, but has not got through what waited in the previous snapshot. */
    TROUBLE_BACK_PRESSURED, /* It moves, but was at its limit in the previous snapshot too. */
    TROUBLE_LOSING,         /* Datagrams were lost in the last seconds, repaired or not. */
    TROUBLE_SILENT,  /* A peer is not heard, does not hear this host, or has gone on without it. */
    TROUBLE_STALLED, /* Data has waited since the previous snapshot, and none of it was taken. */
};

/* One cause of trouble, as why/why.h finds it. */
struct diagnosis {
    const char *cause; /* One word, on which scripts may rely. */
    enum trouble trouble;
    const struct stream_entry *stream; /* NULL if the trouble is that there is no stream. */
    bool has_stream_id;
    int32_t stream_id;
    const char *channel; /* NULL if it is not known. */
    char text[768], remedy[384];
};

struct endpoint_entry {
    int64_t id; /* The registration id of its status counter. */
    int32_t status_counter_id;
    bool receives;
    bool is_group;         /* Multicast, or one of several destinations. */
    int64_t buffer_length; /* Asked of the kernel for receiving; 0 if unknown. */
    char channel[COUNTER_LABEL_CAPACITY];
    ARRAY(uint16_t) ports;
    bool is_dynamic;                   /* Receivers come to it: control-mode=dynamic. */
    struct address address, interface; /* The channel's, looked up; known only on a Skua. */
    int64_t drop_count;                /* By the kernel, for want of buffer space. */
    bool is_dropping;                  /* That count has risen since the previous snapshot. */
};

struct client_entry {
    int64_t id;
    int64_t pid;               /* ABSENT unless the client says, or processes_find has found it. */
    ARRAY(int64_t) candidates; /* Otherwise that function leaves the pids that would fit here. */
    int64_t heartbeat_age_ms;  /* ABSENT once it has closed. */
    int64_t counter_count;     /* Known only on a Skua. */
    char name[104], version[32];
};

/* A subscription's place in one stream. */
struct stream_reader {
    int64_t subscription_id, client_id;
    int64_t position;
    int32_t counter_id;
    bool is_spy, is_untethered;
    bool is_resting; /* Untethered and left behind, so it holds nothing up. */
    bool is_evicted; /* An operator has cut it off. It lingers, and then rests for good. */
};

/* A receiver of a stream that is sent, or a source of one that is received. Only a Skua shows them.
 */
struct stream_peer {
    int64_t id;
    struct address address;
    char name[32];         /* Who it has proved to be, or empty. */
    int64_t silence_ns;    /* Since it was last heard. */
    int64_t setup_age_ns;  /* Since a source last sent a SETUP to its image, or ABSENT. */
    int64_t round_trip_ns; /* ABSENT if it has not been measured. */
    int64_t position;      /* What a receiver has consumed, or what a source has sent. */
    int64_t window_length;
    bool is_member;  /* Flow control waits for it. */
    bool is_overrun; /* The source has gone on beyond this receiver's window. */
    bool is_stuck;   /* A receiver is heard, but has taken nothing since the previous snapshot. */
};

struct stream_entry {
    enum stream_kind kind;
    enum stream_state state;
    enum trouble trouble;
    bool is_held_back; /* It is lagging or back-pressured, whatever worse trouble it has too. */
    int64_t registration_id; /* Of the publication, or the image's id. */
    int32_t session_id, stream_id;
    char channel[COUNTER_LABEL_CAPACITY];
    int64_t publisher_id; /* The client that created it; ABSENT for a received stream. */
    const struct endpoint_entry *endpoint; /* NULL for IPC, or if it is not known. */
    ARRAY(struct stream_reader) readers;
    ARRAY(struct stream_peer) peers;
    bool has_stuck_receiver;
    bool is_undecided;      /* A receiver stands still, and its next word will show why. */
    bool is_unheard;        /* Its source has kept sending SETUPs since the previous snapshot. */
    ARRAY(int64_t) holders; /* The clients that have it as a publication; known only on a Skua. */
    /* The first diagnosis of this stream, once why_explain has run. */
    const struct diagnosis *diagnosis;

    int64_t position;          /* Published, or received without a gap. */
    int64_t consumed_position; /* Of the slowest of the sender and the readers. */
    int64_t backlog_length;    /* Between that and the furthest byte known. */
    int64_t publisher_limit, sender_position, sender_limit, highest_position;
    int64_t back_pressure_events, naks; /* NAKs received by a sender, sent by a receiver. */
    int64_t lost_length, last_loss_ms;  /* From the loss report, so for received streams only. */
    int64_t skipped_length; /* What subscribers never got, in earlier images of the session too. */

    struct address remote; /* Its sender, or where it is sent if that is one address. */
    int32_t mtu_length;
    int64_t tracked_receivers; /* With min or tagged flow control. */
    bool awaits_commit;        /* The next message is claimed, but not yet written. */

    /* Of a received stream, from its log; each 0 if the driver does not say. */
    int64_t window_length, buffer_length, buffer_limit;

    /* Since the previous snapshot, frame headers included; ABSENT if it was not in that one. */
    int64_t in_bytes_per_second, out_bytes_per_second;
    int64_t new_naks, new_lost_length;
};

struct snapshot {
    int64_t taken_ns, taken_ms; /* Monotonic and wall-clock. */
    int64_t interval_ns;        /* Since the previous snapshot, or 0. */
    struct driver_status driver;
    int64_t system[SYSTEM_COUNTER_COUNT]; /* ABSENT where the driver is too old to have one. */
    int64_t dropped_lines;
    bool seals; /* The driver has a key, so its datagrams are sealed or are about to be. */
    int32_t counters_used, counter_capacity;
    bool knows_subscriptions;           /* Those that wait are among the streams. */
    ARRAY(struct client_entry) clients; /* By id. */
    ARRAY(struct stream_entry) streams; /* By registration id. */
    ARRAY(struct endpoint_entry) endpoints;

    /* A Skua's, since its last cold start. The totals are by kind and by reason. */
    bool has_peers, has_history;
    history_entries history;
    ARRAY(struct skip_account) skips;
    int64_t event_counts[HISTORY_KIND_CAPACITY], skipped_lengths[HISTORY_REASON_CAPACITY];

    ARRAY(struct diagnosis) diagnoses;
    ARRAY(struct diagnosis) waits; /* Of streams that wait to be found, which is no trouble. */
    int64_t network_pid;           /* The driver's, if /proc shows it; else 0. */
};

/* Opens the directory afresh, so a series of snapshots follows the driver through restarts.
 * `previous` may be NULL or empty. After a failure the snapshot is empty. */
int snapshot_take(struct snapshot *snapshot, const char *path, const struct snapshot *previous,
                  struct error *err);

/* Takes two snapshots, `interval_ns` apart, and keeps the second, which then has rates. While any
 * stream is undecided, the second is taken again, for up to 1.5 s more. */
int snapshot_take_twice(struct snapshot *snapshot, const char *path, int64_t interval_ns,
                        struct error *err);

/* The same, for a caller that has its own way to let time pass. */
int snapshot_take_twice_with(struct snapshot *snapshot, const char *path, int64_t interval_ns,
                             void (*wait)(int64_t duration_ns), struct error *err);

/* Leaves it empty, as zeroed memory is. */
void snapshot_free(struct snapshot *snapshot);

/* Each NULL if there is none. */
struct stream_entry *snapshot_stream(const struct snapshot *snapshot, int64_t registration_id);
struct endpoint_entry *snapshot_endpoint(const struct snapshot *snapshot, int64_t id,
                                         bool receives);
const struct client_entry *snapshot_client(const struct snapshot *snapshot, int64_t id);

/* How far the reader is behind the stream. */
int64_t reader_lag_length(const struct stream_entry *stream, const struct stream_reader *reader);

/* How far a receiver is behind the publisher, or the slowest reader behind a source. */
int64_t peer_lag_length(const struct stream_entry *stream, const struct stream_peer *peer);

bool stream_is_published_by(const struct stream_entry *stream, int64_t client_id);

/* Growth per second, rounded up so that any movement shows. */
int64_t snapshot_rate(int64_t growth, int64_t elapsed_ns);
