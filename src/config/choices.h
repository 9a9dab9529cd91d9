/* choices.h: the names that the C and the Java driver have for each strategy. Private to this
 * folder. Everything here is constant. */
#pragma once

#include "config/chars.h"

/* The value of a name that leaves the field as an earlier setting has filled it. */
#define CHOICE_KEEP (-1)

/* The value of a strategy's names. The first of them is the one that the registry knows. */
#define CHOICE_STRATEGY 0

/* A list of these ends with a NULL `names`. */
struct choice {
    int value;
    const char *names; /* Separated by blanks. The first is the one that Skua prints. */
};

extern const struct choice bool_choices[];
extern const struct choice threading_choices[];
extern const struct choice idle_choices[];
extern const struct choice flow_choices[];
extern const struct choice congestion_choices[];
extern const struct choice group_choices[];
extern const struct choice termination_choices[];
extern const struct choice factory_choices[];
extern const struct choice resolver_choices[];
extern const struct choice interceptor_choices[];
extern const struct choice socket_layer_choices[];
extern const struct choice send_supplier_choices[], receive_supplier_choices[];

/* Matches `name` in upper or lower case, with or without a Java class's package. Returns NULL if no
 * choice has that name. */
const struct choice *choice_find(const struct choice *choices, struct chars name);

struct choice_text {
    char text[128];
};

/* The name that Skua prints for it. */
struct chars choice_first_name(const struct choice *choice);

struct choice_text choice_name(const struct choice *choices, int value);

/* The first name of each choice, as in "a, b or c". */
struct choice_text choice_list(const struct choice *choices);
