#include "driver/conductor/images/no_rejoin.h"

#include "driver/conductor/core/staging.h"
#include "driver/conductor/endpoints/endpoints.h"
#include "driver/conductor/sources/matching.h"

static void tell(struct conductor *c, const struct no_rejoin_record *record,
                 enum receiver_mail_kind kind)
{
    struct endpoint *endpoint = endpoints_find(c, record->endpoint_id);
    tell_receiver(c, (struct receiver_mail){.kind = kind,
                                            .endpoint = &endpoint->receive,
                                            .stream_id = record->stream_id,
                                            .session_id = record->session_id});
}

static void remove_entry(struct conductor *c, struct topic *topic, struct no_rejoin_entry *entry)
{
    journal_forget(&c->journal, &entry->durable);
    list_remove(&topic->no_rejoin, &entry->node);
    free(entry);
}

void no_rejoin_add(struct conductor *c, const struct no_rejoin_record *record)
{
    struct topic *topic = topic_open(c, record->endpoint_id, record->stream_id);
    /* Remote senders can invent any number of sessions, so a full list forgets its oldest entry. */
    struct no_rejoin_entry *oldest = LIST_FIRST_OF(&topic->no_rejoin, struct no_rejoin_entry, node);
    if (oldest && (int64_t)topic->no_rejoin.count >= c->config->limit_images) {
        tell(c, &oldest->record, RECEIVER_FORGET_SESSION);
        remove_entry(c, topic, oldest);
    }

    struct no_rejoin_entry *entry = NEW(struct no_rejoin_entry);
    entry->record = *record;
    JOURNAL_ADD(&c->journal, entry, RECORD_NO_REJOIN, NULL);
    list_append(&topic->no_rejoin, &entry->node);
    tell(c, record, RECEIVER_BLOCK_SESSION);
}

static bool is_wanted(const struct topic *topic, int32_t session_id)
{
    LIST_EACH (struct subscription, subscription, &topic->subscriptions, topic_node) {
        if (subscription_takes_session(subscription, session_id))
            return true;
    }
    return false;
}

void no_rejoin_drop_unwanted(struct conductor *c, struct topic *topic)
{
    LIST_EACH (struct no_rejoin_entry, entry, &topic->no_rejoin, node) {
        if (!is_wanted(topic, entry->record.session_id))
            remove_entry(c, topic, entry);
    }
}
