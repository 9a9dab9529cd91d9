#include "driver/takeover/startup.h"

#include "config/carry_over.h"
#include "driver/takeover/recovery.h"
#include "driver/takeover/take_over.h"
#include "os/clock.h"
#include "os/process.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

/* ---- Carrying on from an earlier driver. ---- */

static bool is_locked(const struct successor *successor)
{
    return os_lock_is_held(
        directory_entry(successor->driver->directory.path, DIRECTORY_LOCK_NAME).path);
}

/* Undoes an attempt, so that another attempt or a cold start can follow. */
static void give_up(struct successor *successor, bool keeps_lock)
{
    struct driver *driver = successor->driver;
    agents_close(&driver->agents);
    predecessor_release(&successor->predecessor, false);
    int lock = keeps_lock ? driver->directory.lock : -1;
    if (keeps_lock)
        driver->directory.lock = -1;
    directory_detach(&driver->directory);
    driver->directory.lock = lock;
}

static int attempt(struct successor *successor, struct error *err)
{
    struct driver *driver = successor->driver;
    struct inherited_state inherited = {0};
    int rc;
    if (successor->params.takes_over && is_locked(successor))
        rc = take_over_attempt(successor, &inherited, err);
    else if (successor->params.takes_over && successor->params.is_reload)
        rc =
            error_set(err, 0, "no Skua is running there; to change aeron.dir, restart the service");
    else if ((rc = directory_claim(&driver->directory, driver->params.config, err)) == 0)
        rc = recovery_attempt(successor, &inherited, err);
    inherited_free(&inherited);
    if (rc != 0)
        give_up(successor, rc == RECOVERY_NOTHING_USABLE);
    return rc;
}

static bool met_nobody(const struct error *err)
{
    return err->os_errno == ECONNREFUSED || err->os_errno == ENOENT || err->os_errno == EPIPE ||
           err->os_errno == ECONNRESET;
}

/* Whether another attempt may fare better: the driver in the directory may be starting, dying or
 * handing over to somebody else, or another new driver may have taken the lock a moment ago. */
static bool is_passing(const struct error *err)
{
    return met_nobody(err) || err->code == ERROR_TRY_AGAIN;
}

/* Returns as recovery_attempt does, whether the earlier driver is running or dead. */
static int carry_on(struct successor *successor, struct error *err)
{
    struct driver *driver = successor->driver;
    if (!successor->params.takes_over) {
        directory_await_death(&driver->directory, DYING_TIMEOUT_NS);
        return attempt(successor, err);
    }
    int64_t deadline_ns = os_monotonic_ns() + DYING_TIMEOUT_NS;
    int rc;
    while ((rc = attempt(successor, err)) < 0 && is_passing(err) && os_monotonic_ns() < deadline_ns)
        os_sleep_ns(RETRY_INTERVAL_NS);
    if (rc >= 0)
        return rc;

    struct error cause = *err;
    error_record(err, cause.code, 0, "cannot take over %s: %s", driver->directory.path, cause.text);
    if (met_nobody(&cause) && is_locked(successor))
        error_append(err, "\nA Skua holds the directory, and does not hand over. If it is still "
                          "starting or recovering, try again. An embedded one never hands over.");
    else if (cause.os_errno == EBUSY && cause.code != ERROR_TRY_AGAIN)
        error_append(err, "\nOnly a Skua driver can be taken over, not a stock one.");
    return -1;
}

/* ---- The start as a whole. ---- */

/* The caller holds the directory's lock. */
static int start_cold(const struct successor *successor, struct error *err)
{
    struct driver *driver = successor->driver;
    const struct config *config = driver->params.config;
    struct directory *directory = &driver->directory;
    directory_dismiss_clients(directory);
    if (!config->dir_delete_on_start)
        directory_save_errors(directory, &driver->params.hooks);
    if (directory_clear(directory, err) < 0 || driver_fit_settings(driver, err) < 0 ||
        directory_create(directory, config, err) < 0 || driver_open_agents(driver, NULL, err) < 0 ||
        agents_start(&driver->agents, NULL, err) < 0)
        return -1;
    successor_store_settings(successor);
    cnc_publish(&directory->cnc, os_epoch_ms());
    return 0;
}

