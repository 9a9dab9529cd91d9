#include "net/sealed/rights.h"

#include "net/sealed/associations.h"
#include "net/sealed/channel.h"
#include "wire/control.h"
#include "wire/data.h"

enum { MOST_CLAIMS = 131072 };

bool stream_ids_of(const void *bytes, size_t length, struct stream_ids *ids)
{
    int type = wire_type_of(bytes, length);
    size_t offset = wire_type_is_data(type) || type == WIRE_SETUP
                        ? offsetof(struct wire_data, session_id)
                        : offsetof(struct wire_nak, session_id);
    if (!wire_type_is_known(type) || type == WIRE_RES || length < offset + sizeof *ids)
        return false;
    memcpy(ids, (const uint8_t *)bytes + offset, sizeof *ids);
    return true;
}

/* Returns false if the frame has no receiver id. */
static bool receiver_id_of(const uint8_t *bytes, size_t length, int64_t *receiver_id)
{
    int type = wire_type_of(bytes, length);
    size_t offset = type == WIRE_SM     ? offsetof(struct wire_sm, receiver_id)
                    : type == WIRE_ERR  ? offsetof(struct wire_err, receiver_id)
                    : type == WIRE_RTTM ? offsetof(struct wire_rttm, receiver_id)
                                        : 0;
    if (offset == 0 || length < offset + sizeof *receiver_id)
        return false;
    memcpy(receiver_id, bytes + offset, sizeof *receiver_id);
    /* A refusal notice is an RTTM without a receiver id. */
    return type != WIRE_RTTM || *receiver_id != 0;
}

static bool deny(struct sealed_port *port, const struct trusted_peer *peer,
                 const struct address *address, int32_t stream_id)
{
    sealed_port_count(port, SECURITY_DENIALS);
    sealed_port_note(port, FINDING_SEALING_NO_RIGHT, address, stream_id, peer->name);
    return false;
}

static bool may(const struct sealed_port *port, const struct trusted_peer *peer,
                const struct address *address, int32_t stream_id, bool on_any_stream)
{
    enum peer_action action = port->channel.role == CHANNEL_SENDER ? PEER_SUBSCRIBE : PEER_PUBLISH;
    uint16_t port_number = sealed_channel_port_number(port, address);
    return on_any_stream ? peer_may_any(peer, action, port_number)
                         : peer_may(peer, action, stream_id, port_number);
}

static bool is_reserved_for_another(const struct claim *held, const struct trusted_peer *peer)
{
    return held && held->reserved_tag != 0 && (!peer || peer->tag != held->reserved_tag);
}

bool rights_are_listed(const struct sealed_port *port, const struct trusted_peer *peer,
                       const struct address *address, struct stream_ids ids)
{
    return may(port, peer, address, ids.stream_id, false);
}

bool rights_allow(struct sealed_port *port, const struct trusted_peer *peer,
                  const struct address *address, struct stream_ids ids)
{
    const struct claim *held =
        port->channel.is_response ? map_get(&port->claims, stream_key(ids)) : NULL;
    return (rights_are_listed(port, peer, address, ids) && !is_reserved_for_another(held, peer)) ||
           deny(port, peer, address, ids.stream_id);
}

static struct claim *add_claim(struct sealed_port *port, struct map_key key)
{
    struct claim *held = NEW(struct claim);
    held->key = key;
    map_put(&port->claims, key, held);
    list_append(&port->claim_list, &held->node);
    return held;
}

static void remove_claim(struct sealed_port *port, struct claim *held)
{
    if (held->reserved_tag == 0)
        shares_remove(&port->claim_shares, held->maker_tag);
    map_remove(&port->claims, held->key);
    list_remove(&port->claim_list, &held->node);
    free(held);
}

/* Makes or renews a claim. Returns false if another peer has it, or this one has too many. */
static bool claim(struct sealed_port *port, struct map_key key, const struct trusted_peer *peer,
                  const struct address *source)
{
    struct claim *held = map_get(&port->claims, key);
    if (UNLIKELY(!held)) {
        uint64_t maker_tag = peer ? peer->tag : 0;
        if (!shares_have_room(&port->claim_shares, maker_tag, MOST_CLAIMS))
            return false;
        held = add_claim(port, key);
        held->maker_tag = maker_tag;
        shares_add(&port->claim_shares, maker_tag);
    }
    if (UNLIKELY((held->peer && held->peer != peer) || is_reserved_for_another(held, peer)))
        return false;
    held->peer = peer;
    held->source = *source;
    held->heard_ns = port->sealer->now_ns;
    return true;
}

static bool has_claims(struct sealed_port *port, const struct trusted_peer *peer,
                       const struct address *source, struct stream_ids ids, const uint8_t *bytes,
                       size_t length)
{
    if (port->channel.role == CHANNEL_RECEIVER)
        return claim(port, stream_key(ids), peer, source);
    int64_t receiver_id;
    bool names_stream = ids.session_id != 0 || ids.stream_id != 0;
    return (!receiver_id_of(bytes, length, &receiver_id) ||
            claim(port, receiver_key(receiver_id), peer, source)) &&
           (!port->channel.is_response || !names_stream ||
            claim(port, stream_key(ids), peer, source));
}

bool rights_admit(struct sealed_port *port, const struct trusted_peer *peer,
                  const struct address *source, const uint8_t *bytes, size_t length)
{
    struct stream_ids ids;
    if (port->channel.role == CHANNEL_GOSSIP)
        return true;
    if (!stream_ids_of(bytes, length, &ids)) {
        sealed_port_count(port, SECURITY_BAD_DATAGRAMS);
        return false;
    }
    /* A status message without ids only enrols a destination, which then gets what it has a right
     * to. */
    bool only_enrols = ids.session_id == 0 && ids.stream_id == 0 &&
                       wire_type_of(bytes, length) == WIRE_SM &&
                       (bytes[offsetof(struct wire_header, flags)] & WIRE_SM_SEND_SETUP);
    return (may(port, peer, source, ids.stream_id, only_enrols) &&
            has_claims(port, peer, source, ids, bytes, length)) ||
           deny(port, peer, source, ids.stream_id);
}

void claims_note_plain(struct sealed_port *port, const struct address *source, const uint8_t *bytes,
                       size_t length)
{
    struct stream_ids ids;
    if (stream_ids_of(bytes, length, &ids))
        claim(port, stream_key(ids), NULL, source);
}

void claims_restore(struct sealed_port *port, struct map_key key, const struct trusted_peer *peer,
                    const struct address *source)
{
    claim(port, key, peer, source);
}

void claims_reserve(struct sealed_port *port, struct stream_ids ids, uint64_t peer_tag)
{
    /* Another peer may have guessed the session, and asked for it before it was made. */
    struct claim *earlier = map_get(&port->claims, stream_key(ids));
    if (earlier)
        remove_claim(port, earlier);
    if (peer_tag != 0)
        add_claim(port, stream_key(ids))->reserved_tag = peer_tag;
}

void claims_forget_peers(struct sealed_port *port)
{
    LIST_EACH (struct claim, held, &port->claim_list, node) {
        if (held->reserved_tag == 0)
            remove_claim(port, held);
        else
            held->peer = NULL;
    }
}

void claims_expire(struct sealed_port *port, int64_t oldest_ns)
{
    LIST_EACH (struct claim, held, &port->claim_list, node) {
        if (oldest_ns == NEVER_NS || (held->heard_ns < oldest_ns && held->reserved_tag == 0))
            remove_claim(port, held);
    }
}
