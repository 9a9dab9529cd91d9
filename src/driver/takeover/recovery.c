#include "driver/takeover/recovery.h"

#include "driver/takeover/successor.h"
#include "os/clock.h"
#include "os/lease.h"

#include <errno.h>
#include <inttypes.h>

/* A client stamps its heartbeat twice a second for as long as it waits for its driver. */
#define CLIENT_SILENCE_MS 2000

/* Whether the failure is a lack of memory or descriptors, or an I/O error. Such a failure says
 * nothing about the state, so the next start may well recover it. */
static bool is_shortage(const struct error *err)
{
    return err->os_errno == ENOMEM || err->os_errno == EMFILE || err->os_errno == ENFILE ||
           err->os_errno == EIO;
}

/* A client may have a longer aeron.driver.timeout than the driver has. */
static bool has_patient_client(const struct counters *counters, int64_t now_ms)
{
    struct counter_info info;
    for (int32_t id = 0; counters_next(counters, id, &info); id = info.id + 1)
        if (info.type_id == COUNTER_TYPE_CLIENT_HEARTBEAT &&
            info.value > now_ms - CLIENT_SILENCE_MS)
            return true;
    return false;
}

/* Attaches to the directory, and fails unless somebody may be waiting for its driver. */
static int check_clients(struct successor *successor, struct error *err)
{
    struct driver *driver = successor->driver;
    struct directory *directory = &driver->directory;
    /* An application that died with its embedded driver is better off with a cold start. A
     * recovery would bring back its dead client, which would hold on to its session ids and streams
     * until it timed out. This is asked first, because our own mapping would count as a writer. */
    bool is_deserted =
        !successor->params.takes_over &&
        !os_file_may_have_writers(directory_entry(directory->path, CNC_FILE_NAME).path);
    if (!successor->params.takes_over && driver->params.config->dir_delete_on_start)
        return error_set(err, 0, "aeron.dir.delete.on.start is set");
    if (directory_attach(directory, err) < 0)
        return err->os_errno == ENOENT
                   ? error_set(err, 0, "no Skua driver has left its files in %s", directory->path)
                   : -1;

    int64_t now_ms = os_epoch_ms(), heartbeat_ms = cnc_heartbeat_ms(&directory->cnc),
            age_ms = now_ms - max_i64(heartbeat_ms, 0);
    if (heartbeat_ms == CNC_HEARTBEAT_CLOSED)
        return error_set(err, 0, "the previous driver was shut down");
    if (is_deserted)
        return error_set(err, 0, "the previous driver died, and none of its clients is left");
    if (age_ms > driver->params.config->driver_timeout_ms &&
        !has_patient_client(&directory->cnc.counters, now_ms))
        return error_set(err, 0,
                         "the previous driver died %" PRId64
                         " ms ago, and its clients have given up by now (aeron.driver.timeout)",
                         age_ms);
    return 0;
}

/* Reads and checks the journal, and maps the logs. It returns what saved_state_read does. */
static int load_state(const struct driver *driver, struct inherited_state *inherited,
                      struct error *err)
{
    const struct directory *directory = &driver->directory;
    struct os_file_info mark;
    if (os_file_describe(directory_entry(directory->path, RECOVERY_MARK_NAME).path, false, &mark,
                         err) < 0)
        return -1;
    if (mark.kind != OS_FILE_MISSING)
        return error_set(err, 0, "the previous driver crashed while recovering, or right after");

    int rc = saved_state_read(&inherited->state, directory->path, err);
    if (rc == 0)
        rc =
            saved_state_find_strategies(&inherited->state, &driver->params.config->strategies, err);
    if (rc == 0 && (inherited_check(inherited, &directory->cnc, err) < 0 ||
                    inherited_map_logs(inherited, directory->path, err) < 0))
        rc = -1;
    if (rc != -1 || is_shortage(err))
        return rc;
    struct error cause = *err;
    return error_set(err, 0, "the state in " JOURNAL_FILE_NAME " fails validation: %s", cause.text);
}

/* The dead process may hold its UDP ports for a moment after it has lost the lock. */
static int reopen_agents(struct successor *successor, struct inherited_state *inherited,
                         struct error *err)
{
    int64_t deadline_ns = os_monotonic_ns() + DYING_TIMEOUT_NS / 4;
    while (successor_open_agents(successor, inherited, err) < 0) {
        agents_close(&successor->driver->agents);
        if (err->os_errno != EADDRINUSE || os_monotonic_ns() > deadline_ns)
            return -1;
        os_sleep_ns(RETRY_INTERVAL_NS);
    }
    return 0;
}

static int recover(struct successor *successor, struct inherited_state *inherited,
                   struct error *err)
{
    struct driver *driver = successor->driver;
    /* Whoever asks for a take-over would rather be refused than lose the clients. A plain start
     * usually comes from a supervisor, which could only repeat it, so that falls back to a cold
     * start. */
    int conflict = successor->params.takes_over ? -1 : RECOVERY_NOTHING_USABLE;
    bool has_clients = check_clients(successor, err) == 0;
    /* With --take-over the settings are kept even if it is too late to save the clients. */
    bool succeeds = has_clients || (successor->params.takes_over && driver->directory.cnc.header &&
                                    directory_is_abandoned(&driver->directory));
    if (succeeds && successor_learn_settings(successor, false, err) < 0)
        return -1;
    if (!has_clients)
        return RECOVERY_NOTHING_USABLE;
    int rc = load_state(driver, inherited, err);
    if (rc < 0)
        return rc == SAVED_STATE_NEWER ? conflict : RECOVERY_NOTHING_USABLE;
    if (directory_attach_small_files(&driver->directory, driver->params.config, err) < 0 ||
        successor_check_files(successor, err) < 0)
        return conflict;
    if (reopen_agents(successor, inherited, err) < 0)
        return err->os_errno == EADDRINUSE || err->os_errno == EADDRNOTAVAIL
                   ? RECOVERY_NOTHING_USABLE
                   : -1;

    struct error ignored;
    struct directory_entry mark = directory_entry(driver->directory.path, RECOVERY_MARK_NAME);
    int64_t old_pid = driver->directory.cnc.header->pid;
    int64_t now_ms = os_epoch_ms();
    int64_t died_ms = clamp_i64(cnc_heartbeat_ms(&driver->directory.cnc), 0, now_ms);
    os_file_create(mark.path, 0, &ignored);
    rc = successor_take_charge(successor, inherited, err);
    /* One cycle of each agent shows that the state does not kill this process too. */
    for (enum role role = 0; rc == 0 && role < ROLE_COUNT; role++)
        agent_do_work(&driver->agents, role, os_monotonic_ns());
    os_file_unlink(mark.path, &ignored);
    if (rc < 0)
        return -1;
    successor->kind = START_RECOVERY;
    successor->absence_ns = (now_ms - died_ms) * MILLISECOND_NS;
    hooks_log(&driver->params.hooks,
              "recovered the state of the driver that died (pid %" PRId64 ")", old_pid);
    return 0;
}

int recovery_attempt(struct successor *successor, struct inherited_state *inherited,
                     struct error *err)
{
    int rc = recover(successor, inherited, err);
    return rc == RECOVERY_NOTHING_USABLE && is_shortage(err) ? -1 : rc;
}
