/* Prints the table: as the values in force, as --help, and as the manual's page. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/bits.h"
#include "config/config_private.h"

#define HELP_WIDTH 74

PRINTF_LIKE(2) static void phrase_add(struct setting_text *phrase, const char *format, ...)
{
    size_t length = strlen(phrase->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase->text + length, sizeof phrase->text - length, format, arguments);
    va_end(arguments);
}

static const char *strategy_name_in(const void *field)
{
    const void *table;
    memcpy(&table, field, sizeof table);
    return table ? ((const struct strategy *)table)->name : "default";
}

struct setting_text setting_value_in_force(const struct config *config,
                                           const struct setting *setting)
{
    const void *field = (const char *)config + setting->offset;
    const struct port_range *ports = field;
    struct setting_text value = {{0}};

    if (setting->kind == SETTING_BOOL)
        phrase_add(&value, "%s", *(const bool *)field ? "true" : "false");
    else if (setting->kind == SETTING_TEXT)
        phrase_add(&value, "%s", *(const char *const *)field);
    else if (setting->kind == SETTING_CHOICE)
        phrase_add(&value, "%s", choice_name(setting->choices, *(const int *)field).text);
    else if (setting->kind == SETTING_STRATEGY)
        phrase_add(&value, "%s", strategy_name_in(field));
    else if (setting->kind == SETTING_PORT_RANGE)
        phrase_add(&value, "%d %d", ports->low, ports->high);
    else if (setting->fallback || config_entry(config, setting)->value)
        phrase_add(&value, "%s", setting_number_text(setting, *(const int64_t *)field).text);
    return value;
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
        phrase_add(phrase, ", %s to %s", setting_number_text(setting, setting->min).text,
                   setting_number_text(setting, setting->max).text);
    else if (has_min)
        phrase_add(phrase, ", from %s", setting_number_text(setting, setting->min).text);
    if (setting->multiple_of != 0)
        phrase_add(phrase, ", a multiple of %" PRId64, setting->multiple_of);
    if (setting->power_of_two)
        phrase_add(phrase, ", a power of two");
    if (setting->trailer_length != 0)
        phrase_add(phrase, " plus %" PRId64, setting->trailer_length);
}

static struct setting_text valid_values(const struct setting *setting)
{
    static const char *const kinds[] = {
        [SETTING_BOOL] = "true or false", [SETTING_INTEGER] = "integer",
        [SETTING_SIZE] = "size",          [SETTING_DURATION] = "duration",
        [SETTING_TEXT] = "text",          [SETTING_PORT_RANGE] = "two ports",
        [SETTING_INERT] = "any",          [SETTING_REFUSED] = "none",
    };
    struct setting_text values = {{0}};

    if (setting->choices)
        phrase_add(&values, "%s", choice_list(setting->choices).text);
    else
        phrase_add(&values, "%s", kinds[setting->kind]);
    if (setting->min != setting->max)
        add_range(&values, setting);
    return values;
}

static struct setting_text default_value(const struct setting *setting)
{
    struct setting_text value = {{0}};
    if (setting->automatic)
        phrase_add(&value, "automatic (%s)", setting->fallback);
    else if (setting->fallback)
        phrase_add(&value, "%s", setting->fallback);
    return value;
}

static struct setting_text meaning(const struct setting *setting)
{
    struct setting_text text = {{0}};
    phrase_add(&text, "%s", setting->help);
    if (setting->alias)
        phrase_add(&text, " Also named %s.", setting->alias);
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
        struct setting_text fallback = default_value(setting);
        struct setting_text text = meaning(setting);
        if (setting_has_field(setting))
            phrase_add(&text, " Takes: %s.", valid_values(setting).text);
        config_say(print, context, "  %s%s%s", setting->name, fallback.text[0] ? " = " : "",
                   fallback.text);
        print_wrapped(text.text, print, context);
    }
}

/* In a table's cell, a bar must not look like the end of the cell. */
static struct setting_text cell(struct setting_text text)
{
    struct setting_text escaped = {{0}};
    for (const char *c = text.text; *c != '\0'; c++)
        phrase_add(&escaped, "%s%c", *c == '|' ? "\\" : "", *c);
    return escaped;
}

static void print_other_names(config_line_fn *print, void *context)
{
    static const struct {
        const char *title;
        const struct choice *choices;
    } lists[] = {
        {"Idle strategy", idle_choices},
        {"Flow control", flow_choices},
        {"Congestion control", congestion_choices},
        {"Group consideration", group_choices},
        {"Termination", termination_choices},
        {"Resolver", resolver_choices},
    };

    print(context, "");
    print(context, "### Other names for the same values");
    print(context, "");
    print(context, "| Kind | Value | Also written |");
    print(context, "|---|---|---|");
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const struct choice *choice = lists[i].choices; choice->names; choice++) {
            struct chars rest = chars_of(choice->names);
            struct chars first = choice->value == CHOICE_KEEP
                                     ? chars_of("as the strategy setting says")
                                     : chars_cut(&rest, ' ');
            struct setting_text others = {{0}};
            while (rest.at) {
                struct chars name = chars_cut(&rest, ' ');
                phrase_add(&others, "`%.*s`%s", CHARS_QUOTE(name), rest.at ? ", " : "");
            }
            if (others.text[0] != '\0')
                config_say(print, context, "| %s | %.*s | %s |", lists[i].title, CHARS_QUOTE(first),
                           others.text);
        }
    }
}

void config_print_manual(config_line_fn *print, void *context)
{
    for (const struct setting *setting = settings; setting < settings + settings_count; setting++) {
        if (setting->kind != SETTING_HEADING) {
            config_say(print, context, "| `%s` | %s | %s | %s |", setting->name,
                       default_value(setting).text, valid_values(setting).text,
                       cell(meaning(setting)).text);
            continue;
        }
        print(context, "");
        config_say(print, context, "### %s", setting->help);
        print(context, "");
        print(context, "| Setting | Default | Values | Meaning |");
        print(context, "|---|---|---|---|");
    }
    print_other_names(print, context);
}
