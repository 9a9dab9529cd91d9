/* sleeper.h: the back-off idle strategy. It spins, yields, and then waits in the kernel for a
 * datagram, a message, a client's bell or the next deadline. It polls, in naps, only while
 * something can change that nobody signals: a stock client's writes, or a reader's progress.
 *
 * Threads:   the one that runs the agents in `roles`.
 * Ownership: borrows everything. */
#pragma once

#include "driver/runtime/agents.h"
#include "driver/runtime/naps.h"

struct sleeper {
    struct agents *agents;
    const struct idle_config *config;
    unsigned roles; /* Bits of enum role. */
    struct wakeup *wakeup;
    int64_t longest_wait_ns;

    int64_t empty_cycles; /* Since something last called for spinning. */
    bool has_slept;       /* And has had work in every cycle since. */
    uint32_t undrained;   /* The handles that ended that sleep. */
    struct naps pace;
    int64_t data_ns[ROLE_COUNT];
    int hints_seen;

    uint32_t raised; /* Bits of enum bell_reason, as this thread left them. */
    int64_t raised_ns;
    bool owes_look; /* The first nap since then has not ended. */
    int64_t clients_active_ns;
    int64_t correlation_id;
};

void sleeper_init(struct sleeper *sleeper, struct agents *agents, const struct idle_config *config,
                  unsigned roles);

/* After a cycle that began at `now_ns`, with the bits of the roles that did work in it. Returns the
 * time that it chose to spend in the kernel. */
int64_t sleeper_idle(struct sleeper *sleeper, unsigned busy_roles, int64_t now_ns);

/* In a thread that runs the receiver, under any strategy: after a cycle in which that did work. */
void sleeper_expect_answer(struct sleeper *sleeper);

/* Takes down what the thread has raised, before it ends. */
void sleeper_rise(struct sleeper *sleeper);
