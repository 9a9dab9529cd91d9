/* commands.h: carries out the conductor's messages.
 *
 * Threads: receiver only. */
#pragma once

#include "driver/receiver/state.h"

/* Returns how many it took. */
int commands_poll(struct receiver *receiver);

/* Frees an endpoint and all that is left in it, and tells nobody. */
void commands_drop_channel(struct receiver *receiver, struct receiver_endpoint *endpoint);
