/* The application's own counters, and reading the driver's. */
#include "client/request.h"

struct skua_counter {
    struct client_handle handle;
    _Atomic int64_t *value;
    int32_t id;
};

static int accept_counter(struct client_handle *handle, const struct event *reply)
{
    struct skua_counter *counter = (struct skua_counter *)handle;
    counter->id = reply->counter_id;
    return client_counter_value(handle->client, counter->id, &counter->value);
}

static void describe_removal(const struct client_handle *handle, struct command *command)
{
    (void)handle;
    command->type = COMMAND_REMOVE_COUNTER;
}

static const struct handle_kind counter_kind = {
    .size = sizeof(struct skua_counter),
    .accept = accept_counter,
    .describe_removal = describe_removal,
};

static const struct handle_kind static_counter_kind = {
    .size = sizeof(struct skua_counter),
    .accept = accept_counter,
};

static int add_counter(struct skua_client *client, struct client_request *request, const void *key,
                       size_t key_length, struct skua_counter **counter)
{
    *counter = NULL;
    if (key_length > COUNTER_KEY_CAPACITY || request->command.label.length > COUNTER_LABEL_CAPACITY)
        return failure(
            SKUA_ERROR_USAGE,
            "the counter has a key of %zu bytes and a label of %d; the most are %d and %d",
            key_length, request->command.label.length, COUNTER_KEY_CAPACITY,
            COUNTER_LABEL_CAPACITY);
    request->command.key = (struct field){key, key ? (int32_t)key_length : 0};
    bool is_static = request->command.type == COMMAND_ADD_STATIC_COUNTER;
    request->reply_type = is_static ? EVENT_STATIC_COUNTER : EVENT_COUNTER_READY;
    struct client_handle *handle;
    int rc = handle_new(client, is_static ? &static_counter_kind : &counter_kind, "",
                        request->flags, SKUA_NO_WAIT, &handle);
    if (rc == SKUA_OK && (rc = handle_request(handle, request)) == SKUA_OK)
        *counter = (struct skua_counter *)handle;
    return rc;
}

int skua_counter_add(struct skua_client *client, int32_t type_id, const void *key,
                     size_t key_length, const char *label, unsigned flags,
                     struct skua_counter **counter)
{
    struct client_request request = {
        .command.type = COMMAND_ADD_COUNTER,
        .command.counter_type_id = type_id,
        .command.label = field_of(label),
        .flags = flags,
    };
    return add_counter(client, &request, key, key_length, counter);
}

int skua_counter_add_static(struct skua_client *client, int32_t type_id, int64_t registration_id,
                            const void *key, size_t key_length, const char *label, unsigned flags,
                            struct skua_counter **counter)
{
    struct client_request request = {
        .command.type = COMMAND_ADD_STATIC_COUNTER,
        .command.counter_type_id = type_id,
        .command.registration_id = registration_id,
        .command.label = field_of(label),
        .flags = flags,
    };
    return add_counter(client, &request, key, key_length, counter);
}

int skua_counter_ready(const struct skua_counter *counter)
{
    return handle_status(&counter->handle);
}

void skua_counter_close(struct skua_counter *counter)
{
    if (counter)
        handle_close(&counter->handle);
}

int32_t skua_counter_id(const struct skua_counter *counter)
{
    return handle_is_ready(&counter->handle) ? counter->id : COUNTER_NONE;
}

int64_t skua_counter_get(const struct skua_counter *counter)
{
    return handle_is_ready(&counter->handle) ? counter_get(counter->value) : 0;
}

void skua_counter_set(struct skua_counter *counter, int64_t value)
{
    if (handle_is_ready(&counter->handle))
        counter_set(counter->value, value);
}

int64_t skua_counter_increment(struct skua_counter *counter, int64_t amount)
{
    if (!handle_is_ready(&counter->handle))
        return 0;
    return (int64_t)((uint64_t)counter_add_shared(counter->value, amount) + (uint64_t)amount);
}

void skua_client_visit_counters(const struct skua_client *client,
                                bool (*visit)(void *context, const struct skua_counter_info *info),
                                void *context)
{
    struct counter_info found;
    for (int32_t id = 0; counters_next(client_counters(client), id, &found); id = found.id + 1) {
        struct skua_counter_info info = {
            .id = found.id,
            .type_id = found.type_id,
            .value = found.value,
            .registration_id = found.registration_id,
            .owner_id = found.owner_id,
            .reference_id = found.reference_id,
            .key = found.key.bytes,
            .label = found.label,
        };
        if (!visit(context, &info))
            return;
    }
}

int skua_client_read_counter(const struct skua_client *client, int32_t counter_id, int64_t *value)
{
    if (counters_state(client_counters(client), counter_id) != COUNTER_ALLOCATED)
        return failure(SKUA_ERROR_USAGE, "counter %d is not in use", counter_id);
    *value = counter_get(counters_value(client_counters(client), counter_id));
    return SKUA_OK;
}
