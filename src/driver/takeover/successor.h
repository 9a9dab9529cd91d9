/* successor.h: a driver on its way into a directory that another may have used before it, and the
 * steps that a live take-over and a recovery have in common.
 *
 * Threads:   the one that opens the driver.
 * Ownership: startup.h says who frees what. */
#pragma once

#include "driver/runtime/driver.h"
#include "driver/takeover/protocol.h"

struct successor_params {
    /* If a Skua is running there it is replaced. Without this, the start is refused. */
    bool takes_over;
    bool keeps_settings; /* The predecessor's settings are used in place of the config's own. */
    bool is_reload;      /* With `takes_over`: it is a failure if no Skua is running there. */
};

enum start_kind { START_COLD, START_TAKE_OVER, START_RECOVERY };

struct successor {
    struct successor_params params;
    struct driver *driver;
    enum start_kind kind; /* How the driver came to be in charge, once it is. */
    bool follows_crash;   /* It has started cold where a driver had died. */
    int64_t absence_ns;   /* After a recovery: how long the directory had no driver. */
    struct predecessor
        predecessor; /* It is connected until it has heard how the take-over ended. */
    struct config *previous_config; /* The predecessor's settings, or NULL if they are not known. */
};

/* With cnc.dat attached: finds out the predecessor's settings, and adopts them if they are to be
 * kept. Not knowing them is a failure only if the predecessor is running, and so can simply go on.
 */
int successor_learn_settings(struct successor *successor, bool is_running, struct error *err);
void successor_forget_settings(struct successor *successor);

/* Stores the driver's settings for its own successor. A failure is only logged. */
void successor_store_settings(const struct successor *successor);

/* Refuses settings that the files in use contradict, and takes the unset ones from those files. */
int successor_check_files(const struct successor *successor, struct error *err);

/* Opens the agents together with everything that they could fail to get, or would have to wait for,
 * once this process is in charge. */
int successor_open_agents(const struct successor *successor, struct inherited_state *inherited,
                          struct error *err);

/* Makes this process the driver of the directory, and restores the inherited state. */
int successor_take_charge(const struct successor *successor, struct inherited_state *inherited,
                          struct error *err);
