/* records.h: the conductor's durable state, as the plain records that it keeps in its journal.
 *
 * Each resource embeds its record, and keeps no other copy of those fields. A record names others
 * by id, holds parameters as they were resolved when the resource was made, and holds no time:
 * timers start afresh in a new process. The comment on each says which text follows it in the
 * journal.
 *
 * Every later release must read these. So a record only ever grows, at its end or into its spare
 * bytes, by fields for which zero means what the older release did. A field that an older release
 * must not ignore also needs a feature (format.h). Any other change takes a new JOURNAL_VERSION and
 * a migration. stored_layout.c asserts where each field lies. */
#pragma once

#include "driver/links.h"

/* Resources are restored in this order, so each refers only to kinds above it. */
enum record_kind {
    RECORD_EFFECTS = 1, /* Ends a transaction. */
    RECORD_FORGET = 2,  /* Removes the record with the same serial number. */
    RECORD_CLIENT = 3,
    RECORD_COUNTER = 4,
    RECORD_ENDPOINT = 5,
    RECORD_TRANSPORT = 6,
    RECORD_DESTINATION = 7,
    RECORD_SUBSCRIPTION = 8,
    RECORD_IMAGE = 9,
    RECORD_PATH = 10,
    RECORD_NO_REJOIN = 11,
    RECORD_PUBLICATION = 12,
    RECORD_PEER = 13,
    RECORD_HANDLE = 14,
    RECORD_READER = 15,
    RECORD_REQUEST = 16,
    RECORD_KIND_LIMIT
};

/* What remains to be done in shared memory once a transaction is written. Text: its events, each a
 * struct staged_event and the payload. */
struct effects_record {
    int64_t ring_head;      /* Commands before this are consumed. */
    int64_t broadcast_tail; /* Where the first event goes. */
    int32_t next_session_id;
    uint32_t unread_length; /* How much before that tail a slow client may not have read. */
    /* This many bytes at the end of the previous transaction's events were held back. They go out
     * before this transaction's events, and the next transaction may carry them on again. */
    uint32_t carried_length;
    /* Events have been held back, so the retired counters and logs that they name must stay until
     * clients have read them. */
    uint8_t is_behind;
    uint8_t spare[3];
};

struct staged_event {
    int32_t type, length;
};

struct client_record {
    int64_t id;
    int32_t counter_id;
    int32_t spare;
};

/* An application's counter. */
struct user_counter_record {
    int64_t id;        /* The correlation id of its add. */
    int64_t client_id; /* Unused if it is static. */
    int32_t counter_id;
    uint8_t is_static;
    uint8_t spare[3];
};

/* The addresses in a channel URI, looked up. One that the URI lacks is ADDRESS_NONE. */
struct route {
    struct address endpoint, control;
    struct address interface; /* The wildcard of the channel's family if none is chosen. */
    uint32_t interface_index;
    uint32_t spare;
};

struct untether_timeouts {
    int64_t window_limit_ns, linger_ns, resting_ns;
};

struct buffer_lengths {
    int32_t send, receive;
};

enum endpoint_side { SIDE_SEND = 0, SIDE_RECEIVE = 1 };
enum endpoint_mode { MODE_NONE = 0, MODE_MANUAL = 1, MODE_DYNAMIC = 2, MODE_RESPONSE = 3 };
enum endpoint_counter {
    ENDPOINT_STATUS,
    ENDPOINT_ADDRESS,
    ENDPOINT_DESTINATIONS,
    ENDPOINT_COUNTERS
};

/* Text: the URI that made it. */
struct endpoint_record {
    int64_t id; /* The registration id of the publication or subscription that made it. */
    int64_t tag;
    struct route route;
    struct buffer_lengths nominal; /* As a stock driver would have them, for comparing URIs. */
    struct buffer_lengths asked;   /* What the kernel is asked for. */
    int32_t counter_ids[ENDPOINT_COUNTERS];
    int32_t ttl;
    int32_t channel_timestamp_offset, media_timestamp_offset;
    uint8_t side; /* enum endpoint_side */
    uint8_t mode; /* enum endpoint_mode */
    uint8_t has_tag, connected;
    uint16_t port; /* Sending: where the data socket is bound. */
    uint8_t has_group_tag, congestion;

    struct flow_params flow; /* Sending. */

    /* Receiving. */
    int64_t receiver_id, group_tag, nak_delay_ns;
    struct untether_timeouts untether;
    int32_t window;
    uint8_t window_is_automatic;
    uint8_t congestion_is_automatic; /* Neither the URI nor a setting has chosen it. */
    uint8_t spare[2];

    /* The name of its flow or congestion control strategy, if that is not built in; otherwise
     * empty. */
    char strategy_name[32];
};

/* A socket of a receive endpoint. Text: the URI that made it. */
struct transport_record {
    int64_t id; /* The endpoint's own, or the correlation id that added the destination. */
    int64_t endpoint_id;
    struct route route;
    int32_t counter_id, ttl;
    uint16_t port; /* Where it is bound. */
    uint8_t spare[6];
};

/* A manual destination of a send endpoint. Text: its URI. */
struct destination_record {
    int64_t id, endpoint_id;
    struct address address; /* ADDRESS_NONE until its name resolves. */
};

