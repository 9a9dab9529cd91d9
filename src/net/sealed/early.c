#include "net/sealed/early.h"

#include "net/sealed/associations.h"

/* The most bytes that wait for one key and for all of an agent's keys, and the most keys for which
 * one port waits. */
enum { MOST_EARLY = 8 * MIB, MOST_EARLY_IN_ALL = 32 * MIB, MOST_AWAITED_KEYS = 8192 };

void early_keep(struct sealed_port *port, const struct address *source, uint64_t key_id,
                const uint8_t *datagram, size_t length)
{
    struct sealer *sealer = port->sealer;
    const struct remote *remote = remote_find(port, source);
    if (!remote || !remote->association)
        return;
    struct map_key key = sealed_source_key(key_id, source);
    struct early_datagrams *early = map_get(&port->early, key);
    if (!early) {
        if (port->early_list.count >= MOST_AWAITED_KEYS)
            return;
        early = NEW(struct early_datagrams);
        early->key = key;
        early->first_ns = sealer->now_ns;
        map_put(&port->early, key, early);
        list_append(&port->early_list, &early->node);
    }
    early->last_ns = sealer->now_ns;
    if (sealer->now_ns - early->first_ns > EARLY_HOLD_NS || early->bytes.count >= MOST_EARLY ||
        sealer->early_length >= MOST_EARLY_IN_ALL)
        return;
    bytes_append(&early->bytes, &length, sizeof length);
    bytes_append(&early->bytes, datagram, length);
    sealer->early_length += sizeof length + length;
}

static void drop_datagrams(struct sealed_port *port, struct early_datagrams *early)
{
    port->sealer->early_length -= early->bytes.count;
    ARRAY_FREE(&early->bytes);
}

void early_free(struct sealed_port *port, struct early_datagrams *early)
{
    drop_datagrams(port, early);
    free(early);
}

static struct early_datagrams *take_out(struct sealed_port *port, struct early_datagrams *early)
{
    map_remove(&port->early, early->key);
    list_remove(&port->early_list, &early->node);
    return early;
}

void early_release(struct sealed_port *port, const struct address *source, uint64_t key_id)
{
    struct early_datagrams *early = map_get(&port->early, sealed_source_key(key_id, source));
    if (early && early->bytes.count > 0)
        list_append(&port->released, &take_out(port, early)->node);
    else if (early)
        early_free(port, take_out(port, early));
}

bool early_next(const struct early_datagrams *early, size_t *cursor, struct os_span *datagram)
{
    if (*cursor >= early->bytes.count)
        return false;
    memcpy(&datagram->length, early->bytes.items + *cursor, sizeof datagram->length);
    datagram->base = early->bytes.items + *cursor + sizeof datagram->length;
    *cursor += sizeof datagram->length + datagram->length;
    return true;
}

/* A key that is refused stays on the list for as long as its stream goes on, so that the stream
 * takes no more room. */
void early_tend(struct sealed_port *port)
{
    int64_t oldest_ns = port->sealer->now_ns - EARLY_HOLD_NS;
    LIST_EACH (struct early_datagrams, early, &port->early_list, node) {
        if (early->last_ns < oldest_ns)
            early_free(port, take_out(port, early));
        else if (early->first_ns < oldest_ns)
            drop_datagrams(port, early);
    }
}

void early_forget_all(struct sealed_port *port)
{
    LIST_EACH (struct early_datagrams, early, &port->early_list, node)
        early_free(port, take_out(port, early));
}
