/* uri.h: the grammar of a channel URI, [aeron-spy:]aeron:<media>[?key=value|key=value...].
 * What the keys mean is in channel.h.
 *
 * Threads:   none.
 * Ownership: points into its caller's text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "config/chars.h"

#define URI_MAX_LENGTH 4095 /* The spy prefix does not count toward this. */
#define URI_SPY_PREFIX "aeron-spy:"

/* Room for any valid URI and a NUL. */
#define URI_CAPACITY (URI_MAX_LENGTH + sizeof URI_SPY_PREFIX)

enum uri_media { MEDIA_UDP, MEDIA_IPC };

struct uri {
    enum uri_media media;
    bool spy;
    struct chars parameters;
};

struct uri_parameter {
    struct chars key;
    struct chars value;
};

/* Failures have ERROR_INVALID_CHANNEL. */
int uri_parse(const char *text, size_t length, struct uri *uri, struct error *err);

/* Takes the next pair from `rest`, which starts as a copy of a parsed URI's parameters. The last
 * pair's value may be empty. */
bool uri_next(struct chars *rest, struct uri_parameter *parameter);
