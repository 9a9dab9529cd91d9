#include "net/sealed/handshake.h"

#include "net/sealed/associations.h"
#include "net/sealed/channel.h"
#include "net/sealed/knocks.h"
#include "net/sealed/sealing.h"
#include "os/clock.h"

/* An agent has at most this many handshakes as initiator, and as many as responder. Half of them
 * may be with one host. A failed one keeps its place until its time is up, which bounds the CPU
 * that failures can take. */
enum { MOST_HANDSHAKES = 256 };

#define FIRST_REPEAT_NS (20 * MILLISECOND_NS)
#define LONGEST_REPEAT_NS (200 * MILLISECOND_NS)
#define LEAST_PATIENCE_NS (100 * MILLISECOND_NS)

/* An initiator begins no second handshake with a remote for this long after each step of the first.
 */
#define BUSY_NS (HANDSHAKE_TIMEOUT_NS / 4)

/* A remote that finds all places taken knocks again after one to three times this. Otherwise
 * thousands of them would keep the agent too busy to finish the handshakes that it has begun. */
#define CROWDED_WAIT_NS (200 * MILLISECOND_NS)

enum { MOST_FLIGHTS_IN_A_TURN = 32 };

enum { HELLO_FLIGHT, RESPONDER_FLIGHT, LAST_FLIGHT };

struct flight {
    uint16_t number, length;
    uint8_t bytes[SEALED_FLIGHT_LENGTH];
};

