/* Parses the settings whose meaning depends on a second one: idle strategies and loss. */
#include <stdlib.h>

#include "base/bits.h"
#include "config/config_private.h"
#include "config/uri.h"
#include "config/value.h"

static bool is_named(const struct idle_config *idle, const char *name)
{
    return strcmp(idle->strategy_name, name) == 0;
}

static bool parse_backoff(struct chars rest, struct idle_config *idle)
{
    return value_decimal(chars_cut(&rest, '-'), &idle->spins) &&
           value_decimal(chars_cut(&rest, '-'), &idle->yields) &&
           value_duration(chars_cut(&rest, '-'), &idle->min_sleep_ns) &&
           value_duration(rest, &idle->max_sleep_ns);
}

static int parse_idle_arguments(const struct config *config, struct idle_config *idle,
                                struct error *err)
{
    struct chars text = chars_trim(chars_of(idle->args));

    if (text.length == 0)
        return 0;
    if (is_named(idle, "backoff")) {
        if (!parse_backoff(text, idle))
            return config_refuse(config, &idle->args, err,
                                 "expected spins-yields-shortest-longest, such as 10-20-1us-1ms");
        idle->min_sleep_ns = min_i64(idle->min_sleep_ns, idle->max_sleep_ns);
    } else if (is_named(idle, "sleep-ns")) {
        if (!value_duration(text, &idle->min_sleep_ns))
            return config_refuse(config, &idle->args, err, "expected " VALUE_DURATION_FORM);
        idle->max_sleep_ns = idle->min_sleep_ns;
    } else if (choice_find(idle_choices, chars_of(idle->strategy_name))) {
        /* A strategy that a program has added reads `args` for itself. */
        setting_warn(config, config_setting(config, &idle->args),
                     "this has no effect. The strategy takes no argument.");
    }
    return 0;
}

static int parse_idle(const struct config *config, struct idle_config *idle, struct error *err)
{
    if (!config_name_strategy(config, config_setting(config, &idle->name),
                              chars_trim(chars_of(idle->name)), idle->strategy_name))
        return config_refuse(config, &idle->name, err, STRATEGY_EXPECTED,
                             choice_list(idle_choices).text);

    /* sleep-ms is sleep-ns with a default period of a millisecond. */
    bool in_milliseconds = is_named(idle, "sleep-ms");
    if (in_milliseconds)
        chars_copy(chars_of("sleep-ns"), idle->strategy_name, sizeof idle->strategy_name);
    idle->spins = is_named(idle, "backoff") ? 10 : 0;
    idle->yields = is_named(idle, "backoff") ? 20 : 0;
    idle->min_sleep_ns = in_milliseconds ? MILLISECOND_NS : MICROSECOND_NS;
    idle->max_sleep_ns = is_named(idle, "backoff") ? MILLISECOND_NS : idle->min_sleep_ns;
    return parse_idle_arguments(config, idle, err);
}

static bool parse_rate(struct chars text, double *rate)
{
    char terminated[64];
    char *end = NULL;

    if (text.length == 0 || !chars_copy(text, terminated, sizeof terminated))
        return false;
    *rate = strtod(terminated, &end);
    return *end == '\0' && *rate >= 0 && *rate <= 1;
}

static bool parse_bits(struct chars text, uint64_t *bits)
{
    int64_t value = 0;
    bool valid = value_integer(text, &value);
    *bits = (uint64_t)value;
    return valid;
}

static bool parse_int32(struct chars text, int64_t min, int32_t *number)
{
    int64_t value = 0;
    bool valid = value_integer(text, &value) && value >= min && value <= INT32_MAX;
    *number = valid ? (int32_t)value : 0;
    return valid;
}

static bool parse_loss_argument(struct uri_parameter pair, struct interceptor_config *out)
{
    if (chars_is(pair.key, "rate"))
        return parse_rate(pair.value, &out->loss.rate);
    if (chars_is(pair.key, "seed"))
        return parse_bits(pair.value, &out->loss.seed);
    return chars_is(pair.key, "recv-msg-mask") &&
           parse_bits(pair.value, &out->loss.frame_type_mask);
}

static bool parse_fixed_argument(struct uri_parameter pair, struct interceptor_config *out)
{
    if (chars_is(pair.key, "term-id"))
        return parse_int32(pair.value, INT32_MIN, &out->fixed.term_id);
    if (chars_is(pair.key, "term-offset"))
        return parse_int32(pair.value, 0, &out->fixed.term_offset);
    return chars_is(pair.key, "length") && parse_int32(pair.value, 0, &out->fixed.length);
}

static bool parse_multi_gap_argument(struct uri_parameter pair, struct interceptor_config *out)
{
    if (chars_is(pair.key, "term-id"))
        return parse_int32(pair.value, INT32_MIN, &out->multi_gap.term_id);
    if (chars_is(pair.key, "gap-radix"))
        return parse_int32(pair.value, 1, &out->multi_gap.gap_radix);
    if (chars_is(pair.key, "gap-length"))
        return parse_int32(pair.value, 0, &out->multi_gap.gap_length);
    return chars_is(pair.key, "total-gaps") &&
           parse_int32(pair.value, 0, &out->multi_gap.total_gaps);
}

