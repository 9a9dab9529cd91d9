/* handshake.h: carries the three flights of a TLS 1.3 handshake in datagrams, and makes an
 * association of its outcome. The end that has knocked is the initiator. It alone repeats on a
 * timer, and the responder answers a repeat from the bytes that it has stored.
 *
 * TLS takes hundreds of microseconds over a flight. So flights wait in a queue, which gets short
 * turns between the agent's cycles, and a burst of handshakes stops no running stream. */
#pragma once

#include "net/sealed/state.h"

/* Takes a knock, a cookie or a piece. */
void handshake_receive(struct sealed_port *port, struct sealed_route route, const uint8_t *datagram,
                       size_t length);

/* Gives TLS a turn, repeats flights and gives up handshakes. Call it when `handshakes_due_ns` has
 * come. */
void handshakes_tend(struct sealer *sealer);

/* Ends the handshakes of a port that is closing. */
void handshakes_cancel(struct sealed_port *port);
