/* take_over.h: replaces a driver under test while its clients stay. */
#pragma once

#include "support/streams.h"

enum how { LIVE, KILLED };

/* The options of a successor to `driver`, with these settings. */
#define TAKE_OVER(driver, ...) \
    (&(struct skuad_options){  \
        .dir = (driver)->dir, .arguments = {"--take-over"}, .settings = {__VA_ARGS__}})

/* Ends the process with a signal. Unlike skuad_stop, it leaves the clients open. */
void skuad_kill(struct skuad *driver, int signal);

/* Afterwards `driver` is the new process, with the clients of the old. */
void skuad_replace(struct skuad *driver, enum how how, const struct skuad_options *options);

/* The reader has had one image, and still has it. */
void assert_undisturbed(const struct reader *reader);
