/* kept_settings.h: skua-settings.dat, in which a driver leaves its settings for a successor.
 *
 * The file is a header, the bytes of config_export, and zeroes up to a whole page. Every later
 * release must read this version.
 *
 * Threads: the one that opens the driver.
 * Trust:   a successor obeys the file, and clients can write in the directory. So only its owner
 *          may write the file, and it is read only if it belongs to this user or to root. */
#pragma once

#include "driver/runtime/directory.h"

#define KEPT_SETTINGS_FILE_NAME "skua-settings.dat"
#define KEPT_SETTINGS_MAGIC "SKUASETS"

enum { KEPT_SETTINGS_VERSION = 1 };

struct kept_settings_header {
    char magic[8];
    uint32_t version;
    uint32_t length; /* Of the settings. */
    int64_t cnc_start_time_ms;

    /* The writer's pid, and the pid that cnc.dat named at the time of writing. The file is valid
     * only while cnc.dat names one of these, since a release that keeps no settings may have taken
     * over meanwhile. */
    int64_t pids[2];
};
_Static_assert(sizeof(struct kept_settings_header) == 40, "stored layout");

/* Call it before this process puts its pid in cnc.dat. */
int kept_settings_save(const struct directory *directory, const struct config *config,
                       struct error *err);

/* These two give the previous driver's settings to a new config, and finish it. */

int kept_settings_load(const struct directory *directory, struct config *config, struct error *err);

/* This one is for a running driver that has stored no settings. It works them out from that
 * driver's environment, its command line, and the present contents of the files named there. */
int kept_settings_reconstruct(const struct directory *directory, struct config *config,
                              struct error *err);
