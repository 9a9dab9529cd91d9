/* sessions.h: which streams an endpoint's subscriptions want, and the way from a stranger's first
 * frame to an image: the set-up request, the SETUP, the session limit and the cool-down.
 *
 * Threads:   receiver only.
 * Ownership: an endpoint owns its streams and sessions. They last only while they say something,
 *            and there is a bound on those that remote senders can cause. */
#pragma once

#include "driver/receiver/state.h"
#include "wire/control.h"

struct image;

struct session_id {
    int32_t stream_id, session_id;
};

enum session_state {
    SESSION_UNKNOWN,
    SESSION_REQUESTED, /* A SETUP has been asked for. */
    SESSION_CREATING,  /* The conductor has been asked for an image. */
    SESSION_ACTIVE,
    SESSION_BLOCKED, /* Cooling down; its frames are ignored. */
};

struct session {
    enum session_state state;
    struct image *image; /* If not ACTIVE, one that has ended, or NULL. */
    struct session_id id;
    struct receiver_endpoint *endpoint;
    struct stream *stream;
    struct list_node stream_node;
    size_t subscription_count; /* Of those that name this session. */
    struct list_node request_node;
    int64_t requested_ns;
    struct address local; /* Where the SETUP was sent to; see struct origin. */
};

static inline struct map_key session_key(struct session_id id)
{
    return map_key(map_pair(id.stream_id, id.session_id), 0);
}

/* NULL unless the session has an image that has not ended. */
static inline struct image *sessions_find_image(const struct receiver_endpoint *endpoint,
                                                struct session_id id)
{
    const struct session *session = map_get(&endpoint->sessions, session_key(id));
    return session && session->state == SESSION_ACTIVE ? session->image : NULL;
}

void sessions_add_interest(struct receiver_endpoint *endpoint, struct session_id id,
                           bool has_session);
void sessions_remove_interest(struct receiver *receiver, struct receiver_endpoint *endpoint,
                              struct session_id id, bool has_session);

/* Start and end a cool-down. Neither touches a session whose image has not ended. */
void sessions_block(struct receiver *receiver, struct receiver_endpoint *endpoint,
                    struct session_id id);
void sessions_forget(struct receiver *receiver, struct receiver_endpoint *endpoint,
                     struct session_id id);

/* Data or a heartbeat has come for a session that has no image. */
void sessions_on_stranger(struct receiver *receiver, const struct origin *origin,
                          struct session_id id);

/* A SETUP has come for a session that has no image. */
void sessions_on_setup(struct receiver *receiver, const struct origin *origin,
                       const struct wire_setup_message *setup);

/* These keep `image->session` and `session->image` in step with an image's life. */
void sessions_attach(struct receiver *receiver, struct image *image);
void sessions_on_end(struct receiver *receiver, struct image *image, bool cools_down);
void sessions_detach(struct receiver *receiver, struct image *image);

void sessions_free(struct receiver *receiver, struct receiver_endpoint *endpoint);
