/* directory.h: the driver's directory, its lock, and the files in it that last as long as the
 * driver.
 *
 * A cold start calls locate, claim, clear and create, in that order. A successor calls locate and
 * attach. Attaching changes no undamaged file and detaching removes nothing, so a process can come
 * and go while clients use the directory.
 *
 * Threads:   the one that opens and closes the driver.
 * Ownership: owns the lock and the mappings. */
#pragma once

#include "bell/bell.h"
#include "config/config.h"
#include "driver/runtime/displays.h"
#include "driver/runtime/hooks.h"
#include "os/guard.h"
#include "shm/cnc.h"

#define DIRECTORY_LOCK_NAME "skua.lock"

/* An empty folder, which a driver that seals leaves in its directory. Release 0.1.0 ignores the
 * settings of sealing, and would start cold in plain text. But it first unlinks every skua-*.dat,
 * and gives up when that fails, as it does on a folder. Its error then shows this name. */
#define SEALED_MARK_NAME "skua-sealed-so-older-releases-must-not-start.dat"

struct directory {
    char path[OS_PATH_CAPACITY]; /* Absolute. */
    int lock;                    /* Negative unless held. */
    struct os_mapping cnc_file, loss_report, findings;
    struct cnc cnc;
    struct displays displays;
    struct bell bell;
    struct os_guard
        *guards[3]; /* They keep the truncation of a small file from ending the driver. */
    bool is_listening;
    int sender_doorbell, conductor_doorbell; /* Open while listening. */
};

/* The path of a name in a folder. It is returned by value, so that it can be used within an
 * argument. */
struct directory_entry {
    char path[OS_PATH_CAPACITY + 300];
};
struct directory_entry directory_entry(const char *folder, const char *name);

/* Initialises `directory`, makes the folder if there is none, and checks who owns the way to it. */
int directory_locate(struct directory *directory, const struct config *config,
                     const struct hooks *hooks, struct error *err);

/* Takes the lock, unless a driver, Skua or stock, is running there. Then it touches nothing,
 * and fails with EBUSY; the code is ERROR_TRY_AGAIN if that driver is a Skua. */
int directory_claim(struct directory *directory, const struct config *config, struct error *err);

/* Waits while the lock is held by a driver whose heartbeat stands still, as a killed one's does. */
void directory_await_death(const struct directory *directory, int64_t timeout_ns);

/* With the lock held: whether an earlier driver left its files without shutting down. */
bool directory_is_abandoned(const struct directory *directory);

/* With the lock held: stops a dead driver's publishers, and tells its clients that it has closed.
 */
void directory_dismiss_clients(const struct directory *directory);

/* Writes an earlier driver's errors, if it had any, to a file beside the directory. */
void directory_save_errors(const struct directory *directory, const struct hooks *hooks);

/* Makes or removes SEALED_MARK_NAME. */
int directory_mark_sealed(const struct directory *directory, bool is_sealed, struct error *err);

/* Removes the files that a driver makes, and nothing else. It leaves the lock, and also the mark of
 * sealing, which must outlast a start that fails. */
int directory_clear(const struct directory *directory, struct error *err);

/* Makes the sub-folders and the files, with storage reserved but not touched, and maps them.
 * Clients cannot connect until cnc_publish. */
int directory_create(struct directory *directory, const struct config *config, struct error *err);

/* Maps the cnc.dat that an earlier process created and published. */
int directory_attach(struct directory *directory, struct error *err);

/* Follows directory_attach, and maps the small files: the loss report, the findings, the bell
 * and the displays.
 * No stream depends on what they hold, so one that is damaged or missing is mended or made anew. */
int directory_attach_small_files(struct directory *directory, const struct config *config,
                                 struct error *err);

/* Opens the doorbells, so that clients ring this process from now on. Call it only once this
 * process is in charge. directory_create does it too, and a repeat does nothing. */
int directory_listen(struct directory *directory, struct error *err);

/* Clears the directory, removes the lock file, and removes the folder if that leaves it empty. The
 * caller holds the lock. */
void directory_destroy(const struct directory *directory);

/* Unmaps the files and lets go of the lock. */
void directory_detach(struct directory *directory);

/* Refuses a path that leads through a folder or link which another user, not root, has put where
 * anyone can write: that user could read every message, or have files made and removed elsewhere.
 */
int directory_check_owners(const char *path, struct error *err);
