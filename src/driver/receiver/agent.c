#include "driver/receiver/agent.h"

/* Makes the receiver's random numbers differ from those of other agents with the same seed. */
#define RANDOM_SALT UINT64_C(0x7265636569766572)
#define ERROR_PERIOD_NS (10 * MILLISECOND_NS)

void receiver_agent_init(struct receiver_agent *agent, const struct driver_context *context)
{
    agent->context = context;
    agent->config = context->config;
    agent->trace = context->trace;
    agent->random.state = random_mix(context->seed ^ RANDOM_SALT);
    agent->outbox.context = context;
}

void receiver_report_always(struct receiver_agent *agent, const struct error *err)
{
    agent->next_error_ns = agent->now_ns + ERROR_PERIOD_NS;
    receiver_tell(agent, &(struct conductor_mail){
                             .kind = CONDUCTOR_ERROR,
                             .text = memory_text(err->text, strlen(err->text)),
                         });
}

void receiver_report(struct receiver_agent *agent, const struct error *err)
{
    if (agent->now_ns >= agent->next_error_ns)
        receiver_report_always(agent, err);
}
