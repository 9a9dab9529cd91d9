/* setups.h: what becomes of frames whose session has no image. Data makes the receiver ask the
 * sender for a SETUP, and a SETUP makes it ask the conductor for an image. Either may be refused.
 *
 * Threads:   receiver only.
 * Ownership: embedded in the receiver. Each endpoint's table of sessions points to `pending`. */
#pragma once

#include "driver/receiver/refusals.h"

struct setups {
    struct receiver_agent *agent;
    struct pending_sessions pending;
    struct refusals refusals;
};

void setups_init(struct setups *setups, struct receiver_agent *agent);

/* Data or a heartbeat has come for a session that has no image. */
void setups_on_data(struct setups *setups, const struct origin *origin, struct session_id id);

/* A SETUP has come for a session that has no image. */
void setups_on_setup(struct setups *setups, const struct origin *origin,
                     const struct wire_setup_message *setup);

/* Passes on to the Skua sender at `address` why the conductor has made no image for its SETUP. */
void setups_explain_refusal(struct setups *setups, struct receiver_transport *transport,
                            struct session_id id, const struct address *address, const char *text);
