/* embedded.c: <skua/driver.h>, which runs a driver inside an application. */
#include <skua/driver.h>

#include "driver/runtime/strategies.h"
#include "driver/takeover/startup.h"
#include "os/process.h"
#include "security/security.h"

struct skua_driver {
    struct config config;
    struct hooks hooks;         /* The application's. */
    struct hooks spooled_hooks; /* They pass each line to a thread that calls `hooks`. */
    struct driver *core;        /* NULL until the start. */
    struct error err;
    char *value; /* The latest result of skua_driver_get. */

    /* Warnings about settings wait for the start, since the hook may be set after them. */
    ARRAY(char *) warnings;
    struct error environment_err;
};

static void keep_warning(void *context, const char *line)
{
    struct skua_driver *driver = context;
    ARRAY_PUSH(&driver->warnings, memory_text(line, strlen(line)));
}

static void flush_warnings(struct skua_driver *driver, bool logs)
{
    ARRAY_EACH (char *, line, &driver->warnings) {
        if (logs)
            hooks_warn(&driver->hooks, *line);
        free(*line);
    }
    ARRAY_FREE(&driver->warnings);
}

struct skua_driver *skua_driver_new(void)
{
    struct skua_driver *driver = NEW(struct skua_driver);
    config_init(&driver->config, keep_warning, driver);
    config_read_environment(&driver->config, (char *const *)os_environment(),
                            &driver->environment_err);
    return driver;
}

static int check_not_started(struct skua_driver *driver)
{
    if (driver->core)
        return error_set(&driver->err, 0, "the driver has started; close it and make a new one");
    return 0;
}

int skua_driver_set(struct skua_driver *driver, const char *name, const char *value)
{
    if (check_not_started(driver) < 0)
        return -1;
    if (!name)
        return error_set(&driver->err, 0, "the name of a setting cannot be NULL");
    if (config_check_name(name, &driver->err) < 0)
        return -1;
    return config_set(&driver->config, name, value ? value : "", "skua_driver_set", &driver->err);
}

const char *skua_driver_get(struct skua_driver *driver, const char *name)
{
    /* The name may be the result of an earlier call, so that is freed last. */
    char *earlier = driver->value;
    driver->value = NULL;
    if (!name)
        error_record(&driver->err, ERROR_GENERIC, 0, "the name of a setting cannot be NULL");
    else if (config_check_name(name, &driver->err) == 0 &&
             !(driver->value = config_value(&driver->config, name, driver->core != NULL)))
        error_record(&driver->err, ERROR_GENERIC, 0, "%.200s has no value in this driver", name);
    free(earlier);
    return driver->value;
}

int skua_driver_add_strategy(struct skua_driver *driver, const struct skua_strategy *strategy)
{
    if (check_not_started(driver) < 0)
        return -1;
    if (!strategy)
        return error_set(&driver->err, 0, "a strategy cannot be NULL");
    return strategies_add(&driver->config, strategy, &driver->err);
}

int skua_driver_load(struct skua_driver *driver, const char *path)
{
    if (check_not_started(driver) < 0)
        return -1;
    if (!path)
        return error_set(&driver->err, 0, "the path of a properties file cannot be NULL");
    return driver_read_properties(&driver->config, path, &driver->err);
}

void skua_driver_on_thread_start(struct skua_driver *driver, skua_driver_hook *hook, void *context)
{
    driver->hooks.thread_start = (struct hook){hook, context};
}

void skua_driver_on_error(struct skua_driver *driver, skua_driver_hook *hook, void *context)
{
    driver->hooks.error = (struct hook){hook, context};
}

void skua_driver_on_log(struct skua_driver *driver, skua_driver_hook *hook, void *context)
{
    driver->hooks.log = (struct hook){hook, context};
}

static bool is_invoked(const struct skua_driver *driver)
{
    return driver->core && driver->config.threading_mode == THREADING_INVOKER;
}

static int start_core(struct skua_driver *driver)
{
    bool invokes = driver->config.threading_mode == THREADING_INVOKER;
    struct driver_params params = {.config = &driver->config,
                                   .hooks = driver->spooled_hooks,
                                   .conducts_on_caller = invokes,
                                   .is_invoked = invokes};
    struct successor successor;
    if (startup_open(&successor, &params, &(struct successor_params){0}, &driver->err) < 0)
        return -1;
    driver->core = successor.driver;
    if (driver_start(driver->core, &driver->err) == 0) {
        startup_complete(&successor);
        return 0;
    }
    startup_abort(&successor);
    driver->core = NULL;
    return -1;
}

int skua_driver_start(struct skua_driver *driver)
{
    if (check_not_started(driver) < 0)
        return -1;
    if (driver->environment_err.code != ERROR_NONE) {
        driver->err = driver->environment_err;
        return -1;
    }
    int rc = strategies_finish_config(&driver->config, &driver->err);
    flush_warnings(driver, true);
    if (rc < 0)
        return -1;

    /* In INVOKER mode, hooks stay on the one thread that the application has planned for. */
    driver->spooled_hooks = driver->hooks;
    if (driver->config.threading_mode != THREADING_INVOKER &&
        hooks_spool(&driver->spooled_hooks, &driver->err) < 0)
        return -1;
    struct error earlier = driver->err;
    if (start_core(driver) < 0) {
        hooks_close(&driver->spooled_hooks, NEVER_NS);
        return -1;
    }
    /* A cold start leaves the reason why it could not recover, which is no failure. */
    driver->err = earlier;
    spool_flush(driver->spooled_hooks.spool);
    return 0;
}

int skua_driver_do_work(struct skua_driver *driver)
{
    if (!is_invoked(driver))
        return error_set(&driver->err, 0,
                         "skua_driver_do_work needs a driver that was started with "
                         "aeron.threading.mode=INVOKER");
    return runner_cycle(&driver->core->runners[ROLE_CONDUCTOR]);
}

void skua_driver_idle(struct skua_driver *driver, int work_count)
{
    if (!is_invoked(driver))
        return;
    struct runner *runner = &driver->core->runners[ROLE_CONDUCTOR];
    if (work_count > 0 && !runner->cycle.busy_roles)
        runner->cycle.busy_roles = 1U << ROLE_CONDUCTOR;
    runner_idle(runner);
    runner->cycle.busy_roles = 0;
}

int skua_driver_reload_peers(struct skua_driver *driver)
{
    if (!driver->core || !driver->core->agents.security)
        return error_set(&driver->err, 0,
                         "skua_driver_reload_peers needs a driver that was started with "
                         "skua.security.key and skua.security.peers");
    return security_reload_peers(driver->core->agents.security, &driver->config,
                                 driver->core->directory.path, &driver->err);
}

bool skua_driver_is_running(const struct skua_driver *driver)
{
    return driver->core && !driver_is_stopping(driver->core);
}

const char *skua_driver_directory(const struct skua_driver *driver)
{
    return driver->core ? driver->core->directory.path : NULL;
}

const char *skua_driver_error(const struct skua_driver *driver)
{
    return driver->err.text;
}

void skua_driver_close(struct skua_driver *driver)
{
    if (!driver)
        return;
    driver_close(driver->core);
    /* The application may free what its hooks use once this returns, so none is left running. */
    hooks_close(&driver->spooled_hooks, NEVER_NS);
    flush_warnings(driver, false);
    config_free(&driver->config);
    free(driver->value);
    free(driver);
}
