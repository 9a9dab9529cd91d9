/* sessions.h: hands out session ids, and knows which are in use on each endpoint and stream.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/publications/publication.h"

/* The publication that has the record's endpoint, stream and session, or NULL. */
struct publication *sessions_find(const struct conductor *c, const struct source_record *record);
void sessions_hold(struct conductor *c, struct publication *publication);
void sessions_drop(struct conductor *c, const struct publication *publication);

/* Sets the record's session id to the next one that is free on its endpoint and stream. */
int sessions_assign(struct conductor *c, struct source_record *record, struct error *err);

/* Draws a session id that no publication with that stream id uses, on any channel. Nothing reserves
 * it for the caller. */
int sessions_next_for_stream(struct conductor *c, int32_t stream_id, int32_t *session_id,
                             struct error *err);
