/* relookups.h: looks a name up again when its address has fallen silent, and follows it if it has
 * moved. A failure is logged, and the old address stays.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/state.h"

/* `kind` is INDEX_ENDPOINT, INDEX_DESTINATION or INDEX_TRANSPORT. One look-up at a time for each.
 */
void relookups_start(struct conductor *c, enum index_kind kind, int64_t id);

/* For `skua why`: a name that the endpoint or one of its destinations uses does not resolve. */
void relookups_note_failure(struct conductor *c, int64_t endpoint_id, const struct error *err);
void relookups_cancel_all(struct conductor *c);
