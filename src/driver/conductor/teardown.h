/* teardown.h: takes the conductor apart once the sender and receiver have stopped. It sends no
 * event and frees no counter.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/core/state.h"

enum teardown {
    TEARDOWN_DESTROY, /* A shutdown: logs and the journal are deleted. */
    TEARDOWN_DETACH,  /* Another process has the directory, or will: no file is touched. */
};

void teardown(struct conductor *c, enum teardown how);
