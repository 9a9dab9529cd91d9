/* dispatch.h: makes the checks that all adds share, and passes each command to its handler.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/transactions/request.h"

/* Returns 0 once the reply is staged, REQUEST_WAIT, or a negative value. */
int dispatch_command(struct conductor *c, struct request *request, struct error *err);
