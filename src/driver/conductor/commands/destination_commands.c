#include "driver/conductor/commands/destination_commands.h"

#include "driver/conductor/commands/subscription_commands.h"
#include "driver/conductor/core/report.h"
#include "driver/conductor/core/staging.h"
#include "driver/conductor/endpoints/canonical_form.h"
#include "driver/conductor/endpoints/endpoints.h"
#include "driver/conductor/endpoints/receive_endpoints.h"
#include "driver/conductor/endpoints/relookups.h"
#include "driver/conductor/endpoints/routes.h"
#include "driver/conductor/endpoints/send_endpoints.h"
#include "driver/conductor/publications/handles.h"
#include "driver/conductor/publications/publication.h"
#include "driver/conductor/sources/matching.h"
#include "driver/conductor/sources/readers.h"
#include "driver/conductor/subscriptions/subscriptions.h"

#include <inttypes.h>

/* Java clients name a shared publication by the id of the add that created it, and C clients by the
 * id of their own handle. */
static int find_manual_sender(const struct conductor *c, int64_t id, struct endpoint **endpoint,
                              struct error *err)
{
    const struct publication_handle *handle = handles_find(c, id);
    const struct publication *publication = handle ? handle->publication : publications_find(c, id);
    *endpoint = publication ? publication->source.endpoint : NULL;
    if (!*endpoint)
        return error_refuse(err, ERROR_UNKNOWN_PUBLICATION,
                            "unknown publication: no UDP publication has registration id %" PRId64,
                            id);
    if ((*endpoint)->send.mode != SEND_MANUAL)
        return error_set(err, 0,
                         "channel does not allow manual control of destinations; give it "
                         "control-mode=manual\nchannel=%s",
                         publication->uri);
    return 0;
}

static int find_manual_receiver(const struct conductor *c, int64_t id,
                                struct subscription **subscription, struct error *err)
{
    *subscription = subscriptions_find(c, id);
    if (!*subscription || !(*subscription)->endpoint)
        return error_refuse(
            err, ERROR_UNKNOWN_SUBSCRIPTION,
            "unknown subscription: no UDP subscription has registration id %" PRId64, id);
    if ((*subscription)->endpoint->record.mode != MODE_MANUAL)
        return error_refuse(err, ERROR_INVALID_CHANNEL,
                            "channel does not allow manual control of destinations; give it "
                            "control-mode=manual\nchannel=%s",
                            (*subscription)->uri);
    return 0;
}

static int check_limit(const struct conductor *c, size_t count, struct error *err)
{
    if ((int64_t)count < c->config->limit_destinations)
        return 0;
    return error_set(err, 0,
                     "the channel has its limit of %" PRId64
                     " destinations; remove some, or raise skua.limit.destinations",
                     c->config->limit_destinations);
}

/* A name that does not resolve is no failure here: it leaves `address` empty, and the reason in
 * `err`. */
static int resolve_send(struct request *request, struct address *address, struct error *err)
{
    const struct channel *channel = request_channel(request, CHANNEL_SEND_DESTINATION, err);
    if (!channel)
        return -1;
    *address = (struct address){0};
    return request_address(request, NAME_ENDPOINT, &channel->endpoint, address, err) == REQUEST_WAIT
               ? REQUEST_WAIT
               : 0;
}

int destination_commands_add_send(struct conductor *c, struct request *request, struct error *err)
{
    struct endpoint *endpoint;
    struct destination_record record = {.id = request->command.correlation_id};
    int rc = find_manual_sender(c, request->command.registration_id, &endpoint, err);
    if (rc == 0)
        rc = check_limit(c, endpoint->destinations.count, err);
    if (rc == 0)
        rc = resolve_send(request, &record.address, err);
    if (rc == 0)
        rc = endpoint_check_ats(request, endpoint->is_plain, err);
    if (rc != 0)
        return rc;
    if (record.address.family == ADDRESS_NONE) {
        report_warning(c, "a destination is kept without an address until its name resolves: %s",
                       err->text);
        relookups_note_failure(c, endpoint->record.id, err);
    }

    record.endpoint_id = endpoint->record.id;
    destination_attach(c, &record, request->uri, request->channel);
    stage_success(c, record.id);
    return 0;
}

