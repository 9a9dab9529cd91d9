#include "driver/runtime/runner.h"

#include "os/clock.h"
#include "os/thread.h"

/* The kernel's 50 microseconds would swallow the short naps. */
#define TIMER_SLACK_NS (2 * MICROSECOND_NS)

/* Values of the system counter that steers the controllable strategy. */
enum { CONTROL_NOOP = 1, CONTROL_SPIN = 2, CONTROL_YIELD = 3, CONTROL_PARK = 4 };

const char *runner_name(enum threading_mode mode, enum role leader)
{
    if (leader == ROLE_RECEIVER)
        return "receiver";
    if (leader == ROLE_SENDER)
        return mode == THREADING_DEDICATED ? "sender" : "network";
    return agents_leader(mode, ROLE_SENDER) == ROLE_CONDUCTOR ? "driver" : "conductor";
}

static const struct idle_config *choose_strategy(const struct runner *runner, enum role leader)
{
    const struct config *config = runner->agents->params.config;
    if (leader == ROLE_RECEIVER)
        return &config->receiver_idle;
    if (runner->roles == 1U << leader)
        return leader == ROLE_SENDER ? &config->sender_idle : &config->conductor_idle;
    return leader == ROLE_SENDER ? &config->shared_network_idle : &config->shared_idle;
}

void runner_init(struct runner *runner, struct agents *agents, enum role leader)
{
    const struct config *config = agents->params.config;
    *runner = (struct runner){.agents = agents};
    for (enum role role = 0; role < ROLE_COUNT; role++)
        if (agents_leader(config->threading_mode, role) == leader)
            runner->roles |= 1U << role;
    if (!runner->roles)
        return;
    runner->name = runner_name(config->threading_mode, leader);
    runner->idle = choose_strategy(runner, leader);
    sleeper_init(&runner->sleeper, agents, runner->idle, runner->roles);
    _Atomic int64_t *control = agents->system_counters[SYSTEM_CONTROLLABLE_IDLE_STRATEGY];
    if (runner->idle->kind == IDLE_CONTROLLABLE && counter_get(control) == 0)
        counter_set(control, CONTROL_PARK);
}

static void count_cycle(const struct agents *agents, enum role role, int64_t duration_ns)
{
    /* Each is followed by its count of cycles over the threshold. */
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
    /* A wait that any work would have ended is no stall, but oversleeping it is. */
    int64_t duration_ns = runner->cycle_ns ? now_ns - runner->cycle_ns - runner->waited_ns : 0;
    runner->cycle_ns = now_ns;
    runner->waited_ns = 0;
    runner->busy_roles = 0;

    int total = 0, work = 0;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        if (!(runner->roles >> role & 1))
            continue;
        if (work > 0)
            now_ns = os_monotonic_ns();
        count_cycle(runner->agents, role, duration_ns);
        work = agent_do_work(runner->agents, role, now_ns);
        runner->busy_roles |= (unsigned)(work > 0) << role;
        total += work;
    }
    runner_note_cycle(runner);
    return total;
}

static enum idle_kind controlled_kind(const struct runner *runner)
{
    switch (counter_get(runner->agents->system_counters[SYSTEM_CONTROLLABLE_IDLE_STRATEGY])) {
    case CONTROL_NOOP:
        return IDLE_NOOP;
    case CONTROL_SPIN:
        return IDLE_SPIN;
    case CONTROL_YIELD:
        return IDLE_YIELD;
    default:
        return IDLE_CONTROLLABLE;
    }
}

static int64_t last_data_ns(const struct runner *runner, enum role role)
{
    return runner->roles >> role & 1 ? agent_last_data_ns(runner->agents, role) : 0;
}

static void take_turns(struct runner *runner)
{
    struct turn turn = {
        .now_ns = runner->cycle_ns,
        .sent_ns = last_data_ns(runner, ROLE_SENDER),
        .received_ns = last_data_ns(runner, ROLE_RECEIVER),
        .did_work = runner->busy_roles != 0,
    };
    if (turns_should_yield(&runner->turns, turn))
        os_yield();
}

void runner_idle(struct runner *runner)
{
    enum idle_kind kind = runner->idle->kind;
    if (kind == IDLE_BACKOFF) {
        runner->waited_ns += sleeper_idle(&runner->sleeper, runner->busy_roles, runner->cycle_ns);
        return;
    }
    if (runner->busy_roles >> ROLE_RECEIVER & 1)
        sleeper_expect_answer(&runner->sleeper);
    if (kind == IDLE_CONTROLLABLE)
        kind = controlled_kind(runner);
    if (kind == IDLE_YIELD) {
        take_turns(runner);
        return;
    }
    if (runner->busy_roles)
        return;
    if (kind == IDLE_SPIN)
        os_pause();
    else if (kind != IDLE_NOOP)
        os_sleep_ns(kind == IDLE_SLEEP ? runner->idle->min_sleep_ns : MICROSECOND_NS);
}

void runner_run(struct runner *runner, const _Atomic bool *stop)
{
    if (runner->idle->kind == IDLE_BACKOFF)
        os_thread_timer_slack(TIMER_SLACK_NS);
    runner->cycle_ns = 0;
    while (!atomic_load_explicit(stop, memory_order_acquire)) {
        runner_cycle(runner);
        runner_idle(runner);
    }
    sleeper_rise(&runner->sleeper);
}
