/* carry_over.h: settings as they pass from one driver process to the next.
 *
 * What passes is what was given, as it was written but with absolute paths, so that a newer release
 * applies its own defaults to the rest. The few settings that only concern one start, such as
 * aeron.dir, do not pass.
 *
 * Threads: the one that builds the config. */
#pragma once

#include "base/array.h"
#include "config/config.h"

/* Puts `base`, an absolute path, in front of each relative path among the settings, since the next
 * process may have another working directory. */
void config_make_paths_absolute(struct config *config, const char *base);

/* Whether any setting that would pass has been given. */
bool config_has_settings_to_carry(const struct config *config);

/* Appends the name and the value of each setting that passes, both ended by a NUL. */
void config_export(const struct config *config, struct bytes *bytes);

/* Gives the settings in such bytes, which may be anything, to a config that is not yet finished. */
int config_import(struct config *config, const char *bytes, size_t length, struct error *err);

/* Replaces the settings that pass by those of `previous`. Returns 1 if any differed, and the config
 * must then be finished again. */
int config_adopt(struct config *config, const struct config *previous, struct error *err);

/* Lists each setting that was adopted, and each whose value is not what it was in `previous`. */
void config_print_changes(const struct config *config, const struct config *previous,
                          config_line_fn *print, void *context);
