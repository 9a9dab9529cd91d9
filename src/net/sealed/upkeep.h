/* upkeep.h: what falls due with time at a sealer's ports. It runs on a timer of its own, so that
 * nothing depends on how often the agent has something to send. */
#pragma once

#include "net/sealed/state.h"

#define UPKEEP_INTERVAL_NS (100 * MILLISECOND_NS)

/* Tends every port, and sets `upkeep_ns`. */
void upkeep_run(struct sealer *sealer);

/* Wipes the port's keys, and forgets all else that it knows of its peers. */
void upkeep_forget_all(struct sealed_port *port);
