#include "net/sealed/associations.h"

enum { MOST_ASSOCIATIONS = 65536 };
#define FINDING_INTERVAL_NS (200 * MILLISECOND_NS)

/* Two IPv6 addresses can share a key, so whoever looks one up compares the address too. */
static struct map_key address_key(const struct address *address)
{
    int64_t halves[2];
    memcpy(halves, address->bytes, sizeof halves);
    return map_key(halves[0] ^ (int64_t)address->port << 32, halves[1]);
}

struct remote *remote_find(const struct sealed_port *port, const struct address *address)
{
    struct remote *remote = map_get(&port->remotes, address_key(address));
    return remote && address_equal(&remote->address, address) ? remote : NULL;
}

struct remote *remote_find_or_add(struct sealed_port *port, const struct address *address)
{
    struct remote *remote = map_get(&port->remotes, address_key(address));
    if (UNLIKELY(!remote || !address_equal(&remote->address, address))) {
        if (remote)
            remote_remove(port, remote);
        remote = NEW(struct remote);
        remote->address = *address;
        remote->wanted_ns = NEVER_NS;
        map_put(&port->remotes, address_key(address), remote);
        list_append(&port->remote_list, &remote->node);
    }
    remote->used_ns = port->sealer->now_ns;
    return remote;
}

void remote_drop_held(struct sealed_port *port, struct remote *remote)
{
    port->sealer->held_length -= remote->held.count;
    ARRAY_FREE(&remote->held);
}

void remote_remove(struct sealed_port *port, struct remote *remote)
{
    remote_drop_held(port, remote);
    map_remove(&port->remotes, address_key(&remote->address));
    list_remove(&port->remote_list, &remote->node);
    free(remote);
}

struct association *association_add(struct sealed_port *port, const struct trusted_peer *peer,
                                    struct sealed_route route,
                                    const struct sealed_secret *const secrets[2])
{
    struct sealer *sealer = port->sealer;
    if (sealer->association_count >= MOST_ASSOCIATIONS ||
        association_find(port, secrets[1]->key_id))
        return NULL;
    struct association *association = NEW(struct association);
    association->peer = peer;
    association->address = *route.remote;
    association->local = *route.local;
    association->born_ns = association->heard_ns = sealer->now_ns;
    association->asked_ns = NEVER_NS;
    sealing_key_init(&association->sealing, secrets[0], sealer->params.epoch_datagrams);
    opening_key_init(&association->opening, secrets[1], 0, 0);
    map_put(&port->associations, map_key((int64_t)secrets[1]->key_id, 0), association);
    list_append(&port->association_list, &association->node);
    sealer->association_count++;
    return association;
}

void association_confirm(struct sealed_port *port, struct association *association)
{
    struct remote *remote = remote_find_or_add(port, &association->address);
    association->is_confirmed = true;
    remote->association = association;
    remote->wanted_ns = NEVER_NS;
    remote->busy_until_ns = remote->knock_due_ns = 0;
    sealed_port_count(port, SECURITY_HANDSHAKES);
}

void association_remove(struct sealed_port *port, struct association *association)
{
    struct remote *remote = remote_find(port, &association->address);
    if (remote && remote->association == association)
        remote->association = NULL;
    map_remove(&port->associations, map_key((int64_t)association->opening.next_secret.key_id, 0));
    list_remove(&port->association_list, &association->node);
    port->sealer->association_count--;
    sealing_key_free(&association->sealing);
    opening_key_free(&association->opening);
    free(association);
}

void association_tell(struct sealed_port *port, struct association *association,
                      const struct sealed_notice *notice)
{
    uint8_t datagram[sizeof *notice + SEALED_OVERHEAD];
    if (sealing_key_is_spent(&association->sealing))
        return;
    if (notice->type == NOTICE_PING || notice->type == NOTICE_KEY_REQUEST)
        association->asked_ns = min_i64(association->asked_ns, port->sealer->now_ns);
    sealing_key_seal(&association->sealing, SEALED_NOTICE,
                     &(struct os_span){(void *)notice, sizeof *notice}, 1, datagram);
    sealed_port_emit(port, (struct sealed_route){&association->address, &association->local},
                     datagram, sizeof datagram);
}

void sealed_port_emit(struct sealed_port *port, struct sealed_route route, const void *bytes,
                      size_t length)
{
    bool is_multicast = sealed_port_is_multicast(port);
    bool has_local = !is_multicast && route.local && route.local->family != ADDRESS_NONE;
    struct os_span span = {(void *)bytes, length};
    struct os_train train = {.destination = is_multicast ? &port->channel.group : route.remote,
                             .spans = &span,
                             .span_count = 1,
                             .local = has_local ? route.local : NULL};
    /* A refusal only reports, and clears, an ICMP error that an earlier datagram drew. */
    if (port_send(port->port.inner, &train, 1, port->sealer->now_ns).stop == OS_SEND_REFUSED)
        port_send(port->port.inner, &train, 1, port->sealer->now_ns);
}

void sealed_port_note(struct sealed_port *port, enum finding_kind kind,
                      const struct address *address, int32_t stream_id, const char *text)
{
    int64_t now_ns = port->sealer->now_ns;
    int64_t *due_ns = &port->finding_due_ns[kind - FINDING_SEALING_UNKNOWN_KEY];
    if (now_ns < *due_ns)
        return;
    *due_ns = now_ns + FINDING_INTERVAL_NS;
    struct finding finding = {.kind = (int32_t)kind,
                              .subject_id = port->channel.endpoint_id,
                              .stream_id = stream_id,
                              .address = *address};
    findings_note(port->sealer->params.findings, finding, text, now_ns, FINDING_REFRESH_NS);
}
