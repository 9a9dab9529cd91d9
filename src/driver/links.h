/* links.h: what the conductor shares with the sender and the receiver for each endpoint and stream.
 *
 * Threads:   the conductor fills a link, and then changes nothing in it but its atomics. The agent
 *            alone uses `agent_state`.
 * Ownership: the conductor's, with all that it points to. The agent borrows it from the mail
 *            that adds it until it answers RELEASED.
 * Restart:   the `params` structs are parts of durable records, so they hold only fields of fixed
 *            width, and grow only into their spare bytes. An agent always starts from what the
 *            counters hold, so a resumed stream differs from a new one only in the mail that
 *            follows its ADD. */
#pragma once

#include "base/address.h"
#include "base/bits.h"
#include "shm/log.h"

#include <stdatomic.h>

/* Timestamp offsets count from the start of the frame, so the header's reserved value is at 24. An
 * offset of TIMESTAMP_OFF means that no timestamp is written. */
#define TIMESTAMP_OFF 0

/* ---- Sending ---- */

enum send_mode {
    SEND_UNICAST = 0,
    SEND_MULTICAST = 1,
    SEND_MANUAL = 2,   /* Destinations are added by mail. */
    SEND_DYNAMIC = 3,  /* Destinations enrol by status message. */
    SEND_RESPONSE = 4, /* Each publication learns its one destination. */
};

struct send_endpoint_link {
    int64_t id;
    const char *uri;
    enum send_mode mode;
    int data_socket;
    int control_socket;         /* The data socket again, except on multicast. */
    bool connected;             /* The data socket is connected to `destination`. */
    bool named;                 /* Ask for a new look-up when the destination falls silent. */
    bool is_plain;              /* The operator has exempted it from sealing. */
    struct address destination; /* Unicast and multicast, as of the ADD. */
    int32_t ttl;
    int32_t timestamp_offset;
    _Atomic int64_t *destination_count; /* Manual and dynamic; else NULL. */
    void *agent_state;
};

struct flow_params {
    int64_t group_tag;
    int64_t receiver_timeout_ns;
    int32_t strategy_number; /* See flow_strategy_numbered. */
    int32_t group_min_size;
    int32_t retransmit_windows; /* The `rrwm` option: the longest repair, in receiver windows. */
    int32_t spare;
};

struct send_params {
    struct flow_params flow;
    int32_t max_resend;
    uint8_t signal_eos;
    uint8_t spies_simulate_connection;
    uint8_t wants_response; /* Its SETUP asks for a response endpoint. */
    uint8_t sends_parity;   /* `fec` is on. */
};

/* How far behind snd-pos a receiver may still be missing data: the largest window, and the padding
 * that carried the sender past it, which is shorter than the frames of the longest message. The
 * sender repairs nothing older, and the conductor cleans nothing newer. */
static inline int64_t send_retention(int32_t term_length, int32_t mtu)
{
    int64_t message = log_max_message_length(term_length);
    int64_t frames = message / max_i32(mtu - FRAME_HEADER_LENGTH, FRAME_ALIGNMENT) + 1;
    return term_length / 2 + message + frames * FRAME_HEADER_LENGTH;
}

#define NO_SPY INT64_MIN

struct publication_link {
    int64_t id;
    struct send_endpoint_link *endpoint;
    const char *uri;
    int32_t session_id, stream_id, mtu;
    struct log log;
    struct send_params params;
    uint64_t response_peer_tag;        /* Unless it is 0, only that sealing peer gets the stream. */
    _Atomic int64_t *position, *limit; /* snd-pos and snd-lmt. */
    _Atomic int64_t *back_pressure_count, *nak_count;
    _Atomic int64_t *tracked_count; /* Min and tagged flow control; else NULL. */

    /* With `spies_simulate_connection`: the fastest spy, or NO_SPY. While there is a spy and no
     * live receiver, the sender moves position and limit up to it. */
    _Atomic int64_t spy_position;
    void *agent_state;
};

/* A remote receiver of one publication, known by its id. The sender reports each one that comes,
 * changes or goes, and gets them back after a take-over. */
struct peer_identity {
    int64_t receiver_id;
    struct address address; /* Source of its status messages. */
    uint8_t tracked;        /* By min or tagged flow control. */
    uint8_t spare[7];
};

/* ---- Receiving ---- */

struct receive_endpoint_link {
    int64_t id;
    const char *uri;
    int64_t receiver_id;
    int64_t group_tag;
    bool has_group_tag;
    bool manual; /* A multi-destination subscription: any number of transports, at times none. */
    int32_t channel_timestamp_offset, media_timestamp_offset;
    void *agent_state;
};

