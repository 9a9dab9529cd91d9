/* options.h: what stands behind the opaque option objects.
 *
 * Threads: one at a time; a client keeps its own copy. */
#pragma once

#include "os/file.h"

#include <skua/client.h>

enum { OPTION_UNSET = -1, CLIENT_NAME_MAX_LENGTH = 100 };

struct skua_client_options {
    char directory[OS_PATH_CAPACITY];
    char name[CLIENT_NAME_MAX_LENGTH + 1];
    int64_t driver_timeout_ms, connect_timeout_ms;
    bool own_thread;
    int pre_touches; /* True or false, once it is resolved. */
    skua_error_handler on_error;
    void *error_context;
    skua_counter_handler on_counter;
    void *counter_context;
    skua_publication_error_handler on_publication_error;
    void *publication_error_context;
    int (*on_wait)(void *context);
    void *wait_context;
};

struct skua_subscription_options {
    skua_image_handler on_available, on_unavailable;
    void *image_context;
};

void client_options_init(struct skua_client_options *options);

/* Gives everything that is unset its value from the environment, or its default. */
int client_options_resolve(struct skua_client_options *options);

/* Where a client looks for the driver unless it is told. */
int client_default_directory(char directory[OS_PATH_CAPACITY]);
