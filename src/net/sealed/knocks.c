#include "net/sealed/knocks.h"

#include "base/random.h"
#include "net/sealed/associations.h"

#include <stdio.h>

/* A token is valid in the period in which it was made, and in the next. */
#define TOKEN_PERIOD_NS (4 * SECOND_NS)

#define KNOCK_INTERVAL_NS (20 * MILLISECOND_NS)

/* An association that has been heard from within this time is taken to work. */
#define WORKING_NS SECOND_NS

/* What each use takes from a budget, which holds a second's worth and fills again with time. So a
 * port has 2,000 knocks and key requests a second, and 500 handshakes. */
static const int64_t throttle_costs_ns[THROTTLED_KINDS] = {
    [THROTTLED_KNOCK] = 500 * MICROSECOND_NS,
    [THROTTLED_KEY_REQUEST] = 500 * MICROSECOND_NS,
    [THROTTLED_HANDSHAKE] = 2 * MILLISECOND_NS};

bool throttle_spend(struct sealed_port *port, enum throttled kind)
{
    int64_t now_ns = port->sealer->now_ns, *spent_until_ns = &port->spent_until_ns[kind];
    if (*spent_until_ns > now_ns + SECOND_NS)
        return false;
    *spent_until_ns = max_i64(*spent_until_ns, now_ns) + throttle_costs_ns[kind];
    return true;
}

bool throttle_allows(struct sealed_port *port, enum throttled kind, uint64_t cause)
{
    /* The slot depends on a secret and on the time, so that no cause can keep another's busy. */
    struct sealer *sealer = port->sealer;
    uint64_t salt = sealer->map_seed + port->serial + (uint64_t)(sealer->now_ns / SECOND_NS);
    int64_t *due_ns = &sealer->cause_due_ns[random_mix(cause ^ random_mix(salt)) % THROTTLE_SLOTS];
    if (sealer->now_ns < *due_ns || !throttle_spend(port, kind))
        return false;
    *due_ns = sealer->now_ns + KNOCK_INTERVAL_NS;
    return true;
}

/* The comparison takes the same time wherever the tokens differ, so its speed gives nothing away.
 */
static bool tokens_equal(const uint8_t *a, const uint8_t *b)
{
    volatile uint8_t difference = 0;
    for (size_t i = 0; i < SEALED_TOKEN_LENGTH; i++)
        difference = (uint8_t)(difference | (a[i] ^ b[i]));
    return difference == 0;
}

static struct sealed_token make_token(const struct sealed_port *port, enum sealed_kind kind,
                                      const struct address *address, int64_t time_ns)
{
    uint64_t input[6] = {kind, port->serial, (uint64_t)(time_ns / TOKEN_PERIOD_NS),
                         (uint64_t)address->family << 16 | address->port};
    memcpy(&input[4], address->bytes, sizeof address->bytes);
    uint8_t digest[OS_SECRET_LENGTH];
    os_hmac(port->sealer->token_secret, input, sizeof input, digest);
    struct sealed_token token;
    memcpy(token.bytes, digest, sizeof token.bytes);
    return token;
}

bool token_is_ours(const struct sealed_port *port, enum sealed_kind kind,
                   const struct address *address, const struct sealed_token *token)
{
    for (int64_t age_ns = 0; age_ns <= TOKEN_PERIOD_NS; age_ns += TOKEN_PERIOD_NS) {
        struct sealed_token ours = make_token(port, kind, address, port->sealer->now_ns - age_ns);
        if (tokens_equal(ours.bytes, token->bytes))
            return true;
    }
    return false;
}

void pass_send(struct sealed_port *port, struct sealed_route route, void *datagram, size_t length)
{
    const struct fingerprint *own = &port->sealer->params.security->fingerprint;
    struct sealed_header *header = datagram;
    uint8_t digest[OS_SECRET_LENGTH];
    header->version = SEALED_VERSION;
    header->key_id = fingerprint_hint(own);
    os_hmac(own->bytes, datagram, length - SEALED_TOKEN_LENGTH, digest);
    memcpy((uint8_t *)datagram + length - SEALED_TOKEN_LENGTH, digest, SEALED_TOKEN_LENGTH);
    sealed_port_emit(port, route, datagram, length);
}

bool pass_is_valid(struct sealed_port *port, const struct address *source, const uint8_t *datagram,
                   size_t length)
{
    struct sealed_header header;
    memcpy(&header, datagram, sizeof header);
    const struct peer_key *key = peer_list_find(&port->sealer->peers->list, header.key_id);
    if (!key) {
        char start[32];
        snprintf(start, sizeof start, "sha256:%016llx",
                 (unsigned long long)__builtin_bswap64(header.key_id));
        sealed_port_count(port, SECURITY_UNKNOWN_KEYS);
        sealed_port_note(port, FINDING_SEALING_UNKNOWN_KEY, source, 0, start);
        return false;
    }
    uint8_t digest[OS_SECRET_LENGTH];
    os_hmac(key->fingerprint.bytes, datagram, length - SEALED_TOKEN_LENGTH, digest);
    if (tokens_equal(digest, datagram + length - SEALED_TOKEN_LENGTH))
        return true;
    sealed_port_count(port, SECURITY_BAD_DATAGRAMS);
    return false;
}

static void send_knock(struct sealed_port *port, struct sealed_route route)
{
    struct sealed_greeting knock = {
        .header.kind = SEALED_KNOCK,
        .challenge = make_token(port, SEALED_KNOCK, route.remote, port->sealer->now_ns)};
    pass_send(port, route, &knock, sizeof knock);
}

void knock_on_remote(struct sealed_port *port, struct remote *remote, const struct address *local)
{
    int64_t now_ns = port->sealer->now_ns;
    if (now_ns < remote->knock_due_ns || now_ns < remote->busy_until_ns)
        return;
    remote->knock_due_ns = now_ns + KNOCK_INTERVAL_NS;
    send_knock(port, (struct sealed_route){&remote->address, local});
}

void knock_in_reply(struct sealed_port *port, struct sealed_route route)
{
    /* The knocks of a known remote have a timer of their own, so that no flood can crowd them out.
     */
    struct remote *remote = remote_find(port, route.remote);
    if (remote) {
        /* While an association works, a datagram that cannot be opened is late or forged, and is no
         * reason for a new handshake.
         */
        if (!remote->association ||
            port->sealer->now_ns - remote->association->heard_ns > WORKING_NS)
            knock_on_remote(port, remote, route.local);
        return;
    }
    /* An unknown address gets no knock, since a stranger could echo it and so have us shake hands
     * with ourselves. The exception is a group, whose members have no other way to reach its
     * senders. */
    if (!sealed_port_is_multicast(port))
        return;
    struct map_key digest = map_key_of_bytes(route.remote, sizeof *route.remote);
    if (throttle_allows(port, THROTTLED_KNOCK, (uint64_t)digest.a))
        send_knock(port, route);
}

void knock_answer(struct sealed_port *port, struct sealed_route route,
                  const struct sealed_greeting *knock)
{
    struct sealed_greeting answer = {
        .header.kind = SEALED_COOKIE,
        .challenge = knock->challenge,
        .cookie = make_token(port, SEALED_COOKIE, route.remote, port->sealer->now_ns)};
    pass_send(port, route, &answer, sizeof answer);
}
