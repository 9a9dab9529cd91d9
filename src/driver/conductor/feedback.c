#include "driver/conductor/feedback.h"

#include "driver/conductor/core/release.h"
#include "driver/conductor/core/report.h"
#include "driver/conductor/endpoints/relookups.h"
#include "driver/conductor/images/image.h"
#include "driver/conductor/images/image_history.h"
#include "driver/conductor/images/image_orders.h"
#include "driver/conductor/images/image_storage.h"
#include "driver/conductor/images/images.h"
#include "driver/conductor/publications/peers.h"
#include "driver/conductor/publications/publication.h"
#include "driver/conductor/publications/publications.h"
#include "driver/conductor/subscriptions/responses.h"

static void about_publication(struct conductor *c, struct publication *publication,
                              const struct conductor_mail *mail)
{
    switch (mail->kind) {
    case CONDUCTOR_PEER_CHANGED:
        peers_on_change(c, publication, &mail->peer, mail->other_id);
        break;
    case CONDUCTOR_PEER_GONE:
        peers_on_gone(c, publication, mail->peer.receiver_id, mail->other_id);
        break;
    case CONDUCTOR_CONNECTED:
        peers_on_connected(c, publication, mail->flag);
        break;
    case CONDUCTOR_END_CONFIRMED:
        publication->end_confirmed = true;
        break;
    case CONDUCTOR_PEER_ERROR:
        peers_on_error(c, publication, &mail->error, mail->text);
        break;
    case CONDUCTOR_RESPONSE_SESSION:
        responses_on_session(c, publication, mail->session_id);
        break;
    case CONDUCTOR_RESPONSE_ADDRESS:
        responses_on_address(c, publication, &mail->address);
        break;
    case CONDUCTOR_LOG_CORRUPT:
        publication_abandon(c, publication, mail->text);
        break;
    default:
        break;
    }
}

static void about_image(struct conductor *c, struct image *image, const struct conductor_mail *mail)
{
    if (mail->kind == CONDUCTOR_IMAGE_ENDED)
        image_on_ended(c, image, mail->end);
    else if (mail->kind == CONDUCTOR_PATH_LEARNED)
        image_set_path(c,
                       &(struct path_record){.image_id = mail->id,
                                             .transport_id = mail->other_id,
                                             .address = mail->address},
                       true);
    else if (mail->kind == CONDUCTOR_STORAGE_WANTED)
        image_provide_storage(c, image);
    else if (mail->kind == CONDUCTOR_GAPS_PADDED)
        image_history_collect_padding(c, image, false);
}

/* Mail about a stream that has gone meanwhile is dropped. */
static void about_stream(struct conductor *c, const struct conductor_mail *mail)
{
    struct publication *publication = publications_find(c, mail->id);
    struct image *image = images_find(c, mail->id);
    if (publication)
        about_publication(c, publication, mail);
    else if (image)
        about_image(c, image, mail);
}

static void feedback_apply(struct conductor *c, const struct conductor_mail *mail)
{
    switch (mail->kind) {
    case CONDUCTOR_ERROR:
        report_failure(c, ERROR_GENERIC, "%s", mail->text);
        break;
    case CONDUCTOR_RELEASED:
        release_finish(c, mail->link);
        break;
    case CONDUCTOR_IMAGE_WANTED:
        image_orders_place(c, mail->id, &mail->request);
        break;
    case CONDUCTOR_DESTINATION_SILENT:
        if (mail->other_id)
            relookups_start(c, RELOOKUP_DESTINATION, mail->other_id);
        else
            relookups_start(c, RELOOKUP_ENDPOINT, mail->id);
        break;
    case CONDUCTOR_CONTROL_SILENT:
        relookups_start(c, RELOOKUP_CONTROL, mail->id);
        break;
    default:
        about_stream(c, mail);
    }
    free(mail->text);
}

static int drain(struct conductor *c, struct mailbox *mailbox)
{
    struct conductor_mail mail;
    size_t count = mailbox_unread(mailbox);
    for (size_t i = 0; i < count && mailbox_take(mailbox, &mail); i++)
        feedback_apply(c, &mail);
    return (int)count;
}

int feedback_do_work(struct conductor *c)
{
    return drain(c, c->params.context->from_sender) + drain(c, c->params.context->from_receiver);
}
