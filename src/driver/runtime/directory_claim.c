/* directory_claim.c: what to do about the driver that was in the directory before. */
#include "driver/runtime/directory.h"

#include "base/text.h"
#include "os/clock.h"
#include "os/process.h"
#include "os/thread.h"
#include "shm/error_log.h"
#include "shm/system_counters.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* A stock driver stamps its heartbeat once a second, so watching for this long shows whether it
 * lives. */
#define WATCH_MS 1500
#define LOOK_INTERVAL_NS (10 * MILLISECOND_NS)

struct occupant {
    enum { ABSENT, STARTING, PUBLISHED } state;
    bool is_skua;
    int64_t pid, heartbeat_ms;
};

/* Returns as cnc_attach does. The caller unmaps `file` in any case. */
static int map_cnc(const struct directory *directory, enum os_access access,
                   struct os_mapping *file, struct cnc *cnc)
{
    struct error err;
    *file = (struct os_mapping){0};
    if (os_file_map(directory_entry(directory->path, CNC_FILE_NAME).path, access, file, &err) < 0)
        return -1;
    return cnc_attach(cnc, file->bytes, (int64_t)file->length, &err);
}

static struct occupant look(const struct directory *directory)
{
    struct os_mapping file;
    struct cnc cnc;
    int rc = map_cnc(directory, OS_READ_ONLY, &file, &cnc);
    struct occupant found = {.state = rc == CNC_NOT_READY ? STARTING : ABSENT};
    if (rc == 0) {
        struct counter_info version;
        found.state = PUBLISHED;
        found.is_skua = counters_read(&cnc.counters, SYSTEM_SOFTWARE_VERSION, &version) &&
                        text_starts_with(version.label, "Skua");
        found.pid = cnc.header->pid;
        found.heartbeat_ms = cnc_heartbeat_ms(&cnc);
    }
    os_file_unmap(&file);
    return found;
}

/* Looks again until the state or the heartbeat has changed, or the time is up. */
static struct occupant watch(const struct directory *directory, struct occupant first,
                             int64_t timeout_ms)
{
    struct occupant found = first;
    int64_t start_ns = os_monotonic_ns();
    while (found.state == first.state && found.heartbeat_ms == first.heartbeat_ms &&
           (os_monotonic_ns() - start_ns) / MILLISECOND_NS < timeout_ms) {
        os_sleep_ns(LOOK_INTERVAL_NS);
        found = look(directory);
    }
    return found;
}

static bool is_fresh(const struct occupant *found, const struct config *config)
{
    return found->state == PUBLISHED && found->heartbeat_ms > 0 &&
           os_epoch_ms() - found->heartbeat_ms <= config->driver_timeout_ms;
}

/* Fails if a driver that holds no lock, which is a stock one, is alive. `had_lock` says that a lock
 * file exists: a Skua that left one and does not hold it is certainly dead. */
static int refuse_if_alive(const struct directory *directory, const struct config *config,
                           bool had_lock, struct error *err)
{
    struct occupant found = look(directory);
    if (had_lock && (found.is_skua || found.state == STARTING))
        return 0;
    bool insists = config->dir_delete_on_start;
    int64_t watch_ms = min_i64(WATCH_MS, config->driver_timeout_ms);
    if (found.state == STARTING)
        found = watch(directory, found, insists ? watch_ms : config->driver_timeout_ms);
    if (!is_fresh(&found, config))
        return 0;

    /* A pid that is gone proves nothing, since the driver may be in another container. */
    if (insists && (found.pid == os_pid() || !os_pid_alive(found.pid))) {
        struct occupant later = watch(directory, found, watch_ms);
        if (later.heartbeat_ms == found.heartbeat_ms || !is_fresh(&later, config))
            return 0;
    }
    return error_set(err, EBUSY,
                     "an active driver (pid %" PRId64 ") is using %s; stop it or choose another "
                     "aeron.dir. If it has just died, wait %" PRId64 " ms",
                     found.pid, directory->path, config->driver_timeout_ms);
}

static int refuse_locked(const struct directory *directory, struct error *err)
{
    char pid[40] = "";
    struct occupant found = look(directory);
    if (found.state == PUBLISHED)
        snprintf(pid, sizeof pid, " (pid %" PRId64 ")", found.pid);
    error_record(err, ERROR_TRY_AGAIN, EBUSY,
                 "an active driver%s is using %s; stop it or choose another aeron.dir", pid,
                 directory->path);
    return -1;
}

int directory_claim(struct directory *directory, const struct config *config, struct error *err)
{
    struct directory_entry lock = directory_entry(directory->path, DIRECTORY_LOCK_NAME);
    struct os_file_info info;
    if (os_file_describe(lock.path, false, &info, err) < 0)
        return -1;
    if (os_lock_is_held(lock.path))
        return refuse_locked(directory, err);
    /* The driver that is seen alive may be a Skua that has started since the look at the lock. */
    if (refuse_if_alive(directory, config, info.kind == OS_FILE_REGULAR, err) < 0)
        return os_lock_is_held(lock.path) ? refuse_locked(directory, err) : -1;
    directory->lock = os_lock_take(lock.path, err);
    if (directory->lock < 0)
        return err->os_errno == EAGAIN ? refuse_locked(directory, err) : -1;
    return 0;
}

