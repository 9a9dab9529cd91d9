#include "net/sealed/associations.h"

#include "os/names.h"

enum { MOST_ASSOCIATIONS = 65536, MOST_INTERFACES = 256 };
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

static bool is_own_address(const struct address *address)
{
    if (address_is_loopback(address))
        return true;
    struct os_interface interfaces[MOST_INTERFACES];
    struct error ignored;
    int32_t count = os_interfaces(interfaces, MOST_INTERFACES, &ignored);
    for (int32_t i = 0; i < count; i++) {
        if (address_same_host(&interfaces[i].address, address))
            return true;
    }
    return false;
}

static bool may_be_at(const struct sealed_port *port, const struct trusted_peer *peer,
                      const struct address *address)
{
    /* A driver trusts its own key unlisted, but only at its own addresses. Otherwise the network
     * could turn a stream that it sends to another host back into its own subscriptions. */
    return peer->line == 0 ? is_own_address(address)
                           : peer_list_allows_at(&port->sealer->peers->list, peer, address);
}

const struct peer_key *association_trusted_key(const struct sealed_port *port,
                                               const struct fingerprint *fingerprint,
                                               const struct address *address)
{
    const struct peer_key *key = sealed_port_listed_key(port, fingerprint);
    return key && may_be_at(port, key->peer, address) ? key : NULL;
}

struct association *association_add(struct sealed_port *port, const struct peer_key *key,
                                    struct sealed_route route, uint64_t key_id)
{
    struct sealer *sealer = port->sealer;
    if (!shares_have_room(&sealer->association_shares, key->peer->tag, MOST_ASSOCIATIONS) ||
        association_find(port, key_id))
        return NULL;
    struct association *association = NEW(struct association);
    association->key = key;
    association->address = *route.remote;
    association->local = *route.local;
    association->heard_ns = sealer->now_ns;
    association->renewal_ns = sealer_renewal_ns(sealer, key_id);
    association->asked_ns = association->expiry_ns = NEVER_NS;
    map_put(&port->associations, map_key((int64_t)key_id, 0), association);
    list_append(&port->association_list, &association->node);
    shares_add(&sealer->association_shares, key->peer->tag);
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
    shares_remove(&port->sealer->association_shares, association->key->peer->tag);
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
