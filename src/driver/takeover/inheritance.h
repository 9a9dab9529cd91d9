/* inheritance.h: the steps that a live take-over and a recovery have in common.
 *
 * Threads: the one that opens the host. */
#pragma once

#include "driver/runtime/driver.h"

/* With cnc.dat attached: finds out the previous driver's settings, and adopts them if the host is
 * to keep them. Not knowing them is a failure only if that driver can simply go on running. */
int inheritance_learn_settings(struct driver *host, bool is_running, struct error *err);
void inheritance_forget_settings(struct driver *host);

/* Leaves this driver's settings for the next. A failure is only logged. */
void inheritance_keep_settings(const struct driver *host);

/* Refuses settings that the files in use contradict, and takes the unset ones from those files. */
int inheritance_check_files(struct driver *host, struct error *err);

/* Opens the agents with all that they could fail to get, or would have to wait for, once this
 * process is in charge. */
int inheritance_open_agents(struct driver *host, struct inherited_state *inherited,
                            struct error *err);

/* From here on this process is the driver. */
int inheritance_take_charge(struct driver *host, struct inherited_state *inherited,
                            struct error *err);
