/* describe.h: the words and the JSON for a snapshot's parts, so that all commands agree. Scripts
 * rely on the names of kinds, states, troubles and JSON fields, so those never change. Pure
 * functions. */
#pragma once

#include "base/text.h"
#include "model/snapshot.h"

#include <jansson.h>

const char *describe_kind(enum stream_kind kind);
const char *describe_state(enum stream_state state);
const char *describe_trouble(enum trouble trouble); /* NULL for none. */

/* The trouble if there is one, or else the state. */
const char *describe_condition(const struct stream_entry *stream);

/* In at most five columns, in powers of 1024: "812", "1.5K", "230M"; "-" if ABSENT. */
struct short_text describe_amount(int64_t value);

/* To about three digits: "85 us", "1.2 ms", "14 s". */
struct short_text describe_time(int64_t duration_ns);

struct client_text {
    char text[320];
};

/* As "pricer (client 7, pid 4711)", with as much of that as is known. */
struct client_text describe_client(const struct snapshot *snapshot, int64_t client_id);

/* What follows a subscriber's name, as ", 3.2 KiB behind, resting". It may be empty. */
struct client_text describe_reader(const struct stream_entry *stream,
                                   const struct stream_reader *reader);

/* Its address, lag, round trip and window, and when it was last heard. */
struct client_text describe_peer(const struct stream_entry *stream, const struct stream_peer *peer);

/* null if ABSENT. */
json_t *describe_number_json(int64_t value);

json_t *describe_driver_json(const struct driver_status *status);
json_t *describe_stream_json(const struct snapshot *snapshot, const struct stream_entry *stream);