void directory_await_death(const struct directory *directory, int64_t timeout_ns)
{
    struct directory_entry lock = directory_entry(directory->path, DIRECTORY_LOCK_NAME);
    int64_t deadline_ns = os_monotonic_ns() + timeout_ns;
    int64_t heartbeat_ms = look(directory).heartbeat_ms;
    while (os_lock_is_held(lock.path) && look(directory).heartbeat_ms == heartbeat_ms &&
           os_monotonic_ns() < deadline_ns)
        os_sleep_ns(LOOK_INTERVAL_NS);
}

/* ---- The dead driver's clients. ---- */

static enum os_file_kind cnc_kind(const struct directory *directory)
{
    struct os_file_info info;
    struct error err;
    return os_file_describe(directory_entry(directory->path, CNC_FILE_NAME).path, false, &info,
                            &err) < 0
               ? OS_FILE_OTHER
               : info.kind;
}

bool directory_is_abandoned(const struct directory *directory)
{
    return cnc_kind(directory) != OS_FILE_MISSING &&
           look(directory).heartbeat_ms != CNC_HEARTBEAT_CLOSED;
}

/* Clients look at the driver's heartbeat only twice a second, but a publisher looks at its limit in
 * each offer. So the limits are zeroed too, which stops publishers at once. */
void directory_dismiss_clients(const struct directory *directory)
{
    struct os_mapping file;
    struct cnc cnc;
    /* A link is never followed: it may lead to a driver that is running. */
    if (cnc_kind(directory) != OS_FILE_REGULAR)
        return;
    if (map_cnc(directory, OS_READ_WRITE, &file, &cnc) == 0) {
        struct counter_info info;
        for (int32_t id = 0; counters_next(&cnc.counters, id, &info); id = info.id + 1)
            if (info.type_id == COUNTER_TYPE_PUBLISHER_LIMIT)
                counter_set(counters_value(&cnc.counters, id), 0);
        cnc_set_heartbeat(&cnc, CNC_HEARTBEAT_CLOSED);
    }
    os_file_unmap(&file);
}

/* ---- The dead driver's errors. ---- */

static struct short_text utc_text(int64_t epoch_ms, const char *separator)
{
    struct short_text text = {"?"};
    struct tm parts;
    if (gmtime_r(&(time_t){epoch_ms / 1000}, &parts)) {
        size_t length = strftime(text.text, sizeof text.text, "%Y-%m-%dT%H", &parts);
        snprintf(text.text + length, sizeof text.text - length, "%s%02d%s%02d.%03dZ", separator,
                 parts.tm_min, separator, parts.tm_sec, (int)(epoch_ms % 1000));
    }
    return text;
}

static void append_line(void *handle, const char *line)
{
    os_write_line(*(int *)handle, line);
}

static int write_errors(const char *path, const struct cnc *cnc, struct error *err)
{
    /* Others may be able to write beside the directory. Creating the file first fails on any name
     * that is taken, so we never append through a link that somebody has planted. */
    int handle = os_file_create(path, 0, err) < 0 ? -1 : os_file_open_append(path, false, err);
    if (handle < 0)
        return -1;
    struct hooks file = {.log = {append_line, &handle}};
    struct error_log_entry entry;
    for (int32_t offset = 0;
         error_log_next(cnc->error_log, cnc->lengths.error_log_length, &offset, &entry);)
        hooks_log(&file, "%d observations from %s to %s:\n%.*s", entry.count,
                  utc_text(entry.first_ms, ":").text, utc_text(entry.last_ms, ":").text,
                  entry.text_length, entry.text);
    os_close(handle);
    return 0;
}

void directory_save_errors(const struct directory *directory, const struct hooks *hooks)
{
    struct os_mapping file;
    struct cnc cnc;
    struct error_log_entry entry;
    if (map_cnc(directory, OS_READ_ONLY, &file, &cnc) == 0 &&
        error_log_next(cnc.error_log, cnc.lengths.error_log_length, &(int32_t){0}, &entry)) {
        char path[OS_PATH_CAPACITY + 64];
        struct error err;
        snprintf(path, sizeof path, "%s-%s-error.log", directory->path,
                 utc_text(os_epoch_ms(), "-").text);
        if (write_errors(path, &cnc, &err) < 0)
            hooks_log(hooks, "warning: the previous driver's errors are not saved: %s", err.text);
        else
            hooks_log(hooks, "the previous driver's errors are saved in %s", path);
    }
    os_file_unmap(&file);
}
