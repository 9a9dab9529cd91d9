/* intake.h: takes clients' commands from the ring in cnc.dat, runs each as one transaction, and
 * answers those that are refused.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/core/state.h"

/* Runs waiting commands that can go on, and then new ones. Returns how many it ran. */
int intake_do_work(struct conductor *c);

/* Unblocks the ring if a client has died in the middle of writing a command. */
void intake_tick(struct conductor *c);
