/* sleeper.h: the `backoff` idle strategy. docs/sleeping.md gives the reasons for its design.
 *
 * A thread passes through these states as its cycles keep finding nothing to do. Any sign of
 * activity (is_active in sleeper.c) takes it back to AWAKE, and lowers its flags.
 *
 *   AWAKE       It cycles without a pause.
 *   SPINNING    It pauses the CPU briefly after each of `spins` empty cycles. A thread that has
 * just been woken skips this state. YIELDING    It offers its CPU to others after each of `yields`
 * empty cycles. LYING DOWN  It empties the doorbells that rang, and raises the flags that ask
 * agents and clients to wake it. After each such step it cycles once more, to find work that came
 * just before the flag went up. ASLEEP      It waits in the kernel for a datagram, mail or a
 * client's ring, until the earliest of the timers below. It then cycles, and lies down again if
 * nothing was active.
 *
 *   Timer          Runs while                                Length
 *   deadline       an agent has a timer of its own           whatever that agent says
 *   longest wait   always                                    CONDUCTOR_WAIT_NS or NETWORK_WAIT_NS
 *   second look    a flag has just been raised               SECOND_LOOK_NS
 *   nap            something can change that nobody signals  from naps.h
 *
 * One more period, CLIENTS_ACTIVE_NS, says for how long after a client's last action the conductor
 * keeps to naps.
 *
 * Threads:   the one that runs the agents in `roles`.
 * Ownership: borrows the agents and the config. */
#pragma once

#include "driver/runtime/idle_strategy.h"
#include "driver/runtime/naps.h"

struct sleeper {
    struct agents *agents;
    const struct idle_config *config;
    unsigned roles; /* Bits of enum role. */
    struct wakeup *wakeup;
    int64_t longest_wait_ns;

    /* How far the thread has come on its way to sleep. */
    int64_t empty_cycles; /* Counted since the last activity. */
    bool has_just_woken;  /* No cycle has been empty since the last sleep. */
    uint32_t undrained; /* Bits of the wakers and doorbells that rang and have not been emptied. */

    /* What it last saw. A change in any of these is a sign of activity. */
    int64_t sent_ns, received_ns;
    int answer_hints;       /* See agents_expect_answer. */
    int64_t correlation_id; /* The next one that a client will draw. */

    /* Its flags in the bell file. */
    uint32_t raised; /* Bits of enum bell_reason, as this thread left them. */
    int64_t raised_ns;
    bool needs_second_look;

    /* What decides whether it naps, and for how long. */
    int64_t clients_active_ns; /* When a client last connected, sent a command or published. */
    struct naps naps;
};

/* These fill a struct skua_idle_strategy, and `state` is a struct sleeper. */
void sleeper_open(void *state, const struct skua_idle_params *shown);
void sleeper_on_thread_start(void *state);
int64_t sleeper_idle(void *state, const struct skua_idle_cycle *cycle);

/* Lowers the thread's flags, so that nobody rings for it any more. */
void sleeper_rise(void *state);
