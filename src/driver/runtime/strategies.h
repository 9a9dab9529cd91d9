/* strategies.h: adds a program's own strategies to a driver's registry, by call or from the shared
 * libraries that the settings name.
 *
 * Threads:   the one that builds the config.
 * Ownership: libraries stay loaded, so their tables outlive every driver. */
#pragma once

#include "config/config.h"

/* Adds the built-in strategies that make system calls. A repeat does nothing. */
int strategies_add_built_in(struct config *config, struct error *err);

/* Refuses a table that is malformed, or whose name is taken. Adding one twice does nothing. */
int strategies_add(struct config *config, const struct skua_strategy *strategy, struct error *err);

/* Loads skua.strategy.libraries, so that settings can name what they hold, makes the paths among
 * the settings absolute, and then does what config_finish does. */
int strategies_finish_config(struct config *config, struct error *err);
