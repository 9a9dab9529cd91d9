#include "driver/host/take_over.h"

#include "base/text.h"
#include "driver/host/sizing.h"
#include "os/clock.h"
#include "os/process.h"

#include <errno.h>
#include <inttypes.h>

/* A process that has been killed holds its lock and its ports until the kernel has unmapped its
 * logs. */
#define DYING_TIMEOUT_NS (2 * SECOND_NS)
#define RETRY_INTERVAL_NS MILLISECOND_NS

static int check_unchanged(const struct config *config, const int64_t *setting, int64_t wanted,
                           int64_t running, struct error *err)
{
    if (!config_is_set(config, setting) || wanted == running)
        return 0;
    return config_refuse(
        config, setting, err,
        "this cannot change while clients have the files mapped; leave it out or give %" PRId64
        ", or stop the driver and start without --take-over",
        running);
}

static int check_file_settings(const struct directory *directory, struct config *config,
                               struct error *err)
{
    const struct cnc_lengths *running = &directory->cnc.lengths;
    const struct {
        int64_t *setting;
        int64_t running;
    } fixed[] = {
        {&config->file_page_size, running->page_size},
        {&config->conductor_buffer_length, running->ring_length},
        {&config->clients_buffer_length, running->broadcast_length},
        {&config->counters_buffer_length, running->counter_values_length},
        {&config->error_buffer_length, running->error_log_length},
    };
    for (size_t i = 0; i < COUNT_OF(fixed); i++) {
        if (check_unchanged(config, fixed[i].setting, *fixed[i].setting, fixed[i].running, err) < 0)
            return -1;
        *fixed[i].setting = fixed[i].running;
    }
    return check_unchanged(config, &config->loss_report_length, sizing_loss_report_length(config),
                           (int64_t)directory->loss_report.length, err);
}

