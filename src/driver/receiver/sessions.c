#include "driver/receiver/sessions.h"

#include "base/bits.h"
#include "base/memory.h"

#define MOST_REMEMBERING 16384

/* What an endpoint knows of one stream id. */
struct stream_interest {
    int32_t id;
    size_t subscription_count; /* Counts the subscriptions that take any session. */
    int64_t image_count;       /* Counts the sessions that are CREATING or ACTIVE. */
    struct list sessions;
};

static struct stream_interest *find_stream(const struct sessions *sessions, int32_t id)
{
    return map_get(&sessions->streams, map_key(id, 0));
}

static struct stream_interest *get_stream(struct sessions *sessions, int32_t id)
{
    struct stream_interest *stream = find_stream(sessions, id);
    if (!stream) {
        stream = NEW(struct stream_interest);
        stream->id = id;
        map_put(&sessions->streams, map_key(id, 0), stream);
    }
    return stream;
}

static struct session *get_session(struct sessions *sessions, struct session_id id)
{
    struct session *session = sessions_find(sessions, id);
    if (!session) {
        session = NEW(struct session);
        session->id = id;
        session->table = sessions;
        session->stream = get_stream(sessions, id.stream_id);
        list_append(&session->stream->sessions, &session->stream_node);
        map_put(&sessions->entries, session_key(id), session);
    }
    return session;
}

enum session_state sessions_state(const struct sessions *sessions, struct session_id id)
{
    const struct session *session = sessions_find(sessions, id);
    return session ? session->state : SESSION_UNKNOWN;
}

bool sessions_is_wanted(const struct sessions *sessions, struct session_id id)
{
    const struct stream_interest *stream = find_stream(sessions, id.stream_id);
    const struct session *session = sessions_find(sessions, id);
    return (stream && stream->subscription_count > 0) ||
           (session && session->subscription_count > 0);
}

int64_t sessions_image_count(const struct sessions *sessions, int32_t stream_id)
{
    return find_stream(sessions, stream_id)->image_count;
}

static bool counts_as_image(enum session_state state)
{
    return state == SESSION_CREATING || state == SESSION_ACTIVE;
}

static void set_state(struct session *session, enum session_state state)
{
    struct pending_sessions *pending = session->table->pending;
    if (session->state == SESSION_REQUESTED)
        list_remove(&pending->requested, &session->request_node);
    pending->creating_count -= session->state == SESSION_CREATING;
    session->stream->image_count -= counts_as_image(session->state);

    session->state = state;
    session->stream->image_count += counts_as_image(state);
    pending->creating_count += state == SESSION_CREATING;
    if (state == SESSION_REQUESTED)
        list_append(&pending->requested, &session->request_node);
}

static void forget_past(struct session *session)
{
    if (session->past.position > 0)
        list_remove(&session->table->pending->remembering, &session->past_node);
    session->past.position = 0;
}

static void prune_stream(struct sessions *sessions, struct stream_interest *stream)
{
    if (stream->subscription_count == 0 && stream->sessions.count == 0)
        free(map_remove(&sessions->streams, map_key(stream->id, 0)));
}

/* Frees the entry if nothing needs it. Its stream is left, as the caller may be walking that. */
static void prune_session(struct session *session)
{
    bool has_interest = session->subscription_count > 0 || session->stream->subscription_count > 0;
    if (!has_interest && !counts_as_image(session->state))
        set_state(session, SESSION_UNKNOWN);
    if (!has_interest)
        forget_past(session);
    if (session->state != SESSION_UNKNOWN || session->subscription_count > 0 || session->image ||
        session->past.position > 0)
        return;
    list_remove(&session->stream->sessions, &session->stream_node);
    map_remove(&session->table->entries, session_key(session->id));
    free(session);
}

static void prune(struct session *session)
{
    struct sessions *sessions = session->table;
    struct stream_interest *stream = session->stream;
    prune_session(session);
    prune_stream(sessions, stream);
}

void sessions_add_interest(struct sessions *sessions, struct session_id id, bool has_session)
{
    if (has_session)
        get_session(sessions, id)->subscription_count++;
    else
        get_stream(sessions, id.stream_id)->subscription_count++;
}

void sessions_remove_interest(struct sessions *sessions, struct session_id id, bool has_session)
{
    if (has_session) {
        struct session *session = get_session(sessions, id);
        session->subscription_count -= session->subscription_count > 0;
        prune(session);
        return;
    }
    struct stream_interest *stream = get_stream(sessions, id.stream_id);
    stream->subscription_count -= stream->subscription_count > 0;
    if (stream->subscription_count > 0)
        return;
    LIST_EACH (struct session, session, &stream->sessions, stream_node)
        prune_session(session);
    prune_stream(sessions, stream);
}

void sessions_block(struct sessions *sessions, struct session_id id)
{
    struct session *session = get_session(sessions, id);
    if (session->state != SESSION_ACTIVE)
        set_state(session, SESSION_BLOCKED);
}

void sessions_forget(struct sessions *sessions, struct session_id id)
{
    struct session *session = sessions_find(sessions, id);
    if (!session || session->state == SESSION_ACTIVE)
        return;
    set_state(session, SESSION_UNKNOWN);
    prune(session);
}

struct session *sessions_enter(struct sessions *sessions, struct session_id id,
                               enum session_state state, int64_t now_ns)
{
    struct session *session = get_session(sessions, id);
    set_state(session, state);
    if (state == SESSION_REQUESTED)
        session->requested_ns = now_ns;
    return session;
}

void sessions_expire_requests(struct pending_sessions *pending, int64_t time_ns)
{
    LIST_EACH (struct session, session, &pending->requested, request_node) {
        if (session->requested_ns > time_ns)
            break;
        set_state(session, SESSION_UNKNOWN);
        prune(session);
    }
}

static void remember(struct session *session, const struct past_image *past)
{
    struct list *remembering = &session->table->pending->remembering;
    forget_past(session);
    if (remembering->count == MOST_REMEMBERING) {
        struct session *oldest = LIST_FIRST_OF(remembering, struct session, past_node);
        forget_past(oldest);
        prune(oldest);
    }
    session->past = *past;
    if (past->position > 0)
        list_append(remembering, &session->past_node);
}

void session_on_image_ended(struct session *session, const struct past_image *past, bool cools_down)
{
    if (session->state != SESSION_ACTIVE)
        return;
    remember(session, past);
    set_state(session, cools_down ? SESSION_BLOCKED : SESSION_UNKNOWN);
    prune(session);
}

void session_on_image_closed(struct session *session)
{
    if (session->state == SESSION_ACTIVE)
        set_state(session, SESSION_UNKNOWN);
    session->image = NULL;
    prune(session);
}

void sessions_free(struct sessions *sessions)
{
    void *value = NULL;
    for (size_t cursor = 0; (value = map_next(&sessions->entries, &cursor)) != NULL;) {
        set_state(value, SESSION_UNKNOWN);
        forget_past(value);
        free(value);
    }
    for (size_t cursor = 0; (value = map_next(&sessions->streams, &cursor)) != NULL;)
        free(value);
    map_free(&sessions->entries);
    map_free(&sessions->streams);
}
