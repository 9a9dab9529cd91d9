/* Finds a setting by any spelling of its name. */
#include "config/settings.h"

#include "base/bits.h"
#include "config/spelling.h"

static char variable_character(char c)
{
    if (c == '.')
        return '_';
    return (char)(c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c);
}

struct setting_variable setting_variable(const char *name)
{
    struct setting_variable variable = {{0}};
    for (size_t i = 0; name[i] != '\0' && i + 1 < sizeof variable.text; i++)
        variable.text[i] = variable_character(name[i]);
    return variable;
}

bool settings_name_starts_with(const char *name, const char *prefix)
{
    for (; *prefix != '\0'; name++, prefix++) {
        if (variable_character(*name) != variable_character(*prefix))
            return false;
    }
    return true;
}

static bool same_name(const char *name, const char *known)
{
    return known && settings_name_starts_with(name, known) && name[strlen(known)] == '\0';
}

const struct setting *settings_find(const char *name)
{
    for (size_t i = 0; i < settings_count; i++) {
        if (same_name(name, settings[i].name) || same_name(name, settings[i].alias))
            return &settings[i];
    }
    return NULL;
}

const char *settings_near_miss(const char *name)
{
    /* All names start with "aeron" or "skua", so only the length of the rest decides how many wrong
     * characters still count as a near miss. */
    int allowed = spelling_tolerance(strlen(name + strcspn(name, "._")));
    const char *nearest = NULL;

    for (size_t i = 0; i < settings_count; i++) {
        const char *const names[] = {settings[i].name, settings[i].alias};
        for (size_t j = 0; j < COUNT_OF(names) && names[j]; j++) {
            int distance = spelling_distance(chars_of(name), names[j]);
            if (distance <= allowed) {
                allowed = distance - 1;
                nearest = names[j];
            }
        }
    }
    return nearest;
}

bool settings_belongs_elsewhere(const char *name)
{
    static const char *const prefixes[] = {
        "aeron.archive.",
        "aeron.benchmarks.",
        "aeron.client.close.linger",
        "aeron.client.idle.",
        "aeron.client.name",
        "aeron.client.pre.touch.",
        "aeron.client.resource.linger",
        "aeron.cluster.",
        "aeron.debug.timeout",
        "aeron.event.archive.",
        "aeron.event.buffer.length",
        "aeron.event.cluster.",
        "aeron.event.log.reader.classname",
        "aeron.fallback.logger",
        "aeron.pre.touch.",
        "aeron.sample.",
        "aeron.secure.random.algorithm",
        "aeron.use.windows.high.res.timer",
    };

    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (settings_name_starts_with(name, prefixes[i]))
            return true;
    }
    return false;
}
