#include "client/publication.h"

#include "base/address.h"
#include "base/text.h"

static int accept_publication(struct client_handle *handle, const struct event *reply)
{
    struct skua_publication *publication = (struct skua_publication *)handle;
    int rc = client_counter_value(handle->client, reply->counter_id, &publication->limit);
    if (rc < 0 || (rc = mapped_log_acquire(handle->client, reply->registration_id, reply->log_path,
                                           &publication->mapped)) < 0)
        return rc;
    if (!mapped_log_pre_touch(handle->client, publication->mapped, reply->log_path))
        return failure_of_pre_touch(reply->log_path);
    publication->original_id = reply->registration_id;
    publication->status_counter_id = reply->status_counter_id;
    publication->log = publication->mapped->log;
    int32_t max_message_length = log_max_message_length(publication->log.term_length);
    publication->max_message_length = (size_t)max_message_length;
    publication->max_payload_length =
        (size_t)min_i32(publication->log.mtu_length - FRAME_HEADER_LENGTH, max_message_length);
    publication->cord = bell_cord(&handle->client->connection.bell, handle->stream_id,
                                  reply->status_counter_id == COUNTER_NONE);
    if (publication->exclusive)
        publication_find_place(publication);
    return SKUA_OK;
}

static void describe_removal(const struct client_handle *handle, struct command *command)
{
    command->type = COMMAND_REMOVE_PUBLICATION;
    command->revoke = ((const struct skua_publication *)handle)->revoke;
}

static void destroy_publication(struct client_handle *handle)
{
    mapped_log_release(handle->client, ((struct skua_publication *)handle)->mapped);
}

const struct handle_kind publication_kind = {
    .size = sizeof(struct skua_publication),
    .accept = accept_publication,
    .describe_removal = describe_removal,
    .destroy = destroy_publication,
};

int skua_publication_ready(const struct skua_publication *publication)
{
    return handle_status(&publication->handle);
}

void publication_on_error(struct skua_client *client, const struct event *event)
{
    if (!client->options.on_publication_error)
        return;
    const struct event_origin *origin = &event->origin;
    struct address address = {.family = origin->is_ipv6 ? ADDRESS_IPV6 : ADDRESS_IPV4,
                              .port = origin->port};
    memcpy(address.bytes, origin->address, (size_t)address_length(&address));
    struct address_text source = address_text(&address);
    char text[COMMAND_REASON_MAX_LENGTH + 1];
    text_copy(text, sizeof text, event->text.data, (size_t)event->text.length);
    struct skua_publication_error error = {
        .code = event->error_code,
        .text = text,
        .source = source.text,
        .destination_id = origin->destination_id,
        .receiver_id = origin->receiver_id,
        .group_tag = origin->group_tag,
    };
    LIST_EACH (struct client_handle, handle, &client->handles, node) {
        if (handle->kind != &publication_kind || handle->closed || !handle_is_ready(handle))
            continue;
        error.publication = (struct skua_publication *)handle;
        if (error.publication->original_id == event->id)
            client->options.on_publication_error(client->options.publication_error_context, &error);
    }
}

static bool is_ready(const struct skua_publication *publication)
{
    return handle_is_ready(&publication->handle);
}

/* What the driver's answer brought stays true after the driver is lost. */
static bool has_log(const struct skua_publication *publication)
{
    int state = atomic_load_explicit(&publication->handle.state, memory_order_acquire);
    return state != HANDLE_PENDING && publication->log.terms;
}

bool skua_publication_is_connected(const struct skua_publication *publication)
{
    return is_ready(publication) && log_is_connected(&publication->log);
}

int64_t skua_publication_registration_id(const struct skua_publication *publication)
{
    return publication->handle.entry.id;
}

int32_t skua_publication_stream_id(const struct skua_publication *publication)
{
    return publication->handle.stream_id;
}

const char *skua_publication_channel(const struct skua_publication *publication)
{
    return publication->handle.channel;
}

int32_t skua_publication_session_id(const struct skua_publication *publication)
{
    return has_log(publication) ? publication->log.session_id : 0;
}

int64_t skua_publication_position(const struct skua_publication *publication)
{
    return has_log(publication) ? log_publisher_position(&publication->log) : 0;
}

int64_t skua_publication_limit(const struct skua_publication *publication)
{
    return is_ready(publication) ? counter_get(publication->limit) : 0;
}

int32_t skua_publication_term_length(const struct skua_publication *publication)
{
    return has_log(publication) ? publication->log.term_length : 0;
}

int32_t skua_publication_initial_term_id(const struct skua_publication *publication)
{
    return has_log(publication) ? publication->log.initial_term_id : 0;
}

size_t skua_publication_max_message_length(const struct skua_publication *publication)
{
    return has_log(publication) ? publication->max_message_length : 0;
}

size_t skua_publication_max_claim_length(const struct skua_publication *publication)
{
    return has_log(publication) ? publication->max_payload_length : 0;
}

enum skua_channel_status skua_publication_channel_status(const struct skua_publication *publication)
{
    return handle_channel_status(&publication->handle, &publication->status_counter_id);
}

int skua_publication_local_address(const struct skua_publication *publication,
                                   char address[SKUA_ADDRESS_CAPACITY])
{
    int32_t status_id = is_ready(publication) ? publication->status_counter_id : COUNTER_NONE;
    return client_local_address(publication->handle.client, status_id, 0, address);
}
