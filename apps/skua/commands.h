/* commands.h: the tool's commands, each in the file of its name under commands/. */
#pragma once

#include "cli.h"

extern const struct command bench_command;
extern const struct command check_command;
extern const struct command demo_command;
extern const struct command errors_command;
extern const struct command health_command;
extern const struct command loss_command;
extern const struct command metrics_command;
extern const struct command ping_command;
extern const struct command pong_command;
extern const struct command pub_command;
extern const struct command stat_command;
extern const struct command stop_command;
extern const struct command streams_command;
extern const struct command sub_command;
extern const struct command top_command;
extern const struct command why_command;
