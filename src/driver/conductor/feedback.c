#include "driver/conductor/feedback.h"

#include "driver/conductor/image_orders.h"
#include "driver/conductor/images.h"
#include "driver/conductor/paths.h"
#include "driver/conductor/peers.h"
#include "driver/conductor/relookups.h"
#include "driver/conductor/report.h"
#include "driver/conductor/responses.h"

static void about_publication(struct conductor *c, struct publication *publication,
                              const struct conductor_message *message)
{
    switch (message->kind) {
    case CONDUCTOR_PEER_CHANGED:
        peers_set(c, publication, &message->peer);
        break;
    case CONDUCTOR_PEER_GONE:
        peers_remove(c, publication, message->peer.receiver_id);
        break;
    case CONDUCTOR_CONNECTED:
        peers_on_connected(c, publication, message->flag);
        break;
    case CONDUCTOR_END_CONFIRMED:
        publication->end_confirmed = true;
        break;
    case CONDUCTOR_PEER_ERROR:
        peers_on_error(c, publication, &message->error, message->text);
        break;
    case CONDUCTOR_RESPONSE_SESSION:
        responses_on_session(c, publication, message->session_id);
        break;
    case CONDUCTOR_RESPONSE_ADDRESS:
        responses_on_address(c, publication, &message->address);
        break;
    case CONDUCTOR_LOG_CORRUPT:
        publication_abandon(c, publication, message->text);
        break;
    default:
        break;
    }
}

static void about_image(struct conductor *c, struct image *image,
                        const struct conductor_message *message)
{
    if (message->kind == CONDUCTOR_IMAGE_ENDED)
        image_on_ended(c, image, message->end);
    else if (message->kind == CONDUCTOR_PATH_LEARNED)
        path_set(c,
                 &(struct path_record){.image_id = message->id,
                                       .transport_id = message->other_id,
                                       .address = message->address},
                 true);
    else if (message->kind == CONDUCTOR_STORAGE_WANTED)
        image_provide_storage(c, image);
}

/* News of a stream that has gone meanwhile is dropped. */
static void about_stream(struct conductor *c, const struct conductor_message *message)
{
    struct publication *publication = publications_find(c, message->id);
    struct image *image = images_find(c, message->id);
    if (publication)
        about_publication(c, publication, message);
    else if (image)
        about_image(c, image, message);
}

void feedback_apply(struct conductor *c, const struct conductor_message *message)
{
    switch (message->kind) {
    case CONDUCTOR_ERROR:
        report_failure(c, ERROR_GENERIC, "%s", message->text);
        break;
    case CONDUCTOR_RELEASED:
        release_finish(c, message->link);
        break;
    case CONDUCTOR_IMAGE_WANTED:
        image_orders_place(c, message->id, &message->request);
        break;
    case CONDUCTOR_DESTINATION_SILENT:
        if (message->other_id)
            relookups_start(c, INDEX_DESTINATION, message->other_id);
        else
            relookups_start(c, INDEX_ENDPOINT, message->id);
        break;
    case CONDUCTOR_CONTROL_SILENT:
        relookups_start(c, INDEX_TRANSPORT, message->id);
        break;
    default:
        about_stream(c, message);
    }
    free(message->text);
}

static int drain(struct conductor *c, struct mailbox *mailbox)
{
    struct conductor_message message;
    size_t count = mailbox_unread(mailbox);
    for (size_t i = 0; i < count && mailbox_take(mailbox, &message); i++)
        feedback_apply(c, &message);
    return (int)count;
}

int feedback_do_work(struct conductor *c)
{
    return drain(c, c->host.context->from_sender) + drain(c, c->host.context->from_receiver);
}
