/* commands.h: the tool's commands, each in the file of its name under commands/ or orders/. */
#pragma once

#include "cli.h"

extern const struct cli_command bench_command;
extern const struct cli_command check_command;
extern const struct cli_command clients_command;
extern const struct cli_command demo_command;
extern const struct cli_command errors_command;
extern const struct cli_command events_command;
extern const struct cli_command evict_command;
extern const struct cli_command health_command;
extern const struct cli_command key_command;
extern const struct cli_command loss_command;
extern const struct cli_command metrics_command;
extern const struct cli_command ping_command;
extern const struct cli_command pong_command;
extern const struct cli_command pub_command;
extern const struct cli_command stat_command;
extern const struct cli_command stop_command;
extern const struct cli_command streams_command;
extern const struct cli_command sub_command;
extern const struct cli_command supervise_command;
extern const struct cli_command tap_command;
extern const struct cli_command top_command;
extern const struct cli_command trace_command;
extern const struct cli_command why_command;
