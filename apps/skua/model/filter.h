/* filter.h: the options by which a command is narrowed to some streams. Pure functions. */
#pragma once

#include "model/snapshot.h"

#define FILTER_ANY_STREAM INT64_MIN

struct filter {
    int64_t stream_id;   /* Or FILTER_ANY_STREAM. */
    const char *channel; /* A part of the channel; NULL for any. */
    const char *client;  /* A client's id, or a part of its name; NULL for any. */
};

#define FILTER_NONE ((struct filter){.stream_id = FILTER_ANY_STREAM})

/* Rows for a command's table of struct cli_option. */
/* clang-format off */
#define FILTER_CHANNEL_OPTION(filter)                                                            \
    {"channel", "TEXT", "Only streams whose channel contains TEXT.", .text = &(filter)->channel}
#define FILTER_OPTIONS(filter)                                                                   \
    {"stream", "ID", "Only this stream id.", .number = &(filter)->stream_id,                     \
     .min = INT32_MIN, .max = INT32_MAX},                                                        \
    FILTER_CHANNEL_OPTION(filter),                                                               \
    {"client", "ID|NAME", "Only what that client publishes or reads.", .text = &(filter)->client}
/* clang-format on */

static inline bool filter_is_set(const struct filter *filter)
{
    return filter->stream_id != FILTER_ANY_STREAM || filter->channel || filter->client;
}

bool filter_matches_client(const struct filter *filter, const struct snapshot *snapshot,
                           int64_t client_id);
bool filter_matches(const struct filter *filter, const struct snapshot *snapshot,
                    const struct stream_entry *stream);