static bool is_named_by(const struct destination *destination, const struct request *request,
                        const struct address *address)
{
    if (request->command.type == COMMAND_REMOVE_SEND_DESTINATION_BY_ID)
        return destination->record.id == request->command.destination_id;
    return strcmp(destination->uri, request->uri) == 0 ||
           (address->family != ADDRESS_NONE &&
            address_equal(address, &destination->record.address));
}

int destination_commands_remove_send(struct conductor *c, struct request *request,
                                     struct error *err)
{
    struct endpoint *endpoint;
    struct address address = {0};
    int rc = find_manual_sender(c, request->command.registration_id, &endpoint, err);
    if (rc == 0 && request->command.type == COMMAND_REMOVE_SEND_DESTINATION)
        rc = resolve_send(request, &address, err);
    if (rc != 0)
        return rc;

    LIST_EACH (struct destination, destination, &endpoint->destinations, node) {
        if (is_named_by(destination, request, &address)) {
            destination_remove(c, destination);
            break;
        }
    }
    stage_success(c, request->command.correlation_id);
    return 0;
}

int destination_commands_add_receive(struct conductor *c, struct request *request,
                                     struct error *err)
{
    struct subscription *parent;
    if (find_manual_receiver(c, request->command.registration_id, &parent, err) < 0)
        return -1;
    const struct channel *channel = request_channel(request, CHANNEL_RECEIVE_DESTINATION, err);
    if (!channel ||
        check_limit(c, parent->endpoint->destinations.count + parent->children.count, err) < 0)
        return -1;
    if (channel->spy || channel->media == MEDIA_IPC)
        return subscription_commands_add_local_destination(c, parent, request, channel, err);

    struct endpoint_query query = {.request = request, .channel = channel, .side = SIDE_RECEIVE};
    int rc = route_resolve(request, channel, &query.route, err);
    if (rc == 0)
        rc = endpoint_check_ats(
            request, endpoint_is_plain(c->config, &query.route, channel, SIDE_RECEIVE), err);
    if (rc == 0)
        rc = transport_create(c, parent->endpoint, &query, err);
    if (rc == 0)
        stage_success(c, request->command.correlation_id);
    return rc;
}

static int remove_local(struct conductor *c, struct subscription *parent,
                        const struct request *request, struct error *err)
{
    LIST_EACH (struct subscription, child, &parent->children, owner_node) {
        if (strcmp(child->uri, request->uri) != 0)
            continue;
        stage_success(c, request->command.correlation_id);
        LIST_EACH (struct reader, reader, &child->readers, subscription_node)
            reader_announce_loss(c, reader);
        subscription_remove(c, child);
        return 0;
    }
    return error_refuse(
        err, ERROR_UNKNOWN_SUBSCRIPTION,
        "unknown subscription destination; give its URI exactly as it was added\nchannel=%s",
        request->uri);
}

int destination_commands_remove_receive(struct conductor *c, struct request *request,
                                        struct error *err)
{
    struct subscription *parent;
    if (find_manual_receiver(c, request->command.registration_id, &parent, err) < 0)
        return -1;
    const struct channel *channel = request_channel(request, CHANNEL_RECEIVE_DESTINATION, err);
    if (!channel)
        return -1;
    if (channel->spy || channel->media == MEDIA_IPC)
        return remove_local(c, parent, request, err);

    struct route route;
    int rc = route_resolve(request, channel, &route, err);
    if (rc != 0)
        return rc;
    struct canonical_form form = canonical_form_of(&route, channel, SIDE_RECEIVE);
    LIST_EACH (struct transport, transport, &parent->endpoint->destinations, node) {
        if (canonical_form_equal(&form, &transport->canonical_form)) {
            transport_remove(c, transport);
            break;
        }
    }
    stage_success(c, request->command.correlation_id);
    return 0;
}
