/* agents.h: the conductor, the sender and the receiver, with the mailboxes that join them, behind
 * one interface that names an agent by its role.
 *
 * Threads:   one thread opens and closes them. In between, each role belongs to one thread at a
 *            time.
 * Ownership: owns the agents, the mailboxes, the workers and the trace, and borrows its
 *            parameters. Embed it in memory from memory_new_aligned. */
#pragma once

#include "driver/context.h"
#include "driver/runtime/directory.h"
#include "driver/runtime/sealing_counters.h"
#include "shm/system_counters.h"
#include "trace/trace.h"

/* Agents that share a thread run in this order. */
enum role { ROLE_SENDER, ROLE_RECEIVER, ROLE_CONDUCTOR, ROLE_COUNT };

struct inherited_state;
struct os_cpus;

struct agents_params {
    const struct config *config;
    const struct hooks *hooks;
    struct directory *directory;
    const struct os_cpus *worker_cpus;
    bool has_manual_workers;
    void (*on_terminate)(void *context);
    void *context;
};

struct agents {
    struct agents_params params;
    struct driver_context context;
    struct sender *sender;
    struct receiver *receiver;
    struct conductor *conductor;
    struct workers *workers;
    bool is_in_charge; /* If so, agents_close deletes the logs and tells the clients. */
    struct trace trace;
    struct security *security; /* NULL unless datagrams are sealed. */
    struct keyring *keyring;   /* Likewise. */
    struct sealing_counters sealing_counters;
    struct counter_pool counters;
    _Atomic int64_t *system_counters[SYSTEM_COUNTER_COUNT];
    _Atomic int64_t
        *dropped_lines; /* The conductor makes this counter when output first drops a line. */
    struct wakeup *wakeups[ROLE_COUNT]; /* Roles that share a thread point to the same one. */
    ARRAY(int64_t) stock_client_ids;    /* Only the conductor uses this list. */

    struct wakeup own_wakeups[ROLE_COUNT];
    struct mailbox to_sender, to_receiver, from_sender, from_receiver;

    /* Whether some attached client rings no bell, so that its writes have to be polled for. */
    alignas(CACHE_LINE) _Atomic bool has_stock_clients;

    /* How often agents_expect_answer has woken the sender since the sender last sent data. */
    alignas(CACHE_LINE) _Atomic int unanswered_hints;
};

/* `agents` is zeroed. This does everything that is likely to fail, and writes nothing to the
 * directory. `inherited` is NULL on a cold start. After a failure the caller still calls
 * agents_close. */
int agents_open(struct agents *agents, const struct agents_params *params,
                struct inherited_state *inherited, struct error *err);

/* Takes charge of the directory, and restores the inherited state if there is any. */
int agents_start(struct agents *agents, struct inherited_state *inherited, struct error *err);

/* No thread may be running an agent. Zeroed memory is ignored, and is what this leaves. */
void agents_close(struct agents *agents);

/* Each thread is known by one of its roles, its leader: the conductor if that runs on it, and
 * otherwise the first in the order of enum role. This returns the leader of the thread that runs
 * `role`. */
enum role agents_leader(enum threading_mode mode, enum role role);
const char *agents_mode_name(enum threading_mode mode);

int agent_do_work(struct agents *agents, enum role role, int64_t now_ns);
int64_t agent_next_deadline(const struct agents *agents, enum role role);

/* Whether the agent waits for something that wakes nobody, such as room in a full socket. */
bool agent_must_poll(const struct agents *agents, enum role role);

/* Returns a handle that has input whenever one of the agent's sockets has, or a negative value for
 * the conductor. Ask before each sleep, because the handle is good only until the next cycle. */
int agent_poller(const struct agents *agents, enum role role);

/* When the agent last moved a stream's data; 0 for the conductor. */
int64_t agent_last_data_ns(const struct agents *agents, enum role role);

/* For a receiver that has just delivered data, and does not share the sender's thread. The data is
 * likely to be answered, and a stock client rings no bell when it publishes. So this wakes the
 * sender, which then polls closely for a while. */
void agents_expect_answer(struct agents *agents);
