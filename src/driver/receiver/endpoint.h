/* endpoint.h: a receive endpoint and its transports, and how a control frame is addressed from one.
 *
 * An endpoint serves all subscriptions to one channel. A transport is one of its sockets; only a
 * multi-destination subscription has more than one, or none.
 *
 * Threads:   receiver only.
 * Ownership: an endpoint owns its transports, sessions and images. The conductor owns the links
 *            and the sockets. */
#pragma once

#include "base/deadlines.h"
#include "driver/receiver/agent.h"
#include "driver/receiver/sessions.h"
#include "wire/control.h"

/* A source that has sent nothing for this long counts as gone: a multi-destination subscription
 * stops replying to it, and a name in `control=` is looked up again. */
#define SOURCE_SILENCE_NS (5 * SECOND_NS)

struct receiver_endpoint {
    struct receive_endpoint_link *link;
    struct list_node node;
    struct list transports;
    struct list images;
    struct sessions sessions;
    bool has_timestamps; /* Its channel asks for receive timestamps. */
};

struct receiver_transport {
    struct transport_link *link;
    struct receiver_endpoint *endpoint;
    struct port *port; /* All that is sent or received on the socket passes through this. */
    struct list_node node;
    struct address control; /* ADDRESS_NONE if replies go to the source of each stream. */
    int64_t heard_ns;       /* When a datagram last arrived. */
    int64_t looked_up_ns;   /* When a new look-up of `control` was last asked for. */
    int64_t solicit_ns;     /* When to ask `control` for set-up again; else NEVER_NS. */
    int64_t rewatch_ns;     /* When to ask a poller that refused the socket again; else NEVER_NS. */
    struct deadline timer;
    int32_t wanted_trains;        /* How many trains the next read asks for. */
    struct list_node polled_node; /* Among all of the receiver's transports. */
};

/* Where a datagram came from, and which of this host's addresses it was sent to. A unicast sender's
 * socket is connected, so it takes replies only from that address. `local` is ADDRESS_NONE where
 * the socket is bound to one address, or where replies do not go to the source. */
struct origin {
    struct receiver_transport *transport;
    const struct address *source;
    const struct address *local;
};

static inline const struct address *origin_reply_address(const struct origin *origin)
{
    const struct address *control = &origin->transport->control;
    return control->family != ADDRESS_NONE ? control : origin->source;
}

/* Queues a control frame for the sender of what came from `origin`. */
void origin_reply(struct receiver_agent *agent, const struct origin *origin, const void *frame,
                  size_t length);

/* Asks that sender to send a SETUP for the session. */
void origin_request_setup(struct receiver_agent *agent, const struct origin *origin,
                          struct session_id id);

/* Returns a status message in which only the ids, the flags and the group tag are filled in. */
struct wire_sm_message endpoint_status_message(const struct receive_endpoint_link *endpoint,
                                               struct session_id id, unsigned flags);
