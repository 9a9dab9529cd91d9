/* space.h: the account of the file system's free space, and who may have how much of it. What one
 * log does with its part is in storage.h.
 *
 * From the top down, as free space runs out: logs stop growing and give back what they have used;
 * images lose their credit; publications lose theirs; and what is left is promised to them if it
 * suffices for all. Images always leave some for the clients of this host.
 *
 * Threads: conductor only.
 * Restart: soft state. */
#pragma once

#include "driver/conductor/core/state.h"

/* Free bytes that are promised to nobody. It measures them unless that was done just now. */
int64_t space_spare(struct conductor *c);

/* For after anything that has taken or freed storage. */
void space_forget_measurement(struct conductor *c);

/* Whether a log may take this much more than it needs to keep running. */
bool space_allows_growth(struct conductor *c, int64_t length);

/* Whether a log may go on credit, if its writers could then take `exposure` bytes at once. */
bool space_allows_credit(struct conductor *c, bool is_image, int64_t exposure);

/* Whether a log may have this much that it cannot do without. */
bool space_allows_need(struct conductor *c, bool is_image, int64_t length);

/* Whether the reserve that idle logs share has this much left. */
bool space_allows_share(struct conductor *c, bool is_image, int64_t length);

/* Records why a log is refused. Returns a negative value. */
int space_refuse(struct conductor *c, int64_t log_length, int32_t term_length, struct error *err);

void space_warn_of_shortage(struct conductor *c);
