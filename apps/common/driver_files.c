#include "common/driver_files.h"

#include "base/text.h"
#include "driver/runtime/directory.h"
#include "os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int driver_files_view(const char *path, const char *name, struct viewed_file *file,
                      struct error *err)
{
    char full[OS_PATH_CAPACITY];
    *file = (struct viewed_file){0};
    if (snprintf(full, sizeof full, "%s/%s", path, name) >= (int)sizeof full)
        return error_set(err, ENAMETOOLONG, "cannot open %s in %s", name, path);
    if (os_file_map(full, OS_READ_ONLY, &file->mapping, err) < 0)
        return -1;
    file->guard = os_guard_add(&file->mapping);
    return 0;
}

void viewed_file_close(struct viewed_file *file)
{
    os_guard_remove(file->guard);
    file->guard = NULL;
    os_file_unmap(&file->mapping);
}

int driver_files_open(struct driver_files *files, const char *path, struct error *err)
{
    *files = (struct driver_files){.path = path};
    if (driver_files_view(path, CNC_FILE_NAME, &files->file, err) < 0) {
        if (err->os_errno != ENOENT)
            return -1;
        return error_set(err, 0,
                         "no driver has run in %s\nStart skuad, or name the driver's directory "
                         "with --dir or AERON_DIR.",
                         path);
    }
    const struct os_mapping *mapping = &files->file.mapping;
    if (cnc_attach(&files->cnc, mapping->bytes, (int64_t)mapping->length, err) == 0)
        return 0;
    error_append(err, " (in %s)", path);
    driver_files_close(files);
    return -1;
}

void driver_files_close(struct driver_files *files)
{
    viewed_file_close(&files->file);
}

bool driver_files_system_counter(const struct driver_files *files, enum system_counter id,
                                 int64_t *value)
{
    const struct counters *counters = &files->cnc.counters;
    if (counters_state(counters, (int32_t)id) != COUNTER_ALLOCATED ||
        counters->metadata[id].type_id != COUNTER_TYPE_SYSTEM)
        return false;
    *value = counter_get(counters_value(counters, (int32_t)id));
    return true;
}

static void identify(const struct driver_files *files, struct driver_status *status)
{
    struct counter_info info;
    if (!counters_read(&files->cnc.counters, SYSTEM_SOFTWARE_VERSION, &info) ||
        info.type_id != COUNTER_TYPE_SYSTEM) {
        strcpy(status->version, "unknown");
        return;
    }
    status->is_skua = strcasestr(info.label, "skua") != NULL;
    snprintf(status->version, sizeof status->version, "%d.%d.%d", (int)(info.value >> 16 & 0xFF),
             (int)(info.value >> 8 & 0xFF), (int)(info.value & 0xFF));
}

static int open_cnc(const char *path)
{
    return open(directory_entry(path, CNC_FILE_NAME).path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* The signature is a record lock on the byte that has the number of the pid. The kernel names a
 * lock's holder as the asker's namespace knows it, so a namesake cannot be mistaken for it. */
void driver_files_sign(const char *path)
{
    int fd = open_cnc(path);
    struct flock lock = {.l_type = F_RDLCK, .l_start = getpid(), .l_len = 1};
    if (fd >= 0 && fcntl(fd, F_SETLK, &lock) != 0)
        close(fd);
}

static bool is_signed_by(const char *path, int64_t pid)
{
    int fd = pid > 0 ? open_cnc(path) : -1;
    if (fd < 0)
        return false;
    struct flock lock = {.l_type = F_WRLCK, .l_start = pid, .l_len = 1};
    bool is_signed = fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK && lock.l_pid == pid;
    close(fd);
    return is_signed;
}

bool driver_files_are_mapped_by(const char *path, int64_t pid)
{
    char resolved[OS_PATH_CAPACITY], line[OS_PATH_CAPACITY + 128];
    snprintf(line, sizeof line, "/proc/%jd/maps", (intmax_t)pid);
    FILE *maps = realpath(path, resolved) ? fopen(line, "re") : NULL;
    if (!maps)
        return is_signed_by(path, pid);
    bool found = false;
    while (!found && fgets(line, sizeof line, maps)) {
        const char *file = strchr(line, '/');
        found = file && text_starts_with(file, resolved) &&
                strcmp(file + strlen(resolved), "/" CNC_FILE_NAME "\n") == 0;
    }
    fclose(maps);
    return found;
}

bool driver_files_is_locked(const char *path)
{
    char lock[OS_PATH_CAPACITY];
    snprintf(lock, sizeof lock, "%s/%s", path, DIRECTORY_LOCK_NAME);
    return os_lock_is_held(lock);
}

struct driver_status driver_files_status(const struct driver_files *files, int64_t timeout_ms)
{
    struct driver_status status = {.pid = files->cnc.header->pid,
                                   .start_time_ms = files->cnc.header->start_time_ms};
    identify(files, &status);
    /* The lock is tested before the heartbeat is read. A driver that shuts down marks its heartbeat
     * and then releases the lock, so in the other order it could be taken for one that died. */
    bool abandoned = status.is_skua && !driver_files_is_locked(files->path);
    int64_t heartbeat_ms = cnc_heartbeat_ms(&files->cnc);
    status.heartbeat_age_ms = max_i64(os_epoch_ms() - max_i64(heartbeat_ms, 0), 0);
    if (heartbeat_ms == CNC_HEARTBEAT_CLOSED)
        status.state = DRIVER_STOPPED;
    else if (abandoned)
        status.state = DRIVER_DEAD;
    else if (status.heartbeat_age_ms > timeout_ms)
        status.state = DRIVER_UNRESPONSIVE;
    return status;
}

bool driver_files_have_driver(const char *path)
{
    struct driver_files files;
    struct error ignored;
    if (driver_files_open(&files, path, &ignored) < 0)
        return false;
    enum driver_state state = driver_files_status(&files, DEFAULT_DRIVER_TIMEOUT_MS).state;
    driver_files_close(&files);
    return state == DRIVER_RUNNING;
}

const char *driver_state_name(enum driver_state state)
{
    static const char *const names[] = {[DRIVER_RUNNING] = "running",
                                        [DRIVER_UNRESPONSIVE] = "unresponsive",
                                        [DRIVER_DEAD] = "dead",
                                        [DRIVER_STOPPED] = "stopped"};
    return names[state];
}

int driver_status_check(const struct driver_status *status, const char *path, struct error *err)
{
    intmax_t pid = status->pid;
    switch (status->state) {
    case DRIVER_UNRESPONSIVE:
        return error_set(err, 0, "the driver in %s (pid %jd) has shown no sign of life for %.1f s",
                         path, pid, (double)status->heartbeat_age_ms / 1e3);
    case DRIVER_DEAD:
        return error_set(err, 0, "the driver in %s (pid %jd) has died", path, pid);
    case DRIVER_STOPPED:
        return error_set(err, 0, "the driver in %s (pid %jd) has shut down", path, pid);
    case DRIVER_RUNNING:
        break;
    }
    return 0;
}
