/* Destinations of publications and subscriptions whose channel has control-mode=manual. */
#include "client/lock.h"
#include "client/publication.h"
#include "client/request.h"
#include "client/subscription.h"

struct skua_destination {
    struct client_handle handle;
    int64_t parent_id; /* The id by which the driver knows the publication or subscription. */
};

static void describe_removal(const struct client_handle *handle, struct command *command)
{
    command->registration_id = ((const struct skua_destination *)handle)->parent_id;
    command->destination_id = handle->entry.id;
    command->channel = field_of(handle->channel);
    /* Removing by id is better, since it needs no name look-up and tells two destinations with the
     * same URI apart. But drivers before Aeron 1.49 can only remove by URI. */
    if (handle->request_type == COMMAND_ADD_RECEIVE_DESTINATION)
        command->type = COMMAND_REMOVE_RECEIVE_DESTINATION;
    else if (connection_has_protocol_1(&handle->client->connection))
        command->type = COMMAND_REMOVE_SEND_DESTINATION_BY_ID;
    else
        command->type = COMMAND_REMOVE_SEND_DESTINATION;
}

static const struct handle_kind destination_kind = {
    .size = sizeof(struct skua_destination),
    .describe_removal = describe_removal,
};

static int check_parent(const struct client_handle *parent, struct skua_destination **destination)
{
    if (destination)
        *destination = NULL;
    int state = handle_status(parent);
    if (state == HANDLE_PENDING)
        return failure(SKUA_ERROR_BUSY, "%.200s is not ready for destinations yet; try again",
                       parent->channel);
    return min_i32(state, SKUA_OK);
}

static int add_destination(struct client_request *request, const char *channel,
                           struct skua_destination **destination)
{
    struct skua_client *client = request->parent->client;
    struct client_handle *handle;
    int rc = handle_new(client, &destination_kind, channel, request->flags, SKUA_NO_WAIT, &handle);
    if (rc < 0)
        return rc;
    struct skua_destination *fresh = (struct skua_destination *)handle;
    fresh->parent_id = request->command.registration_id;
    bool unheld = handle->unheld = !destination && (request->flags & SKUA_NO_WAIT);
    request->reply_type = EVENT_SUCCESS;
    rc = handle_request(handle, request);
    if (rc < 0 || unheld)
        return rc;
    if (destination) {
        *destination = fresh;
    } else {
        client_lock(client);
        handle_discard(handle);
        client_unlock(client);
    }
    return SKUA_OK;
}

int skua_publication_add_destination(struct skua_publication *publication, const char *channel,
                                     unsigned flags, struct skua_destination **destination)
{
    int rc = check_parent(&publication->handle, destination);
    if (rc < 0)
        return rc;
    struct client_request request = {
        .command.type = COMMAND_ADD_SEND_DESTINATION,
        .command.registration_id = publication->original_id,
        .flags = flags,
        .parent = &publication->handle,
    };
    return add_destination(&request, channel, destination);
}

int skua_subscription_add_destination(struct skua_subscription *subscription, const char *channel,
                                      unsigned flags, struct skua_destination **destination)
{
    int rc = check_parent(&subscription->handle, destination);
    if (rc < 0)
        return rc;
    struct client_request request = {
        .command.type = COMMAND_ADD_RECEIVE_DESTINATION,
        .command.registration_id = subscription->handle.entry.id,
        .flags = flags,
        .parent = &subscription->handle,
    };
    return add_destination(&request, channel, destination);
}

int skua_destination_ready(const struct skua_destination *destination)
{
    return handle_status(&destination->handle);
}

int64_t skua_destination_id(const struct skua_destination *destination)
{
    return destination->handle.entry.id;
}

void skua_destination_close(struct skua_destination *destination)
{
    if (destination)
        handle_close(&destination->handle);
}
