#include "driver/conductor/subscriptions/subscriptions.h"

#include "driver/conductor/clients/clients.h"
#include "driver/conductor/core/staging.h"
#include "driver/conductor/endpoints/canonical_form.h"
#include "driver/conductor/endpoints/endpoints.h"
#include "driver/conductor/endpoints/receive_endpoints.h"
#include "driver/conductor/images/image.h"
#include "driver/conductor/images/image_readers.h"
#include "driver/conductor/images/images.h"
#include "driver/conductor/images/no_rejoin.h"
#include "driver/conductor/publications/limits.h"
#include "driver/conductor/publications/publication.h"
#include "driver/conductor/publications/publication_readers.h"
#include "driver/conductor/sources/readers.h"
#include "driver/conductor/sources/sources.h"
#include "driver/conductor/sources/topics.h"

#include <inttypes.h>

static void tell_interest(struct conductor *c, const struct subscription *subscription,
                          enum receiver_mail_kind kind)
{
    const struct subscription_record *record = &subscription->record;
    if (subscription->endpoint && (record->has_session || !record->is_response))
        tell_receiver(c, (struct receiver_mail){.kind = kind,
                                                .endpoint = &subscription->endpoint->receive,
                                                .stream_id = record->stream_id,
                                                .has_session = record->has_session,
                                                .session_id = record->session_id});
}

void subscription_join_sources(struct conductor *c, const struct subscription *subscription)
{
    LIST_EACH (struct source, source, &subscription->topic->sources, topic_node) {
        if (source->is_image)
            image_join(c, image_of(source), subscription);
        else
            publication_join(c, publication_of(source), subscription);
    }
}

static void leave_source(struct conductor *c, struct reader *reader)
{
    if (reader->source->is_image) {
        struct image *image = image_of(reader->source);
        image_drop_reader(c, image, reader);
        image_remove_if_unread(c, image);
    } else {
        struct publication *publication = publication_of(reader->source);
        publication_drop_reader(c, publication, reader);
        limits_refresh(c, publication);
    }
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
        subscription_join_sources(c, subscription);
    }
}

static int64_t scope_of(const struct subscription_record *record)
{
    if (record->kind == SUBSCRIPTION_NETWORK)
        return record->endpoint_id;
    return record->kind == SUBSCRIPTION_SPY ? SCOPE_SPY : SCOPE_IPC;
}

struct subscription *subscription_attach(struct conductor *c,
                                         const struct subscription_record *record, const char *uri,
                                         const struct channel *channel)
{
    struct subscription *subscription = NEW(struct subscription);
    subscription->record = *record;
    subscription->uri = memory_text(uri, strlen(uri));
    JOURNAL_ADD(&c->journal, subscription, RECORD_SUBSCRIPTION, subscription->uri);
    c->stream_count++;

    struct client *client = clients_find(c, record->client_id);
    struct subscription *parent = subscriptions_find(c, record->registration_id);
    subscription->owner = parent ? &parent->children : &client->subscriptions;
    list_append(subscription->owner, &subscription->owner_node);
    index_put(&c->index.subscriptions, record->id, subscription);
    subscription->topic = topic_open(c, scope_of(record), record->stream_id);
    list_append(&subscription->topic->subscriptions, &subscription->topic_node);

    if (record->kind == SUBSCRIPTION_SPY) {
        subscription->canonical_form = canonical_form_of(&record->route, channel, SIDE_SEND);
    } else if (record->kind == SUBSCRIPTION_NETWORK) {
        subscription->endpoint = endpoints_find(c, record->endpoint_id);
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
        leave_source(c, reader);

    list_remove(&subscription->topic->subscriptions, &subscription->topic_node);
    no_rejoin_drop_unwanted(c, subscription->topic);
    topic_close_if_empty(c, subscription->topic);
    if (subscription->endpoint) {
        subscription->endpoint->user_count--;
        receive_endpoint_remove_if_unused(c, subscription->endpoint);
    }
    c->stream_count--;
    journal_forget(&c->journal, &subscription->durable);
    index_remove(&c->index.subscriptions, subscription->record.id, subscription);
    list_remove(subscription->owner, &subscription->owner_node);
    free(subscription->uri);
    free(subscription);
}
