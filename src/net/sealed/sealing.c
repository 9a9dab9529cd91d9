#include "net/sealed/sealing.h"

#include "net/sealed/associations.h"
#include "net/sealed/groups.h"
#include "net/sealed/knocks.h"
#include "net/train.h"
#include "os/guard.h"
#include "wire/data.h"

/* Datagrams wait for a handshake for this long, and up to these lengths for one remote and for all
 * remotes. That saves a new stream the wait for its next SETUP, and the streams of a recovered
 * driver their loss. */
#define HOLD_NS SECOND_NS
enum { MOST_HELD = 4 * MIB, MOST_HELD_IN_ALL = 32 * MIB };

/* A SETUP that came long after its time could start a stream again which has ended by another path.
 * A sender that still means it repeats it anyway. */
#define SETUP_HOLD_NS (50 * MILLISECOND_NS)

/* It stands before each datagram that is held. */
struct held_header {
    int64_t held_ns;
    size_t length;
};

/* After this long without an association, `skua why` is told. */
#define NO_ANSWER_NS SECOND_NS

/* The sealed trains that are about to go to the port below. */
struct sealed_batch {
    struct sealed_port *port;
    int32_t count;
    size_t length; /* Of the sealer's buffer that they take. */
    bool is_open;  /* The next datagram may join the last train. */
    struct os_train trains[OS_BATCH_CAPACITY];
    struct os_span spans[OS_BATCH_CAPACITY];
    struct port_sent starts[OS_BATCH_CAPACITY]; /* Where each begins in the caller's trains. */
};

/* Sends the batch. Returns false if not all of it went out, and then says in `sent` how much of the
 * caller's plain trains did. */
static bool flush(struct sealed_batch *batch, struct port_sent *sent)
{
    int32_t count = batch->count;
    batch->count = 0;
    batch->length = 0;
    if (count == 0)
        return true;
    struct port_sent below =
        port_send(batch->port->port.inner, batch->trains, count, batch->port->sealer->now_ns);
    if (below.count == count)
        return true;
    /* The rest is sealed again if the caller retries, and so takes new counters. */
    *sent = batch->starts[below.count];
    sent->stop = below.stop;
    sent->os_errno = below.os_errno;
    if (below.partial_length > 0)
        sent->partial_length +=
            below.partial_length -
            below.partial_length / batch->trains[below.count].segment_length * SEALED_OVERHEAD;
    return false;
}

/* Whether a datagram that has just been read may have had zeroes in the place of pages that its log
 * has lost. The kernel refuses to send from such pages, and so must we. */
static bool was_damaged(const struct train_cursor *datagram)
{
    for (int32_t i = 0; i < datagram->span_count; i++) {
        if (UNLIKELY(os_guard_tripped_at(datagram->spans[i].base)))
            return true;
    }
    return false;
}

static void hold(struct sealed_port *port, struct remote *remote,
                 const struct train_cursor *datagram)
{
    struct sealer *sealer = port->sealer;
    if (sealer->now_ns - remote->held_ns > HOLD_NS) {
        remote_drop_held(port, remote);
        remote->held_ns = sealer->now_ns;
    }
    if (remote->held.count >= MOST_HELD || sealer->held_length >= MOST_HELD_IN_ALL)
        return;
    size_t earlier_length = remote->held.count;
    struct held_header header = {sealer->now_ns, (size_t)datagram->length};
    bytes_append(&remote->held, &header, sizeof header);
    for (int32_t i = 0; i < datagram->span_count; i++)
        bytes_append(&remote->held, datagram->spans[i].base, datagram->spans[i].length);
    if (was_damaged(datagram))
        remote->held.count = earlier_length;
    sealer->held_length += remote->held.count - earlier_length;
}

/* Holds the datagram, and asks for a handshake. */
static void await_association(struct sealed_port *port, struct remote *remote,
                              const struct train_cursor *datagram)
{
    int64_t now_ns = port->sealer->now_ns;
    remote->wanted_ns = min_i64(remote->wanted_ns, now_ns);
    if (now_ns - remote->wanted_ns > NO_ANSWER_NS)
        sealed_port_note(port, FINDING_SEALING_NO_ANSWER, &remote->address, 0, NULL);
    remote->local = datagram->train->local ? *datagram->train->local : (struct address){0};
    hold(port, remote, datagram);
    knock_on_remote(port, remote, &remote->local);
}

/* Returns the association on which a datagram may be sent now, or NULL. */
static struct association *choose_association(struct sealed_port *port,
                                              const struct train_cursor *datagram)
{
    const struct address *address = datagram->train->destination;
    struct stream_ids ids = {0};
    bool has_ids = stream_ids_of(datagram->spans[0].base, datagram->spans[0].length, &ids);
    if (sealed_port_is_multicast(port)) {
        /* A member's control frame travels through the group, and is for the stream's sender alone.
         */
        const struct claim *claim = has_ids ? map_get(&port->claims, stream_key(ids)) : NULL;
        if (!claim)
            return NULL;
        address = &claim->source;
    }
    struct remote *remote = remote_find_or_add(port, address);
    struct association *association = remote->association;
    if (UNLIKELY(!association || sealing_key_is_spent(&association->sealing))) {
        await_association(port, remote, datagram);
        return NULL;
    }
    /* After a long silence the peer may have restarted unnoticed. An agent that sends so seldom
     * would be slow to repeat itself, so a copy waits for any new association. */
    int64_t now_ns = port->sealer->now_ns;
    if (UNLIKELY(now_ns - max_i64(association->used_ns, association->heard_ns) > PING_SILENCE_NS))
        hold(port, remote, datagram);
    association->used_ns = now_ns;
    bool only_enrols =
        port->channel.role == CHANNEL_RECEIVER && ids.session_id == 0 && ids.stream_id == 0;
    if (port->channel.role == CHANNEL_GOSSIP || only_enrols)
        return association;
    return has_ids && rights_allow(port, association->key->peer, address, ids) ? association : NULL;
}

