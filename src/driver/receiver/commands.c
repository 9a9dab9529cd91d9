#include "driver/receiver/commands.h"

#include "driver/receiver/image.h"
#include "driver/receiver/paths.h"
#include "driver/receiver/sessions.h"
#include "driver/receiver/transports.h"
#include "driver/receiver/window.h"

static void release(struct receiver *receiver, const void *link)
{
    receiver_tell(receiver, &(struct conductor_message){.kind = CONDUCTOR_RELEASED, .link = link});
}

static void add_channel(struct receiver *receiver, struct receive_endpoint_link *link)
{
    struct receiver_endpoint *endpoint = NEW(struct receiver_endpoint);
    endpoint->link = link;
    endpoint->sessions.seed = random_next(&receiver->random);
    endpoint->has_timestamps = link->channel_timestamp_offset != TIMESTAMP_OFF ||
                               link->media_timestamp_offset != TIMESTAMP_OFF;
    list_append(&receiver->endpoints, &endpoint->node);
    link->agent_state = endpoint;
}

void commands_drop_channel(struct receiver *receiver, struct receiver_endpoint *endpoint)
{
    LIST_EACH (struct image, image, &endpoint->images, node)
        image_close(receiver, image);
    LIST_EACH (struct transport, transport, &endpoint->transports, node)
        transport_close(receiver, transport);
    sessions_free(receiver, endpoint);
    list_remove(&receiver->endpoints, &endpoint->node);
    free(endpoint);
}

static void remove_transport(struct receiver *receiver, struct transport *transport)
{
    const struct transport_link *link = transport->link;
    LIST_EACH (struct image, image, &transport->endpoint->images, node)
        image_drop_transport(receiver, image, transport);
    outbox_flush(&receiver->outbox);
    transport_close(receiver, transport);
    release(receiver, link);
}

static void explain_refusal(struct receiver *receiver, const struct receiver_message *message)
{
    const struct transport *transport = message->transport->agent_state;
    struct session_id id = {.stream_id = message->stream_id, .session_id = message->session_id};
    const struct session *session = map_get(&transport->endpoint->sessions, session_key(id));
    struct address local = session ? session->local : (struct address){0};
    struct refusal refusal = {
        .transport = transport,
        .stream_id = message->stream_id,
        .session_id = message->session_id,
        .source = &message->address,
        .local = &local,
        .tells_sender = true,
    };
    refusal_explain(receiver, &refusal, message->text);
}

static void on_channel_message(struct receiver *receiver, struct receiver_endpoint *endpoint,
                               const struct receiver_message *message)
{
    struct session_id id = {.stream_id = message->stream_id, .session_id = message->session_id};
    switch (message->kind) {
    case RECEIVER_REMOVE_ENDPOINT:
        commands_drop_channel(receiver, endpoint);
        release(receiver, message->endpoint);
        break;
    case RECEIVER_ADD_INTEREST:
        sessions_add_interest(endpoint, id, message->has_session);
        if (message->has_session)
            transports_solicit(receiver, endpoint, id);
        break;
    case RECEIVER_REMOVE_INTEREST:
        sessions_remove_interest(receiver, endpoint, id, message->has_session);
        break;
    case RECEIVER_REQUEST_SETUP:
        transports_solicit(receiver, endpoint, id);
        break;
    case RECEIVER_BLOCK_SESSION:
        sessions_block(receiver, endpoint, id);
        break;
    default:
        sessions_forget(receiver, endpoint, id);
        break;
    }
}

static void on_image_message(struct receiver *receiver, struct image *image,
                             const struct receiver_message *message)
{
    switch (message->kind) {
    case RECEIVER_ADD_PATH:
        paths_add(receiver, image, message->transport->agent_state, &message->address);
        break;
    case RECEIVER_ADD_READER:
        window_add_reader(receiver, image, message->position);
        break;
    case RECEIVER_REMOVE_READER:
        window_remove_reader(receiver, image, message->position);
        break;
    case RECEIVER_REJECT_IMAGE:
        image_reject(receiver, image, message->text);
        break;
    case RECEIVER_STORAGE_GROWN:
        image_on_storage(receiver, image);
        break;
    case RECEIVER_END_IMAGE:
        image_abandon(receiver, image);
        break;
    case RECEIVER_ANNOUNCE_RESPONSE:
        image_announce_response(receiver, image, message->has_session, message->session_id);
        break;
    default:
        image_close(receiver, image);
        release(receiver, message->image);
        break;
    }
}

static void on_message(struct receiver *receiver, const struct receiver_message *message)
{
    switch (message->kind) {
    case RECEIVER_ADD_ENDPOINT:
        add_channel(receiver, message->endpoint);
        break;
    case RECEIVER_ADD_TRANSPORT:
        transport_open(receiver, message->transport);
        break;
    case RECEIVER_REMOVE_TRANSPORT:
        remove_transport(receiver, message->transport->agent_state);
        break;
    case RECEIVER_EXPLAIN_REFUSAL:
        explain_refusal(receiver, message);
        break;
    case RECEIVER_MOVE_CONTROL:
        transport_move_control(receiver, message->transport->agent_state, &message->address);
        break;
    case RECEIVER_ADD_IMAGE:
        image_open(receiver, message->image);
        break;
    case RECEIVER_REMOVE_ENDPOINT:
    case RECEIVER_ADD_INTEREST:
    case RECEIVER_REMOVE_INTEREST:
    case RECEIVER_REQUEST_SETUP:
    case RECEIVER_BLOCK_SESSION:
    case RECEIVER_FORGET_SESSION:
        on_channel_message(receiver, message->endpoint->agent_state, message);
        break;
    case RECEIVER_ADD_PATH:
    case RECEIVER_ADD_READER:
    case RECEIVER_REMOVE_READER:
    case RECEIVER_REJECT_IMAGE:
    case RECEIVER_STORAGE_GROWN:
    case RECEIVER_END_IMAGE:
    case RECEIVER_REMOVE_IMAGE:
    case RECEIVER_ANNOUNCE_RESPONSE:
        on_image_message(receiver, message->image->agent_state, message);
        break;
    }
}

int commands_poll(struct receiver *receiver)
{
    struct mailbox *mailbox = receiver->context->to_receiver;
    struct receiver_message message;
    size_t count = mailbox_unread(mailbox);
    for (size_t i = 0; i < count && mailbox_take(mailbox, &message); i++) {
        on_message(receiver, &message);
        free(message.text);
    }
    return (int)count;
}
