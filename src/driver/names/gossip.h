/* gossip.h: the resolver named `driver`, in which drivers tell each other their names over a socket
 * of their own. Each announces itself to its neighbours, and passes on the names that it has heard.
 * It starts from the bootstrap neighbours that its settings name. */
#pragma once

#include "driver/names/resolver_strategy.h"

#define GOSSIP_POLL_INTERVAL_NS (10 * MILLISECOND_NS)

extern const struct skua_name_resolver gossip_resolver;

/* Opens the resolver's UDP socket, and returns its handle or a negative value. It may block. A
 * take-over passes that socket on, so a successor does not call this. */
int gossip_bind(const struct config *config, struct error *err);
