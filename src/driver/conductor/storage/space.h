/* space.h: the account of the file system's free space, and who may have how much of it. storage.h
 * says what one log does with its part, and what credit and promises are.
 *
 * As free space runs out, these things happen in order. Logs stop growing, and give back what their
 * streams have passed. Then images lose their credit, and after them publications. What is left is
 * then promised to the logs, if it suffices for all of them. Images always leave some space for
 * local clients.
 *
 * Threads: conductor only.
 * Restart: soft state. */
#pragma once

#include "driver/conductor/core/state.h"

/* Returns the free bytes that are promised to nobody. It measures the file system, unless that was
 * done a moment ago. */
int64_t space_spare(struct conductor *c);

/* Makes the next call of space_spare measure the file system again. Call it after anything that has
 * taken or freed storage. */
void space_forget_measurement(struct conductor *c);

/* Whether a log may take this much more than it needs to keep running. */
bool space_allows_growth(struct conductor *c, int64_t length);

/* Whether a log may go on credit, if its writers could then take `exposure` bytes at once. */
bool space_allows_credit(struct conductor *c, bool is_image, int64_t exposure);

/* Whether a log may have this much storage, which its stream cannot run without. */
bool space_allows_need(struct conductor *c, bool is_image, int64_t length);

/* Whether the reserve that idle logs share has this much left. */
bool space_allows_share(struct conductor *c, bool is_image, int64_t length);

/* Records why a log is refused. Returns a negative value. */
int space_refuse(struct conductor *c, int64_t log_length, int32_t term_length, struct error *err);

void space_warn_of_shortage(struct conductor *c);
