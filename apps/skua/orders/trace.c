/* skua trace: turns the trace of one stream on and off in a running driver. */
#include "commands.h"
#include "orders/ask.h"

#include <stdio.h>

static enum status run(struct invocation *call)
{
    cli_parse(call, NULL);
    bool is_on = strcmp(call->argv[0], "on") == 0;
    if (is_on ? call->argc != 2 : call->argc != 1 || strcmp(call->argv[0], "off") != 0)
        cli_usage_error(call, "give either on and a stream id, or off");
    struct order order = {.kind = is_on ? ORDER_TRACE_ON : ORDER_TRACE_OFF};
    if (is_on)
        order.stream_id =
            (int32_t)cli_number(call, "the stream id", call->argv[1], INT32_MIN, INT32_MAX);
    struct order_answer answer;
    enum status status = ask_driver(call, order, &answer);
    if (status == STATUS_OK && is_on)
        printf("Stream %d is being traced to %s, until skua trace off.\n", order.stream_id,
               answer.text);
    else if (status == STATUS_OK)
        puts("No stream is being traced now.");
    return status;
}

const struct cli_command trace_command = {
    .name = "trace",
    .summary = "Turn the trace of one stream on or off in a running driver",
    .operands = "on STREAM | off",
    .min_operands = 1,
    .max_operands = 2,
    .description =
        "Has the driver write a line for each frame, NAK and repair of one stream id, to\n"
        "aeron.event.log.filename or else to its standard output. It lasts until another\n"
        "stream is chosen, or the driver is replaced. Only its user or root may do this.",
    .example = "skua trace on 1001",
    .takes_dir = true,
    .run = run,
};
