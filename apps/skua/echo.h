/* echo.h: what skua ping and skua pong agree on. */
#pragma once

#include "cli.h"

#define ECHO_OPERANDS "PING_CHANNEL PONG_CHANNEL"

/* Pings go on this stream and pongs on the next, so one channel can carry both. */
#define ECHO_DEFAULT_STREAM_ID 1002

static inline struct cli_option echo_stream_option(int64_t *stream_id)
{
    return (struct cli_option){"stream",
                               "ID",
                               "The stream of pings (1002); pongs use the next.",
                               .number = stream_id,
                               .min = INT32_MIN,
                               .max = INT32_MAX - 1};
}
