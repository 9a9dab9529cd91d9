/* restore.h: rebuilds the conductor's resources from the state that it inherits from the process
 * before it, and gathers the same for the process after it.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/core/state.h"
#include "driver/takeover/journal/inherited_state.h"

/* Binds the sockets that were not passed on, to their old port numbers. Writes nothing to the
 * directory. */
int restore_sockets(struct conductor *c, struct inherited_state *inherited, struct error *err);

/* Finishes the last transaction, attaches every resource and clears away what no record names. The
 * inherited state has passed its checks, so this cannot fail. */
void restore_resources(struct conductor *c, struct inherited_state *inherited);

/* Starts every timer afresh. Nothing is served during a restore, so the time that it took must not
 * count toward any time-out. */
void restore_start_timers(struct conductor *c, int64_t now_ns);

/* Gathers the journal and the sockets for a successor. The sockets stay the conductor's. */
void restore_fill_payload(const struct conductor *c, struct hand_over_payload *payload);
