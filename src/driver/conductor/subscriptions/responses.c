#include "driver/conductor/subscriptions/responses.h"

#include "driver/conductor/images/image.h"
#include "driver/conductor/images/images.h"
#include "driver/conductor/sources/matching.h"
#include "driver/conductor/subscriptions/subscriptions.h"

#include <inttypes.h>

int responses_check(const struct conductor *c, const struct publication_record *record,
                    const char *uri, struct error *err)
{
    int64_t id = record->response_id;
    if (!record->is_response) {
        const struct subscription *subscription = subscriptions_find(c, id);
        if (id < 0 || (subscription && subscription->endpoint))
            return 0;
        return error_set(err, 0,
                         "unable to find response subscription for response-correlation-id=%" PRId64
                         "; give the registration id of a UDP subscription\nchannel=%s",
                         id, uri);
    }
    if (id == CHANNEL_RESPONSE_PROTOTYPE)
        return 0;
    if (id < 0)
        return error_set(
            err, 0,
            "control-mode=response was specified, but no response-correlation-id set\nchannel=%s",
            uri);
    const struct image *image = images_find(c, id);
    if (!image)
        return error_set(err, 0,
                         "image.correlationId=%" PRId64
                         " not found; give the id of the request's image\nchannel=%s",
                         id, uri);
    if (!image->record.wants_response)
        return error_set(err, 0,
                         "image.correlationId=%" PRId64
                         " did not request a response channel\nchannel=%s",
                         id, uri);
    return 0;
}

void responses_on_session(struct conductor *c, const struct publication *request,
                          int32_t session_id)
{
    struct subscription *subscription = subscriptions_find(c, request->record.response_id);
    if (subscription &&
        publication_is_ipc(request) == (subscription->record.kind == SUBSCRIPTION_IPC))
        subscription_pin(c, subscription, session_id);
}

void responses_announce(struct conductor *c, const struct publication *publication)
{
    if (!publication->record.is_response)
        return;
    const struct publication *request = publications_find(c, publication->record.response_id);
    struct image *image = images_find(c, publication->record.response_id);
    if (publication_is_ipc(publication) && request && publication_is_ipc(request))
        responses_on_session(c, request, publication->source.log.session_id);
    else if (!publication_is_ipc(publication) && image)
        image_start_announcing(c, image, &publication->record.source);
}

void responses_on_address(struct conductor *c, struct publication *publication,
                          const struct address *address)
{
    publication->record.response_address = *address;
    journal_touch(&c->journal, &publication->durable);
}
