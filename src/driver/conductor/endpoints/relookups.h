/* relookups.h: looks a name up again when its address has fallen silent, and follows it if it has
 * moved. A failure is logged, and the old address stays.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/core/state.h"

enum relookup_kind {
    RELOOKUP_ENDPOINT,    /* The `endpoint` of a send endpoint. */
    RELOOKUP_DESTINATION, /* The `endpoint` of a manual destination. */
    RELOOKUP_CONTROL,     /* The `control` of a transport. */
};

/* Does nothing if the resource with that id is gone, or if its name is being looked up already. */
void relookups_start(struct conductor *c, enum relookup_kind kind, int64_t id);

/* Notes for `skua why` that a name which the endpoint or one of its destinations uses does not
 * resolve. */
void relookups_note_failure(struct conductor *c, int64_t endpoint_id, const struct error *err);
void relookups_cancel_all(struct conductor *c);
