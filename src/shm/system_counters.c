#include "shm/system_counters.h"

#include "base/text.h"

#include <string.h>

/* Tools and tests match these texts, so they are the stock driver's. */
static const char *const labels[SYSTEM_COUNTER_COUNT] = {
    [SYSTEM_BYTES_SENT] = "Bytes sent",
    [SYSTEM_BYTES_RECEIVED] = "Bytes received",
    [SYSTEM_RECEIVER_PROXY_FAILS] = "Failed offers to ReceiverProxy",
    [SYSTEM_SENDER_PROXY_FAILS] = "Failed offers to SenderProxy",
    [SYSTEM_CONDUCTOR_PROXY_FAILS] = "Failed offers to DriverConductorProxy",
    [SYSTEM_NAKS_SENT] = "NAKs sent",
    [SYSTEM_NAKS_RECEIVED] = "NAKs received",
    [SYSTEM_STATUS_MESSAGES_SENT] = "Status Messages sent",
    [SYSTEM_STATUS_MESSAGES_RECEIVED] = "Status Messages received",
    [SYSTEM_HEARTBEATS_SENT] = "Heartbeats sent",
    [SYSTEM_HEARTBEATS_RECEIVED] = "Heartbeats received",
    [SYSTEM_RETRANSMITS_SENT] = "Retransmits sent",
    [SYSTEM_FLOW_CONTROL_UNDER_RUNS] = "Flow control under runs",
    [SYSTEM_FLOW_CONTROL_OVER_RUNS] = "Flow control over runs",
    [SYSTEM_INVALID_PACKETS] = "Invalid packets",
    [SYSTEM_ERRORS] = ("Errors: version=skua-" SKUA_VERSION),
    [SYSTEM_SHORT_SENDS] = "Short sends",
    [SYSTEM_FREE_FAILS] = "Failed attempts to free log buffers",
    [SYSTEM_SENDER_FLOW_CONTROL_LIMITS] = "Sender flow control limits, i.e. back-pressure events",
    [SYSTEM_UNBLOCKED_PUBLICATIONS] = "Unblocked Publications",
    [SYSTEM_UNBLOCKED_COMMANDS] = "Unblocked Control Commands",
    [SYSTEM_POSSIBLE_TTL_ASYMMETRY] = "Possible TTL Asymmetry",
    [SYSTEM_CONTROLLABLE_IDLE_STRATEGY] = "ControllableIdleStrategy status",
    [SYSTEM_LOSS_GAP_FILLS] = "Loss gap fills",
    [SYSTEM_CLIENT_TIMEOUTS] = "Client liveness timeouts",
    [SYSTEM_RESOLUTION_CHANGES] = "Resolution changes",
    [SYSTEM_CONDUCTOR_MAX_CYCLE_TIME] = "Conductor max cycle time doing its work in ns",
    [SYSTEM_CONDUCTOR_CYCLES_OVER_THRESHOLD] = "Conductor work cycle exceeded threshold count",
    [SYSTEM_SENDER_MAX_CYCLE_TIME] = "Sender max cycle time doing its work in ns",
    [SYSTEM_SENDER_CYCLES_OVER_THRESHOLD] = "Sender work cycle exceeded threshold count",
    [SYSTEM_RECEIVER_MAX_CYCLE_TIME] = "Receiver max cycle time doing its work in ns",
    [SYSTEM_RECEIVER_CYCLES_OVER_THRESHOLD] = "Receiver work cycle exceeded threshold count",
    [SYSTEM_RESOLVER_MAX_TIME] = "NameResolver max time in ns",
    [SYSTEM_RESOLVER_OVER_THRESHOLD] = "NameResolver exceeded threshold count",
    [SYSTEM_SOFTWARE_VERSION] = ("Skua software: version=" SKUA_VERSION),
    [SYSTEM_BYTES_MAPPED] = "Bytes currently mapped",
    [SYSTEM_RETRANSMITTED_BYTES] = "Retransmitted bytes",
    [SYSTEM_RETRANSMIT_OVERFLOWS] = "Retransmit Pool Overflow count",
    [SYSTEM_ERROR_FRAMES_RECEIVED] = "Error Frames received",
    [SYSTEM_ERROR_FRAMES_SENT] = "Error Frames sent",
    [SYSTEM_PUBLICATIONS_REVOKED] = "Publications Revoked",
    [SYSTEM_IMAGES_REVOKED] = "Publication Images Revoked",
    [SYSTEM_IMAGES_REJECTED] = "Images rejected",
    [SYSTEM_CONTROL_PROTOCOL_VERSION] = "Control protocol version",
    [SYSTEM_STATUS_MESSAGES_REJECTED] = "Status Messages rejected",
    [SYSTEM_WORKER_PROXY_FAILS] = "Failed offers to NativeResourceAgentProxy",
};

