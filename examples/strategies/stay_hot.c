/* An idle strategy for traffic that comes in sessions. A thread spins for as long as streams have
 * moved in the last second, and otherwise sleeps between cycles for the given microseconds.
 *
 *     aeron.receiver.idle.strategy=stay-hot
 *     aeron.receiver.idle.strategy.init.args=1000 */
#include <skua/strategy.h>

#include <stdlib.h>
#include <time.h>

#define HOT_NS 1000000000
#define DEFAULT_SLEEP_US 1000

static void read_args(void *state, const struct skua_idle_params *params)
{
    long microseconds = strtol(params->args, NULL, 10);
    if (microseconds <= 0 || microseconds >= 1000000)
        microseconds = DEFAULT_SLEEP_US;
    *(struct timespec *)state = (struct timespec){.tv_nsec = microseconds * 1000};
}

static int64_t idle(void *state, const struct skua_idle_cycle *cycle)
{
    bool is_hot =
        cycle->began_ns - cycle->sent_ns < HOT_NS || cycle->began_ns - cycle->received_ns < HOT_NS;
    if (!cycle->busy_roles && !is_hot)
        nanosleep(state, NULL);
    /* New work has to wait for this sleep to end, so it counts as part of the cycle. */
    return 0;
}

static const struct skua_idle_strategy stay_hot = {
    .header = SKUA_STRATEGY_HEADER(struct skua_idle_strategy, SKUA_STRATEGY_IDLE, "stay-hot"),
    .state_size = sizeof(struct timespec),
    .idle = idle,
    .open = read_args,
};

const struct skua_strategy *const skua_strategies[] = {&stay_hot.header, NULL};
