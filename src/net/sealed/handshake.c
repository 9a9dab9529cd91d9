#include "net/sealed/handshake.h"

#include "net/sealed/associations.h"
#include "net/sealed/channel.h"
#include "net/sealed/knocks.h"
#include "os/names.h"

/* Each of an agent's two roles has so many handshakes at a time, and half of them with one host. A
 * failed one keeps its place until its time is up, which bounds the CPU that failures can take. */
enum { MOST_HANDSHAKES = 256 };
enum { MOST_INTERFACES = 256 };

#define FIRST_REPEAT_NS (20 * MILLISECOND_NS)
#define LONGEST_REPEAT_NS (200 * MILLISECOND_NS)
#define LEAST_PATIENCE_NS (100 * MILLISECOND_NS)

enum { HELLO_FLIGHT, RESPONDER_FLIGHT, LAST_FLIGHT };

struct flight {
    uint16_t number, length;
    uint8_t bytes[SEALED_FLIGHT_LENGTH];
};

struct handshake {
    struct list_node node;
    struct sealed_port *port;
    uint64_t id;
    bool is_initiator;
    struct address address, local;
    struct sealed_token cookie;
    struct sealed_channel channel; /* As the initiator describes it. */
    struct os_tls *tls;            /* NULL once it has done its part, or has failed. */
    int64_t began_ns, repeat_ns, interval_ns;

    struct flight sent, awaited;
    unsigned missing_pieces; /* Bits of those of `awaited` that have not come. */

    /* An initiator that has its keys waits here for the responder to confirm that association. */
    bool has_keys;
    uint64_t key_id;
};

static struct sealed_route route_of(const struct handshake *handshake)
{
    return (struct sealed_route){&handshake->address, &handshake->local};
}

static void send_flight(struct handshake *handshake)
{
    const struct flight *flight = &handshake->sent;
    for (uint32_t offset = 0; offset < flight->length; offset += SEALED_PIECE_LENGTH) {
        size_t length = min_size(flight->length - offset, SEALED_PIECE_LENGTH);
        struct {
            struct sealed_piece start;
            uint8_t rest[SEALED_PIECE_LENGTH + SEALED_TOKEN_LENGTH];
        } piece = {.start = {.header = {.counter = (uint32_t)flight->length << 16 | offset,
                                        .kind = SEALED_PIECE,
                                        .epoch = flight->number},
                             .cookie = handshake->cookie,
                             .handshake_id = handshake->id,
                             .channel = handshake->channel}};
        memcpy(piece.rest, flight->bytes + offset, length);
        pass_send(handshake->port, route_of(handshake), &piece,
                  sizeof piece.start + length + SEALED_TOKEN_LENGTH);
    }
}

static void schedule_repeat(struct handshake *handshake, int64_t interval_ns)
{
    struct sealer *sealer = handshake->port->sealer;
    handshake->interval_ns = min_i64(interval_ns, LONGEST_REPEAT_NS);
    handshake->repeat_ns = sealer->now_ns + handshake->interval_ns;
    sealer->handshakes_due_ns = min_i64(sealer->handshakes_due_ns, handshake->repeat_ns);
}

static void end(struct handshake *handshake)
{
    os_tls_free(handshake->tls);
    list_remove(&handshake->port->sealer->handshakes, &handshake->node);
    free(handshake);
}

static bool is_confirmed(const struct handshake *handshake)
{
    const struct association *association =
        handshake->has_keys ? association_find(handshake->port, handshake->key_id) : NULL;
    return association && association->is_confirmed;
}

static bool has_room(struct sealer *sealer, const struct address *address, bool is_initiator)
{
    int count = 0, host_count = 0;
    LIST_EACH (struct handshake, other, &sealer->handshakes, node) {
        if (is_confirmed(other)) {
            end(other);
        } else if (other->is_initiator == is_initiator) {
            count++;
            host_count += address_same_host(&other->address, address);
        }
    }
    return count < MOST_HANDSHAKES && host_count < MOST_HANDSHAKES / 2;
}

/* Returns NULL if there is no room for it. */
static struct handshake *begin(struct sealed_port *port, struct sealed_route route,
                               const struct sealed_token *cookie, bool is_initiator)
{
    struct sealer *sealer = port->sealer;
    if (!has_room(sealer, route.remote, is_initiator))
        return NULL;
    struct handshake *handshake = NEW(struct handshake);
    handshake->port = port;
    handshake->is_initiator = is_initiator;
    handshake->address = *route.remote;
    handshake->local = *route.local;
    handshake->cookie = *cookie;
    handshake->tls = os_tls_new(sealer->params.security->identity, is_initiator);
    handshake->began_ns = sealer->now_ns;
    list_append(&sealer->handshakes, &handshake->node);
    schedule_repeat(handshake, FIRST_REPEAT_NS);
    return handshake;
}

/* A driver trusts its own key unlisted, but only at its own addresses. Otherwise the network could
 * turn a stream that it sends to another host back into its own subscriptions. */
