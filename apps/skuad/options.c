#include "options.h"

#include "config/carry_over.h"
#include "driver/runtime/driver.h"
#include "driver/runtime/strategies.h"

#include <getopt.h>
#include <stdlib.h>
#include <unistd.h>

static const char *const usage[] = {
    "Usage: skuad [--take-over] [--child] [-Dname=value]... [properties file]...",
    "",
    "Runs a media driver for Aeron clients, in the foreground, until SIGINT or SIGTERM.",
    "",
    "  -Dname=value   give a setting",
    "  --take-over    replace the driver in the directory, live or crashed, under its clients",
    "  --child        shut down when standard input, a pipe from the parent, closes",
    "  -h, --help     print this text",
    "  -v, --version  print the version",
    "",
    "Settings come from the environment (aeron.dir is AERON_DIR), then from -D, then from the",
    "files, and the last one wins. A driver that is given none keeps those of the one it replaces.",
    "For example:",
    "",
    "  skuad -Daeron.dir=/dev/shm/demo -Daeron.threading.mode=SHARED",
    "",
    "The exit status is 0 after a shutdown or a hand-over, and 1 if the driver cannot start.",
    "",
};

static const struct option long_options[] = {
    {"take-over", no_argument, NULL, 't'},
    {"child", no_argument, NULL, 'c'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'v'},
    {0},
};

void options_print_help(config_line_fn *print, void *context)
{
    for (size_t i = 0; i < COUNT_OF(usage); i++)
        print(context, usage[i]);
    config_print_help(print, context);
}

static int refuse_option(int option, const char *argument, struct error *err)
{
    if (option == ':')
        return error_set(err, 0, "-D needs name=value; see skuad --help");
    if (optopt && strncmp(argument, "--", 2) != 0)
        return error_set(err, 0, "unknown option -%c; see skuad --help", optopt);
    return error_set(err, 0, "unknown option %s; see skuad --help", argument);
}

int options_parse(struct options *options, struct config *config, int argc, char **argv,
                  struct error *err)
{
    /* The service's reload script sets SKUAD_RELOAD. */
    *options =
        (struct options){.action = ACTION_RUN, .start.is_reload = getenv("SKUAD_RELOAD") != NULL};
    ARRAY(const char *) definitions = {0};
    int rc = 0;
    for (int option;
         rc == 0 && (option = getopt_long(argc, argv, ":D:hv", long_options, NULL)) >= 0;) {
        if (option == 'D')
            ARRAY_PUSH(&definitions, optarg);
        else if (option == 't')
            options->start.takes_over = true;
        else if (option == 'c')
            options->is_child = true;
        else if (option == 'h' || option == 'v')
            options->action = option == 'h' ? ACTION_HELP : ACTION_VERSION;
        else
            rc = refuse_option(option, argv[optind - 1], err);
    }
    if (rc == 0 && options->action == ACTION_RUN) {
        rc = config_read_environment(config, environ, err);
        /* An empty file or value sets nothing, but it asks for the default. */
        bool asks_for_defaults = optind < argc;
        for (size_t i = 0; rc == 0 && i < definitions.count; i++) {
            const char *definition = definitions.items[i];
            rc = config_define(config, definition, err);
            asks_for_defaults |= strcspn(definition, "=:") + 1 == strlen(definition);
        }
        options->start.keeps_settings = !asks_for_defaults && !config_has_settings_to_carry(config);
        for (int i = optind; rc == 0 && i < argc; i++)
            rc = driver_read_properties(config, argv[i], err);
        if (rc == 0)
            rc = strategies_finish_config(config, err);
    }
    ARRAY_FREE(&definitions);
    return rc;
}
