/* Takes in the settings that were given, from any source, and runs the steps that parse them. */
#include "config/config.h"

#include <assert.h>
#include <stdio.h>

#include "base/bits.h"
#include "base/memory.h"
#include "config/config_private.h"
#include "config/properties.h"

void config_init(struct config *config, config_line_fn *warn, void *warn_context)
{
    struct error err;

    *config = (struct config){.capacities = default_capacities,
                              .strategies = built_in_registry,
                              .warn = warn,
                              .warn_context = warn_context};
    int rc = config_finish(config, &err);
    assert(rc == 0);
    (void)rc;
}

static void clear_entry(struct config_entry *entry)
{
    free(entry->value);
    free(entry->origin);
    *entry = (struct config_entry){0};
}

void config_free(struct config *config)
{
    for (size_t i = 0; i < settings_count; i++)
        clear_entry(&config->entries[i]);
}

int config_finish(struct config *config, struct error *err)
{
    if (config_parse_values(config, err) < 0 || config_parse_arguments(config, err) < 0)
        return -1;
    /* Rounding down keeps the next section of cnc.dat aligned, and loses no whole counter. */
    config->counters_buffer_length = align_down(config->counters_buffer_length, 8);
    if (!config_is_set(config, &config->untethered_linger_timeout_ns))
        config->untethered_linger_timeout_ns = config->untethered_window_limit_timeout_ns;
    if (strcmp(config->resolver_strategy_name, "default") == 0 &&
        config->resolver_interface[0] != '\0')
        chars_copy(chars_of("driver"), config->resolver_strategy_name, CONFIG_NAME_CAPACITY);
    if (!config_is_set(config, &config->security_mode) &&
        (config->security_key[0] || config->security_peers[0]))
        config->security_mode = SECURITY_REQUIRE;
    return config_check(config, err);
}

static void warn_of_unknown_name(const struct config *config, const char *name, const char *origin)
{
    bool is_ours =
        settings_name_starts_with(name, "aeron.") || settings_name_starts_with(name, "skua.");
    if (!is_ours || !config->warn || settings_belongs_elsewhere(name))
        return;

    const char *nearest = settings_near_miss(name);
    char hint[sizeof(struct setting_variable) + 32] = "";
    if (nearest)
        snprintf(hint, sizeof hint, "; did you mean %s?",
                 strchr(name, '.') ? nearest : setting_variable(nearest).text);
    config_say(config->warn, config->warn_context,
               "%.200s (set in %s) is not a setting and is ignored%s", name, origin, hint);
}

int config_check_name(const char *name, struct error *err)
{
    if (settings_find(name) || settings_belongs_elsewhere(name))
        return 0;
    const char *nearest = settings_near_miss(name);
    if (nearest)
        return error_set(err, 0, "%.200s is not a setting; did you mean %s?", name, nearest);
    return error_set(err, 0, "%.200s is not a setting; skuad --help lists them", name);
}

bool config_is_stock_strategy_name(enum skua_strategy_kind kind, const char *name)
{
    for (const struct setting *setting = settings; setting < settings + settings_count; setting++) {
        if (setting->names_strategy && setting->strategy_kind == kind &&
            choice_find(setting->choices, chars_of(name)))
            return true;
    }
    return false;
}

int config_set(struct config *config, const char *name, const char *value, const char *origin,
               struct error *err)
{
    const struct setting *setting = settings_find(name);
    if (!setting) {
        warn_of_unknown_name(config, name, origin);
        return 0;
    }
    if (strlen(value) > CONFIG_MAX_VALUE_LENGTH)
        return error_set(err, 0, "%s (set in %s): the value is longer than the limit, %d bytes",
                         setting->name, origin, CONFIG_MAX_VALUE_LENGTH);

    struct config_entry *entry = &config->entries[setting - settings];
    clear_entry(entry);
    if (chars_trim(chars_of(value)).length > 0) {
        entry->value = memory_text(value, strlen(value));
        entry->origin = memory_text(origin, strlen(origin));
    }
    /* The field may still point at the text that has just been freed. */
    if (setting->kind == SETTING_TEXT)
        *(const char **)((char *)config + setting->offset) = setting->fallback;
    return 0;
}

static int set_by_chars(struct config *config, struct chars name, const char *value,
                        const char *origin, struct error *err)
{
    char terminated[256];
    name = chars_trim(name);
    text_copy(terminated, sizeof terminated, name.at, name.length);
    return config_set(config, terminated, value, origin, err);
}

int config_read_environment(struct config *config, char *const *environment, struct error *err)
{
    for (; environment && *environment; environment++) {
        struct chars value = chars_of(*environment);
        struct chars name = chars_cut(&value, '=');
        char origin[256];

        snprintf(origin, sizeof origin, "the environment, as %.*s", CHARS_QUOTE(name));
        if (value.at && set_by_chars(config, name, value.at, origin, err) < 0)
            return -1;
    }
    return 0;
}

int config_define(struct config *config, const char *definition, struct error *err)
{
    struct chars name = {definition, strcspn(definition, "=:")};
    if (name.length == 0 || definition[name.length] == '\0')
        return error_set(err, 0, "-D%.200s is not of the form -Dname=value", definition);
    const char *value = definition + name.length + 1;
    return set_by_chars(config, name, value + strspn(value, " \t"), "a -D option", err);
}

const char *config_properties_path(const char *argument, struct error *err)
{
    if (text_starts_with(argument, "file://"))
        return argument + strlen("file://");
    if (!strstr(argument, "://"))
        return argument;
    error_record(err, ERROR_GENERIC, 0,
                 "Skua does not fetch properties from %s; download the file and give its path",
                 argument);
    return NULL;
}

struct file_source {
    struct config *config;
    const char *path;
};

static int set_from_file(void *context, const struct property *property, struct error *err)
{
    const struct file_source *file = context;
    char origin[512];

    snprintf(origin, sizeof origin, "%.480s, line %d", file->path, property->line);
    return config_set(file->config, property->name, property->value, origin, err);
}

int config_read_properties(struct config *config, const char *text, size_t length, const char *path,
                           struct error *err)
{
    struct file_source file = {config, path};
    return properties_read((struct chars){text, length}, path, set_from_file, &file, err);
}
