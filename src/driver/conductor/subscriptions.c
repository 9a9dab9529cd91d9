#include "driver/conductor/subscriptions.h"

#include "driver/conductor/blocks.h"
#include "driver/conductor/clients.h"
#include "driver/conductor/receive_endpoints.h"

#include <inttypes.h>

struct subscription *subscriptions_find(const struct conductor *c, int64_t registration_id)
{
    struct subscription *subscription = index_get(c, INDEX_SUBSCRIPTION, registration_id);
    return subscription && subscription->record.registration_id == registration_id ? subscription
                                                                                   : NULL;
}

bool subscription_takes_session(const struct subscription *subscription, int32_t session_id)
{
    const struct subscription_record *record = &subscription->record;
    return record->has_session ? record->session_id == session_id : !record->is_response;
}

bool subscription_fits(const struct subscription *subscription, const struct source *source)
{
    if (subscription->record.kind == SUBSCRIPTION_SPY) {
        const struct endpoint *spied = source->endpoint;
        if (subscription->record.has_tag && spied->record.has_tag &&
            subscription->record.tag == spied->record.tag)
            return true;
        if (spied->form.is_unique || !form_equal(&subscription->form, &spied->form))
            return false;
    }
    return subscription_takes_session(subscription, source->log.session_id);
}

static void tell_interest(struct conductor *c, const struct subscription *subscription,
                          enum receiver_message_kind kind)
{
    const struct subscription_record *record = &subscription->record;
    if (subscription->endpoint && (record->has_session || !record->is_response))
        tell_receiver(c, (struct receiver_message){.kind = kind,
                                                   .endpoint = &subscription->endpoint->receive,
                                                   .stream_id = record->stream_id,
                                                   .has_session = record->has_session,
                                                   .session_id = record->session_id});
}

void subscription_pin(struct conductor *c, struct subscription *subscription, int32_t session_id)
{
    struct subscription_record *record = &subscription->record;
    if (record->has_session && record->session_id == session_id) {
        tell_interest(c, subscription, RECEIVER_REQUEST_SETUP);
    } else if (record->is_response || !record->has_session) {
        tell_interest(c, subscription, RECEIVER_REMOVE_INTEREST);
        record->has_session = true;
        record->session_id = session_id;
        journal_touch(&c->journal, &subscription->durable);
        tell_interest(c, subscription, RECEIVER_ADD_INTEREST);
        readers_join_subscription(c, subscription);
    }
}

static int64_t scope_of(const struct subscription_record *record)
{
    if (record->kind == SUBSCRIPTION_NETWORK)
        return record->endpoint_id;
    return record->kind == SUBSCRIPTION_SPY ? SCOPE_SPY : SCOPE_IPC;
}

struct subscription *subscription_attach(struct conductor *c,
                                         const struct subscription_record *record, const char *uri)
{
    struct subscription *subscription = NEW(struct subscription);
    subscription->record = *record;
    subscription->uri = memory_text(uri, strlen(uri));
    JOURNAL_ADD(&c->journal, subscription, RECORD_SUBSCRIPTION, subscription->uri);
    c->stream_count++;

    struct client *client = index_get(c, INDEX_CLIENT, record->client_id);
    struct subscription *parent = subscriptions_find(c, record->registration_id);
    subscription->owner = parent ? &parent->children : &client->subscriptions;
    list_append(subscription->owner, &subscription->owner_node);
    index_put(c, INDEX_SUBSCRIPTION, record->id, subscription);
    subscription->topic = topic_open(c, scope_of(record), record->stream_id);
    list_append(&subscription->topic->subscriptions, &subscription->topic_node);

    if (record->kind == SUBSCRIPTION_SPY) {
        struct channel channel;
        channel_read_addresses(uri, &channel);
        subscription->form = route_form(&record->route, &channel, SIDE_SEND);
    } else if (record->kind == SUBSCRIPTION_NETWORK) {
        subscription->endpoint = index_get(c, INDEX_ENDPOINT, record->endpoint_id);
        subscription->endpoint->user_count++;
        tell_interest(c, subscription, RECEIVER_ADD_INTEREST);
    }
    return subscription;
}

void subscription_remove(struct conductor *c, struct subscription *subscription)
{
    TRACE(c->trace, TRACE_REMOVE_SUBSCRIPTION_CLEANUP,
          "streamId=%d subscriptionId=%" PRId64 " channel=%s", subscription->record.stream_id,
          subscription->record.id, subscription->uri);
    LIST_EACH (struct subscription, child, &subscription->children, owner_node)
        subscription_remove(c, child);
    tell_interest(c, subscription, RECEIVER_REMOVE_INTEREST);
    LIST_EACH (struct reader, reader, &subscription->readers, subscription_node)
        reader_remove(c, reader);

    list_remove(&subscription->topic->subscriptions, &subscription->topic_node);
    blocks_drop_unwanted(c, subscription->topic);
    topic_close_if_empty(c, subscription->topic);
    if (subscription->endpoint) {
        subscription->endpoint->user_count--;
        receive_endpoint_remove_if_unused(c, subscription->endpoint);
    }
    c->stream_count--;
    journal_forget(&c->journal, &subscription->durable);
    index_remove(c, INDEX_SUBSCRIPTION, subscription->record.id, subscription);
    list_remove(subscription->owner, &subscription->owner_node);
    free(subscription->uri);
    free(subscription);
}

int subscriptions_remove(struct conductor *c, const struct command *command, struct error *err)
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

/* Subscriptions that would share images must want the same of them. */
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
    int rc = endpoints_find(c, query, &endpoint, err);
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

int subscriptions_add(struct conductor *c, struct request *request, struct error *err)
{
    struct channel channel;
    if (request_channel(request, CHANNEL_SUBSCRIPTION, &channel, err) < 0)
        return -1;
    struct subscription_record record = record_of(c->config, &request->command, &channel);
    struct endpoint_query query = {.request = request, .channel = &channel, .side = SIDE_RECEIVE};
    int rc = 0;
    if (record.kind == SUBSCRIPTION_SPY)
        rc = route_resolve(request, &channel, &record.route, err);
    else if (record.kind == SUBSCRIPTION_NETWORK)
        rc = find_or_create_endpoint(c, &query, &record, err);
    if (rc != 0)
        return rc;

    struct subscription *subscription = subscription_attach(c, &record, request->uri);
    const struct endpoint *endpoint = subscription->endpoint;
    stage_event(c, &(struct event){.type = EVENT_SUBSCRIPTION_READY,
                                   .id = record.id,
                                   .status_counter_id =
                                       endpoint ? endpoint->record.counter_ids[ENDPOINT_STATUS]
                                                : COUNTER_NONE});
    readers_join_subscription(c, subscription);
    return 0;
}

int subscriptions_add_local_destination(struct conductor *c, const struct subscription *parent,
                                        struct request *request, const struct channel *channel,
                                        struct error *err)
{
    struct subscription_record record = record_of(c->config, &request->command, channel);
    record.registration_id = parent->record.registration_id;
    record.client_id = parent->record.client_id;
    record.stream_id = parent->record.stream_id;
    int rc = channel->spy ? route_resolve(request, channel, &record.route, err) : 0;
    if (rc != 0)
        return rc;
    stage_success(c, record.id);
    readers_join_subscription(c, subscription_attach(c, &record, request->uri));
    return 0;
}
