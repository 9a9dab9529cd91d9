/* mail.h: all that the three agents say to each other. They know each other by nothing else.
 *
 * The comment on each kind lists the fields that an item of that kind uses, and then says what it
 * means. Its other fields are zero. ADD, RELEASED and the like are short for the kinds that end so.
 * Mail arrives in order, and none is lost. Mail to the conductor names resources by id, since the
 * conductor may have begun to remove them.
 *
 * Threads:   see mailbox.h.
 * Ownership: `text` is from base/memory.h, and whoever receives the mail frees it. */
#pragma once

#include "driver/links.h"

/* How long a sender waits before it signals the end of a stream. A stock sender signals it only in
 * a heartbeat, at least this long after its last data, and stock software relies on that: an
 * Archive must have found the image of a replay before the image ends. */
#define SEND_END_HOLD_NS (100 * MILLISECOND_NS)

enum sender_mail_kind {
    SENDER_ADD_ENDPOINT,       /* endpoint */
    SENDER_REMOVE_ENDPOINT,    /* endpoint, after its publications; answered by RELEASED */
    SENDER_ADD_DESTINATION,    /* endpoint, destination_id, address (none if unresolved), named */
    SENDER_REMOVE_DESTINATION, /* endpoint, destination_id */
    /* endpoint, destination_id (0 for the endpoint's own, whose socket the sender then reconnects),
     * address */
    SENDER_MOVE_DESTINATION,
    SENDER_ADD_PUBLICATION, /* publication */
    /* After a take-over, right behind the ADD: publication, and address if a response publication
     * had learned one. The stream has been set up before, so heartbeats take the place of SETUP. */
    SENDER_RESUME_PUBLICATION,
    /* After that: publication, peer. The peer counts as just heard from, with its edge at the
     * present limit, and on a dynamic endpoint as a destination of the stream. The sender does not
     * report it back to the conductor. */
    SENDER_RESUME_PEER,
    SENDER_END_PUBLICATION,    /* publication: all is sent; signal the end of the stream */
    SENDER_REVOKE_PUBLICATION, /* publication: send no more data; signal the revocation */
    SENDER_REMOVE_PUBLICATION, /* publication; answered by RELEASED */
};

struct sender_mail {
    enum sender_mail_kind kind;
    bool named;
    struct send_endpoint_link *endpoint;
    struct publication_link *publication;
    int64_t destination_id;
    struct address address;
    struct peer_identity peer;
};

enum receiver_mail_kind {
    RECEIVER_ADD_ENDPOINT,     /* endpoint */
    RECEIVER_REMOVE_ENDPOINT,  /* endpoint, after its images and transports; answered by RELEASED */
    RECEIVER_ADD_TRANSPORT,    /* transport */
    RECEIVER_REMOVE_TRANSPORT, /* transport; answered by RELEASED */
    RECEIVER_MOVE_CONTROL,     /* transport, address: the name in `control=` has a new address */
    /* endpoint, stream_id, and session_id if has_session. Each subscription sends one, so the
     * receiver counts them. If a session is given, transports with `solicit` ask for its set-up at
     * once. */
    RECEIVER_ADD_INTEREST,
    RECEIVER_REMOVE_INTEREST, /* The same. Blocked sessions that nobody wants are forgotten. */
    RECEIVER_REQUEST_SETUP,   /* endpoint, stream_id, session_id: on transports that solicit */
    /* endpoint, stream_id, session_id: ignore its frames, unless it has an image that has not
     * ended. The receiver starts a cool-down by itself when an image falls silent. This item is for
     * sessions on the no-rejoin list, and to start a cool-down again after a take-over. */
    RECEIVER_BLOCK_SESSION,
    /* endpoint, stream_id, session_id: ends a cool-down, or declines IMAGE_WANTED. A later frame
     * may ask for set-up again. A session with an image that has not ended is left alone. */
    RECEIVER_FORGET_SESSION,
    /* transport, address, stream_id, session_id, text: tell a Skua sender why it gets no image. */
    RECEIVER_EXPLAIN_REFUSAL,
    /* image; answers IMAGE_WANTED, or resumes one after a take-over. The log may be dirty at and
     * beyond rcv-pos, where frames may also be published that the counter does not cover yet. It
     * replaces an ended image of the same session, which falls silent. Paths and readers follow. */
    RECEIVER_ADD_IMAGE,
    RECEIVER_ADD_PATH,      /* image, transport, address (for replies); counts as just heard from */
    RECEIVER_ADD_READER,    /* image, position (a sub-pos counter: untrusted); see joins_begun */
    RECEIVER_REMOVE_READER, /* image, position. With no reader the window stays where it is. */
    RECEIVER_REJECT_IMAGE,  /* image, text */
    RECEIVER_STORAGE_GROWN, /* image: storage_limit or storage_trip has changed */
    /* image: end it, with no cool-down and no IMAGE_ENDED, and tell the sender at once (SM with
     * EOS). Sent when its last subscriber leaves, when its log is truncated, and for a draining
     * image after a take-over. */
    RECEIVER_END_IMAGE,
    RECEIVER_REMOVE_IMAGE, /* image, ended or not; answered by RELEASED */
    /* image, session_id of the response publication: send RSP_SETUP now and with each status
     * message time-out, until the same item comes without has_session. */
    RECEIVER_ANNOUNCE_RESPONSE,
};

