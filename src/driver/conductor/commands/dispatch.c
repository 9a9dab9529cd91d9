#include "driver/conductor/commands/dispatch.h"

#include "driver/conductor/clients/clients.h"
#include "driver/conductor/clients/user_counters.h"
#include "driver/conductor/commands/counter_commands.h"
#include "driver/conductor/commands/destination_commands.h"
#include "driver/conductor/commands/publication_commands.h"
#include "driver/conductor/commands/subscription_commands.h"
#include "driver/conductor/core/staging.h"
#include "driver/conductor/endpoints/endpoints.h"
#include "driver/conductor/endpoints/receive_endpoints.h"
#include "driver/conductor/endpoints/send_endpoints.h"
#include "driver/conductor/images/image.h"
#include "driver/conductor/images/images.h"
#include "driver/conductor/publications/handles.h"
#include "driver/conductor/publications/publication.h"
#include "driver/conductor/publications/publication_readers.h"
#include "driver/conductor/publications/sessions.h"
#include "driver/conductor/sources/matching.h"
#include "driver/conductor/sources/sources.h"

#include <inttypes.h>

/* A resource is known by the correlation id of its add, so that id must be new. */
static int check_id_is_new(const struct conductor *c, const struct command *command,
                           struct error *err)
{
    int64_t id = command->correlation_id;
    bool taken = id < 0 || user_counters_find(c, id) || endpoints_find(c, id) ||
                 transports_find(c, id) || destinations_find(c, id) ||
                 subscriptions_find_by_record_id(c, id) || source_id_is_taken(c, id) ||
                 handles_find(c, id);
    if (taken)
        return error_refuse(err, ERROR_MALFORMED_COMMAND,
                            "%s has correlation id %" PRId64
                            ", which is negative or in use; draw a new one for each command",
                            command_name((int32_t)command->type), command->correlation_id);
    return 0;
}

/* An add is refused if the journal could not hold it. A failed commit removes the journal, and no
 * client could then be recovered after a crash. */
static int check_journal_has_room(struct conductor *c, struct error *err)
{
    struct error cause;
    if (journal_file_check_room(&c->journal.file, &cause) == 0)
        return 0;
    return error_refuse(err, ERROR_STORAGE_SPACE,
                        "the driver has no room to save more state: %s; free space in aeron.dir",
                        cause.text);
}

static int dispatch_add(struct conductor *c, struct request *request, struct error *err)
{
    const struct command *command = &request->command;
    if (check_id_is_new(c, command, err) < 0 || check_journal_has_room(c, err) < 0)
        return -1;
    if (command->type == COMMAND_ADD_SEND_DESTINATION)
        return destination_commands_add_send(c, request, err);
    if (command->type == COMMAND_ADD_RECEIVE_DESTINATION)
        return destination_commands_add_receive(c, request, err);

    if (!clients_register(c, command->client_id, err))
        return -1;
    if (command->type == COMMAND_ADD_COUNTER)
        return counter_commands_add(c, command, err);
    if (command->type == COMMAND_ADD_STATIC_COUNTER)
        return counter_commands_add_static(c, command, err);
    if (clients_check_stream_limit(c, err) < 0)
        return -1;
    if (command->type == COMMAND_ADD_SUBSCRIPTION)
        return subscription_commands_add(c, request, err);
    return publication_commands_add(c, request, err);
}

static int offer_session_id(struct conductor *c, const struct command *command, struct error *err)
{
    struct event reply = {.type = EVENT_NEXT_SESSION_ID, .id = command->correlation_id};
    if (sessions_next_for_stream(c, command->stream_id, &reply.session_id, err) < 0)
        return -1;
    stage_event(c, &reply);
    return 0;
}

static int reject_image(struct conductor *c, const struct command *command, struct error *err)
{
    if (command->reason.length > COMMAND_REASON_MAX_LENGTH)
        return error_set(err, 0, "the reason for rejecting an image has %d bytes; shorten it to %d",
                         command->reason.length, COMMAND_REASON_MAX_LENGTH);
    struct image *image = images_find(c, command->registration_id);
    struct publication *publication = publications_find(c, command->registration_id);
    if (!image && !(publication && publication_is_ipc(publication)))
        return error_set(err, 0,
                         "Unable to resolve image for correlationId=%" PRId64
                         "; it has closed, or is a spy's",
                         command->registration_id);
    if (image)
        image_on_rejected(c, image, command->reason);
    else
        publication_on_rejected(c, publication, command->reason);
    count_event(c, SYSTEM_IMAGES_REJECTED);
    stage_success(c, command->correlation_id);
    return 0;
}

static bool may_terminate(const struct config *config, struct field token)
{
    const struct skua_termination_validator *validator = config->termination;
    struct skua_termination_request request = {.context = validator->header.context,
                                               .args = config->termination_args,
                                               .token = token.data,
                                               .token_length = (size_t)token.length};
    return STRATEGY_MEMBER(validator, accepts) && validator->accepts(&request);
}

int dispatch_command(struct conductor *c, struct request *request, struct error *err)
{
    const struct command *command = &request->command;
    switch (command->type) {
    case COMMAND_ADD_PUBLICATION:
    case COMMAND_ADD_EXCLUSIVE_PUBLICATION:
    case COMMAND_ADD_SUBSCRIPTION:
    case COMMAND_ADD_COUNTER:
    case COMMAND_ADD_STATIC_COUNTER:
    case COMMAND_ADD_SEND_DESTINATION:
    case COMMAND_ADD_RECEIVE_DESTINATION:
        return dispatch_add(c, request, err);
    case COMMAND_REMOVE_PUBLICATION:
        return publication_commands_remove(c, command, err);
    case COMMAND_REMOVE_SUBSCRIPTION:
        return subscription_commands_remove(c, command, err);
    case COMMAND_REMOVE_COUNTER:
        return counter_commands_remove(c, command, err);
    case COMMAND_REMOVE_SEND_DESTINATION:
    case COMMAND_REMOVE_SEND_DESTINATION_BY_ID:
        return destination_commands_remove_send(c, request, err);
    case COMMAND_REMOVE_RECEIVE_DESTINATION:
        return destination_commands_remove_receive(c, request, err);
    case COMMAND_REJECT_IMAGE:
        return reject_image(c, command, err);
    case COMMAND_NEXT_SESSION_ID:
        return offer_session_id(c, command, err);
    case COMMAND_KEEPALIVE:
        clients_keep_alive(c, command->client_id);
        return 0;
    case COMMAND_CLIENT_CLOSE:
        clients_close(c, command->client_id);
        return 0;
    case COMMAND_TERMINATE_DRIVER:
        if (may_terminate(c->config, command->token))
            c->params.on_terminate(c->params.user);
        return 0;
    }
    return error_refuse(err, ERROR_UNKNOWN_COMMAND, "unknown command type %d", (int)command->type);
}
