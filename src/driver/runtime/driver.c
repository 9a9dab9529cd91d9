#include "driver/runtime/driver.h"

#include "driver/capacity.h"
#include "driver/runtime/sizing.h"
#include "driver/runtime/strategies.h"
#include "os/poller.h"
#include "os/process.h"

#include <inttypes.h>

int driver_read_properties(struct config *config, const char *argument, struct error *err)
{
    const char *path = config_properties_path(argument, err);
    char *text;
    size_t length;
    if (!path || os_file_read(path, CONFIG_MAX_PROPERTIES_LENGTH, &text, &length, err) < 0)
        return -1;
    int rc = config_read_properties(config, text, length, path, err);
    free(text);
    return rc;
}

/* ---- Opening and closing. ---- */

struct driver *driver_new(const struct driver_params *params, struct error *err)
{
    struct driver *driver = NEW_ALIGNED(struct driver);
    driver->params = *params;
    driver->start_signal = -1;
    /* The folder comes last, so that a bad setting leaves none behind. */
    if (strategies_add_built_in(params->config, err) == 0 &&
        affinity_choose(&driver->affinity, params->config, err) == 0 &&
        directory_locate(&driver->directory, params->config, &params->hooks, err) == 0)
        return driver;
    free(driver);
    return NULL;
}

int driver_fit_settings(struct driver *driver, struct error *err)
{
    if (affinity_choose(&driver->affinity, driver->params.config, err) < 0)
        return -1;
    struct os_storage storage;
    if (capacity_measure(&(struct capacity){0}, driver->directory.path, 0, &storage, err) < 0 ||
        sizing_fit_pages(driver->params.config, storage.huge_page_length, err) < 0)
        return -1;
    if (sizing_fit(driver->params.config, storage.capacity_length))
        driver->reduced_to_fit_length = storage.capacity_length;
    return 0;
}

void driver_warn_of_reduced_lengths(struct driver *driver)
{
    if (driver->reduced_to_fit_length == 0)
        return;
    char text[512];
    sizing_describe(driver->params.config, driver->reduced_to_fit_length, text, sizeof text);
    hooks_warn(&driver->params.hooks, text);
}

static void on_terminate(void *driver)
{
    driver_stop(driver);
}

int driver_open_agents(struct driver *driver, struct inherited_state *inherited, struct error *err)
{
    struct agents_params params = {
        .config = driver->params.config,
        .hooks = &driver->params.hooks,
        .directory = &driver->directory,
        .worker_cpus = &driver->affinity.worker_cpus,
        .has_manual_workers = driver->params.has_manual_workers,
        .on_terminate = on_terminate,
        .context = driver,
    };
    return agents_open(&driver->agents, &params, inherited, err);
}

void driver_assign_runners(struct driver *driver)
{
    struct error err;
    if (directory_listen(&driver->directory, &err) < 0)
        hooks_log(&driver->params.hooks, "warning: clients cannot wake the driver, which polls: %s",
                  err.text);
    for (enum role leader = 0; leader < ROLE_COUNT; leader++)
        runner_init(&driver->runners[leader], &driver->agents, leader, driver->params.is_invoked);
}

static void signal_start(const struct driver *driver)
{
    if (driver->start_signal >= 0)
        os_waker_ring(driver->start_signal);
}

static void join_threads(struct driver *driver)
{
    signal_start(driver);
    for (enum role leader = 0; leader < ROLE_COUNT; leader++) {
        os_thread_join(driver->threads[leader].thread);
        driver->threads[leader].thread = NULL;
    }
}

static void free_driver(struct driver *driver, bool destroys)
{
    atomic_store(&driver->is_stopping, true);
    join_threads(driver);
    os_close(driver->start_signal);
    for (enum role leader = 0; leader < ROLE_COUNT; leader++)
        runner_free(&driver->runners[leader]);
    agents_close(&driver->agents);
    if (destroys && driver->directory.lock >= 0)
        directory_destroy(&driver->directory);
    directory_detach(&driver->directory);
    free(driver);
}

void driver_close(struct driver *driver)
{
    if (!driver)
        return;
    driver_join(driver);
    free_driver(driver, driver->params.config->dir_delete_on_shutdown);
}

