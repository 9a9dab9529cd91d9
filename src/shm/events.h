/* events.h: what the driver tells clients, to and from the bytes in the broadcast buffer.
 *
 * Threads:   none; pure functions.
 * Ownership: a decoded event's variable fields point into the payload. */
#pragma once

#include "base/error.h"
#include "shm/field.h"

#include <stdbool.h>

enum event_type {
    EVENT_ERROR = 0x0F01,
    EVENT_IMAGE_AVAILABLE = 0x0F02,
    EVENT_PUBLICATION_READY = 0x0F03,
    EVENT_SUCCESS = 0x0F04,
    EVENT_IMAGE_UNAVAILABLE = 0x0F05,
    EVENT_EXCLUSIVE_PUBLICATION_READY = 0x0F06,
    EVENT_SUBSCRIPTION_READY = 0x0F07,
    EVENT_COUNTER_READY = 0x0F08,
    EVENT_COUNTER_UNAVAILABLE = 0x0F09,
    EVENT_CLIENT_TIMEOUT = 0x0F0A,
    EVENT_STATIC_COUNTER = 0x0F0B,
    EVENT_PUBLICATION_ERROR = 0x0F0C,
    EVENT_NEXT_SESSION_ID = 0x0F0D,
};

/* Aeron's clients up to 1.46 end themselves on a longer event, even one that is meant for another
 * client. */
enum { EVENT_MAX_LENGTH = 4096 };

/* An error that has to quote a long URI may have this length, if no such old client is attached. */
enum { EVENT_LONG_LENGTH = 6144 };

/* Where the error frame behind a publication error came from. */
struct event_origin {
    int64_t destination_id, receiver_id, group_tag; /* Each -1 if there is none. */
    bool is_ipv6;
    uint16_t port;       /* Host order. */
    uint8_t address[16]; /* Network order; IPv4 uses the first 4. */
};

/* Fields that a type does not have are ignored, and decoded as zero. */
struct event {
    enum event_type type;
    /* The id that every event starts with. In a reply, the command's correlation id; for images,
     * the image id; for counters, their registration id; for a client time-out, the client id; for
     * a publication error, the publication's original registration id. */
    int64_t id;
    int64_t registration_id; /* Publication ready: the original one. Images: the subscription's. */
    int32_t session_id, stream_id;
    int32_t counter_id;        /* pub-lmt, sub-pos, or the counter that the event is about. */
    int32_t status_counter_id; /* Publication and subscription ready; -1 for IPC and spies. */
    int32_t error_code;        /* Error, publication error. */
    struct field log_path;     /* Publication ready, image available. */
    struct field source;       /* Image available. */
    struct field channel;      /* Image unavailable. */
    struct field text;         /* Error, publication error. */
    struct event_origin origin;
};

/* Writes the payload, cutting the last text so that it fits, and returns its length. */
int32_t event_encode(const struct event *event, uint8_t payload[EVENT_MAX_LENGTH]);
int32_t event_encode_long(const struct event *event, uint8_t payload[EVENT_LONG_LENGTH]);

/* Fails with ERROR_UNKNOWN_COMMAND for an unknown type, or ERROR_MALFORMED_COMMAND. */
int event_decode(struct event *event, int32_t type, const void *payload, int32_t length,
                 struct error *err);

/* For messages and traces, such as "image available". */
const char *event_name(int32_t type);
