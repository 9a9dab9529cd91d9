/* inquiry.h: the evidence beside a snapshot, and the means to write a diagnosis. Private to why/. A
 * clue is one finding of the driver's (shm/findings.h).
 *
 * Scripts rely on the words that name causes, so those never change. The sentences may. */
#pragma once

#include "base/text.h"
#include "model/snapshot.h"
#include "shm/findings.h"

struct clue {
    struct finding finding; /* With its text on one line. */
    bool is_told;           /* A diagnosis has used it. */
};

struct inquiry {
    struct snapshot *snapshot;
    const char *path;
    ARRAY(struct clue) clues;
    /* A process in the network namespace of the driver's sockets; ABSENT until it is needed. */
    int64_t network_pid;
};

/* The result is valid until the next diagnosis is made. `stream` may be NULL. */
PRINTF_LIKE(4)
struct diagnosis *diagnose(struct inquiry *inquiry, const struct stream_entry *stream,
                           const char *cause, const char *format, ...);
PRINTF_LIKE(2) void prescribe(struct diagnosis *diagnosis, const char *format, ...);

/* The first clue of that kind about that stream or endpoint, or NULL. */
struct clue *inquiry_clue(const struct inquiry *inquiry, enum finding_kind kind,
                          int64_t subject_id);

/* For how long the clue has held, as "3.0 s". Without one, for how long the tool has watched. */
struct short_text inquiry_age(const struct inquiry *inquiry, const struct clue *clue);

/* unconnected.c */
void explain_unconnected(struct inquiry *inquiry, const struct stream_entry *stream);
void explain_endpoints(struct inquiry *inquiry); /* After all streams. */

/* flow.c */
void explain_held_up(struct inquiry *inquiry, const struct stream_entry *stream);
void explain_loss(struct inquiry *inquiry, const struct stream_entry *stream);

/* refusals.c */
void explain_logged_refusals(struct inquiry *inquiry);
