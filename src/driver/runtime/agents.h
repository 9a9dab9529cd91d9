/* agents.h: the three agents with all that joins them, behind one interface.
 *
 * Threads:   opened and closed by one thread. In between, each role belongs to one thread at a
 * time. Ownership: owns the agents, the mailboxes, the workers and the trace; borrows its
 * parameters. Embed it in memory from memory_new_aligned. */
#pragma once

#include "driver/context.h"
#include "driver/runtime/directory.h"
#include "shm/system_counters.h"
#include "trace/trace.h"

/* In the order in which agents that share a thread run. */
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
    bool is_in_charge; /* Closing then deletes the logs, and tells clients. */
    struct trace trace;
    struct counter_pool counters;
    _Atomic int64_t *system_counters[SYSTEM_COUNTER_COUNT];
    _Atomic int64_t *dropped_lines;     /* The conductor's. NULL until a line has been dropped. */
    struct wakeup *wakeups[ROLE_COUNT]; /* Roles that share a thread point to the same one. */
    ARRAY(int64_t) stock_client_ids;    /* The conductor's. */

    struct wakeup own_wakeups[ROLE_COUNT];
    struct mailbox to_sender, to_receiver, from_sender, from_receiver;

    /* Whether some attached client rings no bell, so that its writes have to be polled for. */
    alignas(CACHE_LINE) _Atomic bool has_stock_clients;

    /* How often the receiver has told the sender to expect an answer since the last one went out.
     */
    alignas(CACHE_LINE) _Atomic int unanswered_hints;
};

/* `agents` is zeroed. This writes nothing to the directory, and does all that is likely to fail.
 * `estate` is NULL unless a driver is being taken over. On failure the caller still closes it. */
int agents_open(struct agents *agents, const struct agents_params *params,
                struct inherited_state *inherited, struct error *err);

/* Takes charge of the directory. */
int agents_start(struct agents *agents, struct inherited_state *inherited, struct error *err);

/* Once no thread runs any of them. */
void agents_close(struct agents *agents);

/* The role whose thread also runs `role`: the conductor or the sender if that is on it. */
enum role agents_leader(enum threading_mode mode, enum role role);
const char *agents_mode_name(enum threading_mode mode);

int agent_do_work(struct agents *agents, enum role role, int64_t now_ns);
int64_t agent_next_deadline(const struct agents *agents, enum role role);
bool agent_must_poll(const struct agents *agents, enum role role);

/* What has input when the agent's sockets have; negative for the conductor.
 * Ask before each sleep: the handle is good only until the next cycle. */
int agent_poller(const struct agents *agents, enum role role);

/* When the agent last moved a stream's data; 0 for the conductor. */
int64_t agent_last_data_ns(const struct agents *agents, enum role role);
