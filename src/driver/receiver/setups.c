#include "driver/receiver/setups.h"

#include "driver/receiver/image/image.h"
#include "net/sealed/sealed_port.h"

/* A sender is asked for one session's SETUP at most this often. */
#define REQUEST_PERIOD_NS SECOND_NS
/* For this long after a stream's end, any number of its SETUPs may still be on their way. */
#define REORDERING_NS (100 * MILLISECOND_NS)
/* SETUPs that come closer together are copies of one, made by the network or for several paths. */
#define COPY_NS (5 * MILLISECOND_NS)

void setups_init(struct setups *setups, struct receiver_agent *agent)
{
    *setups = (struct setups){.agent = agent, .refusals.agent = agent};
}

void setups_on_data(struct setups *setups, const struct origin *origin, struct session_id id)
{
    struct receiver_agent *agent = setups->agent;
    struct sessions *sessions = &origin->transport->endpoint->sessions;
    if (!sessions_is_wanted(sessions, id)) {
        refuse_unwanted(&setups->refusals, &(struct refusal){.origin = origin, .id = id});
        return;
    }
    /* An old request matters only when another might be made, so no timer expires them. */
    sessions_expire_requests(&setups->pending, agent->now_ns - REQUEST_PERIOD_NS);
    if (sessions_state(sessions, id) != SESSION_UNKNOWN ||
        setups->pending.requested.count >= (size_t)agent->config->capacities.requested_sessions)
        return;
    sessions_enter(sessions, id, SESSION_REQUESTED, agent->now_ns);
    origin_request_setup(agent, origin, id);
}

static struct session_id session_of(const struct wire_setup *setup)
{
    return (struct session_id){.stream_id = setup->stream_id, .session_id = setup->session_id};
}

static bool offers_extension(const struct config *config, const struct wire_setup_message *setup)
{
    return setup->extension.present && config->wire_extensions;
}

static bool precedes(const struct wire_setup *setup, const struct past_image *past)
{
    int64_t term_count = wrapping_sub(setup->active_term_id, setup->initial_term_id);
    return past->position > 0 && setup->initial_term_id == past->initial_term_id &&
           setup->term_length == past->term_length &&
           term_count * setup->term_length + setup->term_offset < past->position;
}

/* An ended image still says so in its status messages, and a new sender would take those to mean
 * that its receiver is leaving. */
static void silence_ended_image(const struct session *session)
{
    if (session->image)
        session->image->feedback.is_silent = true;
}

/* A SETUP from before the end of the session's last image may be one that the network has held
 * back, and a new image would then deliver the same messages again. It may also come from a sender
 * that starts over. That sender repeats it, at once if it is asked to, so the second is believed.
 */
static bool is_believed(struct receiver_agent *agent, const struct origin *origin,
                        struct session *session, const struct wire_setup *setup)
{
    if (!session || !precedes(setup, &session->past))
        return true;
    struct past_image *past = &session->past;
    if (past->doubted_ns == 0 || agent->now_ns - past->doubted_ns >= REQUEST_PERIOD_NS) {
        past->doubted_ns = agent->now_ns;
        origin_request_setup(agent, origin, session->id);
    }
    if (agent->now_ns - past->heard_ns < REORDERING_NS)
        return false;
    silence_ended_image(session);
    return agent->now_ns - past->doubted_ns >= COPY_NS;
}

static struct image_request request_of(const struct config *config, const struct origin *origin,
                                       const struct wire_setup_message *setup)
{
    const struct wire_setup *frame = &setup->frame;
    return (struct image_request){
        .transport_id = origin->transport->link->id,
        .session_id = frame->session_id,
        .stream_id = frame->stream_id,
        .initial_term_id = frame->initial_term_id,
        .active_term_id = frame->active_term_id,
        .term_offset = frame->term_offset,
        .term_length = frame->term_length,
        .mtu = frame->mtu,
        .group = (frame->header.flags & WIRE_SETUP_GROUP) != 0,
        .wants_response = (frame->header.flags & WIRE_SETUP_SEND_RESPONSE) != 0,
        .wire_version = offers_extension(config, setup) ? WIRE_TRAILER_VERSION : 0,
        .source = *origin->source,
        .reply = *origin_reply_address(origin),
        .peer_tag = sealed_port_stream_peer_tag(origin->transport->port, frame->session_id,
                                                frame->stream_id),
    };
}

static void ask_for_image(struct receiver_agent *agent, const struct origin *origin,
                          const struct wire_setup_message *setup)
{
    const struct wire_setup *frame = &setup->frame;
    const struct receiver_transport *transport = origin->transport;
    if (wrapping_sub(frame->active_term_id, frame->initial_term_id) < 0) {
        receiver_count_invalid(agent);
        return;
    }
    if (transport->link->multicast && transport->link->ttl < frame->ttl)
        receiver_count(agent, SYSTEM_POSSIBLE_TTL_ASYMMETRY, 1);

    struct session *session = sessions_enter(&transport->endpoint->sessions, session_of(frame),
                                             SESSION_CREATING, agent->now_ns);
    session->local = *origin->local;
    session->offered_features = setup->extension.features;
    silence_ended_image(session);
    receiver_tell(agent, &(struct conductor_mail){
                             .kind = CONDUCTOR_IMAGE_WANTED,
                             .id = transport->endpoint->link->id,
                             .request = request_of(agent->config, origin, setup),
                         });
}

void setups_on_setup(struct setups *setups, const struct origin *origin,
                     const struct wire_setup_message *setup)
{
    const struct config *config = setups->agent->config;
    const struct sessions *sessions = &origin->transport->endpoint->sessions;
    struct session_id id = session_of(&setup->frame);
    struct refusal refusal = {
        .origin = origin, .id = id, .tells_sender = offers_extension(config, setup)};
    if (!sessions_is_wanted(sessions, id)) {
        /* A receiver in a group is free to take only some of its streams, so the sender is not told
         * of that. */
        refusal.tells_sender &= !(setup->frame.header.flags & WIRE_SETUP_GROUP);
        refuse_unwanted(&setups->refusals, &refusal);
        return;
    }
    enum session_state state = sessions_state(sessions, id);
    if ((state != SESSION_UNKNOWN && state != SESSION_REQUESTED) ||
        !is_believed(setups->agent, origin, sessions_find(sessions, id), &setup->frame))
        return;
    if (sessions_image_count(sessions, id.stream_id) >= config->stream_session_limit) {
        refuse_at_session_limit(&setups->refusals, &refusal);
        return;
    }
    /* A SETUP beyond this bound waits its turn. A sender that has another receiver does not repeat
     * it, so the session's next frame must make a new request. */
    if (setups->pending.creating_count < (size_t)config->capacities.creating_sessions)
        ask_for_image(setups->agent, origin, setup);
    else
        sessions_forget(&origin->transport->endpoint->sessions, id);
}

void setups_explain_refusal(struct setups *setups, struct receiver_transport *transport,
                            struct session_id id, const struct address *address, const char *text)
{
    const struct session *session = sessions_find(&transport->endpoint->sessions, id);
    struct address local = session ? session->local : (struct address){0};
    struct origin origin = {transport, address, &local};
    refusal_explain(&setups->refusals,
                    &(struct refusal){.origin = &origin, .id = id, .tells_sender = true}, text);
}
