#include "driver/conductor/blocks.h"

#include "driver/conductor/endpoints.h"
#include "driver/conductor/subscriptions.h"

static void tell(struct conductor *c, const struct block_record *record,
                 enum receiver_message_kind kind)
{
    struct endpoint *endpoint = index_get(c, INDEX_ENDPOINT, record->endpoint_id);
    tell_receiver(c, (struct receiver_message){.kind = kind,
                                               .endpoint = &endpoint->receive,
                                               .stream_id = record->stream_id,
                                               .session_id = record->session_id});
}

static void block_remove(struct conductor *c, struct topic *topic, struct block *block)
{
    journal_forget(&c->journal, &block->durable);
    list_remove(&topic->blocks, &block->node);
    free(block);
}

void block_attach(struct conductor *c, const struct block_record *record)
{
    struct topic *topic = topic_open(c, record->endpoint_id, record->stream_id);
    /* Senders can make up sessions without end, so the oldest is forgiven. */
    struct block *oldest = LIST_FIRST_OF(&topic->blocks, struct block, node);
    if (oldest && (int64_t)topic->blocks.count >= c->config->limit_images) {
        tell(c, &oldest->record, RECEIVER_FORGET_SESSION);
        block_remove(c, topic, oldest);
    }

    struct block *block = NEW(struct block);
    block->record = *record;
    JOURNAL_ADD(&c->journal, block, RECORD_BLOCK, NULL);
    list_append(&topic->blocks, &block->node);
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

void blocks_drop_unwanted(struct conductor *c, struct topic *topic)
{
    LIST_EACH (struct block, block, &topic->blocks, node) {
        if (!is_wanted(topic, block->record.session_id))
            block_remove(c, topic, block);
    }
}
