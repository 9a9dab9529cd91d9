#include "protocol/path_model.h"

#include <math.h>

/* Over a shorter time, a rate would show how the threads were scheduled and not the path. */
#define LEAST_ROUND_NS MILLISECOND_NS

static void begin_round(struct path_model *path, const struct skua_congestion_sample *sample)
{
    path->began_ns = sample->now_ns;
    path->received_before = sample->received_length;
    path->lost_before = sample->lost_length;
    path->least_rtt_ns = 0;
}

void path_model_start(struct path_model *path, const struct skua_congestion_sample *sample)
{
    *path = (struct path_model){.base_period_ns = sample->now_ns};
    begin_round(path, sample);
}

/* In both arguments and the result, 0 stands for no measurement. */
static int64_t least_known(int64_t a_ns, int64_t b_ns)
{
    return a_ns == 0 || b_ns == 0 ? a_ns + b_ns : min_i64(a_ns, b_ns);
}

void path_model_on_round_trip(struct path_model *path, int64_t rtt_ns, int64_t now_ns)
{
    if (now_ns - path->base_period_ns >= PATH_BASE_PERIOD_NS) {
        path->base_rtts_ns[1] = path->base_rtts_ns[0];
        path->base_rtts_ns[0] = 0;
        path->base_period_ns = now_ns;
    }
    path->latest_rtt_ns = rtt_ns;
    path->least_rtt_ns = least_known(path->least_rtt_ns, rtt_ns);
    path->base_rtts_ns[0] = least_known(path->base_rtts_ns[0], rtt_ns);
}

bool path_model_end_round(struct path_model *path, const struct skua_congestion_sample *sample)
{
    int64_t rtt_ns = path->least_rtt_ns != 0 ? path->least_rtt_ns : path->latest_rtt_ns;
    int64_t duration_ns = sample->now_ns - path->began_ns;
    if (rtt_ns == 0 || duration_ns < max_i64(rtt_ns, LEAST_ROUND_NS))
        return false;

    int64_t received_length = sample->received_length - path->received_before;
    path->last = (struct path_round){
        .duration_ns = duration_ns,
        .received_length = received_length,
        .lost_length = sample->lost_length - path->lost_before,
        .rate = (double)received_length * SECOND_NS / (double)duration_ns,
        .rtt_ns = rtt_ns,
    };
    path->rates[path->round_count++ % PATH_RATE_ROUNDS] = path->last.rate;
    begin_round(path, sample);
    return true;
}

double path_model_rate(const struct path_model *path)
{
    double best = 0;
    for (int i = 0; i < PATH_RATE_ROUNDS; i++)
        best = fmax(best, path->rates[i]);
    return best;
}

int64_t path_model_base_rtt_ns(const struct path_model *path)
{
    return least_known(path->base_rtts_ns[0], path->base_rtts_ns[1]);
}
