/* commands.h: what clients ask of the driver, to and from the bytes in the command ring.
 *
 * Threads:   none; pure functions.
 * Ownership: a decoded command's variable fields point into the payload. */
#pragma once

#include "base/error.h"
#include "shm/field.h"

#include <stdbool.h>

enum command_type {
    COMMAND_ADD_PUBLICATION = 0x01,
    COMMAND_REMOVE_PUBLICATION = 0x02,
    COMMAND_ADD_EXCLUSIVE_PUBLICATION = 0x03,
    COMMAND_ADD_SUBSCRIPTION = 0x04,
    COMMAND_REMOVE_SUBSCRIPTION = 0x05,
    COMMAND_KEEPALIVE = 0x06,
    COMMAND_ADD_SEND_DESTINATION = 0x07,
    COMMAND_REMOVE_SEND_DESTINATION = 0x08,
    COMMAND_ADD_COUNTER = 0x09,
    COMMAND_REMOVE_COUNTER = 0x0A,
    COMMAND_CLIENT_CLOSE = 0x0B,
    COMMAND_ADD_RECEIVE_DESTINATION = 0x0C,
    COMMAND_REMOVE_RECEIVE_DESTINATION = 0x0D,
    COMMAND_TERMINATE_DRIVER = 0x0E,
    COMMAND_ADD_STATIC_COUNTER = 0x0F,
    COMMAND_REJECT_IMAGE = 0x10,
    COMMAND_REMOVE_SEND_DESTINATION_BY_ID = 0x11,
    COMMAND_NEXT_SESSION_ID = 0x12,
};

enum { COMMAND_REASON_MAX_LENGTH = 1023 };

/* Fields that a type does not have are zero. */
struct command {
    enum command_type type;
    int64_t client_id;
    int64_t correlation_id;
    int64_t registration_id; /* What a remove or a destination applies to; a static counter's own
                                id; the image id of a reject. */
    int64_t destination_id;  /* Remove send destination by id. */
    int64_t position;        /* Reject image. */
    int32_t stream_id;       /* Add publication or subscription; next session id. */
    int32_t counter_type_id; /* Add counter. */
    bool revoke;             /* Remove publication. */
    struct field channel;    /* Adds and destinations. */
    struct field key, label; /* Add counter. */
    struct field reason;     /* Reject image. */
    struct field token;      /* Terminate driver. */
};

/* Takes the commands of every client version; `command->type` may differ from `type`. Checks only
 * that the fields lie inside the payload: their lengths and contents are the caller's to judge.
 * Fails with ERROR_UNKNOWN_COMMAND or ERROR_MALFORMED_COMMAND, and even then sets the client and
 * correlation ids if the payload holds them (else to 0). */
int command_decode(struct command *command, int32_t type, const void *payload, int32_t length,
                   struct error *err);

/* Returns the payload's length. Writes it only if that is at most `capacity`. */
int64_t command_encode(const struct command *command, void *payload, int32_t capacity);

/* For messages and traces, such as "add publication". */
const char *command_name(int32_t type);
