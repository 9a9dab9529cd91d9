#include "driver/receiver/commands.h"

static void release(struct receiver *receiver, const void *link)
{
    receiver_tell(&receiver->agent,
                  &(struct conductor_mail){.kind = CONDUCTOR_RELEASED, .link = link});
}

static void add_endpoint(struct receiver *receiver, struct receive_endpoint_link *link)
{
    struct receiver_endpoint *endpoint = NEW(struct receiver_endpoint);
    endpoint->link = link;
    endpoint->sessions.pending = &receiver->setups.pending;
    /* Remote senders choose the keys, and must not be able to make them collide. */
    endpoint->sessions.entries.seed = random_next(&receiver->agent.random);
    endpoint->has_timestamps = link->channel_timestamp_offset != TIMESTAMP_OFF ||
                               link->media_timestamp_offset != TIMESTAMP_OFF;
    list_append(&receiver->endpoints, &endpoint->node);
    link->agent_state = endpoint;
}

void commands_drop_endpoint(struct receiver *receiver, struct receiver_endpoint *endpoint)
{
    LIST_EACH (struct receiver_image, image, &endpoint->images, node)
        image_close(image);
    LIST_EACH (struct receiver_transport, transport, &endpoint->transports, node)
        transports_remove(&receiver->transports, transport);
    sessions_free(&endpoint->sessions);
    list_remove(&receiver->endpoints, &endpoint->node);
    free(endpoint);
}

static void remove_transport(struct receiver *receiver, struct receiver_transport *transport)
{
    const struct transport_link *link = transport->link;
    LIST_EACH (struct receiver_image, image, &transport->endpoint->images, node)
        image_drop_transport(image, transport);
    transports_remove(&receiver->transports, transport);
    release(receiver, link);
}

static struct session_id session_of(const struct receiver_mail *mail)
{
    return (struct session_id){.stream_id = mail->stream_id, .session_id = mail->session_id};
}

static void on_endpoint_mail(struct receiver *receiver, struct receiver_endpoint *endpoint,
                             const struct receiver_mail *mail)
{
    struct session_id id = session_of(mail);
    switch (mail->kind) {
    case RECEIVER_REMOVE_ENDPOINT:
        commands_drop_endpoint(receiver, endpoint);
        release(receiver, mail->endpoint);
        break;
    case RECEIVER_ADD_INTEREST:
        sessions_add_interest(&endpoint->sessions, id, mail->has_session);
        if (mail->has_session)
            transports_solicit(&receiver->transports, endpoint, id);
        break;
    case RECEIVER_REMOVE_INTEREST:
        sessions_remove_interest(&endpoint->sessions, id, mail->has_session);
        break;
    case RECEIVER_REQUEST_SETUP:
        transports_solicit(&receiver->transports, endpoint, id);
        break;
    case RECEIVER_BLOCK_SESSION:
        sessions_block(&endpoint->sessions, id);
        break;
    default:
        sessions_forget(&endpoint->sessions, id);
        break;
    }
}

static void on_image_mail(struct receiver *receiver, struct receiver_image *image,
                          const struct receiver_mail *mail)
{
    switch (mail->kind) {
    case RECEIVER_ADD_PATH:
        image_add_path(image, mail->transport->agent_state, &mail->address);
        break;
    case RECEIVER_ADD_READER:
        image_add_reader(image, mail->position);
        break;
    case RECEIVER_REMOVE_READER:
        image_remove_reader(image, mail->position);
        break;
    case RECEIVER_REJECT_IMAGE:
        image_reject(image, mail->text);
        break;
    case RECEIVER_STORAGE_GROWN:
        image_on_storage(image);
        break;
    case RECEIVER_END_IMAGE:
        image_abandon(image);
        break;
    case RECEIVER_ANNOUNCE_RESPONSE:
        image_announce_response(image, mail->has_session, mail->session_id);
        break;
    default:
        image_close(image);
        release(receiver, mail->image);
        break;
    }
}

static void on_mail(struct receiver *receiver, const struct receiver_mail *mail)
{
    switch (mail->kind) {
    case RECEIVER_ADD_ENDPOINT:
        add_endpoint(receiver, mail->endpoint);
        break;
    case RECEIVER_ADD_TRANSPORT:
        transports_add(&receiver->transports, mail->transport);
        break;
    case RECEIVER_REMOVE_TRANSPORT:
        remove_transport(receiver, mail->transport->agent_state);
        break;
    case RECEIVER_EXPLAIN_REFUSAL:
        setups_explain_refusal(&receiver->setups, mail->transport->agent_state, session_of(mail),
                               &mail->address, mail->text);
        break;
    case RECEIVER_MOVE_CONTROL:
        transports_move_control(&receiver->transports, mail->transport->agent_state,
                                &mail->address);
        break;
    case RECEIVER_ADD_IMAGE:
        image_open(&receiver->images, mail->image);
        break;
    case RECEIVER_REMOVE_ENDPOINT:
    case RECEIVER_ADD_INTEREST:
    case RECEIVER_REMOVE_INTEREST:
    case RECEIVER_REQUEST_SETUP:
    case RECEIVER_BLOCK_SESSION:
    case RECEIVER_FORGET_SESSION:
        on_endpoint_mail(receiver, mail->endpoint->agent_state, mail);
        break;
    case RECEIVER_ADD_PATH:
    case RECEIVER_ADD_READER:
    case RECEIVER_REMOVE_READER:
    case RECEIVER_REJECT_IMAGE:
    case RECEIVER_STORAGE_GROWN:
    case RECEIVER_END_IMAGE:
    case RECEIVER_REMOVE_IMAGE:
    case RECEIVER_ANNOUNCE_RESPONSE:
        on_image_mail(receiver, mail->image->agent_state, mail);
        break;
    }
}

int commands_poll(struct receiver *receiver)
{
    struct mailbox *mailbox = receiver->agent.context->to_receiver;
    struct receiver_mail mail;
    size_t count = mailbox_unread(mailbox);
    for (size_t i = 0; i < count && mailbox_take(mailbox, &mail); i++) {
        on_mail(receiver, &mail);
        free(mail.text);
    }
    return (int)count;
}
