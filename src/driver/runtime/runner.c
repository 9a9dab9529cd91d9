#include "driver/runtime/runner.h"

#include "os/clock.h"

#include <assert.h>

const char *runner_name(enum threading_mode mode, enum role leader)
{
    if (leader == ROLE_RECEIVER)
        return "receiver";
    if (leader == ROLE_SENDER)
        return mode == THREADING_DEDICATED ? "sender" : "network";
    return agents_leader(mode, ROLE_SENDER) == ROLE_CONDUCTOR ? "driver" : "conductor";
}

static const struct idle_config *idle_settings(const struct runner *runner, enum role leader)
{
    const struct config *config = runner->agents->params.config;
    if (leader == ROLE_RECEIVER)
        return &config->receiver_idle;
    if (runner->roles == 1U << leader)
        return leader == ROLE_SENDER ? &config->sender_idle : &config->conductor_idle;
    return leader == ROLE_SENDER ? &config->shared_network_idle : &config->shared_idle;
}

void runner_init(struct runner *runner, struct agents *agents, enum role leader, bool is_invoked)
{
    const struct config *config = agents->params.config;
    *runner = (struct runner){.agents = agents};
    for (enum role role = 0; role < ROLE_COUNT; role++)
        if (agents_leader(config->threading_mode, role) == leader)
            runner->roles |= 1U << role;
    if (!runner->roles)
        return;
    runner->name = runner_name(config->threading_mode, leader);
    const struct idle_config *settings = idle_settings(runner, leader);
    const char *name = settings->strategy_name;
    const struct skua_idle_strategy *strategy =
        (const void *)registry_find(&config->strategies, SKUA_STRATEGY_IDLE, name, strlen(name));
    assert(strategy);
    runner->strategy = strategy;
    /* The state is written in every cycle, so it shares no cache line with another thread's. */
    runner->strategy_state = memory_new_aligned(strategy->state_size + CACHE_LINE);
    struct idle_params params = {.shown = {.context = strategy->header.context,
                                           .args = settings->args,
                                           .role = runner->name},
                                 .config = settings,
                                 .agents = agents,
                                 .roles = runner->roles,
                                 .is_invoked = is_invoked};
    if (STRATEGY_MEMBER(strategy, open))
        strategy->open(runner->strategy_state, &params.shown);
}

void runner_free(struct runner *runner)
{
    free(runner->strategy_state);
}

static void count_cycle(const struct agents *agents, enum role role, int64_t duration_ns)
{
    /* The counter after each of these is that agent's count of cycles over the threshold. */
    static const enum system_counter longest[ROLE_COUNT] = {
        [ROLE_SENDER] = SYSTEM_SENDER_MAX_CYCLE_TIME,
        [ROLE_RECEIVER] = SYSTEM_RECEIVER_MAX_CYCLE_TIME,
        [ROLE_CONDUCTOR] = SYSTEM_CONDUCTOR_MAX_CYCLE_TIME,
    };
    const struct config *config = agents->params.config;
    int64_t threshold_ns = role == ROLE_SENDER     ? config->sender_cycle_threshold_ns
                           : role == ROLE_RECEIVER ? config->receiver_cycle_threshold_ns
                                                   : config->conductor_cycle_threshold_ns;
    counter_max(agents->system_counters[longest[role]], duration_ns);
    if (UNLIKELY(duration_ns > threshold_ns))
        counter_add(agents->system_counters[longest[role] + 1], 1);
}

int runner_cycle(struct runner *runner)
{
    int64_t now_ns = os_monotonic_ns();
    /* A sleep that new work would have ended delays nobody, so it is left out of the cycle time.
     * Time by which that sleep overran stays in. */
    int64_t duration_ns =
        runner->cycle.began_ns ? now_ns - runner->cycle.began_ns - runner->waited_ns : 0;
    runner->cycle.began_ns = now_ns;
    runner->waited_ns = 0;
    runner->cycle.busy_roles = 0;

    int total = 0, work = 0;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        if (!(runner->roles >> role & 1))
            continue;
        if (work > 0)
            now_ns = os_monotonic_ns();
        count_cycle(runner->agents, role, duration_ns);
        work = agent_do_work(runner->agents, role, now_ns);
        runner->cycle.busy_roles |= (unsigned)(work > 0) << role;
        total += work;
    }
    runner_note_cycle(runner);
    return total;
}

static void note_data(struct runner *runner)
{
    struct skua_idle_cycle *cycle = &runner->cycle;
    if (cycle->busy_roles >> ROLE_SENDER & 1)
        cycle->sent_ns = agent_last_data_ns(runner->agents, ROLE_SENDER);
    if (!(cycle->busy_roles >> ROLE_RECEIVER & 1))
        return;
    int64_t before_ns = cycle->received_ns;
    cycle->received_ns = agent_last_data_ns(runner->agents, ROLE_RECEIVER);
    if (cycle->received_ns != before_ns && !(runner->roles >> ROLE_SENDER & 1))
        agents_expect_answer(runner->agents);
}

void runner_idle(struct runner *runner)
{
    note_data(runner);
    int64_t waited_ns = runner->strategy->idle(runner->strategy_state, &runner->cycle);
    runner->waited_ns = saturating_add(runner->waited_ns, max_i64(waited_ns, 0));
}

void runner_leave(struct runner *runner)
{
    if (STRATEGY_MEMBER(runner->strategy, on_thread_end))
        runner->strategy->on_thread_end(runner->strategy_state);
}

void runner_run(struct runner *runner, const _Atomic bool *stop)
{
    if (STRATEGY_MEMBER(runner->strategy, on_thread_start))
        runner->strategy->on_thread_start(runner->strategy_state);
    runner->cycle.began_ns = 0;
    while (!atomic_load_explicit(stop, memory_order_acquire)) {
        runner_cycle(runner);
        runner_idle(runner);
    }
    runner_leave(runner);
}
