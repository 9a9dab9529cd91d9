/* orders.h: carries out what an operator asks for through the file of shm/orders.h.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/core/state.h"

/* Makes a new file, in place of any that is there. A failure is only a warning, and the caller
 * tries again later. */
void orders_open(struct conductor *c);
void orders_close(struct conductor *c);

int orders_do_work(struct conductor *c);
