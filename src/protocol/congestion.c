#include "protocol/congestion.h"

#include "base/memory.h"

/* With reports any rarer, a sender would use up its window before it heard of the next. */
#define REPORTS_PER_WINDOW 4

static bool decide(struct congestion *congestion, skua_congestion_event *event,
                   const struct skua_congestion_sample *sample)
{
    if (!event)
        return false;
    const struct skua_congestion_params *params = &congestion->params;
    struct skua_congestion_decision *decision = &congestion->decision;
    int32_t before = decision->window_length;
    event(congestion->state, params, sample, decision);

    int32_t window =
        min_i32(max_i32(decision->window_length, params->mtu_length), params->max_window_length);
    decision->window_length = window;
    decision->report_length =
        min_i32(max_i32(decision->report_length, 0), window / REPORTS_PER_WINDOW);
    decision->pace_bytes_per_second = max_i64(decision->pace_bytes_per_second, 0);
    return window != before;
}

void congestion_init(struct congestion *congestion, const struct skua_congestion_control *strategy,
                     const struct skua_congestion_params *params,
                     struct skua_congestion_sample sample)
{
    size_t state_length = STRATEGY_MEMBER(strategy, state_length);
    *congestion = (struct congestion){
        .strategy = strategy,
        .state = state_length > 0 ? memory_new(state_length) : NULL,
        .params = *params,
        .decision = {.window_length = params->max_window_length,
                     .report_length = params->max_window_length / REPORTS_PER_WINDOW},
    };
    congestion->params.context = strategy->header.context;
    decide(congestion, STRATEGY_MEMBER(strategy, on_start), &sample);
}

void congestion_free(struct congestion *congestion)
{
    free(congestion->state);
    congestion->state = NULL;
}

bool congestion_on_loss(struct congestion *congestion, struct skua_congestion_sample sample)
{
    return decide(congestion, STRATEGY_MEMBER(congestion->strategy, on_loss), &sample);
}

bool congestion_on_status_message(struct congestion *congestion,
                                  struct skua_congestion_sample sample)
{
    return decide(congestion, STRATEGY_MEMBER(congestion->strategy, on_status_message), &sample);
}

void congestion_on_round_trip(struct congestion *congestion, struct skua_congestion_sample sample)
{
    decide(congestion, STRATEGY_MEMBER(congestion->strategy, on_round_trip), &sample);
}

int64_t congestion_rtt_due_ns(const struct congestion *congestion, int64_t latest_rtt_ns,
                              int64_t asked_ns)
{
    const struct skua_congestion_control *strategy = congestion->strategy;
    if (!STRATEGY_MEMBER(strategy, rtt_interval_ns))
        return NEVER_NS;
    int64_t interval_ns =
        strategy->rtt_interval_ns(congestion->state, &congestion->params, latest_rtt_ns);
    return interval_ns == NEVER_NS ? NEVER_NS
                                   : saturating_add(asked_ns, max_i64(interval_ns, MICROSECOND_NS));
}
