/* state.h: what the files of the receiver share, and no other folder sees.
 *
 * An endpoint has transports, which are its sockets, and sessions, which say what becomes of the
 * frames of each stream and session id. A session may have an image.
 *
 * Threads:   receiver only.
 * Ownership: the receiver owns its endpoints, and each endpoint all that is in it. */
#pragma once

#include "base/deadlines.h"
#include "base/list.h"
#include "base/map.h"
#include "base/random.h"
#include "base/sweep.h"
#include "driver/absence.h"
#include "driver/conductor_mail.h"
#include "driver/receiver/losses.h"
#include "driver/receiver/outbox.h"
#include "driver/receiver/receiver.h"
#include "driver/receiver/refusals.h"
#include "net/interceptors.h"
#include "net/random_loss.h"
#include "shm/system_counters.h"
#include "trace/trace.h"

/* After this long without a datagram, a source is no longer answered or is looked up again. */
#define SOURCE_SILENCE_NS (5 * SECOND_NS)

struct receiver_endpoint {
    struct receive_endpoint_link *link;
    struct list_node node;
    struct list transports;
    struct list images;
    struct map streams;  /* struct stream, by stream id. */
    struct map sessions; /* struct session, by stream and session id. */
    bool has_timestamps;
};

struct transport {
    struct transport_link *link;
    struct receiver_endpoint *endpoint;
    struct list_node node;
    struct address control; /* ADDRESS_NONE if replies go to the source of each stream. */
    int64_t heard_ns;
    int64_t looked_up_ns;
    int64_t solicit_ns;
    int64_t rewatch_ns; /* When to ask a poller that refused the socket again; else NEVER_NS. */
    struct deadline timer;
    int32_t slot_count; /* How many messages the next read asks for. */
};

/* Where a datagram came from, and which of this host's addresses it was sent to. A unicast sender's
 * socket is connected, so it takes replies only from that address. `local` is ADDRESS_NONE where
 * the socket is bound to one address, or where replies do not go to the source. */
struct origin {
    struct transport *transport;
    const struct address *source;
    const struct address *local;
};

struct intake;

struct receiver {
    const struct driver_context *context;
    const struct config *config;
    const struct trace *trace;
    int64_t now_ns; /* Of this cycle. */
    struct absence absence;
    int64_t last_data_ns;
    struct random random;
    struct list endpoints;

    int poller;
    size_t transport_count;
    struct transport *favourite; /* Read without asking the poller; may be NULL. */
    int32_t favourite_reads;     /* That found input, since it was chosen or the agent slept. */
    struct transport *detached;  /* The favourite while it is out of the poller; else NULL. */
    int64_t polled_ns;
    struct intake *intake;
    struct interceptors interceptors;
    struct random_loss data_loss;

    struct sweep watched;   /* Images whose subscribers may earn the sender more window. */
    struct list with_gaps;  /* Images whose gaps have changed in this cycle. */
    struct list unanswered; /* Sessions whose set-up has been requested, oldest first. */
    size_t creating_count;  /* Sessions that wait for the conductor. */
    struct deadlines image_timers, transport_timers;

    struct losses losses;
    int64_t next_error_ns;
    struct refusals refusals;
    struct outbox outbox;
};

/* For the system counters that the receiver alone writes. */
static inline void receiver_count(struct receiver *receiver, enum system_counter counter,
                                  int64_t amount)
{
    counter_add(receiver->context->system_counters[counter], amount);
}

static inline void receiver_count_invalid(struct receiver *receiver)
{
    counter_add_shared(receiver->context->system_counters[SYSTEM_INVALID_PACKETS], 1);
}

static inline void receiver_tell(struct receiver *receiver, const struct conductor_message *message)
{
    conductor_mail_post(receiver->context->from_receiver, message);
}

/* For the error log. Peers can cause errors at any rate, so some are left out. */
void receiver_report(struct receiver *receiver, const struct error *err);
