/* destinations.h: the commands that add and remove the destinations of manual channels.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/requests.h"

int destinations_add_send(struct conductor *c, struct request *request, struct error *err);

/* By address, or by id. */
int destinations_remove_send(struct conductor *c, struct request *request, struct error *err);

int destinations_add_receive(struct conductor *c, struct request *request, struct error *err);
int destinations_remove_receive(struct conductor *c, struct request *request, struct error *err);
