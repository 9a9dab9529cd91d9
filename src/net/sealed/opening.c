#include "net/sealed/opening.h"

#include "net/sealed/associations.h"
#include "net/sealed/early.h"
#include "net/sealed/groups.h"
#include "net/sealed/handshake.h"
#include "net/sealed/knocks.h"
#include "net/sealed/sealing.h"

enum { NOT_FOR_AGENT = -1 };

/* One datagram on its way in. The functions that take it return the length that they have left in
 * `plain` for the agent, or NOT_FOR_AGENT. */
struct sealed_arrival {
    struct sealed_route route;
    const uint8_t *bytes;
    size_t length;
    struct sealed_header header;
    uint8_t *plain;
};

static int32_t take_plain(struct sealed_port *port, const struct sealed_arrival *in)
{
    sealed_port_count(port, SECURITY_PLAIN_DATAGRAMS);
    if (port->sealer->params.security->mode == SECURITY_REQUIRE) {
        sealed_port_note(port, FINDING_SEALING_PLAIN_PEER, in->route.remote, 0, NULL);
        return NOT_FOR_AGENT;
    }
    if (sealed_port_is_multicast(port) && port->channel.role == CHANNEL_RECEIVER)
        claims_note_plain(port, in->route.remote, in->bytes, in->length);
    memcpy(in->plain, in->bytes, in->length);
    return (int32_t)in->length;
}

static enum open_result open_with(const struct sealed_port *port, struct opening_key *key,
                                  const struct sealed_arrival *in)
{
    enum open_result result = opening_key_open(key, &in->header, in->bytes, in->length, in->plain);
    if (UNLIKELY(result == OPEN_FORGED || result == OPEN_REPLAYED))
        sealed_port_count(port, result == OPEN_FORGED ? SECURITY_BAD_DATAGRAMS : SECURITY_REPLAYS);
    return result;
}

/* A knock must not be longer than the datagram that has drawn it, or a forger could use us to
 * amplify a flood. */
static bool may_draw_knock(const struct sealed_arrival *in)
{
    return in->length >= sizeof(struct sealed_greeting);
}

static int32_t take_group(struct sealed_port *port, const struct sealed_arrival *in)
{
    if (!sealed_port_is_multicast(port) || port->channel.role != CHANNEL_RECEIVER)
        return NOT_FOR_AGENT;
    struct group_key *group = group_find(port, in->header.key_id, in->route.remote);
    /* A copy from another address would steer the agent's idea of the stream's source. */
    if (group && !address_equal(&group->source, in->route.remote))
        return NOT_FOR_AGENT;
    enum open_result result = group ? open_with(port, &group->opening, in) : OPEN_NO_KEY;
    if (UNLIKELY(result == OPEN_NO_KEY) && may_draw_knock(in)) {
        group_ask(port, in->route, in->header.key_id);
        early_keep(port, in->route.remote, in->header.key_id, in->bytes, in->length);
    }
    if (UNLIKELY(result != OPENED))
        return NOT_FOR_AGENT;

    /* Every member has the key, so it opens the one stream for which it was granted and no other.
     */
    size_t length = in->length - SEALED_OVERHEAD;
    struct stream_ids ids;
    group->used_ns = port->sealer->now_ns;
    bool is_own =
        stream_ids_of(in->plain, length, &ids) && memcmp(&ids, &group->ids, sizeof ids) == 0;
    return is_own && rights_admit(port, group->sender->peer, &group->source, in->plain, length)
               ? (int32_t)length
               : NOT_FOR_AGENT;
}

/* A notice may be longer than we know, and one of an unknown type is ignored. */
static void take_notice(struct sealed_port *port, struct association *association,
                        const struct sealed_arrival *in)
{
    struct sealed_notice notice = {0};
    if (in->length - SEALED_OVERHEAD >= sizeof notice)
        memcpy(&notice, in->plain, sizeof notice);
    explicit_bzero(in->plain, in->length - SEALED_OVERHEAD);
    bool is_multicast = sealed_port_is_multicast(port);
    if (notice.type == NOTICE_PING)
        association_tell(port, association, &(struct sealed_notice){.type = NOTICE_PONG});
    else if (notice.type == NOTICE_KEY_REQUEST && is_multicast &&
             port->channel.role == CHANNEL_SENDER)
        group_on_request(port, association, &notice);
    else if (notice.type == NOTICE_KEY_GRANT && is_multicast &&
             port->channel.role == CHANNEL_RECEIVER)
        group_on_grant(port, association, &notice);
    explicit_bzero(&notice, sizeof notice);
}

