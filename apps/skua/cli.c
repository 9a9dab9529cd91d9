#include "cli.h"

#include "base/bits.h"
#include "client/options.h"
#include "common/driver_files.h"
#include "output.h"

#include <errno.h>
#include <glob.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_OPTIONS 24

void cli_usage_error(const struct invocation *call, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "skua %s: ", call->command->name);
    vfprintf(stderr, format, arguments);
    fprintf(stderr, "\nSee 'skua %s --help'.\n", call->command->name);
    va_end(arguments);
    exit(STATUS_USAGE);
}

/* The default directory holds the name of the user, who is often not the driver's. */
static void point_out_running_drivers(void)
{
    glob_t found;
    if (glob("/dev/shm/*", 0, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *path = found.gl_pathv[i];
        if (!driver_files_have_driver(path))
            continue;
        text_sanitize(path, strlen(path) + 1, path, strlen(path));
        fprintf(stderr, "A driver is running in %s.\n", path);
    }
    globfree(&found);
}

enum status cli_fail(const struct invocation *call, enum status status, const struct error *err)
{
    fflush(stdout);
    fprintf(stderr, "skua %s: ", call->command->name);
    output_lines(stderr, "", err->text);
    if (status == STATUS_NO_DRIVER && !call->dir_is_given)
        point_out_running_drivers();
    return status;
}

int64_t cli_number(const struct invocation *call, const char *what, const char *text, int64_t min,
                   int64_t max)
{
    char *end;
    errno = 0;
    long long value = strtoll(text, &end, 10);
    if (errno != 0 || end == text || *end != '\0' || value < min || value > max)
        cli_usage_error(call, "%s must be a whole number from %jd to %jd, not '%s'", what,
                        (intmax_t)min, (intmax_t)max, text);
    return value;
}

/* Unlike in the driver's settings a bare number is seconds, as it is for sleep and timeout. */
static int64_t parse_duration(const struct invocation *call, const struct cli_option *option,
                              const char *text)
{
    static const struct {
        const char *suffix;
        double ns;
    } units[] = {{"", 1e9}, {"s", 1e9}, {"ms", 1e6}, {"us", 1e3}, {"ns", 1}};
    char *end;
    double value = strtod(text, &end);
    for (size_t i = 0; i < COUNT_OF(units) && end != text; i++) {
        double ns = value * units[i].ns;
        if (strcmp(end, units[i].suffix) == 0 && ns >= (double)option->min && ns < 1e18)
            return (int64_t)(ns + 0.5);
    }
    cli_usage_error(call, "--%s must be a %sduration such as 500ms or 2s, not '%s'", option->name,
                    option->min > 0 ? "positive " : "", text);
}

static void store(const struct invocation *call, const struct cli_option *option, const char *text)
{
    if (option->text) {
        *option->text = text;
    } else if (option->list) {
        if (option->list->count == TEXT_LIST_CAPACITY)
            cli_usage_error(call, "--%s is given more than %d times", option->name,
                            TEXT_LIST_CAPACITY);
        option->list->items[option->list->count++] = text;
    } else if (option->number) {
        char what[64];
        snprintf(what, sizeof what, "--%s", option->name);
        *option->number = cli_number(call, what, text, option->min, option->max);
    } else {
        *option->duration_ns = parse_duration(call, option, text);
    }
}

static void print_help(const struct cli_command *command, const struct cli_option *options)
{
    printf("Usage: skua %s [OPTION]...%s%s\n\n%s\n\nOptions:\n", command->name,
           command->operands ? " " : "", command->operands ? command->operands : "",
           command->description);
    for (const struct cli_option *option = options; option->name; option++) {
        char left[64];
        snprintf(left, sizeof left, "--%s %s", option->name,
                 option->placeholder ? option->placeholder : "");
        printf("  %-23s %s\n", left, option->help);
    }
    printf("\nExample:\n  %s\n", command->example);
}

/* Returns how many of the words it took. Names are never matched by prefix, since a script that
 * abbreviated one would break when another was added. */
static int take_option(const struct invocation *call, const struct cli_option *options,
                       char **words)
{
    const char *name = strcmp(words[0], "-h") == 0 ? "help" : words[0] + 2;
    size_t length = strcspn(name, "=");
    const struct cli_option *option = options;
    while (option->name &&
           (strlen(option->name) != length || memcmp(option->name, name, length) != 0))
        option++;
    if (!option->name)
        cli_usage_error(call, "there is no option '%s'", words[0]);

    const char *attached = name[length] == '=' ? name + length + 1 : NULL;
    if (option->flag) {
        if (attached)
            cli_usage_error(call, "--%s takes no value", option->name);
        *option->flag = true;
        return 1;
    }
    if (!attached && !words[1])
        cli_usage_error(call, "--%s needs a value", option->name);
    store(call, option, attached ? attached : words[1]);
    return attached ? 1 : 2;
}

/* A word with one dash is an operand: a negative stream id, or a setting in the form -Dname=value.
 */
static void take_words(struct invocation *call, const struct cli_option *options)
{
    int operands = 0;
    bool options_ended = false;
    for (int i = 0; i < call->argc;) {
        char *word = call->argv[i];
        if (options_ended || (strncmp(word, "--", 2) != 0 && strcmp(word, "-h") != 0)) {
            call->argv[operands++] = call->argv[i++];
        } else if (word[2] == '\0' && word[1] == '-') {
            options_ended = true;
            i++;
        } else {
            i += take_option(call, options, call->argv + i);
        }
    }
    call->argc = operands;
    call->argv[operands] = NULL;
}

void cli_parse(struct invocation *call, const struct cli_option *options)
{
    const struct cli_command *command = call->command;
    struct cli_option all[MAX_OPTIONS] = {0};
    size_t count = 0;
    bool help = false;
    for (; options && options[count].name; count++)
        all[count] = options[count];
    if (command->takes_dir)
        all[count++] = (struct cli_option){
            "dir", "PATH", "The driver's directory ($AERON_DIR, or /dev/shm/aeron-$USER).",
            .text = &call->dir};
    if (command->takes_json)
        all[count++] = (struct cli_option){"json", NULL, "Report as JSON.", .flag = &call->json};
    all[count] = (struct cli_option){"help", NULL, "Show this text.", .flag = &help};

    take_words(call, all);
    if (help) {
        print_help(command, all);
        exit(STATUS_OK);
    }
    if (call->argc < command->min_operands)
        cli_usage_error(call, "expected %s", command->operands);
    if (call->argc > command->max_operands)
        cli_usage_error(call, "did not expect '%s'", call->argv[command->max_operands]);
    if (call->dir && !call->dir[0])
        cli_usage_error(call, "--dir is empty");
    static char default_directory[OS_PATH_CAPACITY];
    call->dir_is_given = call->dir != NULL;
    if (command->takes_dir && !call->dir) {
        if (client_default_directory(default_directory) < 0)
            cli_usage_error(call, "%s", skua_last_error());
        call->dir = default_directory;
    }
}
