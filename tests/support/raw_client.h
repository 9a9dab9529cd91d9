/* raw_client.h: commands and events without libskua, for what no real client would send. It maps
 * no log and keeps no heartbeat, so it has the client time-out to do its work in. */
#pragma once

#include "shm/commands.h"
#include "shm/events.h"
#include "support/skuad.h"

struct raw_client {
    const struct cnc *cnc;
    int64_t id;
    struct broadcast_listener events;
    struct event event;                    /* The latest. Its texts lie in `payload`. */
    uint8_t payload[2 * EVENT_MAX_LENGTH]; /* The refusal of a long URI quotes it. */
};

void raw_open(struct raw_client *client, const struct skuad *driver);
void raw_close(struct raw_client *client);

/* Fills in the client and correlation ids, and returns the latter. */
int64_t raw_send(struct raw_client *client, struct command command);

/* Adds a publication or subscription. */
int64_t raw_add(struct raw_client *client, enum command_type type, const char *channel,
                int32_t stream_id);

/* Skips to the next event of that type, whoever it is for. An error on the way fails the test. */
const struct event *raw_await(struct raw_client *client, enum event_type type);
