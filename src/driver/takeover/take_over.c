#include "driver/takeover/take_over.h"

#include "driver/takeover/inheritance.h"
#include "driver/takeover/recovery.h"
#include "os/clock.h"

#include <errno.h>
#include <inttypes.h>

/* ---- From a live driver. ---- */

static int check_socket_settings(const struct config *config, const struct socket_settings *running,
                                 struct error *err)
{
    struct socket_settings wanted = takeover_socket_settings(config);
    if (wanted.udp_gro != running->udp_gro)
        return error_set(err, 0,
                         "skua.udp.gro cannot change on sockets that are open; set it to %s",
                         running->udp_gro ? "true" : "false");
    if (strcmp(wanted.resolver_interface, running->resolver_interface) != 0)
        return error_set(
            err, 0,
            "aeron.driver.resolver.interface cannot change while the driver runs; set it to \"%s\"",
            running->resolver_interface);
    return 0;
}

/* Does the slow part while the old driver still runs. Its journal is changing meanwhile, so only
 * one thing that goes wrong here is final. */
static int prepare(struct driver *host, struct inherited_state *inherited, struct error *err)
{
    int rc = saved_state_read(&inherited->state, host->directory.path, err);
    if (rc == 0 && saved_state_check(&inherited->state, err) == 0)
        inherited_map_logs(inherited, host->directory.path, err);
    saved_state_free(&inherited->state);
    return rc == SAVED_STATE_NEWER ? -1 : 0;
}

static int inherit(struct driver *host, struct inherited_state *inherited, struct error *err)
{
    const struct predecessor *old = &host->predecessor;
    struct legacy legacy = {.lock = -1};
    int rc = old->stop(old->context, &legacy, err);
    host->directory.lock = legacy.lock;
    ARRAY_EACH (struct passed_socket, socket, &legacy.payload.sockets)
        inherited_add_socket(inherited, *socket);
    if (rc == 0)
        rc = check_socket_settings(host->params.config, &legacy.settings, err);
    if (rc == 0)
        rc = saved_state_parse(&inherited->state, legacy.payload.journal.items,
                               legacy.payload.journal.count, err);
    hand_over_payload_free(&legacy.payload);

    if (rc < 0 || inherited_check(inherited, &host->directory.cnc, err) < 0 ||
        inherited_map_logs(inherited, host->directory.path, err) < 0 ||
        inheritance_open_agents(host, inherited, err) < 0)
        return -1;
    return old->ask_to_go(old->context, err);
}

static int succeed(struct driver *host, struct inherited_state *inherited, struct error *err)
{
    if (directory_attach(&host->directory, err) < 0 ||
        inheritance_learn_settings(host, true, err) < 0 ||
        directory_attach_small_files(&host->directory, host->params.config, err) < 0 ||
        inheritance_check_files(host, err) < 0 || prepare(host, inherited, err) < 0 ||
        host_make_threads(host, err) < 0)
        return -1;
    int64_t old_pid = host->directory.cnc.header->pid;
    host->predecessor = host->params.predecessor
                            ? *host->params.predecessor
                            : takeover_connect(&host->succession, host->directory.path);
    host->succession.cnc = &host->directory.cnc;
    if (inherit(host, inherited, err) < 0 || inheritance_take_charge(host, inherited, err) < 0)
        return -1;
    hooks_log(&host->params.hooks, "took over from the running driver (pid %" PRId64 ")", old_pid);
    return 0;
}

/* ---- Choosing between them. ---- */

static bool is_locked(const struct driver *host)
{
    return os_lock_is_held(directory_entry(host->directory.path, DIRECTORY_LOCK_NAME).path);
}

static void give_up(struct driver *host, bool keeps_lock)
{
    agents_close(&host->agents);
    driver_release_predecessor(host, false);
    int lock = keeps_lock ? host->directory.lock : -1;
    if (keeps_lock)
        host->directory.lock = -1;
    directory_detach(&host->directory);
    host->directory.lock = lock;
}

static int attempt(struct driver *host, struct error *err)
{
    struct inherited_state inherited = {0};
    int rc;
    if (host->params.takes_over && is_locked(host))
        rc = succeed(host, &inherited, err);
    else if (host->params.takes_over && host->params.is_reload)
        rc =
            error_set(err, 0, "no Skua is running there; to change aeron.dir, restart the service");
    else if ((rc = directory_claim(&host->directory, host->params.config, err)) == 0)
        rc = recovery_attempt(host, &inherited, err);
    inherited_free(&inherited);
    if (rc != 0)
        give_up(host, rc == RECOVERY_NOTHING_USABLE);
    return rc;
}

static bool met_nobody(const struct error *err)
{
    return err->os_errno == ECONNREFUSED || err->os_errno == ENOENT || err->os_errno == EPIPE ||
           err->os_errno == ECONNRESET;
}

/* The driver there may be starting, dying, in another hand-over, or a rival that has only just
 * taken the lock. */
static bool is_passing(const struct error *err)
{
    return met_nobody(err) || err->code == ERROR_TRY_AGAIN;
}

int take_over(struct driver *host, struct error *err)
{
    if (!host->params.takes_over) {
        directory_await_death(&host->directory, DYING_TIMEOUT_NS);
        return attempt(host, err);
    }
    int64_t deadline_ns = os_monotonic_ns() + DYING_TIMEOUT_NS;
    int rc;
    while ((rc = attempt(host, err)) < 0 && is_passing(err) && os_monotonic_ns() < deadline_ns)
        os_sleep_ns(RETRY_INTERVAL_NS);
    if (rc >= 0)
        return rc;

    struct error cause = *err;
    error_record(err, cause.code, 0, "cannot take over %s: %s", host->directory.path, cause.text);
    if (met_nobody(&cause) && is_locked(host))
        error_append(err, "\nA Skua holds the directory, and does not hand over. If it is still "
                          "starting or recovering, try again. An embedded one never hands over.");
    else if (cause.os_errno == EBUSY && cause.code != ERROR_TRY_AGAIN)
        error_append(err, "\nOnly a Skua driver can be taken over, not a stock one.");
    return -1;
}
