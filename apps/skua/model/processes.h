/* processes.h: finds the processes of clients that do not say theirs, as stock ones do not.
 *
 * A client's process has cnc.dat mapped for writing, once for each client in it, and has the logs
 * of all the client's streams mapped. It also started before the client connected. Only processes
 * whose maps this user may read in /proc are seen. */
#pragma once

#include "model/snapshot.h"

/* Sets the `pid` of each client that only one process fits, and the `candidates` of the others. */
void processes_find(struct snapshot *snapshot, const char *path);
