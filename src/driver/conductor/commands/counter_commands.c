#include "driver/conductor/commands/counter_commands.h"

#include "driver/conductor/clients/user_counters.h"
#include "driver/conductor/core/staging.h"

#include <inttypes.h>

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

int counter_commands_add(struct conductor *c, const struct command *command, struct error *err)
{
    int32_t id = create(c, command, false, err);
    if (id < 0)
        return -1;
    stage_event(c, &(struct event){.type = EVENT_COUNTER_READY,
                                   .id = command->correlation_id,
                                   .counter_id = id});
    return 0;
}

int counter_commands_add_static(struct conductor *c, const struct command *command,
                                struct error *err)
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

int counter_commands_remove(struct conductor *c, const struct command *command, struct error *err)
{
    struct user_counter *counter = user_counters_find(c, command->registration_id);
    if (!counter || !counter->client || counter->record.client_id != command->client_id)
        return error_refuse(err, ERROR_UNKNOWN_COUNTER,
                            "unknown counter: client %" PRId64
                            " has none with registration id %" PRId64,
                            command->client_id, command->registration_id);
    stage_success(c, command->correlation_id);
    user_counter_remove(c, counter);
    return 0;
}
