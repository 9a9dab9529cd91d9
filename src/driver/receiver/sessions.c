#include "driver/receiver/sessions.h"

#include "driver/receiver/image.h"
#include "driver/receiver/transports.h"

#define REQUEST_PERIOD_NS SECOND_NS
#define BELATED_NS (100 * MILLISECOND_NS)

struct stream {
    int32_t id;
    size_t subscription_count; /* Of those that take any session. */
    int64_t image_count;       /* Sessions that are CREATING or ACTIVE. */
    struct list sessions;
};

static struct stream *find_stream(const struct receiver_endpoint *endpoint, int32_t id)
{
    return map_get(&endpoint->streams, map_key(id, 0));
}

static struct stream *get_stream(struct receiver_endpoint *endpoint, int32_t id)
{
    struct stream *stream = find_stream(endpoint, id);
    if (!stream) {
        stream = NEW(struct stream);
        stream->id = id;
        map_put(&endpoint->streams, map_key(id, 0), stream);
    }
    return stream;
}

static struct session *find_session(const struct receiver_endpoint *endpoint, struct session_id id)
{
    return map_get(&endpoint->sessions, session_key(id));
}

static struct session *get_session(struct receiver_endpoint *endpoint, struct session_id id)
{
    struct session *session = find_session(endpoint, id);
    if (!session) {
        session = NEW(struct session);
        session->id = id;
        session->endpoint = endpoint;
        session->stream = get_stream(endpoint, id.stream_id);
        list_append(&session->stream->sessions, &session->stream_node);
        map_put(&endpoint->sessions, session_key(id), session);
    }
    return session;
}

static bool counts_as_image(enum session_state state)
{
    return state == SESSION_CREATING || state == SESSION_ACTIVE;
}

static void set_state(struct receiver *receiver, struct session *session, enum session_state state)
{
    if (session->state == SESSION_REQUESTED)
        list_remove(&receiver->unanswered, &session->request_node);
    receiver->creating_count -= session->state == SESSION_CREATING;
    session->stream->image_count -= counts_as_image(session->state);

    session->state = state;
    session->stream->image_count += counts_as_image(state);
    receiver->creating_count += state == SESSION_CREATING;
    if (state == SESSION_REQUESTED) {
        session->requested_ns = receiver->now_ns;
        list_append(&receiver->unanswered, &session->request_node);
    }
}

static void prune_stream(struct receiver_endpoint *endpoint, struct stream *stream)
{
    if (stream->subscription_count == 0 && stream->sessions.count == 0)
        free(map_remove(&endpoint->streams, map_key(stream->id, 0)));
}

/* Frees the session if it says nothing. Leaves its stream, which the caller may be walking. */
static void prune_session(struct receiver *receiver, struct session *session)
{
    bool has_interest = session->subscription_count > 0 || session->stream->subscription_count > 0;
    if (!has_interest && !counts_as_image(session->state))
        set_state(receiver, session, SESSION_UNKNOWN);
    if (session->state != SESSION_UNKNOWN || session->subscription_count > 0 || session->image)
        return;
    list_remove(&session->stream->sessions, &session->stream_node);
    map_remove(&session->endpoint->sessions, session_key(session->id));
    free(session);
}

static void prune(struct receiver *receiver, struct session *session)
{
    struct receiver_endpoint *endpoint = session->endpoint;
    struct stream *stream = session->stream;
    prune_session(receiver, session);
    prune_stream(endpoint, stream);
}

void sessions_add_interest(struct receiver_endpoint *endpoint, struct session_id id,
                           bool has_session)
{
    if (has_session)
        get_session(endpoint, id)->subscription_count++;
    else
        get_stream(endpoint, id.stream_id)->subscription_count++;
}

void sessions_remove_interest(struct receiver *receiver, struct receiver_endpoint *endpoint,
                              struct session_id id, bool has_session)
{
    if (has_session) {
        struct session *session = get_session(endpoint, id);
        session->subscription_count -= session->subscription_count > 0;
        prune(receiver, session);
        return;
    }
    struct stream *stream = get_stream(endpoint, id.stream_id);
    stream->subscription_count -= stream->subscription_count > 0;
    if (stream->subscription_count > 0)
        return;
    LIST_EACH (struct session, session, &stream->sessions, stream_node)
        prune_session(receiver, session);
    prune_stream(endpoint, stream);
}

