#include "driver/receiver/image/senders.h"

#include "base/memory.h"

struct sender_host {
    struct map_key key;
    int32_t busy_count;
};

struct sender_host *senders_join(struct senders *senders, const struct address *address)
{
    struct map_key key = map_key_of_bytes(address->bytes, sizeof address->bytes);
    struct sender_host *host = map_get(&senders->hosts, key);
    if (!host) {
        host = NEW(struct sender_host);
        host->key = key;
        map_put(&senders->hosts, key, host);
    }
    host->busy_count++;
    return host;
}

void senders_leave(struct senders *senders, struct sender_host *host)
{
    if (--host->busy_count == 0)
        free(map_remove(&senders->hosts, host->key));
}

int32_t senders_busy_count(const struct sender_host *host)
{
    return host ? host->busy_count : 1;
}
