#include "client/client.h"

#include "base/text.h"
#include "os/poller.h"

const char *skua_version(void)
{
    return SKUA_VERSION;
}

void client_report(struct skua_client *client, int result)
{
    if (client->options.on_error)
        client->options.on_error(client->options.error_context, result, skua_last_error());
}

void client_wake(struct skua_client *client)
{
    if (atomic_exchange(&client->dozing, false))
        os_waker_ring(client->waker);
}

int skua_client_status(const struct skua_client *client)
{
    return client->lost ? failure(SKUA_ERROR_CLOSED, "%s", client->lost_reason) : SKUA_OK;
}

int64_t skua_client_id(const struct skua_client *client)
{
    return client->connection.client_id;
}

int client_counter_value(const struct skua_client *client, int32_t id, _Atomic int64_t **value)
{
    if (!counters_has_id(client_counters(client), id))
        return failure(SKUA_ERROR_SYSTEM, "the driver named counter %d, which cannot exist", id);
    *value = counters_value(client_counters(client), id);
    return SKUA_OK;
}

static bool is_active_address(const struct counter_info *info, int32_t status_counter_id)
{
    return info->type_id == COUNTER_TYPE_LOCAL_ADDRESS && info->value == CHANNEL_STATUS_ACTIVE &&
           info->key.address.status_counter_id == status_counter_id;
}

int client_local_address(const struct skua_client *client, int32_t status_counter_id, int index,
                         char address[SKUA_ADDRESS_CAPACITY])
{
    const struct counters *counters = client_counters(client);
    address[0] = '\0';
    if (!counters_has_id(counters, status_counter_id) ||
        counter_get(counters_value(counters, status_counter_id)) != CHANNEL_STATUS_ACTIVE)
        return 0;
    struct counter_info info;
    for (int32_t id = 0; counters_next(counters, id, &info); id = info.id + 1) {
        if (is_active_address(&info, status_counter_id) && index-- == 0) {
            const struct counter_address_key *key = &info.key.address;
            text_copy(address, SKUA_ADDRESS_CAPACITY, key->address,
                      (size_t)clamp_i64(key->address_length, 0, sizeof key->address));
            return 1;
        }
    }
    return 0;
}
