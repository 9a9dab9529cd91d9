#include "driver/runtime/driver.h"

#include "config/lineage.h"
#include "driver/capacity.h"
#include "driver/runtime/sizing.h"
#include "driver/takeover/inheritance.h"
#include "driver/takeover/recovery.h"
#include "driver/takeover/take_over.h"
#include "os/clock.h"
#include "os/poller.h"
#include "os/process.h"

#include <inttypes.h>

int host_read_properties(struct config *config, const char *argument, struct error *err)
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

int host_fit_settings(struct driver *host, struct error *err)
{
    if (affinity_choose(&host->affinity, host->params.config, err) < 0)
        return -1;
    struct os_storage storage;
    if (capacity_measure(&(struct capacity){0}, host->directory.path, 0, &storage, err) < 0 ||
        sizing_fit_pages(host->params.config, storage.huge_page_length, err) < 0)
        return -1;
    if (sizing_fit(host->params.config, storage.capacity_length)) {
        char text[512];
        sizing_describe(host->params.config, storage.capacity_length, text, sizeof text);
        hooks_warn(&host->params.hooks, text);
    }
    return 0;
}

static void on_terminate(void *host)
{
    driver_stop(host);
}

int driver_open_agents(struct driver *host, struct inherited_state *inherited, struct error *err)
{
    struct agents_params params = {
        .config = host->params.config,
        .hooks = &host->params.hooks,
        .directory = &host->directory,
        .worker_cpus = &host->affinity.worker_cpus,
        .has_manual_workers = host->params.has_manual_workers,
        .on_terminate = on_terminate,
        .context = host,
    };
    return agents_open(&host->agents, &params, inherited, err);
}

/* With the lock held. */
static int start_cold(struct driver *host, struct error *err)
{
    const struct config *config = host->params.config;
    struct directory *directory = &host->directory;
    directory_dismiss_clients(directory);
    if (!config->dir_delete_on_start)
        directory_save_errors(directory, &host->params.hooks);
    if (directory_clear(directory, err) < 0 || host_fit_settings(host, err) < 0 ||
        directory_create(directory, config, err) < 0 || driver_open_agents(host, NULL, err) < 0 ||
        agents_start(&host->agents, NULL, err) < 0)
        return -1;
    inheritance_keep_settings(host);
    cnc_publish(&directory->cnc, os_epoch_ms());
    return 0;
}

static int occupy_directory(struct driver *host, struct error *err)
{
    if (host_fit_settings(host, err) < 0)
        return -1;
    int rc = take_over(host, err);
    if (rc != RECOVERY_NOTHING_USABLE)
        return rc;
    if (host->params.takes_over || directory_is_abandoned(&host->directory))
        hooks_log(&host->params.hooks, "starting cold: %s", err->text);
    return start_cold(host, err);
}

void driver_release_predecessor(struct driver *host, bool is_running)
{
    if (host->predecessor.finish)
        host->predecessor.finish(host->predecessor.context, is_running);
    host->predecessor = (struct predecessor){0};
}

static void open_gate(const struct driver *host)
{
    if (host->thread_gate >= 0)
        os_waker_ring(host->thread_gate);
}

static void join_threads(struct driver *host)
{
    open_gate(host);
    for (enum role leader = 0; leader < ROLE_COUNT; leader++) {
        os_thread_join(host->threads[leader].thread);
        host->threads[leader].thread = NULL;
    }
}

static void free_host(struct driver *host, bool destroys)
{
    driver_release_predecessor(host, false);
    atomic_store(&host->is_stopping, true);
    join_threads(host);
    os_close(host->thread_gate);
    inheritance_forget_settings(host);
    agents_close(&host->agents);
    if (destroys && host->directory.lock >= 0)
        directory_destroy(&host->directory);
    directory_detach(&host->directory);
    free(host);
}

struct driver *driver_open(const struct driver_params *params, struct error *err)
{
    struct driver *host = NEW_ALIGNED(struct driver);
    host->params = *params;
    host->directory.lock = host->thread_gate = -1;
    struct config *config = params->config;
    if (affinity_choose(&host->affinity, config, err) < 0 ||
        directory_locate(&host->directory, config, &params->hooks, err) < 0 ||
        occupy_directory(host, err) < 0) {
        /* The lock file stays: it tells the next start that what else is left is a dead Skua's. */
        struct error ignored;
        if (host->directory.lock >= 0)
            directory_clear(&host->directory, &ignored);
        free_host(host, false);
        return NULL;
    }
    if (host->previous_config)
        config_print_lineage(config, host->previous_config, hooks_print, &host->params.hooks);
    if (config->print_configuration) {
        struct config shown = *config;
        shown.dir = host->directory.path;
        config_print(&shown, hooks_print, &host->params.hooks);
    }
    for (enum role leader = 0; leader < ROLE_COUNT; leader++)
        runner_init(&host->runners[leader], &host->agents, leader);
    return host;
}

