/* Parses each setting's text into its field, as its row says. */
#include <inttypes.h>
#include <stdio.h>

#include "base/bits.h"
#include "config/config_private.h"
#include "config/value.h"

/* The text of one setting, and the field that it is to be parsed into. */
struct assignment {
    const struct config *config;
    const struct setting *setting;
    struct chars text;
    void *field;
    struct error *err;
};

#define refuse(a, ...) setting_refuse((a)->config, (a)->setting, (a)->err, __VA_ARGS__)

struct short_text setting_number_text(const struct setting *setting, int64_t value)
{
    struct short_text number;
    if (setting->kind == SETTING_SIZE)
        return text_size(value);
    if (setting->kind == SETTING_DURATION)
        return text_duration(value);
    snprintf(number.text, sizeof number.text, "%" PRId64, value);
    return number;
}

static int assign_bool(const struct assignment *a)
{
    /* The stock C driver reads only the first word, so "true # why" has worked for its users. */
    struct chars word = {a->text.at, strcspn(a->text.at, " \t#;")};
    word.length = min_size(word.length, a->text.length);

    const struct choice *choice = choice_find(bool_choices, word);
    if (!choice)
        return refuse(a, "expected true or false");
    *(bool *)a->field = choice->value;
    return 0;
}

static int check_shape(const struct assignment *a, int64_t value)
{
    const struct setting *setting = a->setting;

    if (setting->multiple_of != 0 && value % setting->multiple_of != 0) {
        struct value_neighbours nearest = value_nearest_multiples(value, setting->multiple_of);
        return refuse(a, "must be a multiple of %" PRId64 ", such as %s or %s",
                      setting->multiple_of, nearest.below.text, nearest.above.text);
    }
    if (!setting->power_of_two || is_power_of_two(value - setting->trailer_length))
        return 0;

    struct value_neighbours nearest = value_nearest_powers(value, setting->trailer_length);
    if (setting->trailer_length != 0)
        return refuse(a, "must be a power of two plus %" PRId64 ", such as %s or %s",
                      setting->trailer_length, nearest.below.text, nearest.above.text);
    return refuse(a, "must be a power of two, such as %s or %s", nearest.below.text,
                  nearest.above.text);
}

/* The stock C driver raises any short buffer of cnc.dat to its default, so a plain 1m without the
 * trailer has worked there. */
static int64_t mend_short_buffer(const struct assignment *a, int64_t length)
{
    const struct setting *setting = a->setting;
    int64_t default_length = 0;

    if (setting->trailer_length == 0 || is_power_of_two(length - setting->trailer_length) ||
        !value_size(chars_of(setting->fallback), &default_length) || length > default_length)
        return length;
    setting_warn(a->config, setting, "this is not a power of two plus %" PRId64 ", so using %s",
                 setting->trailer_length, setting->fallback);
    return default_length;
}

static int assign_number(const struct assignment *a, bool (*parse)(struct chars, int64_t *),
                         const char *form)
{
    int64_t written = 0;
    if (!parse(a->text, &written))
        return refuse(a, "expected %s", form);

    int64_t value = clamp_i64(written, a->setting->min, a->setting->max);
    if (value != written)
        setting_warn(a->config, a->setting, "using the %s there is, %s",
                     value > written ? "least" : "most",
                     setting_number_text(a->setting, value).text);
    value = mend_short_buffer(a, value);
    if (check_shape(a, value) < 0)
        return -1;
    *(int64_t *)a->field = value;
    return 0;
}

static int assign_choice(const struct assignment *a)
{
    const struct choice *choice = choice_find(a->setting->choices, a->text);
    if (!choice)
        return refuse(a, "expected %s", choice_list(a->setting->choices).text);
    if (choice->value != CHOICE_KEEP)
        *(unsigned *)a->field = (unsigned)choice->value;
    return 0;
}

/* A stock driver's name for a strategy is first turned into Skua's own. The only such name that the
 * registry lacks is "default", which leaves the field NULL. */
static int assign_strategy(const struct assignment *a)
{
    const struct choice *choice = choice_find(a->setting->choices, a->text);
    if (choice && choice->value == CHOICE_KEEP)
        return 0;
    struct chars name = choice ? choice_first_name(choice) : a->text;
    const void *table =
        registry_find(&a->config->strategies, a->setting->strategy_kind, name.at, name.length);
    if (!table && !choice && !a->config->accepts_unknown_strategies)
        return refuse(a, STRATEGY_EXPECTED, choice_list(a->setting->choices).text);
    memcpy(a->field, &table, sizeof table);
    return 0;
}

bool config_name_strategy(const struct config *config, const struct setting *setting,
                          struct chars text, char name[CONFIG_NAME_CAPACITY])
{
    const struct choice *choice = choice_find(setting->choices, text);
    if (!choice && !config->accepts_unknown_strategies &&
        !registry_find(&config->strategies, setting->strategy_kind, text.at, text.length))
        return false;
    return chars_copy(choice ? choice_first_name(choice) : text, name, CONFIG_NAME_CAPACITY);
}

static int assign_port_range(const struct assignment *a)
{
    struct chars rest = a->text;
    struct chars first = chars_cut(&rest, chars_has(rest, '\t') ? '\t' : ' ');
    int64_t low = 0;
    int64_t high = 0;

    if (!value_decimal(chars_trim(first), &low) || !value_decimal(chars_trim(rest), &high) ||
        low < 0 || low > high || high > UINT16_MAX)
        return refuse(a, "expected the lowest and the highest port, such as 20000 20100");
    *(struct port_range *)a->field = (struct port_range){(int32_t)low, (int32_t)high};
    return 0;
}

static int assign(const struct assignment *a)
{
    const struct setting *setting = a->setting;

    switch (setting->kind) {
    case SETTING_BOOL:
        return assign_bool(a);
    case SETTING_INTEGER:
        return assign_number(a, value_integer, VALUE_INTEGER_FORM);
    case SETTING_SIZE:
        return assign_number(a, value_size, VALUE_SIZE_FORM);
    case SETTING_DURATION:
        return assign_number(a, value_duration, VALUE_DURATION_FORM);
    case SETTING_CHOICE:
        return assign_choice(a);
    case SETTING_STRATEGY:
        return assign_strategy(a);
    case SETTING_STRATEGY_NAME:
        if (!config_name_strategy(a->config, setting, a->text, a->field))
            return refuse(a, STRATEGY_EXPECTED, choice_list(setting->choices).text);
        return 0;
    case SETTING_PORT_RANGE:
        return assign_port_range(a);
    case SETTING_INERT:
        if (!setting->fallback || !chars_is_any_case(a->text, setting->fallback))
            setting_warn(a->config, setting, "this has no effect. %s", setting->help);
        return 0;
    case SETTING_REFUSED:
        if (setting->choices && choice_find(setting->choices, a->text))
            return 0;
        return refuse(a, "%s", setting->help);
    case SETTING_TEXT:
    case SETTING_HEADING:
        break;
    }
    return 0;
}

int config_parse_values(struct config *config, struct error *err)
{
    for (size_t i = 0; i < settings_count; i++) {
        const struct setting *setting = &settings[i];
        const char *text = config->entries[i].value ? config->entries[i].value : setting->fallback;
        void *field = (char *)config + setting->offset;

        if (!text)
            continue;
        if (setting->kind == SETTING_TEXT)
            *(const char **)field = text;
        else if (assign(
                     &(struct assignment){config, setting, chars_trim(chars_of(text)), field, err}))
            return -1;
    }
    return 0;
}
