/* responses.h: ties the three parts of a response channel together: the requester's subscription,
 * its request publication, and the responder's publication.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/publications/publication.h"

/* Checks that the response-correlation-id of a new UDP publication names a fitting subscription or
 * image. */
int responses_check(const struct conductor *c, const struct publication_record *record,
                    const char *uri, struct error *err);

/* Makes the session of a new response publication known to the requester. */
void responses_announce(struct conductor *c, const struct publication *publication);

/* Call it in the requester's driver, when the responder has named its session. */
void responses_on_session(struct conductor *c, const struct publication *request,
                          int32_t session_id);
void responses_on_address(struct conductor *c, struct publication *publication,
                          const struct address *address);
