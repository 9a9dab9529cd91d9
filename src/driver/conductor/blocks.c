#include "driver/conductor/blocks.h"

#include "driver/conductor/endpoints.h"
#include "driver/conductor/subscriptions.h"

void block_attach(struct conductor *c, const struct block_record *record)
{
    struct endpoint *endpoint = index_get(c, INDEX_ENDPOINT, record->endpoint_id);
    struct block *block = NEW(struct block);
    block->record = *record;
    JOURNAL_ADD(&c->journal, block, RECORD_BLOCK, NULL);
    list_append(&topic_open(c, record->endpoint_id, record->stream_id)->blocks, &block->node);
    tell_receiver(c, (struct receiver_message){.kind = RECEIVER_BLOCK_SESSION,
                                               .channel = &endpoint->receive,
                                               .stream_id = record->stream_id,
                                               .session_id = record->session_id});
}

static bool is_wanted(const struct topic *topic, int32_t session_id)
{
    LIST_EACH (struct subscription, subscription, &topic->subscriptions, topic_node) {
        if (subscription_takes_session(subscription, session_id))
            return true;
    }
    return false;
}

void blocks_drop_unwanted(struct conductor *c, struct topic *topic)
{
    LIST_EACH (struct block, block, &topic->blocks, node) {
        if (is_wanted(topic, block->record.session_id))
            continue;
        journal_forget(&c->journal, &block->durable);
        list_remove(&topic->blocks, &block->node);
        free(block);
    }
}