static void append_threshold(struct counter_params *counter, int64_t threshold_ns, const char *mode)
{
    counter_params_append(counter, ": threshold=%s", text_duration(threshold_ns).text);
    if (mode)
        counter_params_append(counter, " %s", mode);
}

static void make_label(struct counter_params *counter, enum system_counter id,
                       const struct system_counter_params *params)
{
    counter_params_label(counter, "%s", labels[id]);
    switch (id) {
    case SYSTEM_RESOLUTION_CHANGES:
        counter_params_append(counter, ": driverName=%s",
                              params->resolver_name ? params->resolver_name : "");
        break;
    case SYSTEM_CONDUCTOR_MAX_CYCLE_TIME:
    case SYSTEM_SENDER_MAX_CYCLE_TIME:
    case SYSTEM_RECEIVER_MAX_CYCLE_TIME:
        counter_params_append(counter, ": %s", params->threading_mode);
        break;
    case SYSTEM_CONDUCTOR_CYCLES_OVER_THRESHOLD:
        append_threshold(counter, params->conductor_threshold_ns, params->threading_mode);
        break;
    case SYSTEM_SENDER_CYCLES_OVER_THRESHOLD:
        append_threshold(counter, params->sender_threshold_ns, params->threading_mode);
        break;
    case SYSTEM_RECEIVER_CYCLES_OVER_THRESHOLD:
        append_threshold(counter, params->receiver_threshold_ns, params->threading_mode);
        break;
    case SYSTEM_RESOLVER_OVER_THRESHOLD:
        append_threshold(counter, params->resolver_threshold_ns, NULL);
        break;
    default:
        break;
    }
}

int system_counters_allocate(struct counter_pool *pool, const struct system_counter_params *params,
                             struct error *err)
{
    const struct counters *counters = &pool->counters;
    for (int32_t id = 0; id < SYSTEM_COUNTER_COUNT; id++) {
        struct counter_params counter = {
            .type_id = COUNTER_TYPE_SYSTEM,
            .registration_id = id,
            .owner_id = COUNTER_NO_OWNER,
        };
        memcpy(counter.key.bytes, &id, sizeof id);
        make_label(&counter, (enum system_counter)id, params);
        if (counters_is(counters, id, COUNTER_TYPE_SYSTEM, id))
            counters_set_label(counters, id, counter.label);
        else if (id != pool->next_unused_id || pool->freed_count > 0)
            return error_set(err, 0, "counter %d is not the system counter that belongs there", id);
        else if (counter_pool_allocate(pool, &counter, 0, err) < 0)
            return -1;
    }
    counter_set(counters_value(counters, SYSTEM_SOFTWARE_VERSION),
                SKUA_VERSION_MAJOR << 16 | SKUA_VERSION_MINOR << 8 | SKUA_VERSION_PATCH);
    counter_set(counters_value(counters, SYSTEM_CONTROL_PROTOCOL_VERSION),
                CONTROL_PROTOCOL_VERSION);
    return 0;
}