void driver_close(struct driver *host)
{
    if (!host)
        return;
    driver_join(host);
    free_host(host, host->params.config->dir_delete_on_shutdown);
}

void host_abort(struct driver *host)
{
    (host->params.takes_over || host->has_recovered ? driver_detach : driver_close)(host);
}

void driver_detach(struct driver *host)
{
    host->agents.is_in_charge = false;
    free_host(host, false);
}

/* ---- Threads. ---- */

static void run_thread(struct driver *host, enum role leader)
{
    struct runner *runner = &host->runners[leader];
    struct error err;
    int32_t cpu = host->affinity.cpus[leader];
    if (cpu >= 0 && os_thread_pin(cpu, &err) < 0)
        hooks_log(&host->params.hooks, "warning: the %s thread is not pinned: %s", runner->name,
                  err.text);
    hook_call(&host->params.hooks.thread_start, runner->name);
    runner_run(runner, &host->is_stopping);
}

static void enter_thread(void *argument)
{
    struct driver_thread *thread = argument;
    struct driver *host = thread->host;
    while (host->thread_gate >= 0 && !os_wait(&host->thread_gate, 1, OS_WAIT_FOREVER))
        continue;
    /* A thread that was made beforehand may not be needed after all. */
    if (!driver_is_stopping(host) && host->runners[thread->leader].roles)
        run_thread(host, thread->leader);
}

/* Starts those that the threading mode has and that are not there yet. */
static int start_threads(struct driver *host, bool lends_thread, struct error *err)
{
    enum threading_mode mode = host->params.config->threading_mode;
    for (enum role leader = 0; leader < ROLE_COUNT; leader++) {
        struct driver_thread *thread = &host->threads[leader];
        if (thread->thread || agents_leader(mode, leader) != leader ||
            (lends_thread && leader == ROLE_CONDUCTOR))
            continue;
        *thread = (struct driver_thread){.host = host, .leader = leader};
        struct os_thread_params params = {runner_name(mode, leader), NULL, enter_thread, thread};
        if (os_thread_start(&params, &thread->thread, err) < 0) {
            thread->thread = NULL;
            return -1;
        }
    }
    return 0;
}

int host_make_threads(struct driver *host, struct error *err)
{
    if (!host->params.will_lend_thread)
        return 0;
    if (host->thread_gate < 0 && (host->thread_gate = os_waker_open(err)) < 0)
        return -1;
    return start_threads(host, true, err);
}

static void log_ready(const struct driver *host)
{
    const struct driver_context *context = &host->agents.context;
    hooks_log(&host->params.hooks,
              "Skua " SKUA_VERSION " is ready in %s (pid %" PRId64
              ", %s, segmentation offload %s, receive offload %s)",
              host->directory.path, os_pid(), agents_mode_name(context->config->threading_mode),
              context->segmentation_offload ? "on" : "off",
              context->receive_offload ? "on" : "off");
}

int driver_start(struct driver *host, bool lends_thread, struct error *err)
{
    atomic_store(&host->is_stopping, false);
    if (atomic_load(&host->is_ending))
        atomic_store(&host->is_stopping, true);
    if (start_threads(host, lends_thread, err) < 0) {
        driver_join(host);
        return -1;
    }
    open_gate(host);
    log_ready(host);
    return 0;
}

void driver_run(struct driver *host)
{
    run_thread(host, ROLE_CONDUCTOR);
}

void driver_stop(struct driver *host)
{
    atomic_store(&host->is_ending, true);
    driver_pause(host);
}

void driver_pause(struct driver *host)
{
    atomic_store(&host->is_stopping, true);
    for (enum role role = 0; role < ROLE_COUNT; role++)
        os_waker_ring(host->agents.wakeups[role]->waker);
}

bool host_has_cycled(const struct driver *host, struct host_progress *progress)
{
    struct host_progress now = {0};
    for (enum role leader = 0; leader < ROLE_COUNT; leader++) {
        const struct runner *runner = &host->runners[leader];
        now.cycle_counts[leader] = atomic_load_explicit(&runner->cycle_count, memory_order_relaxed);
        if (runner->roles && now.cycle_counts[leader] == progress->cycle_counts[leader])
            return false;
    }
    *progress = now;
    return true;
}

void driver_join(struct driver *host)
{
    driver_pause(host);
    join_threads(host);
}
