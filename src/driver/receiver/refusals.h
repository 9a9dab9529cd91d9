/* refusals.h: says why a sender gets no image: in the findings, for `skua why` on this host, and to
 * the sender itself if it is Skua.
 *
 * Threads:   receiver only.
 * Ownership: embedded in the receiver; allocates nothing.
 * Restart:   soft state. */
#pragma once

#include "base/address.h"
#include "shm/findings.h"

#define REFUSALS_REMEMBERED 64

struct receiver;
struct transport;

/* Senders repeat themselves ten times a second, and anyone can forge a source address. So a
 * refusal is voiced once a second, and only so many of them are. */
struct refusals {
    int64_t period_end_ns;
    int32_t count;
    uint64_t keys[REFUSALS_REMEMBERED]; /* Of those voiced in this period. */
};

struct refusal {
    const struct transport *transport;
    int32_t stream_id, session_id;
    const struct address *source, *local; /* As in struct origin. */
    bool tells_sender;                    /* It has offered Skua's extension. */
};

void refuse_unwanted(struct receiver *receiver, const struct refusal *refusal);
void refuse_at_session_limit(struct receiver *receiver, const struct refusal *refusal);

/* Passes on a reason of the conductor's, which has noted the finding itself. */
void refusal_explain(struct receiver *receiver, const struct refusal *refusal, const char *text);
