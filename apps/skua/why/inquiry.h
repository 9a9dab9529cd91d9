/* inquiry.h: the evidence beside a snapshot, and the means to write a diagnosis. Private to why/. A
 * clue is one finding of the driver's (shm/findings.h).
 *
 * Scripts rely on the words that name causes, so those never change. The sentences may. */
#pragma once

#include "base/map.h"
#include "base/text.h"
#include "machine.h"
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
    int shares_network;            /* With the driver: 1, 0, or ABSENT until it is needed. */
    struct address routed_address; /* The last one whose route was looked up. */
    struct machine_route route;
    struct map silent_streams;   /* By registration id: those that have a peer-silent diagnosis. */
    int64_t crash_loss_until_ms; /* Loss that was found before this is put down to a crash. */
};

/* The result is valid until the next diagnosis is made. `stream` may be NULL. */
PRINTF_LIKE(4)
struct diagnosis *diagnose(struct inquiry *inquiry, const struct stream_entry *stream,
                           const char *cause, const char *format, ...);
PRINTF_LIKE(2) void prescribe(struct diagnosis *diagnosis, const char *format, ...);

/* Makes the latest diagnosis one of the snapshot's waits, and its stream a healthy one. */
void call_it_waiting(struct inquiry *inquiry);

/* The first clue of that kind about that stream or endpoint, or NULL. */
struct clue *inquiry_clue(const struct inquiry *inquiry, enum finding_kind kind,
                          int64_t subject_id);

/* For how long the clue has held, as "3.0 s". Without one, for how long the tool has watched. */
struct short_text inquiry_age(const struct inquiry *inquiry, const struct clue *clue);

/* unconnected.c */
void explain_unconnected(struct inquiry *inquiry, const struct stream_entry *stream);
void explain_endpoints(struct inquiry *inquiry); /* After all streams. */

/* flow.c. With `is_path_blamed`, another diagnosis has already said why data does not arrive. */
void explain_held_up(struct inquiry *inquiry, const struct stream_entry *stream,
                     bool is_path_blamed);
void explain_stuck_receiver(struct inquiry *inquiry, const struct stream_entry *stream);
void explain_loss(struct inquiry *inquiry, const struct stream_entry *stream);

/* refusals.c */
void explain_logged_refusals(struct inquiry *inquiry);

/* route.c. Returns true if the stream's datagrams are too long for its route. */
bool explain_path_mtu(struct inquiry *inquiry, struct stream_entry *stream);

struct interfaces_text {
    char text[480];
};

/* Sentences, each after a blank, on which interface a multicast endpoint uses and which others
 * there are. Empty for any other endpoint, or NULL. */
struct interfaces_text describe_group_interface(struct inquiry *inquiry,
                                                const struct endpoint_entry *endpoint);

/* silence.c. Returns true if what it has found is also why the stream is held up. */
bool explain_silence(struct inquiry *inquiry, const struct stream_entry *stream);

/* `stream` may be NULL. `consequence` is a sentence after a blank, or empty. */
struct diagnosis *diagnose_silence(struct inquiry *inquiry, const struct stream_entry *stream,
                                   bool is_sender, const struct address *address,
                                   int64_t silence_ns, const char *consequence);

/* incidents.c. Before any stream is explained. */
void explain_incidents(struct inquiry *inquiry);
