/* startup.h: brings a driver into its directory in whichever way fits what it finds there: a
 * take-over from a running Skua, a recovery of a dead one, or a cold start. skuad, the embedding
 * API and the simulator all begin here.
 *
 * Threads:   the one that goes on to run the driver.
 * Ownership: after startup_open the caller owns `successor->driver`, and ends the start with either
 *            startup_complete or startup_abort. */
#pragma once

#include "driver/takeover/successor.h"

/* Fills `successor`. After a success the agents are in charge, and clients can connect. */
int startup_open(struct successor *successor, const struct driver_params *driver_params,
                 const struct successor_params *params, struct error *err);

/* Once the driver runs: tells the process that was taken over, if there is one, that it may exit. A
 * repeat does nothing. */
void startup_complete(struct successor *successor);

/* Frees a driver whose threads could not be started. Clients that came with the directory are left
 * for the next start to recover. */
void startup_abort(struct successor *successor);
