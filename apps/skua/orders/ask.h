/* ask.h: gives a running driver an order, and waits for its answer. */
#pragma once

#include "cli.h"
#include "shm/orders.h"

/* Fills in the order's serial number and expiry. It prints any failure, the driver's refusal
 * too. */
enum status ask_driver(const struct invocation *call, struct order order,
                       struct order_answer *answer);
