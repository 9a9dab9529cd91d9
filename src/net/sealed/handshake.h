/* handshake.h: carries the three flights of a TLS 1.3 handshake in datagrams, and makes an
 * association of its outcome. The end that has knocked is the initiator. It alone repeats on a
 * timer, and the responder answers a repeat from the bytes that it has stored. */
#pragma once

#include "net/sealed/state.h"

/* Takes a knock, a cookie or a piece. Returns the association if that has just completed a
 * handshake in which this end is the responder, and otherwise NULL. */
struct association *handshake_receive(struct sealed_port *port, struct sealed_route route,
                                      const uint8_t *datagram, size_t length);

/* Repeats flights and gives up handshakes, if `handshakes_due_ns` has come. */
void handshakes_tend(struct sealer *sealer);

/* Ends the handshakes of a port that is closing. */
void handshakes_cancel(struct sealed_port *port);
