#include "driver/receiver/image/senders.h"

#include "base/memory.h"

struct sender_host *senders_hold(struct senders *senders, const struct address *address)
{
    struct map_key key = map_key_of_bytes(address->bytes, sizeof address->bytes);
    struct sender_host *host = map_get(&senders->hosts, key);
    if (!host) {
        host = NEW(struct sender_host);
        host->key = key;
        map_put(&senders->hosts, key, host);
    }
    host->hold_count++;
    return host;
}

void senders_release(struct senders *senders, struct sender_host *host)
{
    if (--host->hold_count == 0)
        free(map_remove(&senders->hosts, host->key));
}

struct sender_host *senders_join(struct senders *senders, const struct address *address)
{
    struct sender_host *host = senders_hold(senders, address);
    host->busy_count++;
    return host;
}

void senders_leave(struct senders *senders, struct sender_host *host)
{
    host->busy_count--;
    senders_release(senders, host);
}

int32_t senders_busy_count(const struct sender_host *host)
{
    return host ? host->busy_count : 1;
}