/* How one datagram is to be sealed. It is not to be sent if `key` is NULL. */
struct seal_choice {
    struct sealing_key *key;
    enum sealed_kind kind;
    const struct address *local;
};

static struct seal_choice choose(struct sealed_port *port, const struct train_cursor *datagram)
{
    bool is_multicast = sealed_port_is_multicast(port);
    if (is_multicast && port->channel.role == CHANNEL_SENDER) {
        struct stream_ids ids;
        bool has_ids = stream_ids_of(datagram->spans[0].base, datagram->spans[0].length, &ids);
        return (struct seal_choice){has_ids ? group_sealing_key(port, ids) : NULL, SEALED_GROUP,
                                    NULL};
    }
    struct association *association = choose_association(port, datagram);
    if (!association)
        return (struct seal_choice){0};
    /* The peer knows the association by the address that it spoke to, so we must answer from there.
     */
    bool has_local = !is_multicast && association->local.family != ADDRESS_NONE;
    return (struct seal_choice){&association->sealing, SEALED_FRAME,
                                has_local ? &association->local : datagram->train->local};
}

/* Seals a datagram into the batch. `position` says how much of the caller's trains comes before it.
 * Returns false if sending has to stop, and `position` then says how much has gone out. */
static bool add_datagram(struct sealed_batch *batch, const struct train_cursor *datagram,
                         struct port_sent *position)
{
    size_t length = (size_t)datagram->length + SEALED_OVERHEAD;
    if (batch->is_open && batch->spans[batch->count - 1].length + length > OS_MAX_SEND_LENGTH)
        batch->is_open = false;
    /* A train begins only where the longest one would fit, so that the buffer cuts none short. */
    bool is_full = batch->count == OS_BATCH_CAPACITY ||
                   batch->length + OS_GRO_LENGTH + SEALED_OVERHEAD > SEALING_BUFFER_LENGTH;
    if (!batch->is_open && is_full && !flush(batch, position))
        return false;

    struct seal_choice choice = choose(batch->port, datagram);
    if (!choice.key) {
        batch->is_open = false;
        return true;
    }
    uint8_t *bytes = batch->port->sealer->sealed_buffer + batch->length;
    sealing_key_seal(choice.key, choice.kind, datagram->spans, datagram->span_count, bytes);
    if (was_damaged(datagram)) {
        if (flush(batch, position))
            position->stop = OS_SEND_BAD_MEMORY;
        return false;
    }
    batch->length += length;
    if (batch->is_open) {
        batch->trains[batch->count - 1].segment_length =
            datagram->train->segment_length + SEALED_OVERHEAD;
        batch->spans[batch->count - 1].length += length;
        return true;
    }
    int32_t index = batch->count++;
    batch->spans[index] = (struct os_span){bytes, length};
    batch->trains[index] = (struct os_train){.destination = datagram->train->destination,
                                             .spans = &batch->spans[index],
                                             .span_count = 1,
                                             .local = choice.local,
                                             .reports_drops = datagram->train->reports_drops};
    batch->starts[index] = *position;
    batch->is_open = true;
    return true;
}

struct port_sent sealing_send(struct sealed_port *port, const struct os_train *trains,
                              int32_t count)
{
    /* The batch's arrays are not zeroed, since that would slow the sending of a lone datagram. */
    struct sealed_batch batch;
    batch.port = port;
    batch.count = 0;
    batch.length = 0;
    struct port_sent position = {.stop = OS_SEND_COMPLETE};
    for (; position.count < count; position.count++) {
        batch.is_open = false;
        for (struct train_cursor at = train_cursor_of(&trains[position.count]); train_next(&at);) {
            if (!add_datagram(&batch, &at, &position))
                return position;
            position.partial_length += at.length;
        }
        position.partial_length = 0;
    }
    flush(&batch, &position);
    return position;
}

void sealing_release_held(struct sealed_port *port, const struct address *address)
{
    struct remote *remote = remote_find(port, address);
    if (!remote || remote->held.count == 0)
        return;
    struct bytes held = remote->held;
    port->sealer->held_length -= held.count;
    remote->held = (struct bytes){0};
    struct held_header header;
    for (size_t at = 0; at < held.count; at += sizeof header + header.length) {
        memcpy(&header, held.items + at, sizeof header);
        struct os_span span = {held.items + at + sizeof header, header.length};
        bool is_setup = wire_type_of(span.base, span.length) == WIRE_SETUP;
        if (port->sealer->now_ns - header.held_ns > (is_setup ? SETUP_HOLD_NS : HOLD_NS))
            continue;
        struct os_train train = {
            .destination = sealed_port_is_multicast(port) ? &port->channel.group : address,
            .spans = &span,
            .span_count = 1};
        sealing_send(port, &train, 1);
    }
    ARRAY_FREE(&held);
}

void sealing_tend_held(struct sealed_port *port, struct remote *remote)
{
    if (remote->held.count == 0)
        return;
    if (port->sealer->now_ns - remote->held_ns > HOLD_NS)
        remote_drop_held(port, remote);
    else if (!remote->association)
        knock_on_remote(port, remote, &remote->local);
}
