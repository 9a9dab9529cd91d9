/* opening.h: the way in through a sealed port. */
#pragma once

#include "net/sealed/state.h"

/* Turns what the port below has received into the plain datagrams that the agent may see. Their
 * slots and bytes are the sealer's, so the bytes of a forgery never lie where the agent looks. */
struct port_received opening_receive(struct sealed_port *port, struct port_received below);

/* Frees the buffers into which the last receive opened early datagrams. */
void opening_free_early_buffers(struct sealer *sealer);
