/* Channel URIs, as each kind of command would read them. A refusal must have a code for the client
 * and a cause, and an accepted URI only values that the driver can use. */
#include "base/bits.h"
#include "config/channel.h"
#include "shm/log.h"

#include <assert.h>

static void check_accepted(const struct channel *channel)
{
    int32_t term_length = optional_or(channel->term_length, LOG_TERM_MIN_LENGTH);
    int32_t mtu_length = optional_or(channel->mtu_length, 1408);
    assert(is_power_of_two(term_length) && term_length >= LOG_TERM_MIN_LENGTH);
    assert(mtu_length > FRAME_HEADER_LENGTH && mtu_length <= LOG_MTU_MAX_LENGTH);
    assert(mtu_length % FRAME_ALIGNMENT == 0);
    assert(channel->term_id.set == channel->initial_term_id.set);
    assert(channel->term_id.set == channel->term_offset.set);
    assert(wrapping_sub(channel->term_id.value, channel->initial_term_id.value) >= 0);
    assert(channel->linger_ns.value >= 0 && channel->receiver_window_length.value >= 0);
    assert(memchr(channel->hint, '\0', sizeof channel->hint));

    struct error err;
    if (channel_check_lengths(channel, term_length, mtu_length, &err) == 0) {
        int32_t term_offset = channel->term_offset.value;
        assert(term_offset >= 0 && term_offset <= term_length);
        assert(term_offset % FRAME_ALIGNMENT == 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (enum channel_side side = 0; side <= CHANNEL_RECEIVE_DESTINATION; side++) {
        struct channel channel;
        struct error err = {0};
        if (channel_parse((const char *)data, size, side, &built_in_registry, &channel, &err) == 0)
            check_accepted(&channel);
        else
            assert(err.code != ERROR_NONE && err.text[0] != '\0' && err.text[0] != '\n');
    }
    return 0;
}
