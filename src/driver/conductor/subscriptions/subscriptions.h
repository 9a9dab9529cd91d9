/* subscriptions.h: subscriptions over IPC and UDP, and spies.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/sources/matching.h"

struct subscription *subscription_attach(struct conductor *c,
                                         const struct subscription_record *record, const char *uri,
                                         const struct channel *channel);

/* Gives the subscription a reader of each source that it wants and does not read yet. */
void subscription_join_sources(struct conductor *c, const struct subscription *subscription);

/* Removes the subscription and its readers. Its client is not told that the images have gone. */
void subscription_remove(struct conductor *c, struct subscription *subscription);

/* Points a response subscription at the session that answers it. */
void subscription_pin(struct conductor *c, struct subscription *subscription, int32_t session_id);
