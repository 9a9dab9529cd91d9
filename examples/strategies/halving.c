/* Congestion control as TCP Reno has it: a loss halves the window, and each round trip without one
 * adds a datagram. It yields readily to other traffic.
 *
 *     aeron:udp?endpoint=0.0.0.0:40123|cc=halving */
#include <skua/strategy.h>

struct halving {
    int64_t changed_ns, halved_ns;
};

static int64_t round_trip_ns(const struct skua_congestion_params *params,
                             const struct skua_congestion_sample *sample)
{
    return sample->rtt_ns > 0 ? sample->rtt_ns : params->settings->initial_rtt_ns;
}

/* The driver keeps the window between one datagram and the channel's greatest window, so neither
 * function needs to. */
static void halve(void *state, const struct skua_congestion_params *params,
                  const struct skua_congestion_sample *sample,
                  struct skua_congestion_decision *decision)
{
    struct halving *halving = state;
    /* The losses of one round trip are one event, since the sender cannot have slowed down yet. */
    if (sample->now_ns - halving->halved_ns < round_trip_ns(params, sample))
        return;
    halving->changed_ns = halving->halved_ns = sample->now_ns;
    decision->window_length /= 2;
    decision->report_length = 0;
}

static void grow(void *state, const struct skua_congestion_params *params,
                 const struct skua_congestion_sample *sample,
                 struct skua_congestion_decision *decision)
{
    struct halving *halving = state;
    if (sample->now_ns - halving->changed_ns < round_trip_ns(params, sample))
        return;
    halving->changed_ns = sample->now_ns;
    decision->window_length += params->mtu_length;
    decision->report_length = decision->window_length / 4;
}

static const struct skua_congestion_control table = {
    .header = SKUA_STRATEGY_HEADER(struct skua_congestion_control, SKUA_STRATEGY_CONGESTION_CONTROL,
                                   "halving"),
    .state_length = sizeof(struct halving),
    .rtt_counter_name = "rcv-cc-halving-rtt",
    .window_counter_name = "rcv-cc-halving-wnd",
    .on_loss = halve,
    .on_status_message = grow,
};

const struct skua_strategy *const skua_strategies[] = {&table.header, NULL};
