/* options.h: skuad's command line. */
#pragma once

#include "driver/takeover/successor.h"

struct options {
    enum { ACTION_RUN, ACTION_HELP, ACTION_VERSION } action;
    struct successor_params start;
    bool is_child; /* See parent.h. */
};

/* For ACTION_RUN, also reads the environment, -D options and files into `config`, and finishes it.
 */
int options_parse(struct options *options, struct config *config, int argc, char **argv,
                  struct error *err);

void options_print_help(config_line_fn *print, void *context);
