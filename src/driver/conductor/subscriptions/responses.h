/* responses.h: ties the three parts of a response channel together: the requester's subscription,
 * its request publication, and the responder's publication.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/publications/publication.h"

/* Whether a new UDP publication's response-correlation-id names what it must. */
int responses_check(const struct conductor *c, const struct publication_record *record,
                    const char *uri, struct error *err);

/* For a new response publication: makes its session known to the requester. */
void responses_announce(struct conductor *c, const struct publication *publication);

/* At the requester: the responder has named its session. */
void responses_on_session(struct conductor *c, const struct publication *request,
                          int32_t session_id);
void responses_on_address(struct conductor *c, struct publication *publication,
                          const struct address *address);
