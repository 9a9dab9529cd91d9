/* cli.h: what every command of the tool shares: options, help, exit statuses and failures.
 *
 * Threads:   the main one.
 * Ownership: parsed texts point into argv. */
#pragma once

#include "base/error.h"
#include "common/text_list.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Scripts rely on these numbers. */
enum status {
    STATUS_OK = 0,
    STATUS_FAILED = 1,   /* The work failed, or the answer is bad news. */
    STATUS_USAGE = 2,    /* The command line is wrong. */
    STATUS_NO_DRIVER = 3 /* There is no driver, or no directory, to ask. */
};

/* Exactly one pointer is set. It says where the value goes, and so what kind it is. */
struct cli_option {
    const char *name;
    const char *placeholder;
    const char *help;
    bool *flag;
    const char **text;
    struct text_list *list; /* May be given many times. */
    int64_t *number;        /* From `min` to `max`. */
    int64_t *duration_ns;   /* At least `min`. */
    int64_t min, max;
};

struct invocation;

struct cli_command {
    const char *name;
    const char *summary;  /* One line, for the list of commands. */
    const char *operands; /* As the usage line shows them; NULL for none. */
    int min_operands, max_operands;
    const char *description;
    const char *example;
    bool takes_dir, takes_json;
    enum status (*run)(struct invocation *call);
};

struct invocation {
    const struct cli_command *command;
    int argc; /* After cli_parse, the operands alone. */
    char **argv;
    const char *dir; /* From --dir, or where a client would look. */
    bool dir_is_given;
    bool json;
};

/* `options` ends with a zeroed row, or is NULL. Exits after --help and after a mistake. */
void cli_parse(struct invocation *call, const struct cli_option *options);

/* Reads a whole number or exits. `what` names it in the message. */
int64_t cli_number(const struct invocation *call, const char *what, const char *text, int64_t min,
                   int64_t max);

PRINTF_LIKE(2)
_Noreturn void cli_usage_error(const struct invocation *call, const char *format, ...);

/* Prints the failure on stderr and returns `status`. */
enum status cli_fail(const struct invocation *call, enum status status, const struct error *err);