static int occupy_directory(struct successor *successor, struct error *err)
{
    struct driver *driver = successor->driver;
    if (driver_fit_settings(driver, err) < 0)
        return -1;
    int rc = carry_on(successor, err);
    if (rc != RECOVERY_NOTHING_USABLE)
        return rc;
    successor->follows_crash = directory_is_abandoned(&driver->directory);
    if (successor->params.takes_over || successor->follows_crash)
        hooks_log(&driver->params.hooks, "starting cold: %s", err->text);

    /* What led up to a crash is most wanted after it, so the history outlasts a cold start too. */
    history_entries past = {0};
    if (!driver->params.config->dir_delete_on_start)
        displays_read_history(driver->directory.path, &past);
    rc = start_cold(successor, err);
    if (rc == 0)
        history_inherit(&driver->directory.displays.history, &past);
    ARRAY_FREE(&past);
    return rc;
}

static void record_start(const struct successor *successor)
{
    static const enum history_kind kinds[] = {[START_COLD] = HISTORY_STARTED,
                                              [START_TAKE_OVER] = HISTORY_TOOK_OVER,
                                              [START_RECOVERY] = HISTORY_RECOVERED};
    struct driver *driver = successor->driver;
    const struct displays *displays = &driver->directory.displays;
    struct history_entry entry = {.time_ms = os_epoch_ms(),
                                  .kind = (int32_t)kinds[successor->kind],
                                  .reason = successor->follows_crash ? REASON_CRASH : REASON_NONE,
                                  .duration_ns = successor->absence_ns};
    snprintf(entry.text, sizeof entry.text, "Skua " SKUA_VERSION ", pid %" PRId64, os_pid());
    history_add(&displays->history, &entry);
    if (!displays->history.header || displays->peers.sources.count == 0)
        hooks_log(&driver->params.hooks, "warning: skua will not show all peers and events: %s",
                  displays->failure.text);
}

static void print_settings(const struct successor *successor)
{
    struct driver *driver = successor->driver;
    const struct config *config = driver->params.config;
    if (successor->previous_config)
        config_print_changes(config, successor->previous_config, hooks_print,
                             &driver->params.hooks);
    if (config->print_configuration) {
        struct config shown = *config;
        shown.dir = driver->directory.path;
        config_print(&shown, hooks_print, &driver->params.hooks);
    }
}

int startup_open(struct successor *successor, const struct driver_params *driver_params,
                 const struct successor_params *params, struct error *err)
{
    struct driver *driver = driver_new(driver_params, err);
    *successor =
        (struct successor){.params = *params, .driver = driver, .predecessor.connection = -1};
    if (!driver)
        return -1;
    int rc = occupy_directory(successor, err);
    if (rc == 0) {
        driver_warn_of_reduced_lengths(driver);
        record_start(successor);
        print_settings(successor);
        driver_assign_runners(driver);
    } else {
        /* Only a cold start fails with the lock held. Its half-made files go, but the lock file
         * stays: that tells the next start that whatever is left is a dead Skua's. */
        struct error ignored;
        if (driver->directory.lock >= 0)
            directory_clear(&driver->directory, &ignored);
        driver_detach(driver);
        successor->driver = NULL;
    }
    successor_forget_settings(successor);
    return rc;
}

void startup_complete(struct successor *successor)
{
    predecessor_release(&successor->predecessor, true);
}

void startup_abort(struct successor *successor)
{
    predecessor_release(&successor->predecessor, false);
    if (successor->params.takes_over || successor->kind != START_COLD)
        driver_detach(successor->driver);
    else
        driver_close(successor->driver);
    successor->driver = NULL;
}
