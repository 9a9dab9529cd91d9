/* Says whether and where each setting was given, and words the errors and warnings that name one.
 */
#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

#include "config/config_private.h"

void config_say(config_line_fn *print, void *context, const char *format, ...)
{
    if (!print)
        return;
    char line[CONFIG_LINE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    text_sanitize(line, sizeof line, line, strlen(line));
    print(context, line);
}

const struct setting *config_setting(const struct config *config, const void *field)
{
    size_t offset = (size_t)((const char *)field - (const char *)config);
    const struct setting *found = NULL;

    for (size_t i = 0; i < settings_count; i++) {
        if (settings[i].offset == offset && setting_has_field(&settings[i]) &&
            (!found || config->entries[i].value))
            found = &settings[i];
    }
    assert(found);
    return found;
}

bool config_is_set(const struct config *config, const void *field)
{
    return config_origin(config, field) != NULL;
}

const char *config_name(const struct config *config, const void *field)
{
    return config_setting(config, field)->name;
}

const char *config_given_text(const struct config *config, const void *field)
{
    const char *value = config_entry(config, config_setting(config, field))->value;
    return value ? value : "";
}

const char *config_origin(const struct config *config, const void *field)
{
    return config_entry(config, config_setting(config, field))->origin;
}

__attribute__((format(printf, 4, 0))) static void describe(const struct config *config,
                                                           const struct setting *setting,
                                                           char line[CONFIG_LINE_CAPACITY],
                                                           const char *format, va_list arguments)
{
    const struct config_entry *entry = config_entry(config, setting);

    if (entry->value)
        snprintf(line, CONFIG_LINE_CAPACITY, "%s=%.200s (set in %s): ", setting->name, entry->value,
                 entry->origin);
    else
        snprintf(line, CONFIG_LINE_CAPACITY, "%s (not set): ", setting->name);
    size_t length = strlen(line);
    vsnprintf(line + length, CONFIG_LINE_CAPACITY - length, format, arguments);
    text_sanitize(line, CONFIG_LINE_CAPACITY, line, strlen(line));
}

void setting_blame(const struct config *config, const struct setting *setting, struct error *err,
                   const char *format, ...)
{
    char line[CONFIG_LINE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    describe(config, setting, line, format, arguments);
    va_end(arguments);
    error_record(err, ERROR_GENERIC, 0, "%s", line);
}

void config_blame(const struct config *config, const void *field, struct error *err,
                  const char *format, ...)
{
    char line[CONFIG_LINE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    describe(config, config_setting(config, field), line, format, arguments);
    va_end(arguments);
    error_record(err, ERROR_GENERIC, 0, "%s", line);
}

void setting_warn(const struct config *config, const struct setting *setting, const char *format,
                  ...)
{
    char line[CONFIG_LINE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    describe(config, setting, line, format, arguments);
    va_end(arguments);
    config_say(config->warn, config->warn_context, "%s", line);
}
