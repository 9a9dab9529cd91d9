#include "config/carry_over.h"

#include "config/config_private.h"

#define ORIGIN "the previous driver"

static bool passes(const struct setting *setting)
{
    return !setting_has_field(setting) ||
           (setting->offset != offsetof(struct config, dir) &&
            setting->offset != offsetof(struct config, dir_allow_foreign_owner) &&
            setting->offset != offsetof(struct config, print_configuration));
}

/* Empty if the setting was not given, or does not pass. */
static const char *given(const struct config *config, const struct setting *setting)
{
    const char *value = config_entry(config, setting)->value;
    return value && passes(setting) ? value : "";
}

void config_make_paths_absolute(struct config *config, const char *base)
{
    for (size_t i = 0; i < settings_count; i++) {
        char **value = &config->entries[i].value;
        if (!settings[i].is_path || !*value || **value == '/')
            continue;
        struct bytes path = {0};
        bytes_append(&path, base, strlen(base));
        if (base[strlen(base) - 1] != '/')
            bytes_append(&path, "/", 1);
        bytes_append(&path, *value, strlen(*value) + 1);
        free(*value);
        *value = (char *)path.items;
        *(const char **)((char *)config + settings[i].offset) = *value;
    }
}

bool config_has_settings_to_carry(const struct config *config)
{
    for (const struct setting *setting = settings; setting < settings + settings_count; setting++) {
        if (given(config, setting)[0])
            return true;
    }
    return false;
}

void config_export(const struct config *config, struct bytes *bytes)
{
    for (const struct setting *setting = settings; setting < settings + settings_count; setting++) {
        const char *value = given(config, setting);
        if (value[0]) {
            bytes_append(bytes, setting->name, strlen(setting->name) + 1);
            bytes_append(bytes, value, strlen(value) + 1);
        }
    }
}

int config_import(struct config *config, const char *bytes, size_t length, struct error *err)
{
    const char *end = bytes + length;
    while (bytes < end) {
        const char *name_end = memchr(bytes, '\0', (size_t)(end - bytes));
        const char *value_end =
            name_end ? memchr(name_end + 1, '\0', (size_t)(end - name_end - 1)) : NULL;
        if (!value_end)
            return error_set(err, 0, "a stored setting is cut short");
        if (config_set(config, bytes, name_end + 1, ORIGIN, err) < 0)
            return -1;
        bytes = value_end + 1;
    }
    return 0;
}

int config_adopt(struct config *config, const struct config *previous, struct error *err)
{
    bool differs = false;
    for (const struct setting *setting = settings; setting < settings + settings_count; setting++) {
        if (strcmp(given(config, setting), given(previous, setting)) == 0)
            continue;
        differs = true;
        if (config_set(config, setting->name, given(previous, setting), ORIGIN, err) < 0)
            return -1;
    }
    return differs;
}

static struct setting_text shown(const struct config *config, const struct setting *setting)
{
    struct setting_text value = setting_value_in_force(config, setting);
    if (setting->automatic && !given(config, setting)[0])
        return (struct setting_text){"automatic"};
    return value.text[0] ? value : (struct setting_text){"unset"};
}

void config_print_changes(const struct config *config, const struct config *previous,
                          config_line_fn *print, void *context)
{
    for (const struct setting *setting = settings; setting < settings + settings_count; setting++) {
        const char *origin = config_entry(config, setting)->origin;
        if (!setting_has_field(setting) ||
            (!given(config, setting)[0] && !given(previous, setting)[0]))
            continue;
        struct setting_text before = shown(previous, setting), now = shown(config, setting);
        if (origin && strcmp(origin, ORIGIN) == 0)
            config_say(print, context, "setting kept: %s=%s", setting->name, now.text);
        else if (strcmp(before.text, now.text) != 0)
            config_say(print, context, "setting changed: %s=%s (was %s)", setting->name, now.text,
                       before.text);
    }
}