void sessions_block(struct receiver *receiver, struct receiver_endpoint *endpoint,
                    struct session_id id)
{
    struct session *session = get_session(endpoint, id);
    if (session->state != SESSION_ACTIVE)
        set_state(receiver, session, SESSION_BLOCKED);
}

void sessions_forget(struct receiver *receiver, struct receiver_endpoint *endpoint,
                     struct session_id id)
{
    struct session *session = find_session(endpoint, id);
    if (!session || session->state == SESSION_ACTIVE)
        return;
    set_state(receiver, session, SESSION_UNKNOWN);
    prune(receiver, session);
}

/* Done when a stranger appears rather than by a timer: until then a lapsed request is harmless. */
static void expire_requests(struct receiver *receiver)
{
    LIST_EACH (struct session, session, &receiver->unanswered, request_node) {
        if (receiver->now_ns - session->requested_ns < REQUEST_PERIOD_NS)
            break;
        set_state(receiver, session, SESSION_UNKNOWN);
        prune(receiver, session);
    }
}

static bool is_wanted(const struct receiver_endpoint *endpoint, struct session_id id)
{
    const struct stream *stream = find_stream(endpoint, id.stream_id);
    const struct session *session = find_session(endpoint, id);
    return (stream && stream->subscription_count > 0) ||
           (session && session->subscription_count > 0);
}

static enum session_state state_of(const struct receiver_endpoint *endpoint, struct session_id id)
{
    const struct session *session = find_session(endpoint, id);
    return session ? session->state : SESSION_UNKNOWN;
}

void sessions_on_stranger(struct receiver *receiver, const struct origin *origin,
                          struct session_id id)
{
    struct transport *transport = origin->transport;
    if (!is_wanted(transport->endpoint, id)) {
        refuse_unwanted(receiver, &(struct refusal){.transport = transport,
                                                    .stream_id = id.stream_id,
                                                    .session_id = id.session_id,
                                                    .source = origin->source,
                                                    .local = origin->local});
        return;
    }
    expire_requests(receiver);
    if (state_of(transport->endpoint, id) != SESSION_UNKNOWN ||
        receiver->unanswered.count >= (size_t)receiver->config->capacities.requested_sessions)
        return;
    set_state(receiver, get_session(transport->endpoint, id), SESSION_REQUESTED);
    transport_request_setup(receiver, transport->endpoint, id,
                            transport_reply_route(transport, origin->source, origin->local));
}

static bool offers_extension(const struct receiver *receiver,
                             const struct wire_setup_message *setup)
{
    return setup->extension.present && receiver->config->wire_extensions;
}

/* A SETUP that the network has held back until its stream is over would replay that stream. */
static bool is_belated(const struct receiver *receiver, const struct session *session,
                       const struct wire_setup *setup)
{
    const struct image *image = session ? session->image : NULL;
    if (!image || !image->is_at_end || receiver->now_ns - image->heard_ns >= BELATED_NS)
        return false;
    const struct log *log = &image->rebuild.log;
    return setup->initial_term_id == log->initial_term_id &&
           log_position(log, setup->active_term_id, setup->term_offset) < image->rebuild.position;
}

static bool may_create(struct receiver *receiver, const struct origin *origin,
                       const struct wire_setup_message *setup)
{
    const struct transport *transport = origin->transport;
    const struct receiver_endpoint *endpoint = transport->endpoint;
    struct session_id id = {.stream_id = setup->frame.stream_id,
                            .session_id = setup->frame.session_id};
    struct refusal refusal = {
        .transport = transport,
        .stream_id = id.stream_id,
        .session_id = id.session_id,
        .source = origin->source,
        .local = origin->local,
        .tells_sender = offers_extension(receiver, setup),
    };
    if (!is_wanted(endpoint, id)) {
        /* A member of a group is free to take only some of its streams. */
        refusal.tells_sender &= !(setup->frame.header.flags & WIRE_SETUP_GROUP);
        refuse_unwanted(receiver, &refusal);
        return false;
    }
    enum session_state state = state_of(endpoint, id);
    if ((state != SESSION_UNKNOWN && state != SESSION_REQUESTED) ||
        is_belated(receiver, find_session(endpoint, id), &setup->frame))
        return false;
    if (find_stream(endpoint, id.stream_id)->image_count >=
        receiver->config->stream_session_limit) {
        refuse_at_session_limit(receiver, &refusal);
        return false;
    }
    return receiver->creating_count < (size_t)receiver->config->capacities.creating_sessions;
}

