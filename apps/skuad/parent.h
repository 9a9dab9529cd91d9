/* parent.h: skuad --child, which ends with the program that started it.
 *
 * The parent holds the writing end of a pipe that is this process's standard input. The kernel
 * closes it however the parent ends. PR_SET_PDEATHSIG would not do, since it fires when the thread
 * that started the child ends.
 *
 * Threads: the main one, with SIGINT and SIGTERM blocked. */
#pragma once

#include "base/error.h"

/* From now on, the closing of the pipe raises SIGTERM. */
int parent_watch(struct error *err);

/* After a hand-over, the parent still knows only this process, so it stays to stand for the driver
 * in `directory`. Returns when that driver has shut down, which it is made to do if the pipe closes
 * or this process is told to stop. */
int parent_stand_in(const char *directory, struct error *err);