static bool may_be_at(const struct trusted_peer *peer, const struct address *address)
{
    if (peer->line != 0 || address_is_loopback(address))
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

/* Judges the key that the other end has proved. This, and not the pass, is what authenticates it.
 */
static struct association *conclude(struct handshake *handshake)
{
    struct sealed_port *port = handshake->port;
    struct fingerprint fingerprint;
    struct sealed_secret secrets[2];
    struct association *association = NULL;
    if (os_tls_conclude(handshake->tls, fingerprint.bytes, secrets, sizeof secrets)) {
        sealed_channel_bind(&handshake->channel, &secrets[0]);
        sealed_channel_bind(&handshake->channel, &secrets[1]);
        const struct peer_key *key =
            peer_list_find(&port->sealer->params.security->peers, fingerprint_hint(&fingerprint));
        const struct sealed_secret *const directions[2] = {&secrets[!handshake->is_initiator],
                                                           &secrets[handshake->is_initiator]};
        if (key && memcmp(&key->fingerprint, &fingerprint, sizeof fingerprint) == 0 &&
            may_be_at(key->peer, &handshake->address))
            association = association_add(port, key->peer, route_of(handshake), directions);
    }
    if (association) {
        association->patience_ns =
            max_i64(2 * (port->sealer->now_ns - handshake->began_ns), LEAST_PATIENCE_NS);
        handshake->has_keys = true;
        handshake->key_id = secrets[handshake->is_initiator].key_id;
    }
    explicit_bzero(secrets, sizeof secrets);
    return association;
}

/* Gives TLS the flight that has come, and sends its answer. Returns the association, if that makes
 * one. */
static struct association *step(struct handshake *handshake, uint16_t answer_number)
{
    struct os_span answer = {handshake->sent.bytes, sizeof handshake->sent.bytes};
    enum os_tls_state state =
        os_tls_step(handshake->tls,
                    (struct os_span){handshake->awaited.bytes, handshake->awaited.length}, &answer);
    bool is_last = answer_number >= LAST_FLIGHT;
    struct association *association = is_last && state == OS_TLS_DONE ? conclude(handshake) : NULL;
    bool has_failed = is_last ? !association : state != OS_TLS_GOING_ON;
    if (is_last || has_failed) {
        os_tls_free(handshake->tls);
        handshake->tls = NULL;
    }
    /* After a failure nothing is sent, so a responder that is not listed never sees our
     * certificate. */
    handshake->sent.number = answer_number;
    handshake->sent.length = has_failed ? 0 : (uint16_t)answer.length;
    handshake->awaited.number = (uint16_t)(answer_number + 1);
    handshake->awaited.length = 0;
    send_flight(handshake);
    schedule_repeat(handshake, FIRST_REPEAT_NS);
    return association;
}

static void on_cookie(struct sealed_port *port, struct sealed_route route,
                      const struct sealed_greeting *answer)
{
    int64_t now_ns = port->sealer->now_ns;
    const struct remote *known = remote_find(port, route.remote);
    /* A cookie is late or replayed if we have not knocked since our association was made. */
    bool is_needless = known && (now_ns < known->busy_until_ns ||
                                 (known->association && known->knock_due_ns == 0));
    if (is_needless || !token_is_ours(port, SEALED_KNOCK, route.remote, &answer->challenge))
        return;
    struct sealed_channel channel;
    if (!sealed_channel_describe(port, route.remote, &channel))
        return;
    struct handshake *handshake = begin(port, route, &answer->cookie, true);
    if (!handshake)
        return;
    handshake->channel = channel;
    remote_find_or_add(port, route.remote)->busy_until_ns = now_ns + HANDSHAKE_TIMEOUT_NS / 4;
    os_secret_random(&handshake->id, sizeof handshake->id);
    step(handshake, HELLO_FLIGHT);
}

static struct handshake *find(const struct sealed_port *port, const struct address *source,
                              const struct sealed_piece *piece)
{
    bool is_for_initiator = piece->header.epoch == RESPONDER_FLIGHT;
    LIST_EACH (struct handshake, handshake, &port->sealer->handshakes, node) {
        if (handshake->id == piece->handshake_id && handshake->port == port &&
            handshake->is_initiator == is_for_initiator &&
            address_equal(&handshake->address, source))
            return handshake;
    }
    return NULL;
}

/* Returns true if the flight is now complete. The piece's place has been checked against its
 * flight. */
static bool assemble(struct handshake *handshake, uint32_t place, const uint8_t *bytes,
                     size_t length)
{
    struct flight *flight = &handshake->awaited;
    uint16_t flight_length = (uint16_t)(place >> 16), offset = (uint16_t)place;
    if (flight->length == 0) {
        flight->length = flight_length;
        handshake->missing_pieces =
            (1U << (flight_length + SEALED_PIECE_LENGTH - 1) / SEALED_PIECE_LENGTH) - 1;
    }
    if (flight_length != flight->length)
        return false;
    memcpy(flight->bytes + offset, bytes, length);
    handshake->missing_pieces &= ~(1U << offset / SEALED_PIECE_LENGTH);
    return handshake->missing_pieces == 0;
}

/* Returns the handshake that the first piece of a hello begins, or NULL. */
static struct handshake *on_hello(struct sealed_port *port, struct sealed_route route,
                                  const struct sealed_piece *piece)
{
    struct sealed_channel own;
    if (!token_is_ours(port, SEALED_COOKIE, route.remote, &piece->cookie) ||
        !sealed_channel_describe(port, route.remote, &own))
        return NULL;
    if (!sealed_channels_match(&own, &piece->channel)) {
        sealed_port_count(port, SECURITY_FAILED_HANDSHAKES);
        return NULL;
    }
    struct handshake *handshake = begin(port, route, &piece->cookie, false);
    if (handshake) {
        handshake->id = piece->handshake_id;
        handshake->channel = piece->channel;
    }
    return handshake;
}

static struct association *on_piece(struct sealed_port *port, struct sealed_route route,
                                    const uint8_t *datagram, size_t length)
{
    struct sealed_piece piece;
    memcpy(&piece, datagram, sizeof piece);
    length -= sizeof piece + SEALED_TOKEN_LENGTH;
    uint32_t flight_length = piece.header.counter >> 16, offset = piece.header.counter & 0xFFFF;
    if (flight_length > SEALED_FLIGHT_LENGTH || offset >= flight_length ||
        offset % SEALED_PIECE_LENGTH != 0 ||
        length != min_size(flight_length - offset, SEALED_PIECE_LENGTH))
        return NULL;

    struct handshake *handshake = find(port, route.remote, &piece);
    if (!handshake && piece.header.epoch == HELLO_FLIGHT)
        handshake = on_hello(port, route, &piece);
    if (!handshake || !handshake->tls)
        return NULL;
    if (piece.header.epoch != handshake->awaited.number) {
        /* A repeated hello means that our answer was lost. The timer bounds what replays can draw.
         */
        if (piece.header.epoch == HELLO_FLIGHT && offset == 0 &&
            port->sealer->now_ns >= handshake->repeat_ns) {
            send_flight(handshake);
            schedule_repeat(handshake, FIRST_REPEAT_NS / 2);
        }
        return NULL;
    }
    if (!assemble(handshake, piece.header.counter, datagram + sizeof piece, length))
        return NULL;
    struct association *association = step(handshake, (uint16_t)(piece.header.epoch + 1));
    if (!association || handshake->is_initiator)
        return NULL;
    end(handshake);
    association_confirm(port, association);
    association_tell(port, association, &(struct sealed_notice){.type = NOTICE_PONG});
    return association;
}

struct association *handshake_receive(struct sealed_port *port, struct sealed_route route,
                                      const uint8_t *datagram, size_t length)
{
    struct sealed_greeting greeting;
    bool is_piece = datagram[offsetof(struct sealed_header, kind)] == SEALED_PIECE;
    if (is_piece ? length <= sizeof(struct sealed_piece) + SEALED_TOKEN_LENGTH
                 : length != sizeof greeting) {
        sealed_port_count(port, SECURITY_BAD_DATAGRAMS);
        return NULL;
    }
    if (!pass_is_valid(port, route.remote, datagram, length))
        return NULL;
    if (is_piece)
        return on_piece(port, route, datagram, length);
    memcpy(&greeting, datagram, sizeof greeting);
    if (greeting.header.kind == SEALED_KNOCK)
        knock_answer(port, route, &greeting);
    else
        on_cookie(port, route, &greeting);
    return NULL;
}

static void repeat(struct handshake *handshake)
{
    send_flight(handshake);
    /* A responder that has finished ignores the last flight, but it answers a ping. */
    struct association *association =
        handshake->has_keys ? association_find(handshake->port, handshake->key_id) : NULL;
    if (association)
        association_tell(handshake->port, association,
                         &(struct sealed_notice){.type = NOTICE_PING});
    schedule_repeat(handshake, 2 * handshake->interval_ns);
}

void handshakes_tend(struct sealer *sealer)
{
    sealer->handshakes_due_ns = NEVER_NS;
    LIST_EACH (struct handshake, handshake, &sealer->handshakes, node) {
        int64_t timeout_ns = handshake->began_ns + HANDSHAKE_TIMEOUT_NS;
        if (is_confirmed(handshake)) {
            end(handshake);
        } else if (sealer->now_ns >= timeout_ns) {
            sealed_port_count(handshake->port, SECURITY_FAILED_HANDSHAKES);
            end(handshake);
        } else {
            if (handshake->is_initiator && sealer->now_ns >= handshake->repeat_ns)
                repeat(handshake);
            sealer->handshakes_due_ns =
                min_i64(sealer->handshakes_due_ns,
                        handshake->is_initiator ? handshake->repeat_ns : timeout_ns);
        }
    }
}

void handshakes_cancel(struct sealed_port *port)
{
    LIST_EACH (struct handshake, handshake, &port->sealer->handshakes, node) {
        if (handshake->port == port)
            end(handshake);
    }
}
