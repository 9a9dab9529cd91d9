/* lanes.h: keeps each client's commands in order while one of them waits. A client with waiting
 * commands has a lane: the first command in it waits for something slow, and the others wait for
 * the first. Other clients' commands go ahead.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/core/state.h"

struct request_lane {
    int64_t client_id;
    struct list requests;
    struct list *queue; /* The intake's list that it is in, if any. */
    struct list_node node;
};

/* Finds the lane of a client. A client none of whose commands wait has none. */
static inline struct request_lane *lanes_find(const struct conductor *c, int64_t id)
{
    return index_get(&c->index.lanes, id);
}

/* Finds the client's lane, or makes an empty one. */
struct request_lane *lane_open(struct conductor *c, int64_t client_id);

/* Puts the lane in one of the intake's lists, or with NULL in none. */
void lane_move(struct request_lane *lane, struct list *queue);

/* Call it after taking a request out of the lane. It lets the next one run, or frees the lane. */
void lane_advance(struct conductor *c, struct request_lane *lane);

/* Lets every command that waits for a socket to close run again. */
void lanes_on_socket_closed(struct conductor *c);

/* When the first command that waits for a socket to close will time out; NEVER_NS if none waits. */
int64_t lanes_next_deadline(const struct conductor *c);
