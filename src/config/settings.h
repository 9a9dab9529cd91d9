/* settings.h: the table of settings, which drives parsing, checks, printing, --help and the manual.
 * Private to this folder. Everything here is constant. */
#pragma once

#include "config/choices.h"
#include "config/config.h"

enum setting_kind {
    SETTING_HEADING, /* No setting: `help` is the title of the rows that follow. */
    SETTING_BOOL,
    SETTING_INTEGER,
    SETTING_SIZE,
    SETTING_DURATION,
    SETTING_TEXT,
    SETTING_CHOICE,
    SETTING_STRATEGY,      /* Its field points at a table from the registry. */
    SETTING_STRATEGY_NAME, /* Its field is a name, for a kind that the driver registers later. */
    SETTING_PORT_RANGE,
    SETTING_INERT,   /* Has no field. Any value but the default gets `help` as a warning. */
    SETTING_REFUSED, /* Has no field. Any value but the `choices` stops the start with `help`. */
};

struct setting {
    const char *name;
    const char *alias; /* A second name for the same setting, or NULL. */
    enum setting_kind kind;
    size_t offset;        /* Of its field in struct config. A later row may share the field. */
    const char *fallback; /* NULL leaves the field as it is. */
    bool automatic;       /* Unless it is set, the driver may choose better than the fallback. */
    bool is_path;         /* It names a file, perhaps from the working directory. */
    int64_t min, max;     /* A number outside these is moved to the nearer one. */
    int64_t multiple_of;
    bool power_of_two;
    int64_t trailer_length; /* With `power_of_two`, valid values are a power of two plus this. */
    const struct choice *choices;
    bool names_strategy; /* Beside the `choices`, it takes any registered one of this kind. */
    enum skua_strategy_kind strategy_kind;
    const char *help;
};

extern const struct setting settings[];
extern const size_t settings_count;

static inline bool setting_has_field(const struct setting *setting)
{
    return setting->kind != SETTING_HEADING && setting->kind != SETTING_INERT &&
           setting->kind != SETTING_REFUSED;
}

/* Whether a name that starts with aeron. is one of the clients', Archive's or Cluster's. */
bool settings_belongs_elsewhere(const char *name);

/* Whether `name`, in either spelling, starts with the property name or part of one, `prefix`. */
bool settings_name_starts_with(const char *name, const char *prefix);

/* Finds a row by its property name or its environment variable. Returns NULL if there is none. */
const struct setting *settings_find(const char *name);

/* The known name that `name` is probably a typing mistake for, or NULL. */
const char *settings_near_miss(const char *name);

struct setting_variable {
    char text[96];
};

/* The environment variable for a property: upper case, with '_' for '.'. */
struct setting_variable setting_variable(const char *name);
