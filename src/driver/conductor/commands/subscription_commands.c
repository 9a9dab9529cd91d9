#include "driver/conductor/commands/subscription_commands.h"

#include "driver/conductor/core/staging.h"
#include "driver/conductor/endpoints/endpoints.h"
#include "driver/conductor/endpoints/receive_endpoints.h"
#include "driver/conductor/endpoints/routes.h"
#include "driver/conductor/sources/topics.h"
#include "driver/conductor/subscriptions/subscriptions.h"

#include <inttypes.h>

int subscription_commands_remove(struct conductor *c, const struct command *command,
                                 struct error *err)
{
    struct subscription *subscription = subscriptions_find(c, command->registration_id);
    if (!subscription)
        return error_refuse(err, ERROR_UNKNOWN_SUBSCRIPTION,
                            "unknown subscription: none has registration id %" PRId64,
                            command->registration_id);
    subscription_remove(c, subscription);
    stage_success(c, command->correlation_id);
    return 0;
}

static struct subscription_record
record_of(const struct config *config, const struct command *command, const struct channel *channel)
{
    static const enum group_choice choices[] = {[GROUP_INFER] = GROUP_CHOICE_INFER,
                                                [GROUP_TRUE] = GROUP_CHOICE_YES,
                                                [GROUP_FALSE] = GROUP_CHOICE_NO};
    enum subscription_kind kind =
        channel->media == MEDIA_IPC ? SUBSCRIPTION_IPC : SUBSCRIPTION_NETWORK;
    return (struct subscription_record){
        .id = command->correlation_id,
        .registration_id = command->correlation_id,
        .client_id = command->client_id,
        .endpoint_id = NO_ENDPOINT,
        .stream_id = command->stream_id,
        .kind = (uint8_t)(channel->spy ? SUBSCRIPTION_SPY : kind),
        .has_session = channel->session_id.set,
        .session_id = channel->session_id.value,
        .has_tag = channel->channel_tag.set,
        .tag = channel->channel_tag.value,
        .is_response = channel->control_mode == CONTROL_RESPONSE && !channel->spy,
        .group = (uint8_t)choices[optional_or(channel->group, config->receiver_group)],
        .reliable = optional_or(channel->reliable, config->reliable),
        .rejoin = optional_or(channel->rejoin, config->rejoin),
        .tether = optional_or(channel->tether, config->tether),
        .sparse = optional_or(channel->sparse, config->sparse)};
}

/* Subscriptions that would share images must agree on the options of those images. */
static int check_agreement(const struct topic *topic, const struct subscription_record *wanted,
                           const char *uri, struct error *err)
{
    LIST_EACH (struct subscription, other, &topic->subscriptions, topic_node) {
        const struct subscription_record *existing = &other->record;
        if (existing->has_session != wanted->has_session ||
            existing->session_id != wanted->session_id)
            continue;
        const struct {
            const char *key;
            bool wanted, existing;
        } options[] = {{"reliable", wanted->reliable, existing->reliable},
                       {"rejoin", wanted->rejoin, existing->rejoin},
                       {"isResponse", wanted->is_response, existing->is_response}};
        for (size_t i = 0; i < COUNT_OF(options); i++) {
            if (options[i].wanted != options[i].existing)
                return error_set(err, 0,
                                 "option conflicts with existing subscription: %s=%s "
                                 "existingChannel=%s channel=%s",
                                 options[i].key, options[i].wanted ? "true" : "false", other->uri,
                                 uri);
        }
    }
    return 0;
}

static int find_or_create_endpoint(struct conductor *c, struct endpoint_query *query,
                                   struct subscription_record *record, struct error *err)
{
    struct endpoint *endpoint = NULL;
    int rc = endpoints_match(c, query, &endpoint, err);
    if (rc == 0)
        rc = receive_endpoint_check(c, query, endpoint, err);
    if (rc == 0 && !endpoint)
        rc = receive_endpoint_create(c, query, &endpoint, err);
    if (rc != 0)
        return rc;
    record->endpoint_id = endpoint->record.id;
    const struct topic *topic = topic_find(c, record->endpoint_id, record->stream_id);
    return topic ? check_agreement(topic, record, query->request->uri, err) : 0;
}

int subscription_commands_add(struct conductor *c, struct request *request, struct error *err)
{
    const struct channel *channel = request_channel(request, CHANNEL_SUBSCRIPTION, err);
    if (!channel)
        return -1;
    struct subscription_record record = record_of(c->config, &request->command, channel);
    struct endpoint_query query = {.request = request, .channel = channel, .side = SIDE_RECEIVE};
    int rc = 0;
    if (record.kind == SUBSCRIPTION_SPY)
        rc = route_resolve(request, channel, &record.route, err);
    else if (record.kind == SUBSCRIPTION_NETWORK)
        rc = find_or_create_endpoint(c, &query, &record, err);
    if (rc != 0)
        return rc;

    struct subscription *subscription = subscription_attach(c, &record, request->uri, channel);
    const struct endpoint *endpoint = subscription->endpoint;
    stage_event(c, &(struct event){.type = EVENT_SUBSCRIPTION_READY,
                                   .id = record.id,
                                   .status_counter_id =
                                       endpoint ? endpoint->record.counter_ids[ENDPOINT_STATUS]
                                                : COUNTER_NONE});
    subscription_join_sources(c, subscription);
    return 0;
}

int subscription_commands_add_local_destination(struct conductor *c,
                                                const struct subscription *parent,
                                                struct request *request,
                                                const struct channel *channel, struct error *err)
{
    struct subscription_record record = record_of(c->config, &request->command, channel);
    record.registration_id = parent->record.registration_id;
    record.client_id = parent->record.client_id;
    record.stream_id = parent->record.stream_id;
    int rc = channel->spy ? route_resolve(request, channel, &record.route, err) : 0;
    if (rc != 0)
        return rc;
    stage_success(c, record.id);
    subscription_join_sources(c, subscription_attach(c, &record, request->uri, channel));
    return 0;
}
