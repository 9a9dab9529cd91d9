/* idle_strategies.c: the built-in idle strategies. The default one, backoff, is in sleeper.c. */
#include "driver/runtime/idle_strategy.h"

#include "driver/runtime/sleeper.h"
#include "driver/runtime/turns.h"
#include "os/thread.h"

#define IDLE_HEADER(name) SKUA_STRATEGY_HEADER(struct skua_idle_strategy, SKUA_STRATEGY_IDLE, name)

static int64_t do_nothing(void *state, const struct skua_idle_cycle *cycle)
{
    (void)state, (void)cycle;
    return 0;
}

static int64_t spin(void *state, const struct skua_idle_cycle *cycle)
{
    (void)state;
    if (!cycle->busy_roles)
        os_pause();
    return 0;
}

static int64_t yield(void *turns, const struct skua_idle_cycle *cycle)
{
    struct turn turn = {.now_ns = cycle->began_ns,
                        .sent_ns = cycle->sent_ns,
                        .received_ns = cycle->received_ns,
                        .did_work = cycle->busy_roles != 0};
    if (turns_should_yield(turns, turn))
        os_yield();
    return 0;
}

static void open_sleep(void *duration_ns, const struct skua_idle_params *shown)
{
    const struct idle_params *params = idle_params_of(shown);
    *(int64_t *)duration_ns = params->config->min_sleep_ns;
}

static int64_t sleep_fixed(void *duration_ns, const struct skua_idle_cycle *cycle)
{
    if (!cycle->busy_roles)
        os_sleep_ns(*(const int64_t *)duration_ns);
    return 0;
}

/* The values of the system counter by which an operator steers the controllable strategy. */
enum { CONTROL_NOOP = 1, CONTROL_SPIN = 2, CONTROL_YIELD = 3, CONTROL_PARK = 4 };

struct controllable {
    _Atomic int64_t *control;
    struct turns turns;
};

static void open_controllable(void *state, const struct skua_idle_params *shown)
{
    const struct idle_params *params = idle_params_of(shown);
    struct controllable *controllable = state;
    controllable->control = params->agents->system_counters[SYSTEM_CONTROLLABLE_IDLE_STRATEGY];
    if (counter_get(controllable->control) == 0)
        counter_set(controllable->control, CONTROL_PARK);
}

static int64_t follow_control(void *state, const struct skua_idle_cycle *cycle)
{
    struct controllable *controllable = state;
    switch (counter_get(controllable->control)) {
    case CONTROL_NOOP:
        return 0;
    case CONTROL_SPIN:
        return spin(NULL, cycle);
    case CONTROL_YIELD:
        return yield(&controllable->turns, cycle);
    default:
        return sleep_fixed(&(int64_t){MICROSECOND_NS}, cycle);
    }
}

static const struct skua_idle_strategy built_in[] = {
    {.header = IDLE_HEADER("backoff"),
     .state_size = sizeof(struct sleeper),
     .idle = sleeper_idle,
     .open = sleeper_open,
     .on_thread_start = sleeper_on_thread_start,
     .on_thread_end = sleeper_rise},
    {.header = IDLE_HEADER("sleep-ns"),
     .state_size = sizeof(int64_t),
     .idle = sleep_fixed,
     .open = open_sleep},
    {.header = IDLE_HEADER("yield"), .state_size = sizeof(struct turns), .idle = yield},
    {.header = IDLE_HEADER("spin"), .idle = spin},
    {.header = IDLE_HEADER("noop"), .idle = do_nothing},
    {.header = IDLE_HEADER("controllable"),
     .state_size = sizeof(struct controllable),
     .idle = follow_control,
     .open = open_controllable},
};

int idle_strategies_register(struct registry *registry, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(built_in); i++) {
        const struct skua_strategy *header = &built_in[i].header;
        if (!registry_find(registry, header->kind, header->name, strlen(header->name)) &&
            registry_add(registry, header, err) < 0)
            return -1;
    }
    return 0;
}
