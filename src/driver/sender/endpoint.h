/* endpoint.h: the sender's side of one send endpoint: its port and its destinations.
 *
 * Threads:   sender only.
 * Ownership: it owns its port, and borrows its link until it is freed. life_cycle.c fills and
 *            empties its array of publications. */
#pragma once

#include "driver/sender/agent.h"
#include "driver/sender/backlog.h"
#include "driver/sender/targets.h"

struct sender_publication;

/* For this long after a NAK or a drop, an endpoint asks the kernel to report the trains that the
 * network device's queue drops. */
#define DEVICE_WATCH_NS SECOND_NS

/* How far the endpoint's tick has come. Only tick.c writes this. */
struct send_tick {
    struct deadline deadline;
    int64_t planned_ns; /* When the deadline was set for, even if it has been hastened since. */
    size_t cursor;      /* The index of the publication with which the next step begins. */
    uint32_t round_count;
    size_t unanswered_count; /* Publications that no receiver had answered in the last round. */
    size_t unanswered_tally; /* The same count for the present round, so far. */
};

struct sender_endpoint {
    struct sender *sender;
    struct send_endpoint_link *link;
    struct list_node node;
    ARRAY(struct sender_publication *) publications;

    struct port *port;
    bool is_watched; /* The control socket is in the agent's poller. */
    struct endpoint_targets targets;
    size_t flush_count; /* Picks the destination that is served first, so that they take turns. */
    struct send_tick tick;

    /* When the watch for drops ends: DEVICE_WATCH_NS after the last NAK, and after the last train
     * that the device dropped. See looks_for_drops in transmit.c. */
    int64_t lossy_until_ns, dropping_until_ns;

    /* While the socket is full, the backlog goes first, and then the waiting publications. */
    struct list_node blocked_node;
    struct backlog backlog;
    struct list waiting;

    int64_t error_due_ns;   /* No error is reported before this time. */
    int64_t finding_due_ns; /* No finding is noted before this time. */
};

struct sender_endpoint *sender_endpoint_open(struct sender *sender,
                                             struct send_endpoint_link *link);

/* Takes its socket out of the poller, so that the conductor may close it. */
void sender_endpoint_unwatch(struct sender_endpoint *endpoint);

/* Its publications must have been freed. It does not touch the link. */
void sender_endpoint_free(struct sender_endpoint *endpoint);

void sender_endpoint_add_destination(struct sender_endpoint *endpoint, int64_t id,
                                     const struct address *address, bool is_named);
void sender_endpoint_remove_destination(struct sender_endpoint *endpoint, int64_t id);

/* Follows a name to its new address. Returns false if there is no such destination. */
bool sender_endpoint_move_destination(struct sender_endpoint *endpoint, int64_t id,
                                      const struct address *address);

/* Notes a status message. Returns false if its source would be one destination too many. */
bool sender_endpoint_hear(struct sender_endpoint *endpoint, const struct address *source,
                          int64_t receiver_id);

/* Once in each round of ticks: retries what failed on its sockets, drops the destinations that have
 * gone, and asks for the names of silent ones to be looked up again. */
void sender_endpoint_tend(struct sender_endpoint *endpoint);

static inline bool sender_endpoint_may_report(const struct sender_endpoint *endpoint)
{
    return endpoint->sender->now_ns >= endpoint->error_due_ns;
}

/* Reports an error, unless the endpoint has reported one within the last second. */
void sender_endpoint_report(struct sender_endpoint *endpoint, const struct error *err);

static inline bool sender_endpoint_is_blocked(const struct sender_endpoint *endpoint)
{
    return list_holds(&endpoint->sender->blocked_endpoints, &endpoint->blocked_node);
}

void sender_endpoint_set_blocked(struct sender_endpoint *endpoint, bool is_blocked);
