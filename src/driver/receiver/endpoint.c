#include "driver/receiver/endpoint.h"

void origin_reply(struct receiver_agent *agent, const struct origin *origin, const void *frame,
                  size_t length)
{
    struct outbox_route route = {origin->transport->port, origin_reply_address(origin),
                                 origin->local};
    outbox_add(&agent->outbox, route, frame, length, agent->now_ns);
}

struct wire_sm_message endpoint_status_message(const struct receive_endpoint_link *endpoint,
                                               struct session_id id, unsigned flags)
{
    return (struct wire_sm_message){
        .frame = {.header.flags = (uint8_t)flags,
                  .session_id = id.session_id,
                  .stream_id = id.stream_id,
                  .receiver_id = endpoint->receiver_id},
        .has_group_tag = endpoint->has_group_tag,
        .group_tag = endpoint->group_tag,
    };
}

void origin_request_setup(struct receiver_agent *agent, const struct origin *origin,
                          struct session_id id)
{
    uint8_t bytes[WIRE_CONTROL_CAPACITY];
    struct wire_sm_message request =
        endpoint_status_message(origin->transport->link->endpoint, id, WIRE_SM_SEND_SETUP);
    origin_reply(agent, origin, bytes, wire_sm_encode(bytes, &request));
}
