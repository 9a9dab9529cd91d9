/* knocks.h: the exchange before a handshake, which keeps strangers away from TLS and from memory.
 *
 * A knock carries a challenge, and its answer adds a cookie. Each is an HMAC of the other end's
 * address and the time, so neither end keeps anything until the other has shown that it hears at
 * its address. Every datagram of a handshake also ends with a pass: an HMAC under the sender's
 * fingerprint, which a driver checks against its list. Fingerprints are no secrets, so a pass only
 * filters. */
#pragma once

#include "net/sealed/state.h"

/* Knocks at a remote to which the agent wants to send, unless the port has just done so or a
 * handshake is under way. */
void knock_on_remote(struct sealed_port *port, struct remote *remote, const struct address *local);

/* Knocks because of a datagram that cannot be opened, if it comes from a known remote or from a
 * group. That datagram must be at least as long as a knock. */
void knock_in_reply(struct sealed_port *port, struct sealed_route route);

/* Answers a knock with a cookie. */
void knock_answer(struct sealed_port *port, struct sealed_route route,
                  const struct sealed_greeting *knock);

/* Whether this port has lately given that token to that address. `kind` is the datagram that bore
 * it. */
bool token_is_ours(const struct sealed_port *port, enum sealed_kind kind,
                   const struct address *address, const struct sealed_token *token);

/* Fills in the version, the hint and the pass, which is the end of the `length` bytes, and sends
 * them. */
void pass_send(struct sealed_port *port, struct sealed_route route, void *datagram, size_t length);

/* Whether the datagram ends with the pass of a listed key. It is at least a header and a pass long.
 */
bool pass_is_valid(struct sealed_port *port, const struct address *source, const uint8_t *datagram,
                   size_t length);

/* Takes one use from the port's budget of that kind. Returns false if none is left. */
bool throttle_spend(struct sealed_port *port, enum throttled kind);

/* The same, but it also refuses a cause that has been allowed within the last 20 ms. `cause` is any
 * number that stands for the address or the key in question. */
bool throttle_allows(struct sealed_port *port, enum throttled kind, uint64_t cause);