static int32_t take_associated(struct sealed_port *port, const struct sealed_arrival *in)
{
    struct association *association = association_find(port, in->header.key_id);
    /* Only a handshake moves an association to another address. */
    bool is_known = association && address_equal(&association->address, in->route.remote);
    enum open_result result = is_known ? open_with(port, &association->opening, in) : OPEN_NO_KEY;
    /* On a group, a datagram under an unknown key is as a rule meant for another member. */
    if (UNLIKELY(result == OPEN_NO_KEY) && !sealed_port_is_multicast(port) && may_draw_knock(in))
        knock_in_reply(port, in->route);
    if (UNLIKELY(result != OPENED))
        return NOT_FOR_AGENT;

    association->heard_ns = port->sealer->now_ns;
    association->asked_ns = NEVER_NS;
    if (UNLIKELY(!association->is_confirmed)) {
        association_confirm(port, association);
        sealing_release_held(port, &association->address);
    }
    if (in->header.kind == SEALED_NOTICE) {
        take_notice(port, association, in);
        return NOT_FOR_AGENT;
    }
    size_t length = in->length - SEALED_OVERHEAD;
    return rights_admit(port, association->key->peer, &association->address, in->plain, length)
               ? (int32_t)length
               : NOT_FOR_AGENT;
}

static int32_t take(struct sealed_port *port, struct sealed_arrival *in)
{
    if (UNLIKELY(in->length < sizeof in->header ||
                 in->bytes[offsetof(struct sealed_header, version)] != SEALED_VERSION))
        return take_plain(port, in);
    memcpy(&in->header, in->bytes, sizeof in->header);
    uint8_t kind = in->length > SEALED_OVERHEAD ? in->header.kind : 0;
    if (kind == SEALED_FRAME || kind == SEALED_NOTICE)
        return take_associated(port, in);
    if (kind == SEALED_GROUP)
        return take_group(port, in);
    if (kind < SEALED_KNOCK || kind > SEALED_PIECE) {
        sealed_port_count(port, SECURITY_BAD_DATAGRAMS);
        return NOT_FOR_AGENT;
    }
    handshake_receive(port, in->route, in->bytes, in->length);
    return NOT_FOR_AGENT;
}

/* Opens a train into one slot, or into several if its plain datagrams differ in length. It returns
 * where the next may go. */
static uint8_t *take_train(struct sealed_port *port, const struct os_slot *train, uint8_t *plain)
{
    struct sealer *sealer = port->sealer;
    struct os_slot *open_slot = NULL;
    int32_t each = train->segment_length > 0 ? train->segment_length : train->length;
    for (int32_t offset = 0; offset < train->length; offset += each) {
        struct sealed_arrival in = {.route = {&train->source, &train->local},
                                    .bytes = (const uint8_t *)train->spans->base + offset,
                                    .length = (size_t)min_i32(each, train->length - offset),
                                    .plain = plain};
        int32_t length = take(port, &in);
        if (length == NOT_FOR_AGENT)
            continue;
        if (!open_slot || length != open_slot->segment_length) {
            ARRAY_PUSH(&sealer->plain_slots, *train);
            ARRAY_PUSH(&sealer->plain_spans, (struct os_span){plain, 0});
            open_slot = &sealer->plain_slots.items[sealer->plain_slots.count - 1];
            open_slot->length = 0;
            open_slot->segment_length = length;
        }
        open_slot->length += length;
        plain += length;
    }
    return plain;
}

/* Opens the datagrams that have waited for a key, ahead of any later ones under it. They get a
 * buffer of their own, since they may be more than one read can bring. */
static void take_early(struct sealed_port *port, struct early_datagrams *early,
                       const struct os_slot *grant)
{
    uint8_t *plain = memory_resize(NULL, early->bytes.count);
    ARRAY_PUSH(&port->sealer->early_buffers, plain);
    struct os_span datagram;
    struct os_slot train = *grant;
    train.spans = &datagram;
    for (size_t at = 0; early_next(early, &at, &datagram);) {
        train.length = train.segment_length = (int32_t)datagram.length;
        plain = take_train(port, &train, plain);
    }
    early_free(port, early);
}

void opening_free_early_buffers(struct sealer *sealer)
{
    ARRAY_EACH (uint8_t *, buffer, &sealer->early_buffers)
        free(*buffer);
    ARRAY_FREE(&sealer->early_buffers);
}

struct port_received opening_receive(struct sealed_port *port, struct port_received below)
{
    struct sealer *sealer = port->sealer;
    uint8_t *plain = sealer->plain_buffer;
    sealer->plain_slots.count = sealer->plain_spans.count = 0;
    if (UNLIKELY(sealer->early_buffers.count > 0))
        opening_free_early_buffers(sealer);
    for (int32_t i = 0; i < below.count; i++) {
        if (below.slots[i].truncated)
            sealed_port_count(port, SECURITY_BAD_DATAGRAMS);
        else
            plain = take_train(port, &below.slots[i], plain);
        plain += -(uintptr_t)plain & (CACHE_LINE - 1);
        while (UNLIKELY(port->released.count > 0))
            take_early(port, LIST_POP(&port->released, struct early_datagrams, node),
                       &below.slots[i]);
    }
    /* The arrays may have moved as they grew, so the slots point at their spans only now. */
    for (size_t i = 0; i < sealer->plain_slots.count; i++) {
        sealer->plain_spans.items[i].length = (size_t)sealer->plain_slots.items[i].length;
        sealer->plain_slots.items[i].spans = &sealer->plain_spans.items[i];
    }
    below.slots = sealer->plain_slots.items;
    below.count = (int32_t)sealer->plain_slots.count;
    return below;
}
