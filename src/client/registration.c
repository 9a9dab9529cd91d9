/* The calls that ask the driver to begin or end a stream: adding and closing publications and
 * subscriptions, and rejecting an image. */
#include "client/lock.h"
#include "client/publication.h"
#include "client/request.h"
#include "client/subscription.h"

int skua_publication_add(struct skua_client *client, const char *channel, int32_t stream_id,
                         unsigned flags, struct skua_publication **publication)
{
    *publication = NULL;
    struct client_handle *handle;
    int rc = handle_new(client, &publication_kind, channel, flags, SKUA_NO_WAIT | SKUA_EXCLUSIVE,
                        &handle);
    if (rc < 0)
        return rc;
    struct skua_publication *fresh = (struct skua_publication *)handle;
    bool exclusive = fresh->exclusive = (flags & SKUA_EXCLUSIVE) != 0;
    struct client_request request = {
        .command.type = exclusive ? COMMAND_ADD_EXCLUSIVE_PUBLICATION : COMMAND_ADD_PUBLICATION,
        .command.stream_id = stream_id,
        .reply_type = exclusive ? EVENT_EXCLUSIVE_PUBLICATION_READY : EVENT_PUBLICATION_READY,
        .flags = flags,
    };
    rc = handle_request(handle, &request);
    if (rc == SKUA_OK)
        *publication = fresh;
    return rc;
}

void skua_publication_close(struct skua_publication *publication)
{
    if (publication)
        handle_close(&publication->handle);
}

int skua_publication_revoke(struct skua_publication *publication)
{
    if (!publication->exclusive)
        return failure(SKUA_ERROR_USAGE,
                       "a shared publication cannot be revoked, since others may be "
                       "using it; add it with SKUA_EXCLUSIVE");
    publication->revoke = true;
    handle_close(&publication->handle);
    return SKUA_OK;
}

int skua_subscription_add_with(struct skua_client *client, const char *channel, int32_t stream_id,
                               unsigned flags, const struct skua_subscription_options *options,
                               struct skua_subscription **subscription)
{
    *subscription = NULL;
    struct client_handle *handle;
    int rc = handle_new(client, &subscription_kind, channel, flags, SKUA_NO_WAIT | SKUA_FRAGMENTS,
                        &handle);
    if (rc < 0)
        return rc;
    struct skua_subscription *fresh = (struct skua_subscription *)handle;
    if (options)
        fresh->options = *options;
    fresh->fragments = (flags & SKUA_FRAGMENTS) != 0;
    pthread_mutex_init(&fresh->images_lock, NULL);
    struct client_request request = {
        .command = {.type = COMMAND_ADD_SUBSCRIPTION, .stream_id = stream_id},
        .reply_type = EVENT_SUBSCRIPTION_READY,
        .flags = flags,
    };
    rc = handle_request(handle, &request);
    if (rc == SKUA_OK)
        *subscription = fresh;
    return rc;
}

int skua_subscription_add(struct skua_client *client, const char *channel, int32_t stream_id,
                          unsigned flags, struct skua_subscription **subscription)
{
    return skua_subscription_add_with(client, channel, stream_id, flags, NULL, subscription);
}

void skua_subscription_close(struct skua_subscription *subscription)
{
    if (subscription)
        handle_close(&subscription->handle);
}

int skua_image_reject(struct skua_image *image, const char *reason)
{
    struct skua_client *client = image->client;
    struct command command = {
        .type = COMMAND_REJECT_IMAGE,
        .correlation_id = cnc_next_correlation_id(&client->connection.cnc),
        .registration_id = image->id,
        .position = skua_image_position(image),
        .reason = field_of(reason),
    };
    if (command.reason.length > COMMAND_REASON_MAX_LENGTH)
        return failure(SKUA_ERROR_USAGE, "the reason is %d bytes long; the most is %d",
                       command.reason.length, COMMAND_REASON_MAX_LENGTH);
    client_lock(client);
    int rc = skua_client_status(client);
    if (rc == SKUA_OK)
        rc = connection_send(&client->connection, &command);
    client_unlock(client);
    client_wake(client);
    return rc;
}
