/* config_private.h: what the files behind config.h share. Private to this folder. */
#pragma once

#include "base/text.h"
#include "config/settings.h"

#define CONFIG_LINE_CAPACITY 1024

#define STRATEGY_EXPECTED "expected %s, or a strategy from skua.strategy.libraries"

static inline const struct config_entry *config_entry(const struct config *config,
                                                      const struct setting *setting)
{
    return &config->entries[setting - settings];
}

/* Formats one line, makes it safe to print and hands it to `print`, unless that is NULL. */
PRINTF_LIKE(3) void config_say(config_line_fn *print, void *context, const char *format, ...);

/* These two word an error or a warning that starts with "<name>=<value> (set in <origin>): ". */
PRINTF_LIKE(4)
void setting_blame(const struct config *config, const struct setting *setting, struct error *err,
                   const char *format, ...);
PRINTF_LIKE(3)
void setting_warn(const struct config *config, const struct setting *setting, const char *format,
                  ...);

#define setting_refuse(config, setting, err, ...) \
    (setting_blame(config, setting, err, __VA_ARGS__), -1)

/* Several rows may share a field. This returns the last of them that was set, or else the first. */
const struct setting *config_setting(const struct config *config, const void *field);

/* A number as it would be written for this setting. */
struct short_text setting_number_text(const struct setting *setting, int64_t value);

struct setting_text {
    char text[512];
};

/* The value of a row that has a field. Empty if it has neither a default nor a given value. */
struct setting_text setting_value_in_force(const struct config *config,
                                           const struct setting *setting);

/* Appends formatted text, as far as it fits. */
PRINTF_LIKE(2) void setting_text_add(struct setting_text *phrase, const char *format, ...);

/* What --help and the manual say about a row. */
struct setting_text setting_default_value(const struct setting *setting);
struct setting_text setting_valid_values(const struct setting *setting);
struct setting_text setting_meaning(const struct setting *setting);

/* Copies out the name that the registry has for the strategy in `text`, which may also be a stock
 * driver's name for it. Returns false if the row can name no such strategy. */
bool config_name_strategy(const struct config *config, const struct setting *setting,
                          struct chars text, char name[CONFIG_NAME_CAPACITY]);

/* The steps of config_finish, in their order. */
int config_parse_values(struct config *config, struct error *err);
int config_parse_arguments(struct config *config, struct error *err);
int config_check(const struct config *config, struct error *err);