void driver_detach(struct driver *driver)
{
    driver->agents.is_in_charge = false;
    free_driver(driver, false);
}

/* ---- Threads. ---- */

static void run_thread(struct driver *driver, enum role leader)
{
    struct runner *runner = &driver->runners[leader];
    struct error err;
    int32_t cpu = driver->affinity.cpus[leader];
    if (cpu >= 0 && os_thread_pin(cpu, &err) < 0)
        hooks_log(&driver->params.hooks, "warning: the %s thread is not pinned: %s", runner->name,
                  err.text);
    hook_call(&driver->params.hooks.thread_start, runner->name);
    runner_run(runner, &driver->is_stopping);
}

static void enter_thread(void *argument)
{
    struct driver_thread *thread = argument;
    struct driver *driver = thread->driver;
    while (driver->start_signal >= 0 && !os_wait(&driver->start_signal, 1, OS_WAIT_FOREVER))
        continue;
    /* A thread that was made ahead of the start is not needed if the start has failed, or if the
     * settings that were adopted in the end have another threading mode. */
    if (!driver_is_stopping(driver) && driver->runners[thread->leader].roles)
        run_thread(driver, thread->leader);
}

/* Starts each thread that the threading mode calls for and that does not exist yet. */
static int start_threads(struct driver *driver, struct error *err)
{
    const struct config *config = driver->params.config;
    struct os_thread_factory factory = {config->thread_factory, config->thread_factory_args};
    enum threading_mode mode = config->threading_mode;
    for (enum role leader = 0; leader < ROLE_COUNT; leader++) {
        struct driver_thread *thread = &driver->threads[leader];
        if (thread->thread || agents_leader(mode, leader) != leader ||
            (driver->params.conducts_on_caller && leader == ROLE_CONDUCTOR))
            continue;
        *thread = (struct driver_thread){.driver = driver, .leader = leader};
        struct os_thread_params params = {runner_name(mode, leader), NULL, enter_thread, thread};
        if (os_thread_start_by(factory, &params, &thread->thread, err) < 0) {
            thread->thread = NULL;
            return -1;
        }
    }
    return 0;
}

int driver_make_threads(struct driver *driver, struct error *err)
{
    if (driver->start_signal < 0 && (driver->start_signal = os_waker_open(err)) < 0)
        return -1;
    return start_threads(driver, err);
}

static void log_ready(const struct driver *driver)
{
    const struct driver_context *context = &driver->agents.context;
    hooks_log(&driver->params.hooks,
              "Skua " SKUA_VERSION " is ready in %s (pid %" PRId64
              ", %s, segmentation offload %s, receive offload %s)",
              driver->directory.path, os_pid(), agents_mode_name(context->config->threading_mode),
              context->segmentation_offload ? "on" : "off",
              context->receive_offload ? "on" : "off");
}

int driver_start(struct driver *driver, struct error *err)
{
    atomic_store(&driver->is_stopping, false);
    if (atomic_load(&driver->is_ending))
        atomic_store(&driver->is_stopping, true);
    if (start_threads(driver, err) < 0) {
        driver_join(driver);
        return -1;
    }
    signal_start(driver);
    log_ready(driver);
    return 0;
}

void driver_run(struct driver *driver)
{
    run_thread(driver, ROLE_CONDUCTOR);
}

void driver_stop(struct driver *driver)
{
    atomic_store(&driver->is_ending, true);
    driver_pause(driver);
}

void driver_pause(struct driver *driver)
{
    atomic_store(&driver->is_stopping, true);
    for (enum role role = 0; role < ROLE_COUNT; role++)
        os_waker_ring(driver->agents.wakeups[role]->waker);
}

bool driver_has_cycled(const struct driver *driver, struct driver_progress *progress)
{
    struct driver_progress now = {0};
    for (enum role leader = 0; leader < ROLE_COUNT; leader++) {
        const struct runner *runner = &driver->runners[leader];
        now.cycle_counts[leader] = atomic_load_explicit(&runner->cycle_count, memory_order_relaxed);
        if (runner->roles && now.cycle_counts[leader] == progress->cycle_counts[leader])
            return false;
    }
    *progress = now;
    return true;
}

void driver_join(struct driver *driver)
{
    driver_pause(driver);
    join_threads(driver);
}
