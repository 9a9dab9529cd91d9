/* commands.h: carries out the conductor's mail.
 *
 * Threads: receiver only. */
#pragma once

#include "driver/receiver/state.h"

/* Carries out all the mail that is waiting, and returns how many pieces that was. */
int commands_poll(struct receiver *receiver);

/* Frees an endpoint and all that is left in it, without telling the conductor or any sender. */
void commands_drop_endpoint(struct receiver *receiver, struct receiver_endpoint *endpoint);
