/* gossip.h: the resolver in which drivers tell each other their names, over a socket of its own.
 *
 * Threads:   conductor only.
 * Ownership: owns its socket, cache and neighbours.
 * Restart:   soft state, relearned within a round of announcements. */
#pragma once

#include "driver/names/name_counters.h"
#include "driver/names/names.h"

/* Anyone who can reach the socket can add entries, so both lists are bounded. */
enum { GOSSIP_MAX_NAMES = 1024, GOSSIP_MAX_NEIGHBORS = 1024 };

struct gossip;

/* Opens a socket on aeron.driver.resolver.interface, which may take a look-up that blocks. Returns
 * the handle, or a negative value. */
int gossip_bind(const struct config *config, struct error *err);

/* `names` looks up the bootstrap neighbours. It and the two structs outlive the gossip. */
int gossip_open(struct gossip **gossip, struct names *names, const struct names_params *params,
                struct name_counters *counters, struct error *err);

/* The caller drops the look-ups that are still open. NULL is ignored. */
void gossip_close(struct gossip *gossip);

/* From the cache, or the driver's own name. The port is 0. */
bool gossip_find(const struct gossip *gossip, const char *name, struct address *address);

#define GOSSIP_POLL_INTERVAL_NS (10 * MILLISECOND_NS)
int gossip_poll(struct gossip *gossip, int64_t now_ns);

int gossip_socket(const struct gossip *gossip);
