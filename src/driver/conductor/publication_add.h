/* publication_add.h: the commands that add a publication: joining a shared one, or making one.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/requests.h"

int publication_add(struct conductor *c, struct request *request, struct error *err);
