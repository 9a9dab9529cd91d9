/* driver_files.h: a driver's directory, opened read-only, whichever driver made it.
 *
 * Threads:   one per directory.
 * Ownership: maps cnc.dat until it is closed; borrows the path. */
#pragma once

#include "os/guard.h"
#include "shm/cnc.h"
#include "shm/system_counters.h"

/* How old a heartbeat may be before clients give up, unless they are told otherwise. */
#define DEFAULT_DRIVER_TIMEOUT_MS 10000

/* A mapped file. If somebody truncates it, it reads as zeroes instead of raising SIGBUS. */
struct viewed_file {
    struct os_mapping mapping;
    struct os_guard *guard;
};

struct driver_files {
    const char *path;
    struct viewed_file file;
    struct cnc cnc;
};

enum driver_state {
    DRIVER_RUNNING,
    DRIVER_UNRESPONSIVE, /* Its heartbeat is too old. A stock driver that died looks like this. */
    DRIVER_DEAD,         /* A Skua that ended without shutting down. */
    DRIVER_STOPPED,      /* It shut down in order. */
};

struct driver_status {
    enum driver_state state;
    bool is_skua;
    char version[32];
    int64_t pid, start_time_ms;
    int64_t heartbeat_age_ms; /* Meaningless once it has stopped. */
};

int driver_files_open(struct driver_files *files, const char *path, struct error *err);

/* Harmless after a failed open. */
void driver_files_close(struct driver_files *files);

/* Maps the file `name` in the directory `path`. */
int driver_files_view(const char *path, const char *name, struct viewed_file *file,
                      struct error *err);
void viewed_file_close(struct viewed_file *file);

/* Whether that process is seen to have cnc.dat mapped. The pid in the file alone proves nothing: it
 * may be from another namespace, or have passed to another process. */
bool driver_files_are_mapped_by(const char *path, int64_t pid);

/* Lets driver_files_are_mapped_by recognise this process even if /proc hides its mappings, as it
 * does for one that seals. That lasts until the process ends, or opens and closes cnc.dat again. */
void driver_files_sign(const char *path);

/* Whether a Skua process owns the directory. Stock drivers take no lock. */
bool driver_files_is_locked(const char *path);

struct driver_status driver_files_status(const struct driver_files *files, int64_t timeout_ms);

/* Whether a driver is running there, as far as this user can see. */
bool driver_files_have_driver(const char *path);

/* "running", "unresponsive", "dead" or "stopped". */
const char *driver_state_name(enum driver_state state);

/* Fails, saying what is the matter, unless the driver is running. */
int driver_status_check(const struct driver_status *status, const char *path, struct error *err);

/* False if this driver has no such counter: older ones have fewer. */
bool driver_files_system_counter(const struct driver_files *files, enum system_counter id,
                                 int64_t *value);
