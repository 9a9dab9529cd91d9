/* Prints the table of settings, as the values in force or as --help. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/bits.h"
#include "base/memory.h"
#include "config/config_private.h"

#define HELP_WIDTH 74

void setting_text_add(struct setting_text *phrase, const char *format, ...)
{
    size_t length = strlen(phrase->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase->text + length, sizeof phrase->text - length, format, arguments);
    va_end(arguments);
}

static const char *strategy_name_in(const struct config *config, const void *field)
{
    const void *table;
    memcpy(&table, field, sizeof table);
    if (table)
        return ((const struct skua_strategy *)table)->name;
    /* Either no strategy is chosen, or it is one whose library has not been loaded. */
    const char *given = config_given_text(config, field);
    const struct choice *choices = config_setting(config, field)->choices;
    return given[0] && !choice_find(choices, chars_trim(chars_of(given))) ? given : "default";
}

struct setting_text setting_value_in_force(const struct config *config,
                                           const struct setting *setting)
{
    const void *field = (const char *)config + setting->offset;
    const struct port_range *ports = field;
    struct setting_text value = {{0}};

    if (setting->kind == SETTING_BOOL)
        setting_text_add(&value, "%s", *(const bool *)field ? "true" : "false");
    else if (setting->kind == SETTING_TEXT)
        setting_text_add(&value, "%s", *(const char *const *)field);
    else if (setting->kind == SETTING_CHOICE)
        setting_text_add(&value, "%s", choice_name(setting->choices, *(const int *)field).text);
    else if (setting->kind == SETTING_STRATEGY)
        setting_text_add(&value, "%s", strategy_name_in(config, field));
    else if (setting->kind == SETTING_STRATEGY_NAME)
        setting_text_add(&value, "%s", (const char *)field);
    else if (setting->kind == SETTING_PORT_RANGE)
        setting_text_add(&value, "%d %d", ports->low, ports->high);
    else if (setting->fallback || config_entry(config, setting)->value)
        setting_text_add(&value, "%s", setting_number_text(setting, *(const int64_t *)field).text);
    return value;
}

char *config_value(const struct config *config, const char *name, bool is_finished)
{
    const struct setting *setting = settings_find(name);
    if (!setting || !setting_has_field(setting))
        return NULL;
    const void *field = (const char *)config + setting->offset;
    const struct setting *decider = config_setting(config, field);
    struct setting_text in_force = {{0}};
    const char *text =
        config_is_set(config, field) ? config_given_text(config, field) : decider->fallback;
    if (is_finished && setting->kind != SETTING_TEXT) {
        in_force = setting_value_in_force(config, decider);
        text = in_force.text;
    }
    return text ? memory_text(text, strlen(text)) : memory_text("", 0);
}

void config_print(const struct config *config, config_line_fn *print, void *context)
{
    for (const struct setting *setting = settings; setting < settings + settings_count; setting++) {
        if (!setting_has_field(setting) ||
            config_setting(config, (const char *)config + setting->offset) != setting)
            continue;
        const char *origin = config_entry(config, setting)->origin;
        struct setting_text value = setting_value_in_force(config, setting);
        if (origin)
            config_say(print, context, "%s=%s  (set in %s)", setting->name, value.text, origin);
        else
            config_say(print, context, "%s=%s%s", setting->name, value.text,
                       setting->automatic ? "  (automatic)" : "");
    }
}

static void add_range(struct setting_text *phrase, const struct setting *setting)
{
    bool has_min =
        setting->min > INT32_MIN && (setting->min != 0 || setting->kind == SETTING_INTEGER);
    bool has_max = setting->max < INT32_MAX;

    if (has_max)
        setting_text_add(phrase, ", %s to %s", setting_number_text(setting, setting->min).text,
                         setting_number_text(setting, setting->max).text);
    else if (has_min)
        setting_text_add(phrase, ", from %s", setting_number_text(setting, setting->min).text);
    if (setting->multiple_of != 0)
        setting_text_add(phrase, ", a multiple of %" PRId64, setting->multiple_of);
    if (setting->power_of_two)
        setting_text_add(phrase, ", a power of two");
    if (setting->trailer_length != 0)
        setting_text_add(phrase, " plus %" PRId64, setting->trailer_length);
}

struct setting_text setting_valid_values(const struct setting *setting)
{
    static const char *const kinds[] = {
        [SETTING_BOOL] = "true or false", [SETTING_INTEGER] = "integer",
        [SETTING_SIZE] = "size",          [SETTING_DURATION] = "duration",
        [SETTING_TEXT] = "text",          [SETTING_PORT_RANGE] = "two ports",
        [SETTING_INERT] = "any",          [SETTING_REFUSED] = "none",
    };
    struct setting_text values = {{0}};

    if (setting->choices)
        setting_text_add(&values, "%s", choice_list(setting->choices).text);
    else
        setting_text_add(&values, "%s", kinds[setting->kind]);
    if (setting->min != setting->max)
        add_range(&values, setting);
    return values;
}

struct setting_text setting_default_value(const struct setting *setting)
{
    struct setting_text value = {{0}};
    if (setting->automatic)
        setting_text_add(&value, "automatic (%s)", setting->fallback);
    else if (setting->fallback)
        setting_text_add(&value, "%s", setting->fallback);
    return value;
}

struct setting_text setting_meaning(const struct setting *setting)
{
    struct setting_text text = {{0}};
    setting_text_add(&text, "%s", setting->help);
    if (setting->alias)
        setting_text_add(&text, " Also named %s.", setting->alias);
    return text;
}

static void print_wrapped(const char *text, config_line_fn *print, void *context)
{
    while (*text != '\0') {
        size_t length = strlen(text);
        if (length > HELP_WIDTH) {
            const char *blank = memrchr(text, ' ', HELP_WIDTH + 1);
            length = blank ? (size_t)(blank - text) : strcspn(text, " ");
        }
        config_say(print, context, "      %.*s", (int)length, text);
        text += length + (text[length] == ' ');
    }
}

void config_print_help(config_line_fn *print, void *context)
{
    for (const struct setting *setting = settings; setting < settings + settings_count; setting++) {
        if (setting->kind == SETTING_HEADING) {
            print(context, "");
            config_say(print, context, "%s:", setting->help);
            continue;
        }
        struct setting_text fallback = setting_default_value(setting);
        struct setting_text text = setting_meaning(setting);
        if (setting_has_field(setting))
            setting_text_add(&text, " Takes: %s.", setting_valid_values(setting).text);
        config_say(print, context, "  %s%s%s", setting->name, fallback.text[0] ? " = " : "",
                   fallback.text);
        print_wrapped(text.text, print, context);
    }
}
