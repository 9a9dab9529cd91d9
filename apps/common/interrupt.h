/* interrupt.h: lets a program that is told to stop finish in order.
 *
 * Threads: any. */
#pragma once

#include <stdbool.h>

/* From now on SIGINT, SIGTERM and SIGHUP do not end the process. They interrupt system calls, and
 * make interrupt_has_come true. */
void interrupt_catch_signals(void);
bool interrupt_has_come(void);
