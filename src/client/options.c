#include "client/options.h"

#include "base/bits.h"
#include "client/failure.h"
#include "os/process.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_DRIVER_TIMEOUT_MS = 10000 };

/* This is longer than any process lives, and still short enough to be counted in nanoseconds. */
#define MAX_TIMEOUT_MS (INT64_MAX / 4 / MILLISECOND_NS)

void client_options_init(struct skua_client_options *options)
{
    *options = (struct skua_client_options){
        .driver_timeout_ms = OPTION_UNSET,
        .connect_timeout_ms = OPTION_UNSET,
        .own_thread = true,
        .pre_touches = OPTION_UNSET,
    };
}

struct skua_client_options *skua_client_options_new(void)
{
    struct skua_client_options *options = malloc(sizeof *options);
    if (options)
        client_options_init(options);
    else
        (void)failure_of_memory();
    return options;
}

void skua_client_options_free(struct skua_client_options *options)
{
    free(options);
}

static int set_text(char *out, size_t capacity, const char *text, const char *what)
{
    size_t length = text ? strlen(text) : 0;
    if (length >= capacity)
        return failure(SKUA_ERROR_USAGE, "the %s is %zu bytes long; the most is %zu", what, length,
                       capacity - 1);
    memcpy(out, text ? text : "", length + 1);
    return SKUA_OK;
}

int skua_client_options_set_directory(struct skua_client_options *options, const char *directory)
{
    return set_text(options->directory, sizeof options->directory, directory, "driver directory");
}

int skua_client_options_set_name(struct skua_client_options *options, const char *name)
{
    return set_text(options->name, sizeof options->name, name, "client name");
}

static int set_timeout(int64_t *out, int64_t timeout_ms, int64_t min_ms, const char *what)
{
    if (timeout_ms < min_ms)
        return failure(SKUA_ERROR_USAGE,
                       "the %s time-out cannot be %" PRId64 " ms; the least is %" PRId64, what,
                       timeout_ms, min_ms);
    *out = min_i64(timeout_ms, MAX_TIMEOUT_MS);
    return SKUA_OK;
}

int skua_client_options_set_driver_timeout_ms(struct skua_client_options *options,
                                              int64_t timeout_ms)
{
    return set_timeout(&options->driver_timeout_ms, timeout_ms, 1, "driver");
}

int skua_client_options_set_connect_timeout_ms(struct skua_client_options *options,
                                               int64_t timeout_ms)
{
    return set_timeout(&options->connect_timeout_ms, timeout_ms, 0, "connect");
}

void skua_client_options_set_own_thread(struct skua_client_options *options, bool own)
{
    options->own_thread = own;
}

void skua_client_options_set_pre_touch(struct skua_client_options *options, bool pre_touch)
{
    options->pre_touches = pre_touch;
}

void skua_client_options_on_error(struct skua_client_options *options, skua_error_handler handler,
                                  void *context)
{
    options->on_error = handler;
    options->error_context = context;
}

void skua_client_options_on_counter(struct skua_client_options *options,
                                    skua_counter_handler handler, void *context)
{
    options->on_counter = handler;
    options->counter_context = context;
}

void skua_client_options_on_publication_error(struct skua_client_options *options,
                                              skua_publication_error_handler handler, void *context)
{
    options->on_publication_error = handler;
    options->publication_error_context = context;
}

void skua_client_options_on_wait(struct skua_client_options *options, int (*handler)(void *context),
                                 void *context)
{
    options->on_wait = handler;
    options->wait_context = context;
}

/* An empty variable counts as unset. */
static const char *variable(const char *name)
{
    const char *value = os_env(name);
    return value && *value ? value : NULL;
}

int client_default_directory(char directory[OS_PATH_CAPACITY])
{
    const char *given = variable("AERON_DIR");
    if (given)
        return set_text(directory, OS_PATH_CAPACITY, given, "path in AERON_DIR");
    char name[256];
    const char *user = variable("USER");
    if (!user)
        user = os_user_name(name, sizeof name) ? name : "default";
    snprintf(directory, OS_PATH_CAPACITY, "/dev/shm/aeron-%s", user);
    return SKUA_OK;
}

static int resolve_driver_timeout(struct skua_client_options *options)
{
    const char *text = variable("AERON_DRIVER_TIMEOUT");
    if (!text)
        return skua_client_options_set_driver_timeout_ms(options, DEFAULT_DRIVER_TIMEOUT_MS);
    char *end;
    int64_t timeout_ms = strtoll(text, &end, 10);
    if (*end != '\0' || timeout_ms <= 0)
        return failure(SKUA_ERROR_USAGE,
                       "AERON_DRIVER_TIMEOUT is '%.100s'; give a positive number of milliseconds",
                       text);
    return skua_client_options_set_driver_timeout_ms(options, timeout_ms);
}

static int resolve_pre_touch(struct skua_client_options *options)
{
    static const char *const words[] = {"false", "true", "off", "on", "0", "1"};
    const char *text = variable("AERON_CLIENT_PRE_TOUCH_MAPPED_MEMORY");
    for (int i = 0; i < (int)COUNT_OF(words); i++) {
        if (!text || strcasecmp(text, words[i]) == 0) {
            options->pre_touches = i % 2;
            return SKUA_OK;
        }
    }
    return failure(SKUA_ERROR_USAGE,
                   "AERON_CLIENT_PRE_TOUCH_MAPPED_MEMORY is '%.100s'; give true or false", text);
}

int client_options_resolve(struct skua_client_options *options)
{
    int rc = options->directory[0] ? SKUA_OK : client_default_directory(options->directory);
    if (rc == SKUA_OK && !options->name[0])
        rc = skua_client_options_set_name(options, variable("AERON_CLIENT_NAME"));
    if (rc == SKUA_OK && options->driver_timeout_ms == OPTION_UNSET)
        rc = resolve_driver_timeout(options);
    if (rc == SKUA_OK && options->pre_touches == OPTION_UNSET)
        rc = resolve_pre_touch(options);
    if (options->connect_timeout_ms == OPTION_UNSET)
        options->connect_timeout_ms = options->driver_timeout_ms;
    return rc;
}

struct skua_subscription_options *skua_subscription_options_new(void)
{
    struct skua_subscription_options *options = calloc(1, sizeof *options);
    if (!options)
        (void)failure_of_memory();
    return options;
}

void skua_subscription_options_free(struct skua_subscription_options *options)
{
    free(options);
}

void skua_subscription_options_on_image(struct skua_subscription_options *options,
                                        skua_image_handler available,
                                        skua_image_handler unavailable, void *context)
{
    options->on_available = available;
    options->on_unavailable = unavailable;
    options->image_context = context;
}
