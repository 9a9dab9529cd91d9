/* line_times.h: puts the time before each line of the driver's output. */
#pragma once

#include "driver/runtime/hooks.h"

/* Wraps the log hook, unless stdout goes to journald, which adds times of its own. `inner` takes
 * the present hook, and must outlive its use. */
void line_times_add(struct hooks *hooks, struct hook *inner);
