/* search.h: one seed's run: a plan of drivers, flows and faults, and then the demand to recover.
 *
 * A gentle plan keeps all its faults shorter than any time-out, so nothing may be lost. A harsh one
 * lets time-outs fire, so images may end early, but what they deliver must still be right. */
#pragma once

#include "world/world.h"

struct plan {
    bool harsh, seals;
    int64_t start_ns, end_ns; /* Of the time in which faults happen and clients come and go. */
    int64_t delay_ns;         /* Of every link, one way. */

    int64_t tick_ns, client_timeout_ns, unblock_timeout_ns;
    int64_t image_timeout_ns, linger_ns, untethered_ns;
    bool has_deaths, has_blocked_ring, has_untethered;
    struct node *moved; /* The one whose name moves, or NULL. */
    int32_t crowd_size; /* Of the first flow's actors. */
    enum call failing_calls[2];
    bool may_kill;           /* Drivers. */
    int64_t paused_until_ns; /* Some reader does not poll until then. */
};

/* Chooses the time-outs, the hosts and the drivers' settings. */
void plan_nodes(struct plan *plan);

/* Shrinks some of them, or all, or none. */
void plan_capacities(struct capacities *capacities);

/* In some harsh plans, moves a host's name to an address whose route comes later. */
void plan_move(struct plan *plan);

/* Chooses the flows, and starts their actors. */
void plan_flows(struct plan *plan);

/* Runs to the plan's end through faults of its own choice, and leaves none in force. */
bool plan_run_faults(struct plan *plan);

/* Needs two hosts that seal, and publishers that go on offering. Streams between them stay broken.
 */
bool plan_revoke_peer(void);

/* Runs a seed from start to end. After a failure, machine.failure says what it was. */
bool search_run(uint64_t seed);
