#include "driver/conductor/endpoints/options.h"

int32_t timestamp_offset_of(struct optional_int32 offset)
{
    return offset.set ? FRAME_HEADER_LENGTH + min_i32(offset.value, LOG_MTU_MAX_LENGTH)
                      : TIMESTAMP_OFF;
}

struct untether_timeouts untether_timeouts_of(const struct config *config,
                                              const struct channel *channel)
{
    int64_t window_limit_ns = optional_or(channel->untethered_window_limit_timeout_ns,
                                          config->untethered_window_limit_timeout_ns);
    int64_t linger_ns = config_is_set(config, &config->untethered_linger_timeout_ns)
                            ? config->untethered_linger_timeout_ns
                            : window_limit_ns;
    return (struct untether_timeouts){
        .window_limit_ns = window_limit_ns,
        .linger_ns = optional_or(channel->untethered_linger_timeout_ns, linger_ns),
        .resting_ns = optional_or(channel->untethered_resting_timeout_ns,
                                  config->untethered_resting_timeout_ns)};
}