static int parse_interceptor(struct config *config, enum interceptor_kind kind, struct error *err)
{
    struct interceptor_config *out = &config->interceptors;
    const struct {
        const char *const *text;
        bool (*parse)(struct uri_parameter, struct interceptor_config *);
    } ways[] = {
        [INTERCEPTOR_LOSS] = {&out->loss_args, parse_loss_argument},
        [INTERCEPTOR_FIXED_LOSS] = {&out->fixed_args, parse_fixed_argument},
        [INTERCEPTOR_MULTI_GAP_LOSS] = {&out->multi_gap_args, parse_multi_gap_argument},
    };
    const struct setting *setting = config_setting(config, ways[kind].text);
    struct chars rest = chars_trim(chars_of(*ways[kind].text));
    struct uri_parameter pair;

    if (rest.length == 0)
        setting_warn(config, setting, "the interceptor drops nothing without arguments");
    while (uri_next(&rest, &pair)) {
        if (!ways[kind].parse(pair, out))
            return setting_refuse(config, setting, err, "'%.*s' is unknown or out of range. %s",
                                  CHARS_QUOTE(pair.key), setting->help);
    }
    out->kinds[out->count++] = kind;
    return 0;
}

static void warn_of_unused_arguments(const struct config *config, enum interceptor_kind kind,
                                     const char *const *arguments)
{
    const struct interceptor_config *chosen = &config->interceptors;
    for (int i = 0; i < chosen->count; i++) {
        if (chosen->kinds[i] == kind)
            return;
    }
    if (config_is_set(config, arguments))
        setting_warn(config, config_setting(config, arguments),
                     "this has no effect unless %s names %s", config_name(config, &chosen->names),
                     choice_name(interceptor_choices, (int)kind).text);
}

static int parse_interceptors(struct config *config, struct error *err)
{
    struct interceptor_config *out = &config->interceptors;

    memset(out, 0, offsetof(struct interceptor_config, names));
    out->multi_gap.gap_radix = 1;
    for (struct chars rest = chars_of(out->names); rest.at;) {
        struct chars name = chars_trim(chars_cut(&rest, ','));
        if (name.length == 0)
            continue;
        const struct choice *choice = choice_find(interceptor_choices, name);
        if (!choice)
            return config_refuse(config, &out->names, err,
                                 "Skua cannot load Aeron's plug-ins, and '%.*s' is not one of %s",
                                 CHARS_QUOTE(name), choice_list(interceptor_choices).text);
        if (out->count == CONFIG_MAX_INTERCEPTORS)
            return config_refuse(config, &out->names, err, "name at most %d",
                                 CONFIG_MAX_INTERCEPTORS);
        if (parse_interceptor(config, (enum interceptor_kind)choice->value, err) < 0)
            return -1;
    }
    warn_of_unused_arguments(config, INTERCEPTOR_LOSS, &out->loss_args);
    warn_of_unused_arguments(config, INTERCEPTOR_FIXED_LOSS, &out->fixed_args);
    warn_of_unused_arguments(config, INTERCEPTOR_MULTI_GAP_LOSS, &out->multi_gap_args);
    return 0;
}

static int parse_loss(const struct config *config, const struct debug_endpoint_config *endpoint,
                      struct loss_config *loss, struct error *err)
{
    if (!parse_rate(chars_trim(chars_of(loss->rate_text)), &loss->rate))
        return config_refuse(config, &loss->rate_text, err,
                             "expected a share from 0 to 1, such as 0.05");
    if (loss->rate > 0 && endpoint->supplier != SUPPLIER_DEBUG) {
        setting_warn(config, config_setting(config, &loss->rate_text),
                     "this has no effect unless %s is debug",
                     config_name(config, &endpoint->supplier));
        loss->rate = 0;
    }
    return 0;
}

int config_parse_arguments(struct config *config, struct error *err)
{
    struct idle_config *const strategies[] = {
        &config->conductor_idle,      &config->sender_idle, &config->receiver_idle,
        &config->shared_network_idle, &config->shared_idle,
    };

    for (size_t i = 0; i < COUNT_OF(strategies); i++) {
        if (parse_idle(config, strategies[i], err) < 0)
            return -1;
    }
    struct debug_endpoint_config *const endpoints[] = {&config->debug_send, &config->debug_receive};
    for (size_t i = 0; i < COUNT_OF(endpoints); i++) {
        if (parse_loss(config, endpoints[i], &endpoints[i]->data, err) < 0 ||
            parse_loss(config, endpoints[i], &endpoints[i]->control, err) < 0)
            return -1;
    }
    return parse_interceptors(config, err);
}
