#include "driver/conductor/clients/user_counters.h"

#include "driver/conductor/core/staging.h"

void user_counter_attach(struct conductor *c, const struct user_counter_record *record)
{
    struct user_counter *counter = NEW(struct user_counter);
    counter->record = *record;
    JOURNAL_ADD(&c->journal, counter, RECORD_COUNTER, NULL);
    index_put(&c->index.user_counters, record->id, counter);
    if (!record->is_static) {
        counter->client = clients_find(c, record->client_id);
        list_append(&counter->client->counters, &counter->node);
    }
}

void user_counter_remove(struct conductor *c, struct user_counter *counter)
{
    stage_event(c, &(struct event){.type = EVENT_COUNTER_UNAVAILABLE,
                                   .id = counter->record.id,
                                   .counter_id = counter->record.counter_id});
    counter_retire(c, counter->record.counter_id);
    journal_forget(&c->journal, &counter->durable);
    index_remove(&c->index.user_counters, counter->record.id, counter);
    list_remove(&counter->client->counters, &counter->node);
    free(counter);
}
