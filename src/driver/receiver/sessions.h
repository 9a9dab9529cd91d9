/* sessions.h: an endpoint's table of sessions. It says which of them subscriptions want, and how
 * far each has come on the way to an image. A session is one sender's publication, known by its
 * stream id and session id.
 *
 *   UNKNOWN --data--> REQUESTED --SETUP--> CREATING --ADD_IMAGE--> ACTIVE --end--> UNKNOWN
 *
 * A SETUP may also come unasked. An image that ends in silence leaves its session BLOCKED, until
 * the conductor ends that cool-down. A session that is still wanted remembers where its last image
 * ended, so that an old SETUP does not start the stream again.
 *
 * Threads:   receiver only.
 * Ownership: embedded in its endpoint. An entry is freed as soon as it is UNKNOWN, has no image,
 *            remembers none and is named by no subscription. The table never looks inside an
 *            image. */
#pragma once

#include "base/address.h"
#include "base/list.h"
#include "base/map.h"

struct receiver_image;
struct stream_interest;

struct session_id {
    int32_t stream_id, session_id;
};

enum session_state {
    SESSION_UNKNOWN,
    SESSION_REQUESTED, /* The sender has been asked for a SETUP. */
    SESSION_CREATING,  /* The conductor has been asked for an image. */
    SESSION_ACTIVE,
    SESSION_BLOCKED, /* The session is cooling down, and its frames are ignored. */
};

/* The sessions of all endpoints that wait for an answer, or that remember an image. Remote senders
 * cause these, so their number is bounded for the receiver as a whole. */
struct pending_sessions {
    struct list requested; /* Oldest first. */
    size_t creating_count;
    struct list remembering; /* Oldest first. */
};

/* What a session remembers of its last image. */
struct past_image {
    int64_t position; /* A SETUP before this may be an old one; 0 if nothing is remembered. */
    int32_t initial_term_id, term_length;
    int64_t heard_ns;
    int64_t doubted_ns; /* When a SETUP from before `position` was last met with a request, or 0. */
};

struct sessions {
    struct map streams; /* struct stream_interest, by stream id. */
    struct map entries; /* struct session, by session_key. */
    struct pending_sessions *pending;
};

struct session {
    enum session_state state;
    /* Unless the session is ACTIVE, this is an image that has ended, or NULL. */
    struct receiver_image *image;
    struct session_id id;
    struct sessions *table;
    struct stream_interest *stream;
    struct list_node stream_node;
    size_t subscription_count; /* Counts the subscriptions that name this session. */
    struct list_node request_node;
    int64_t requested_ns;
    struct address local;      /* The address that its SETUP was sent to; see struct origin. */
    uint32_t offered_features; /* The WIRE_FEATURE bits in that SETUP. */
    struct past_image past;
    struct list_node past_node;
};

static inline struct map_key session_key(struct session_id id)
{
    return map_key(map_pair(id.stream_id, id.session_id), 0);
}

/* Returns NULL for a session that has no entry, which is the same as an UNKNOWN one. */
static inline struct session *sessions_find(const struct sessions *sessions, struct session_id id)
{
    return map_get(&sessions->entries, session_key(id));
}

/* Returns NULL unless the session has an image that has not ended. */
static inline struct receiver_image *sessions_find_image(const struct sessions *sessions,
                                                         struct session_id id)
{
    const struct session *session = sessions_find(sessions, id);
    return session && session->state == SESSION_ACTIVE ? session->image : NULL;
}

enum session_state sessions_state(const struct sessions *sessions, struct session_id id);
bool sessions_is_wanted(const struct sessions *sessions, struct session_id id);

/* Counts the sessions of a wanted stream that are CREATING or ACTIVE. */
int64_t sessions_image_count(const struct sessions *sessions, int32_t stream_id);

/* Each subscription is one interest: in a session if `has_session`, and else in a whole stream. */
void sessions_add_interest(struct sessions *sessions, struct session_id id, bool has_session);
void sessions_remove_interest(struct sessions *sessions, struct session_id id, bool has_session);

/* These start and end a cool-down. Neither touches a session whose image has not ended. */
void sessions_block(struct sessions *sessions, struct session_id id);
void sessions_forget(struct sessions *sessions, struct session_id id);

/* Moves a session to REQUESTED, CREATING or ACTIVE, and makes its entry if it has none. */
struct session *sessions_enter(struct sessions *sessions, struct session_id id,
                               enum session_state state, int64_t now_ns);

/* Makes UNKNOWN again every session that has been REQUESTED since `time_ns` or longer. */
void sessions_expire_requests(struct pending_sessions *pending, int64_t time_ns);

/* The session's image has ended. It stays in the entry until session_on_image_closed. */
void session_on_image_ended(struct session *session, const struct past_image *past,
                            bool cools_down);
void session_on_image_closed(struct session *session);

void sessions_free(struct sessions *sessions);