struct receiver_mail {
    enum receiver_mail_kind kind;
    bool has_session;
    int32_t stream_id, session_id;
    struct receive_endpoint_link *endpoint;
    struct transport_link *transport;
    struct image_link *image;
    _Atomic int64_t *position;
    struct address address;
    char *text;
};

/* A validated SETUP for a session that a subscription wants. */
struct image_request {
    int64_t transport_id;
    int32_t session_id, stream_id;
    int32_t initial_term_id, active_term_id, term_offset, term_length, mtu;
    bool group, wants_response;
    uint8_t wire_version;
    struct address source;
    struct address reply; /* Comes back in ADD_PATH. */
    uint64_t peer_tag;    /* Of the peer that has sealed the SETUP, or 0. */
};

/* An error frame from a receiver that was live. */
struct peer_error {
    int64_t destination_id; /* Of the manual destination that it came from, or -1. */
    int64_t receiver_id;
    int64_t group_tag; /* -1 if it had none. */
    int32_t code;
    struct address source;
};

enum image_end {
    IMAGE_END_OF_STREAM, /* Complete. The receiver has set the log's end-of-stream position. */
    /* As above, and the receiver has marked the log as revoked, and counted that. */
    IMAGE_END_REVOKED,
    IMAGE_END_SILENCE, /* Liveness ran out, or the log is unusable. The session cools down. */
    IMAGE_END_OVERRUN, /* The same, although the sender was heard: it was beyond the window. */
};

enum conductor_mail_kind {
    /* From either agent. */
    CONDUCTOR_ERROR,    /* text, for the error log. Agents limit how often they repeat one. */
    CONDUCTOR_RELEASED, /* link: the agent will not touch it again */

    /* From the sender; `id` is the publication's. */
    /* In these two, other_id is for how many nanoseconds it was silent, if that is the cause. */
    CONDUCTOR_PEER_CHANGED, /* peer: newly live, or its address or `tracked` has changed */
    CONDUCTOR_PEER_GONE,    /* peer */
    /* flag: whether some receiver is live and flow control has its minimum group; sent on change,
     * after the PEER items. False for a new publication; sent afresh for a resumed one, once its
     * RESUME_PEER items are in. */
    CONDUCTOR_CONNECTED,
    CONDUCTOR_END_CONFIRMED,    /* a non-group publication got an SM with EOS after its END */
    CONDUCTOR_PEER_ERROR,       /* error, text */
    CONDUCTOR_RESPONSE_SESSION, /* session_id: from RSP_SETUP, each time one arrives */
    CONDUCTOR_RESPONSE_ADDRESS, /* address: a response publication has a new destination */
    CONDUCTOR_LOG_CORRUPT,      /* text: the sender has stopped sending this stream's data */
    /* `id` is the endpoint's; other_id is the destination's, or 0 for the endpoint's own. */
    CONDUCTOR_DESTINATION_SILENT,

    /* From the receiver. */
    /* `id` is the endpoint's; request. Not repeated until ADD_IMAGE or FORGET_SESSION answers it.
     * The receiver checks the session limit first; the conductor checks all else. */
    CONDUCTOR_IMAGE_WANTED,
    /* `id` is the image's; end. The receiver goes on with status messages that carry EOS, where
     * stock does, until REMOVE_IMAGE, which comes when the image starts to linger. */
    CONDUCTOR_IMAGE_ENDED,
    CONDUCTOR_PATH_LEARNED,   /* `id` is the image's; other_id the transport's; address */
    CONDUCTOR_STORAGE_WANTED, /* `id` is the image's */
    CONDUCTOR_GAPS_PADDED,    /* `id` is the image's, whose padded_length has risen from 0 */
    CONDUCTOR_CONTROL_SILENT, /* `id` is the transport's */
};

struct conductor_mail {
    enum conductor_mail_kind kind;
    int64_t id, other_id;
    char *text;
    union {
        const void *link;
        bool flag;
        int32_t session_id;
        enum image_end end;
        struct address address;
        struct peer_identity peer;
        struct peer_error error;
        struct image_request request;
    };
};
