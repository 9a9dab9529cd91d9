/* Properties files, through to the checked settings. No line that they cause may hold a control
 * character, and settings that are accepted must make files that clients can read. */
#include "base/bits.h"
#include "config/config.h"
#include "shm/cnc.h"
#include "shm/log.h"

#include <assert.h>

static void check_line(void *context, const char *line)
{
    (void)context;
    for (; *line; line++)
        assert((unsigned char)*line >= ' ' && *line != 0x7F);
}

static void check_accepted(const struct config *config)
{
    const int64_t term_lengths[] = {config->term_length, config->ipc_term_length};
    const int64_t mtu_lengths[] = {config->mtu_length, config->ipc_mtu_length};
    for (size_t i = 0; i < COUNT_OF(term_lengths); i++) {
        assert(is_power_of_two(term_lengths[i]));
        assert(term_lengths[i] >= LOG_TERM_MIN_LENGTH && term_lengths[i] <= LOG_TERM_MAX_LENGTH);
        assert(mtu_lengths[i] > FRAME_HEADER_LENGTH && mtu_lengths[i] <= LOG_MTU_MAX_LENGTH);
        assert(mtu_lengths[i] % FRAME_ALIGNMENT == 0);
    }
    assert(is_power_of_two(config->conductor_buffer_length - RING_TRAILER_LENGTH));
    assert(is_power_of_two(config->clients_buffer_length - BROADCAST_TRAILER_LENGTH));
    assert(is_power_of_two(config->file_page_size));
    config_print(config, check_line, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct config config;
    struct error err = {0};
    config_init(&config, check_line, NULL);
    if (config_read_properties(&config, (const char *)data, size, "fuzz.properties", &err) == 0 &&
        config_finish(&config, &err) == 0)
        check_accepted(&config);
    else
        assert(err.text[0] != '\0');
    config_free(&config);
    return 0;
}
