/* inheritance.h: the steps that a live take-over and a recovery have in common.
 *
 * Threads: the one that opens the host. */
#pragma once

#include "driver/host/host.h"

/* Refuses settings that the files in use contradict, and takes the unset ones from those files. */
int inheritance_check_files(struct host *host, struct error *err);

/* Opens the agents with all that they could fail to get, or would have to wait for, once this
 * process is in charge. */
int inheritance_open_agents(struct host *host, struct estate *estate, struct error *err);

/* From here on this process is the driver. */
int inheritance_take_charge(struct host *host, struct estate *estate, struct error *err);
