/* why.h: what `skua why` says of a driver. A text lasts until the next call. */
#pragma once

#include "run.h"

#define WHY(driver) TOOL(driver, "why", "--json", "--interval=30ms")
#define await_well(driver) AWAIT(WHY(driver)->status == 0)

/* The text and the remedy of each diagnosis with that cause. */
const char *said(struct skuad *driver, const char *cause);

/* Looks again until they contain `part`. */
const char *await_said(struct skuad *driver, const char *cause, const char *part);
