/* transports.h: all of the receiver's sockets: which of them to read next, and the timer of each.
 *
 * The socket that had input last is the favourite. It is read without asking the poller first,
 * which saves most datagrams a system call. Where a few sockets take turns and the agent does not
 * sleep, all of them are read that way.
 *
 * Threads:   receiver only.
 * Ownership: embedded in the receiver. It owns the poller, the net and the ports, and
 *            the conductor owns the sockets. */
#pragma once

#include "driver/receiver/intake.h"
#include "net/net.h"

struct transports {
    struct receiver_agent *agent;
    struct intake *intake;
    struct net *net;
    int poller;
    struct list all;
    int64_t ready_reads;   /* The polls that have found input since the last sleep. */
    bool are_all_detached; /* No socket is in the poller, and they are read in turn. */
    struct receiver_transport *favourite; /* May be NULL. */
    int32_t favourite_reads; /* Reads that found input, since it was chosen or the agent slept. */
    struct receiver_transport
        *detached;     /* The favourite while it is out of the poller; else NULL. */
    int64_t polled_ns; /* When the poller was last asked, or the sockets were read in turn. */
    struct deadlines timers;
};

/* Returns a negative value, with nothing left to free, if the poller cannot be opened. */
int transports_init(struct transports *transports, struct receiver_agent *agent,
                    struct intake *intake, struct error *err);

/* Frees the set, once every transport has been removed. */
void transports_free(struct transports *transports);

void transports_add(struct transports *transports, struct transport_link *link);
void transports_remove(struct transports *transports, struct receiver_transport *transport);
void transports_on_timer(struct transports *transports, struct receiver_transport *transport);

/* The name in the transport's `control=` has a new address. */
void transports_move_control(struct transports *transports, struct receiver_transport *transport,
                             const struct address *control);

/* Requests a session's SETUP on each of the endpoint's transports that has `control=`. */
void transports_solicit(struct transports *transports, const struct receiver_endpoint *endpoint,
                        struct session_id id);

/* Hands what has arrived to the intake, and returns how many trains that was. With nothing to read
 * it makes one system call, or one for each socket that is read directly. */
int transports_poll(struct transports *transports);

/* Puts every socket back into the poller, so that a sleep on the poller covers them all. */
void transports_prepare_to_sleep(struct transports *transports);
