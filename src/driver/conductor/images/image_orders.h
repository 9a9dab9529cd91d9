/* image_orders.h: turns a remote sender's set-up into an image, or declines it. The receiver asks
 * again at a later set-up, so nothing here needs to outlive the process.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/core/state.h"

void image_orders_place(struct conductor *c, int64_t endpoint_id,
                        const struct image_request *request);
void image_orders_cancel_all(struct conductor *c);
