#include "driver/conductor/user_counters.h"

#include "driver/conductor/transaction.h"

#include <inttypes.h>

void user_counter_attach(struct conductor *c, const struct user_counter_record *record)
{
    struct user_counter *counter = NEW(struct user_counter);
    counter->record = *record;
    JOURNAL_ADD(&c->journal, counter, RECORD_COUNTER, NULL);
    index_put(c, INDEX_USER_COUNTER, record->id, counter);
    if (!record->is_static) {
        counter->client = index_get(c, INDEX_CLIENT, record->client_id);
        list_append(&counter->client->counters, &counter->node);
    }
}

/* Returns the counter's id, or a negative value. */
static int32_t create(struct conductor *c, const struct command *command, bool is_static,
                      struct error *err)
{
    struct counter_params params = {.type_id = command->counter_type_id,
                                    .registration_id = is_static ? command->registration_id
                                                                 : command->correlation_id,
                                    .owner_id = is_static ? COUNTER_NO_OWNER : command->client_id};
    counter_params_raw(&params, command->key.data, command->key.length, command->label.data,
                       command->label.length);
    struct user_counter_record record = {.id = command->correlation_id,
                                         .client_id = command->client_id,
                                         .counter_id = counter_create(c, &params, err),
                                         .is_static = is_static};
    if (record.counter_id >= 0)
        user_counter_attach(c, &record);
    return record.counter_id;
}

int user_counters_add(struct conductor *c, const struct command *command, struct error *err)
{
    int32_t id = create(c, command, false, err);
    if (id < 0)
        return -1;
    stage_event(c, &(struct event){.type = EVENT_COUNTER_READY,
                                   .id = command->correlation_id,
                                   .counter_id = id});
    return 0;
}

int user_counters_add_static(struct conductor *c, const struct command *command, struct error *err)
{
    const struct counters *counters = &c->cnc->counters;
    int32_t id = counters_find(counters, command->counter_type_id, command->registration_id);
    if (id == COUNTER_NONE)
        id = create(c, command, true, err);
    else if (counter_get(&counters->records[id].owner_id) != COUNTER_NO_OWNER)
        return error_set(err, 0,
                         "cannot add static counter, because a non-static counter exists "
                         "(counterId=%d) for typeId=%d and "
                         "registrationId=%" PRId64 "; choose another registration id",
                         id, command->counter_type_id, command->registration_id);
    if (id < 0)
        return -1;
    stage_event(c, &(struct event){.type = EVENT_STATIC_COUNTER,
                                   .id = command->correlation_id,
                                   .counter_id = id});
    return 0;
}

void user_counter_remove(struct conductor *c, struct user_counter *counter)
{
    stage_event(c, &(struct event){.type = EVENT_COUNTER_UNAVAILABLE,
                                   .id = counter->record.id,
                                   .counter_id = counter->record.counter_id});
    counter_retire(c, counter->record.counter_id);
    journal_forget(&c->journal, &counter->durable);
    index_remove(c, INDEX_USER_COUNTER, counter->record.id, counter);
    list_remove(&counter->client->counters, &counter->node);
    free(counter);
}

int user_counters_remove(struct conductor *c, const struct command *command, struct error *err)
{
    struct user_counter *counter = index_get(c, INDEX_USER_COUNTER, command->registration_id);
    if (!counter || !counter->client || counter->record.client_id != command->client_id)
        return error_refuse(err, ERROR_UNKNOWN_COUNTER,
                            "unknown counter: client %" PRId64
                            " has none with registration id %" PRId64,
                            command->client_id, command->registration_id);
    stage_success(c, command->correlation_id);
    user_counter_remove(c, counter);
    return 0;
}
