/* termination.h: the built-in validators of a client's request to stop the driver.
 *
 * Threads: any; the tables are constant. */
#pragma once

#include "protocol/strategy.h"

extern const struct skua_termination_validator deny_validator, allow_validator;
