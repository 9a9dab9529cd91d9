/* transports.h: the receive sockets: which of them to read, and what is sent on one regardless of
 * any image.
 *
 * Threads:   receiver only.
 * Ownership: an endpoint owns its transports; the conductor owns their sockets. */
#pragma once

#include "driver/receiver/sessions.h"

void transport_open(struct receiver *receiver, struct transport_link *link);
void transport_close(struct receiver *receiver, struct transport *transport);
void transport_move_control(struct receiver *receiver, struct transport *transport,
                            const struct address *control);
void transport_on_timer(struct receiver *receiver, struct transport *transport);

/* Reads what has arrived, and returns how many messages that was. With nothing to read it makes
 * at most one system call. */
int transports_poll(struct receiver *receiver);

/* Makes the poller cover every socket. */
void transports_prepare_to_sleep(struct receiver *receiver);

static inline const struct address *transport_reply_address(const struct transport *transport,
                                                            const struct address *source)
{
    return transport->control.family != ADDRESS_NONE ? &transport->control : source;
}

static inline struct outbox_route transport_reply_route(const struct transport *transport,
                                                        const struct address *source,
                                                        const struct address *local)
{
    return (struct outbox_route){transport->link->socket,
                                 transport_reply_address(transport, source), local};
}

/* A status message with the fields that name this receiver filled in. */
struct wire_sm_message transport_status_message(const struct receiver_endpoint *endpoint,
                                                struct session_id id, unsigned flags);

void transport_request_setup(struct receiver *receiver, const struct receiver_endpoint *endpoint,
                             struct session_id id, struct outbox_route route);

/* Requests set-up on each transport that knows its sender beforehand. */
void transports_solicit(struct receiver *receiver, const struct receiver_endpoint *endpoint,
                        struct session_id id);
