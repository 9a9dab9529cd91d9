/* state.h: the whole receiver. Only its top, receiver.c and commands.c, sees this; every other file
 * is handed the part that it works on.
 *
 * Threads:   receiver only.
 * Ownership: the receiver owns its endpoints, and each endpoint owns all that is in it. */
#pragma once

#include "driver/receiver/image/image.h"
#include "driver/receiver/intake.h"
#include "driver/receiver/receiver.h"
#include "driver/receiver/transports.h"

struct receiver {
    struct receiver_agent agent;
    struct list endpoints;
    struct transports transports;
    struct intake intake;
    struct setups setups;
    struct image_set images;
};