enum subscription_kind { SUBSCRIPTION_IPC = 0, SUBSCRIPTION_SPY = 1, SUBSCRIPTION_NETWORK = 2 };
enum group_choice { GROUP_CHOICE_INFER = 0, GROUP_CHOICE_YES = 1, GROUP_CHOICE_NO = 2 };

/* Text: its URI. An IPC or spy destination is a subscription too, under its parent's
 * registration id. */
struct subscription_record {
    int64_t id, registration_id, client_id;
    int64_t endpoint_id; /* Network. */
    int64_t tag;         /* Spy. */
    struct route route;  /* Spy. */
    int32_t stream_id, session_id;
    uint8_t kind;  /* enum subscription_kind */
    uint8_t group; /* enum group_choice */
    uint8_t has_session, has_tag, is_response, reliable, rejoin, tether, sparse;
    uint8_t spare[7];
};

enum source_state { SOURCE_ACTIVE = 0, SOURCE_DRAINING = 1, SOURCE_LINGERING = 2 };

/* What publications and images have in common. */
struct source_record {
    int64_t id;
    int64_t endpoint_id; /* NO_ENDPOINT for IPC. */
    struct log_geometry geometry;
    struct untether_timeouts untether;
    int32_t window; /* The publisher's window, or for an image the receiver's. */
    uint8_t state;  /* enum source_state */
    uint8_t revoked;
    uint8_t spare[2];
};

#define NO_ENDPOINT INT64_MIN

enum image_counter {
    IMAGE_HWM,
    IMAGE_POSITION,
    IMAGE_NAKS,
    IMAGE_CONGESTION_RTT,
    IMAGE_CONGESTION_WINDOW,
    IMAGE_COUNTERS
};

/* Text: the first matching subscription's URI, and if it is rejected a NUL and the reason. */
struct image_record {
    struct source_record source;
    struct receive_params params;
    struct address origin;
    int32_t counter_ids[IMAGE_COUNTERS];
    uint8_t wants_response, rejoin, cooling, rejected;
    uint64_t peer_tag; /* Of the peer that seals it, or 0. */
};

/* Where an image's control frames go on one transport. */
struct path_record {
    int64_t image_id, transport_id;
    struct address address;
};

/* A session that was lost, and that `rejoin=false` does not take back. */
struct no_rejoin_record {
    int64_t endpoint_id;
    int32_t stream_id, session_id;
};

enum publication_counter {
    PUBLICATION_POSITION,
    PUBLICATION_LIMIT,
    PUBLICATION_SENDER_POSITION,
    PUBLICATION_SENDER_LIMIT,
    PUBLICATION_BACK_PRESSURE,
    PUBLICATION_NAKS,
    PUBLICATION_TRACKED,
    PUBLICATION_COUNTERS
};

/* Text: the URI that made it. */
struct publication_record {
    struct source_record source;
    struct send_params send;
    int64_t start_position;
    int64_t entity_tag;
    int64_t response_id; /* response-correlation-id, or -1. */
    int64_t linger_ns;
    struct address response_address;
    int32_t counter_ids[PUBLICATION_COUNTERS];
    uint8_t exclusive, has_entity_tag, is_response, rejected;
    uint8_t was_connected; /* Some receiver has answered its set-up. */
    uint8_t ended;         /* The sender signals the end of the stream. */
    uint8_t spare[6];
    uint64_t response_peer_tag; /* That of the request's image. Unless it is 0, no other peer gets
                                   the stream. */
};

struct peer_record {
    int64_t publication_id;
    struct peer_identity peer;
};

/* One client's hold on a publication. */
struct handle_record {
    int64_t id, client_id, publication_id;
};

enum reader_state { READER_ACTIVE = 0, READER_LINGERING = 1, READER_RESTING = 2 };

/* One subscription's place in one publication or image. */
struct reader_record {
    int64_t source_id, subscription_id;
    int32_t counter_id;
    uint8_t state;      /* enum reader_state */
    uint8_t is_evicted; /* An operator has cut it off, so it rests for good. */
    uint8_t spare[2];
};

/* A command that is out of the ring and not yet answered. Text: its payload. */
struct request_record {
    int32_t type;
    int32_t spare;
};

/* Positions that move too often for the journal. They live in the second half of the value record
 * of a source's first counter (pub-pos or rcv-hwm), which the counter layout leaves as padding. */
struct durable_positions {
    _Atomic int64_t clean_position;         /* All before it is zero again. */
    _Atomic int64_t backed_from, backed_to; /* See storage.h. */
    _Atomic int64_t consumed_position;      /* IPC: the furthest that any subscriber has come. */

    /* The position up to which storage has been given back, plus 1. That position is behind
     * `backed_from` while a worker is still giving storage back. The first release left this 0. */
    _Atomic int64_t punched_mark;

    /* A publication's: how far the zeroing that was begun last goes. It is stored before any byte
     * is zeroed, so that a tap can tell whether its copy is sound. The first two releases did not
     * write it, and no driver reads it. */
    _Atomic int64_t cleaning_position;
};

#define DURABLE_POSITIONS_OFFSET 64
