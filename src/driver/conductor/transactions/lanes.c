#include "driver/conductor/transactions/lanes.h"

void lane_move(struct request_lane *lane, struct list *queue)
{
    if (lane->queue)
        list_remove(lane->queue, &lane->node);
    lane->queue = queue;
    if (queue)
        list_append(queue, &lane->node);
}

struct request_lane *lane_open(struct conductor *c, int64_t client_id)
{
    struct request_lane *lane = lanes_find(c, client_id);
    if (!lane) {
        lane = NEW(struct request_lane);
        lane->client_id = client_id;
        index_put(&c->index.lanes, client_id, lane);
    }
    return lane;
}

void lane_advance(struct conductor *c, struct request_lane *lane)
{
    lane_move(lane, lane->requests.count > 0 ? &c->intake.ready : NULL);
    if (lane->requests.count == 0) {
        index_remove(&c->index.lanes, lane->client_id, lane);
        free(lane);
    }
}

int64_t lanes_next_deadline(const struct conductor *c)
{
    return c->intake.awaiting_close.count > 0 ? c->intake.close_deadline_ns : NEVER_NS;
}

void lanes_on_socket_closed(struct conductor *c)
{
    LIST_EACH (struct request_lane, lane, &c->intake.awaiting_close, node)
        lane_move(lane, &c->intake.ready);
}