static int check_socket_settings(const struct config *config, const struct socket_settings *running,
                                 struct error *err)
{
    struct socket_settings wanted = succession_socket_settings(config);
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

static void warn_of_other_user(const struct host *host)
{
    struct os_file_info cnc;
    struct error ignored;
    if (os_file_describe(directory_entry(host->directory.path, CNC_FILE_NAME).path, false, &cnc,
                         &ignored) == 0 &&
        cnc.uid != os_uid())
        hooks_log(&host->params.hooks,
                  "warning: this driver runs as user %u and user %u started the first, so clients "
                  "may be unable to open new logs",
                  os_uid(), cnc.uid);
}

/* From here on this process is the driver. */
static int take_charge(struct host *host, struct estate *estate, struct error *err)
{
    struct cnc_header *header = host->directory.cnc.header;
    header->pid = os_pid();
    header->client_liveness_timeout_ns = host->params.config->client_liveness_timeout_ns;
    return agents_start(&host->agents, estate, err);
}

/* ---- From a live driver. ---- */

/* Does the slow part while the old driver still runs. Its journal is changing meanwhile, so only
 * one thing that goes wrong here is final. */
static int prepare(struct host *host, struct estate *estate, struct error *err)
{
    int rc = saved_state_read(&estate->state, host->directory.path, err);
    if (rc == 0 && saved_state_check(&estate->state, err) == 0)
        estate_map_logs(estate, host->directory.path, err);
    saved_state_free(&estate->state);
    return rc == SAVED_STATE_NEWER ? -1 : 0;
}

static int inherit(struct host *host, struct estate *estate, struct error *err)
{
    const struct predecessor *old = &host->predecessor;
    struct legacy legacy = {.lock = -1};
    int rc = old->stop(old->context, &legacy, err);
    host->directory.lock = legacy.lock;
    ARRAY_EACH (struct passed_socket, socket, &legacy.bequest.sockets)
        estate_add_socket(estate, *socket);
    if (rc == 0)
        rc = check_socket_settings(host->params.config, &legacy.settings, err);
    if (rc == 0)
        rc = saved_state_parse(&estate->state, legacy.bequest.journal.items,
                               legacy.bequest.journal.count, err);
    bequest_free(&legacy.bequest);

    if (rc < 0 || estate_check(estate, &host->directory.cnc, err) < 0 ||
        estate_map_logs(estate, host->directory.path, err) < 0 ||
        host_open_agents(host, estate, err) < 0)
        return -1;
    return old->ask_to_go(old->context, err);
}

static int succeed(struct host *host, struct estate *estate, struct error *err)
{
    if (directory_attach(&host->directory, err) < 0 ||
        check_file_settings(&host->directory, host->params.config, err) < 0 ||
        prepare(host, estate, err) < 0)
        return -1;
    int64_t old_pid = host->directory.cnc.header->pid;
    host->predecessor = host->params.predecessor
                            ? *host->params.predecessor
                            : succession_connect(&host->succession, host->directory.path);
    if (inherit(host, estate, err) < 0 || take_charge(host, estate, err) < 0)
        return -1;
    hooks_log(&host->params.hooks, "took over from the running driver (pid %" PRId64 ")", old_pid);
    return 0;
}

/* ---- From a dead one. ---- */

static int check_recoverable(struct host *host, struct estate *estate, struct error *err)
{
    struct directory *directory = &host->directory;
    struct os_file_info mark;
    if (directory_attach(directory, err) < 0)
        return err->os_errno == ENOENT
                   ? error_set(err, 0, "no Skua driver has left its files in %s", directory->path)
                   : -1;
    int64_t heartbeat_ms = cnc_heartbeat_ms(&directory->cnc),
            age_ms = os_epoch_ms() - max_i64(heartbeat_ms, 0);
    if (heartbeat_ms == CNC_HEARTBEAT_CLOSED)
        return error_set(err, 0, "the previous driver was shut down");
    if (age_ms > host->params.config->driver_timeout_ms)
        return error_set(err, 0,
                         "the previous driver died %" PRId64
                         " ms ago, and its clients have given up by now (aeron.driver.timeout)",
                         age_ms);
    if (os_file_describe(directory_entry(directory->path, RECOVERY_MARK_NAME).path, false, &mark,
                         err) < 0 ||
        mark.kind != OS_FILE_MISSING)
        return error_set(err, 0, "the previous driver crashed while recovering, or right after");

    int rc = saved_state_read(&estate->state, directory->path, err);
    if (rc == 0 && (estate_check(estate, &directory->cnc, err) < 0 ||
                    estate_map_logs(estate, directory->path, err) < 0))
        rc = -1;
    if (rc != -1)
        return rc;
    struct error cause = *err;
    return error_set(err, 0, "the state in " JOURNAL_FILE_NAME " fails validation: %s", cause.text);
}

static int reopen_agents(struct host *host, struct estate *estate, struct error *err)
{
    int64_t deadline_ns = os_monotonic_ns() + DYING_TIMEOUT_NS / 4;
    while (host_open_agents(host, estate, err) < 0) {
        agents_close(&host->agents);
        if (err->os_errno != EADDRINUSE || os_monotonic_ns() > deadline_ns)
            return -1;
        os_sleep_ns(RETRY_INTERVAL_NS);
    }
    return 0;
}

static int recover(struct host *host, struct estate *estate, struct error *err)
{
    int rc = check_recoverable(host, estate, err);
    if (rc < 0)
        return rc == SAVED_STATE_NEWER ? -1 : TAKE_OVER_NOTHING_USABLE;
    if (check_file_settings(&host->directory, host->params.config, err) < 0)
        return -1;
    if (reopen_agents(host, estate, err) < 0)
        return err->os_errno == EADDRINUSE || err->os_errno == EADDRNOTAVAIL
                   ? TAKE_OVER_NOTHING_USABLE
                   : -1;

    struct error ignored;
    struct directory_entry mark = directory_entry(host->directory.path, RECOVERY_MARK_NAME);
    int64_t old_pid = host->directory.cnc.header->pid;
    os_file_create(mark.path, 0, &ignored);
    rc = take_charge(host, estate, err);
    /* One cycle of each agent shows that the state does not kill this process too. */
    for (enum role role = 0; rc == 0 && role < ROLE_COUNT; role++)
        agent_do_work(&host->agents, role, os_monotonic_ns());
    os_file_unlink(mark.path, &ignored);
    if (rc < 0)
        return -1;
    host->has_recovered = true;
    hooks_log(&host->params.hooks, "recovered the state of the driver that died (pid %" PRId64 ")",
              old_pid);
    return 0;
}

/* ---- Choosing between them. ---- */

static bool is_locked(const struct host *host)
{
    return os_lock_is_held(directory_entry(host->directory.path, DIRECTORY_LOCK_NAME).path);
}

static void give_up(struct host *host, bool keeps_lock)
{
    agents_close(&host->agents);
    host_release_predecessor(host, false);
    int lock = keeps_lock ? host->directory.lock : -1;
    if (keeps_lock)
        host->directory.lock = -1;
    directory_detach(&host->directory);
    host->directory.lock = lock;
}

static int attempt(struct host *host, struct error *err)
{
    struct estate estate = {0};
    int rc;
    if (is_locked(host))
        rc = succeed(host, &estate, err);
    else if (host->params.is_reload)
        rc =
            error_set(err, 0, "no Skua is running there; to change aeron.dir, restart the service");
    else if ((rc = directory_claim(&host->directory, host->params.config, err)) == 0)
        rc = recover(host, &estate, err);
    estate_free(&estate);
    if (rc != 0)
        give_up(host, rc == TAKE_OVER_NOTHING_USABLE);
    return rc;
}

static bool met_nobody(const struct error *err)
{
    return err->os_errno == ECONNREFUSED || err->os_errno == ENOENT || err->os_errno == EPIPE ||
           err->os_errno == ECONNRESET;
}

/* The driver there may be starting, dying, or in another hand-over. */
static bool is_passing(const struct error *err)
{
    return met_nobody(err) || err->code == ERROR_TRY_AGAIN;
}

int take_over(struct host *host, struct error *err)
{
    int64_t deadline_ns = os_monotonic_ns() + DYING_TIMEOUT_NS;
    int rc;
    while ((rc = attempt(host, err)) < 0 && is_passing(err) && os_monotonic_ns() < deadline_ns)
        os_sleep_ns(RETRY_INTERVAL_NS);
    if (rc == 0)
        warn_of_other_user(host);
    if (rc >= 0)
        return rc;

    struct error cause = *err;
    error_record(err, cause.code, 0, "cannot take over %s: %s", host->directory.path, cause.text);
    if (met_nobody(&cause) && is_locked(host))
        error_append(err, "\nThe driver there does not hand over: only a skuad does, and only to "
                          "its own user or to root.");
    else if (cause.os_errno == EBUSY)
        error_append(err, "\nOnly a Skua driver can be taken over, not a stock one.");
    return -1;
}