/* One socket of a receive endpoint. */
struct transport_link {
    int64_t id;
    struct receive_endpoint_link *endpoint;
    const char *uri;
    int socket;
    bool multicast;
    bool solicit;  /* It has `control=`: send the zero-id set-up request every second. */
    bool named;    /* Ask for a new look-up of `control` when nothing arrives. */
    bool is_plain; /* The operator has exempted it from sealing. */
    /* Where control frames go, as of the ADD: the control group, or `control=`. With ADDRESS_NONE
     * they go to the source of each stream. */
    struct address control;
    int32_t ttl;
    void *agent_state;
};

struct receive_params {
    int64_t nak_delay_ns; /* From the URI or a setting; -1 if neither gave one. */
    int32_t window;       /* At most half a term. */
    uint8_t congestion;   /* See congestion_strategy_numbered. */
    uint8_t reliable;
    uint8_t group;        /* NAKs are timed as for a group of receivers. */
    uint8_t wire_version; /* Of Skua's extension, as the SETUP offered it; 0 from a stock sender. */
};

/* Keeps the receiver from cleaning pages whose storage a worker is giving back. Cleaning them would
 * take storage again, or raise SIGBUS. The worker raises `position`, waits until `is_cleaning` is
 * false, and only then gives the storage back. The receiver sets `is_cleaning` and then reads
 * `position`. All four accesses are sequentially consistent, so at least one of the two sees the
 * other. */
struct storage_floor {
    _Atomic int64_t
        position; /* The storage before this position has been given back, and reads as zero. */
    _Atomic bool is_cleaning;
};

struct image_link {
    int64_t id;
    struct receive_endpoint_link *endpoint;
    const char *uri;       /* For the loss report, as is `source`. */
    const char *source;    /* "address:port" */
    struct address origin; /* The same, as an address. */
    uint64_t peer_tag;     /* Of the sealing peer whose SETUP made the image, or 0. */
    int32_t session_id, stream_id, mtu;
    struct log log;
    struct receive_params params;
    int32_t greatest_window; /* What congestion control may grant; at least params.window. */
    _Atomic int64_t *position,
        *high_water_mark; /* rcv-pos and rcv-hwm; the receiver writes both. */
    _Atomic int64_t *nak_count;
    _Atomic int64_t *congestion_rtt, *congestion_window; /* NULL if the strategy has no counters. */
    /* One of the image's durable positions. The receiver writes it. */
    _Atomic int64_t *clean_position;
    struct storage_floor *storage_floor;

    /* Stream bytes below this position have storage, and so has the length word at it. The receiver
     * neither writes beyond it nor offers a window that does. It is INT64_MAX once the whole log is
     * reserved. While the log is on credit the limit passes the reserved storage. It falls when the
     * credit ends, even to below the image's position. */
    _Atomic int64_t storage_limit;

    /* The log has storage up to here, credit apart. It never falls. */
    _Atomic int64_t reserved_position;

    /* How far beyond the slowest reader the receiver would grant, given the storage. The receiver
     * writes it, and it exceeds params.window on a long path. */
    _Atomic int64_t wanted_window;

    /* When the high-water mark passes this position, the receiver sends STORAGE_WANTED. It does so
     * once for each value that is stored here. */
    _Atomic int64_t storage_trip;

    /* Settles the race between a joining subscriber and the window. The conductor adds 1 and then
     * fences (both sequentially consistent), reads the positions to choose the join position, and
     * sends ADD_READER. The receiver reads its readers' positions, fences, and moves the window
     * only if this equals the number of ADD_READER items that it has taken. Either it sees the
     * join coming, or what it read is no later than what the conductor reads. */
    _Atomic int64_t joins_begun;

    /* Bytes that the receiver has given up and padded over. The conductor takes them out again. */
    _Atomic int64_t padded_length;
    void *agent_state;
};

static inline int64_t image_link_storage_limit(const struct image_link *link)
{
    /* This acquire pairs with the conductor's store, which comes after the storage is reserved. */
    return atomic_load_explicit(&link->storage_limit, memory_order_acquire);
}

/* The longest window that Skua grants of its own accord. Padding can carry a sender past the window
 * by the longest message, an eighth of a term, and a stock sender drops status messages from more
 * than half a term behind. */
static inline int32_t image_longest_window(int32_t term_length, uint8_t wire_version)
{
    return wire_version > 0 ? term_length / 2 : term_length / 8 * 3;
}