void sessions_on_setup(struct receiver *receiver, const struct origin *origin,
                       const struct wire_setup_message *setup)
{
    struct transport *transport = origin->transport;
    const struct address *source = origin->source;
    const struct wire_setup *frame = &setup->frame;
    struct receiver_endpoint *endpoint = transport->endpoint;
    struct session_id id = {.stream_id = frame->stream_id, .session_id = frame->session_id};
    if (!may_create(receiver, origin, setup))
        return;
    if (wrapping_sub(frame->active_term_id, frame->initial_term_id) < 0) {
        receiver_count_invalid(receiver);
        return;
    }
    if (transport->link->multicast && transport->link->ttl < frame->ttl)
        receiver_count(receiver, SYSTEM_POSSIBLE_TTL_ASYMMETRY, 1);

    struct session *session = get_session(endpoint, id);
    set_state(receiver, session, SESSION_CREATING);
    session->local = *origin->local;
    /* The old image's farewells would tell the new sender that its receiver is leaving. */
    if (session->image)
        session->image->is_silent = true;
    bool is_skua = offers_extension(receiver, setup);
    receiver_tell(receiver, &(struct conductor_message){
                                .kind = CONDUCTOR_IMAGE_WANTED,
                                .id = endpoint->link->id,
                                .request =
                                    {
                                        .transport_id = transport->link->id,
                                        .session_id = id.session_id,
                                        .stream_id = id.stream_id,
                                        .initial_term_id = frame->initial_term_id,
                                        .active_term_id = frame->active_term_id,
                                        .term_offset = frame->term_offset,
                                        .term_length = frame->term_length,
                                        .mtu = frame->mtu,
                                        .group = (frame->header.flags & WIRE_SETUP_GROUP) != 0,
                                        .wants_response =
                                            (frame->header.flags & WIRE_SETUP_SEND_RESPONSE) != 0,
                                        .wire_version = is_skua ? WIRE_TRAILER_VERSION : 0,
                                        .source = *source,
                                        .reply = *transport_reply_address(transport, source),
                                    },
                            });
}

void sessions_attach(struct receiver *receiver, struct image *image)
{
    struct session_id id = {.stream_id = image->link->stream_id,
                            .session_id = image->link->session_id};
    struct session *session = get_session(image->endpoint, id);
    if (session->image) {
        session->image->is_silent = true;
        session->image->session = NULL;
    }
    session->image = image;
    image->session = session;
    set_state(receiver, session, SESSION_ACTIVE);
}

void sessions_on_end(struct receiver *receiver, struct image *image, bool cools_down)
{
    if (!image->session || image->session->state != SESSION_ACTIVE)
        return;
    set_state(receiver, image->session, cools_down ? SESSION_BLOCKED : SESSION_UNKNOWN);
    prune(receiver, image->session);
}

void sessions_detach(struct receiver *receiver, struct image *image)
{
    struct session *session = image->session;
    if (!session)
        return;
    if (session->state == SESSION_ACTIVE)
        set_state(receiver, session, SESSION_UNKNOWN);
    session->image = NULL;
    image->session = NULL;
    prune(receiver, session);
}

void sessions_free(struct receiver *receiver, struct receiver_endpoint *endpoint)
{
    void *value = NULL;
    for (size_t cursor = 0; (value = map_next(&endpoint->sessions, &cursor)) != NULL;) {
        set_state(receiver, value, SESSION_UNKNOWN);
        free(value);
    }
    for (size_t cursor = 0; (value = map_next(&endpoint->streams, &cursor)) != NULL;)
        free(value);
    map_free(&endpoint->sessions);
    map_free(&endpoint->streams);
}
