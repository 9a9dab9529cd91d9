/* conductor.h: the agent that serves clients, and owns every resource and its life cycle.
 *
 * Threads:   one at a time.
 * Ownership: borrows all that its parameters point to.
 * Restart:   keeps a journal in the directory, from which a later process resumes. */
#pragma once

#include "base/error.h"
#include "driver/conductor/core/params.h"

struct hand_over_payload;
struct conductor;
struct inherited_state;

/* Writes nothing to the directory. Given the state of an earlier process, it binds those of the
 * state's sockets that were not passed on. Nothing else in it can fail. Returns NULL on failure. */
struct conductor *conductor_open(const struct conductor_params *params,
                                 struct inherited_state *inherited, struct error *err);

/* Takes charge of the directory: opens the name service, restores the inherited state if there is
 * one, and starts the journal. The system counters must be in place. After a failure, call
 * conductor_detach. */
int conductor_start(struct conductor *conductor, struct inherited_state *inherited, int64_t now_ns,
                    struct error *err);

/* Runs one cycle, which includes finishing the workers' jobs and running the name service. */
int conductor_do_work(struct conductor *conductor, int64_t now_ns);
int64_t conductor_next_deadline(const struct conductor *conductor);

/* Whether the conductor must keep polling, chiefly because a publication waits for consumers, which
 * do not signal when they advance. The command ring and idle publications are not counted: whether
 * those need polling depends on the clients. */
bool conductor_must_poll(const struct conductor *conductor);

/* Call it after the sender and the receiver are closed, and before the workers are, since it waits
 * for them to finish their work on files. Closes sockets, deletes logs, empties all four mailboxes
 * and sets the heartbeat to -1. */
void conductor_close(struct conductor *conductor);

/* ---- Handing over. ---- */

/* Runs a cycle that takes no command, runs no timer and grows no log. Returns true while something
 * is still in flight: mail, work on a file, or a socket that is closing. */
bool conductor_settle(struct conductor *conductor, int64_t now_ns);

/* Fills a zeroed hand-over payload. The sockets stay the conductor's, and it can carry on
 * afterwards. */
void conductor_fill_payload(struct conductor *conductor, struct hand_over_payload *payload);

/* As conductor_close, but it leaves the directory exactly as it is. */
void conductor_detach(struct conductor *conductor);