struct handshake {
    struct list_node node, queue_node;
    struct sealed_port *port;
    uint64_t id;
    bool is_initiator;
    struct address address, local;
    struct sealed_token cookie;
    struct sealed_channel channel; /* As the initiator describes it. */
    struct os_tls *tls;            /* NULL before its first turn, and after its last. */
    bool awaits_flight;            /* It is waiting for the other end's next flight. */
    int64_t began_ns, repeat_ns, interval_ns;
    int64_t stepped_ns; /* When it began, or when TLS last had a turn with it. */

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

static bool is_queued(const struct handshake *handshake)
{
    return list_holds(&handshake->port->sealer->tls_queue, &handshake->queue_node);
}

static void enqueue(struct handshake *handshake)
{
    struct sealer *sealer = handshake->port->sealer;
    if (sealer->tls_queue.count == 0)
        sealer->tls_waiting_ns = sealer->now_ns;
    handshake->awaits_flight = false;
    list_append(&sealer->tls_queue, &handshake->queue_node);
    sealer->handshakes_due_ns = 0;
}

static void end(struct handshake *handshake)
{
    struct sealer *sealer = handshake->port->sealer;
    if (is_queued(handshake))
        list_remove(&sealer->tls_queue, &handshake->queue_node);
    os_tls_free(handshake->tls);
    list_remove(&sealer->handshakes, &handshake->node);
    free(handshake);
}

static bool is_confirmed(const struct handshake *handshake)
{
    const struct association *association =
        handshake->has_keys ? association_find(handshake->port, handshake->key_id) : NULL;
    return association && association->is_confirmed;
}

/* Everybody on a group hears every challenge and cookie, so there these prove nothing, and anyone
 * who can send to the group can draw handshakes by passing them on. So one group gets at most a
 * quarter of the places, at a bounded rate, and all groups together get at most half. */
static bool take_place(struct sealed_port *port, const struct address *address, bool is_initiator)
{
    int count = 0, host_count = 0, port_count = 0, multicast_count = 0;
    LIST_EACH (struct handshake, other, &port->sealer->handshakes, node) {
        if (is_confirmed(other)) {
            end(other);
        } else if (other->is_initiator == is_initiator) {
            bool is_multicast = sealed_port_is_multicast(other->port);
            count++;
            host_count += !is_multicast && address_same_host(&other->address, address);
            port_count += other->port == port;
            multicast_count += is_multicast;
        }
    }
    if (count >= MOST_HANDSHAKES)
        return false;
    if (!sealed_port_is_multicast(port))
        return host_count < MOST_HANDSHAKES / 2;
    return port_count < MOST_HANDSHAKES / 4 && multicast_count < MOST_HANDSHAKES / 2 &&
           throttle_spend(port, THROTTLED_HANDSHAKE);
}

/* Returns NULL if there is no room for it. */
static struct handshake *begin(struct sealed_port *port, struct sealed_route route,
                               const struct sealed_token *cookie, bool is_initiator)
{
    struct sealer *sealer = port->sealer;
    if (!take_place(port, route.remote, is_initiator))
        return NULL;
    struct handshake *handshake = NEW(struct handshake);
    handshake->port = port;
    handshake->is_initiator = is_initiator;
    handshake->address = *route.remote;
    handshake->local = *route.local;
    handshake->cookie = *cookie;
    handshake->awaits_flight = true;
    handshake->began_ns = handshake->stepped_ns = sealer->now_ns;
    list_append(&sealer->handshakes, &handshake->node);
    schedule_repeat(handshake, FIRST_REPEAT_NS);
    return handshake;
}

/* Makes an association, if the key that the other end has proved in TLS is trusted. This check, and
 * not the pass, is what authenticates a peer.
 */
static struct association *conclude(struct handshake *handshake)
{
    struct sealed_port *port = handshake->port;
    struct fingerprint fingerprint;
    struct sealed_secret secrets[2];
    struct sealed_secret *outgoing = &secrets[!handshake->is_initiator],
                         *incoming = &secrets[handshake->is_initiator];
    const struct peer_key *key =
        os_tls_conclude(handshake->tls, fingerprint.bytes, secrets, sizeof secrets)
            ? association_trusted_key(port, &fingerprint, &handshake->address)
            : NULL;
    struct association *association =
        key ? association_add(port, key, route_of(handshake), incoming->key_id) : NULL;
    if (association) {
        sealed_channel_bind(&handshake->channel, outgoing);
        sealed_channel_bind(&handshake->channel, incoming);
        sealing_key_init(&association->sealing, outgoing, port->sealer->params.epoch_datagrams);
        opening_key_init(&association->opening, incoming, 0, 0);
        association->patience_ns =
            max_i64(2 * (port->sealer->now_ns - handshake->began_ns), LEAST_PATIENCE_NS);
        handshake->has_keys = true;
        handshake->key_id = incoming->key_id;
    }
    explicit_bzero(secrets, sizeof secrets);
    return association;
}

/* Gives TLS the flight that has come, if any has, and sends its answer. This may end the handshake.
 */
static void step(struct handshake *handshake)
{
    struct sealed_port *port = handshake->port;
    handshake->stepped_ns = port->sealer->now_ns;
    bool is_hello = handshake->is_initiator && !handshake->tls;
    uint16_t answer_number = is_hello ? HELLO_FLIGHT : (uint16_t)(handshake->awaited.number + 1);
    if (!handshake->tls)
        handshake->tls =
            os_tls_new(port->sealer->params.security->identity, handshake->is_initiator);
    struct os_span answer = {handshake->sent.bytes, sizeof handshake->sent.bytes};
    enum os_tls_state state =
        os_tls_step(handshake->tls,
                    (struct os_span){handshake->awaited.bytes, handshake->awaited.length}, &answer);
    bool is_last = answer_number >= LAST_FLIGHT;
    struct association *association = is_last && state == OS_TLS_DONE ? conclude(handshake) : NULL;
    bool has_failed = is_last ? !association : state != OS_TLS_GOING_ON;
    handshake->awaits_flight = !is_last && !has_failed;
    if (!handshake->awaits_flight) {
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
    if (handshake->is_initiator && !has_failed)
        remote_find_or_add(port, &handshake->address)->busy_until_ns =
            port->sealer->now_ns + BUSY_NS;
    if (!association || handshake->is_initiator)
        return;
    end(handshake);
    association_confirm(port, association);
    association_tell(port, association, &(struct sealed_notice){.type = NOTICE_PONG});
    sealing_release_held(port, &association->address);
}

/* A turn takes one flight, and more for as long as the agent has spent on other things since the
 * last turn. So TLS leaves the streams about half of the thread if they want it, and still gets on
 * where cycles are long. */
static void take_turn(struct sealer *sealer)
{
    int64_t now_ns = os_monotonic_ns();
    int64_t end_ns = now_ns + (now_ns - sealer->tls_waiting_ns);
    int flight_count = 0;
    do {
        step(LIST_POP(&sealer->tls_queue, struct handshake, queue_node));
        now_ns = os_monotonic_ns();
    } while (sealer->tls_queue.count > 0 && now_ns < end_ns &&
             ++flight_count < MOST_FLIGHTS_IN_A_TURN);
    sealer->tls_waiting_ns = now_ns;
}

static void on_cookie(struct sealed_port *port, struct sealed_route route,
                      const struct sealed_greeting *answer)
{
    int64_t now_ns = port->sealer->now_ns;
    struct remote *known = remote_find(port, route.remote);
    /* A cookie is late or replayed if we have not knocked since our association was made. */
    bool is_needless = known && (now_ns < known->busy_until_ns ||
                                 (known->association && known->knock_due_ns == 0));
    if (is_needless || !token_is_ours(port, SEALED_KNOCK, route.remote, &answer->challenge))
        return;
    struct sealed_channel channel;
    if (!sealed_channel_describe(port, route.remote, &channel))
        return;
    struct handshake *handshake = begin(port, route, &answer->cookie, true);
    if (!handshake) {
        uint32_t spread; /* The cookie is as good as a random number. */
        memcpy(&spread, answer->cookie.bytes, sizeof spread);
        if (known)
            known->busy_until_ns = now_ns + CROWDED_WAIT_NS + spread % (2 * CROWDED_WAIT_NS);
        return;
    }
    handshake->channel = channel;
    remote_find_or_add(port, route.remote)->busy_until_ns = now_ns + BUSY_NS;
    os_secret_random(&handshake->id, sizeof handshake->id);
    enqueue(handshake);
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

/* Adds a piece to the awaited flight, and returns true if that is now complete. `place` is the
 * piece's `counter`, which the caller has checked. */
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

static void on_piece(struct sealed_port *port, struct sealed_route route, const uint8_t *datagram,
                     size_t length)
{
    struct sealed_piece piece;
    memcpy(&piece, datagram, sizeof piece);
    length -= sizeof piece + SEALED_TOKEN_LENGTH;
    uint32_t flight_length = piece.header.counter >> 16, offset = piece.header.counter & 0xFFFF;
    if (flight_length > SEALED_FLIGHT_LENGTH || offset >= flight_length ||
        offset % SEALED_PIECE_LENGTH != 0 ||
        length != min_size(flight_length - offset, SEALED_PIECE_LENGTH))
        return;

    struct handshake *handshake = find(port, route.remote, &piece);
    if (!handshake && piece.header.epoch == HELLO_FLIGHT)
        handshake = on_hello(port, route, &piece);
    if (!handshake || !handshake->awaits_flight)
        return;
    if (piece.header.epoch != handshake->awaited.number) {
        /* A repeated hello means that our answer was lost. The timer bounds what replays can draw.
         */
        if (piece.header.epoch == HELLO_FLIGHT && offset == 0 &&
            port->sealer->now_ns >= handshake->repeat_ns) {
            send_flight(handshake);
            schedule_repeat(handshake, FIRST_REPEAT_NS / 2);
        }
        return;
    }
    if (!assemble(handshake, piece.header.counter, datagram + sizeof piece, length))
        return;
    enqueue(handshake);
    /* The initiator may ping under its new key before TLS has had its turn here, which is no reason
     * to knock. */
    struct remote *remote = remote_find(port, route.remote);
    if (remote && piece.header.epoch == LAST_FLIGHT)
        remote->busy_until_ns =
            max_i64(remote->busy_until_ns, port->sealer->now_ns + LONGEST_REPEAT_NS);
}

void handshake_receive(struct sealed_port *port, struct sealed_route route, const uint8_t *datagram,
                       size_t length)
{
    struct sealed_greeting greeting;
    bool is_piece = datagram[offsetof(struct sealed_header, kind)] == SEALED_PIECE;
    if (is_piece ? length <= sizeof(struct sealed_piece) + SEALED_TOKEN_LENGTH
                 : length != sizeof greeting) {
        sealed_port_count(port, SECURITY_BAD_DATAGRAMS);
        return;
    }
    if (!pass_is_valid(port, route.remote, datagram, length))
        return;
    if (is_piece) {
        on_piece(port, route, datagram, length);
        return;
    }
    memcpy(&greeting, datagram, sizeof greeting);
    if (greeting.header.kind == SEALED_KNOCK)
        knock_answer(port, route, &greeting);
    else
        on_cookie(port, route, &greeting);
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
    if (sealer->tls_queue.count > 0)
        take_turn(sealer);
    sealer->handshakes_due_ns = NEVER_NS;
    LIST_EACH (struct handshake, handshake, &sealer->handshakes, node) {
        int64_t timeout_ns = handshake->stepped_ns + HANDSHAKE_TIMEOUT_NS;
        if (is_confirmed(handshake)) {
            end(handshake);
        } else if (is_queued(handshake)) {
            sealer->handshakes_due_ns = 0;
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
