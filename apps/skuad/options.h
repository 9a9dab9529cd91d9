/* options.h: skuad's command line. */
#pragma once

#include "config/config.h"

struct options {
    enum { ACTION_RUN, ACTION_HELP, ACTION_VERSION } action;
    bool takes_over;
    bool keeps_settings; /* None is given, except to say which directory is meant. */
    bool is_reload;      /* The service's reload script says so, in SKUAD_RELOAD. */
};

/* For ACTION_RUN, also reads the environment, -D options and files into `config`, and finishes it.
 */
int options_parse(struct options *options, struct config *config, int argc, char **argv,
                  struct error *err);

void options_print_help(config_line_fn *print, void *context);
