/* refusals.h: says why a sender gets no image: in the findings, for `skua why` on this host, and to
 * the sender itself if it is Skua.
 *
 * Threads:   receiver only.
 * Ownership: embedded in the receiver; allocates nothing.
 * Restart:   soft state. */
#pragma once

#include "driver/receiver/endpoint.h"

#define REFUSALS_REMEMBERED 64

/* Senders repeat themselves ten times a second, and anyone can forge a source address. So each
 * session's refusal is given once in a period, and only to a limited number of sessions. */
struct refusals {
    struct receiver_agent *agent;
    int64_t period_end_ns;
    int32_t count;
    uint64_t keys[REFUSALS_REMEMBERED]; /* These identify the refusals given in this period. */
};

struct refusal {
    const struct origin *origin;
    struct session_id id;
    bool tells_sender; /* The sender has offered Skua's extension, so it can read the reason. */
};

void refuse_unwanted(struct refusals *refusals, const struct refusal *refusal);
void refuse_at_session_limit(struct refusals *refusals, const struct refusal *refusal);

/* Tells the sender a reason that the conductor gave. The conductor has noted the finding. */
void refusal_explain(struct refusals *refusals, const struct refusal *refusal, const char *text);
