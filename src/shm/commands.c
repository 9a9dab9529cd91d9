#include "shm/commands.h"

#include "shm/cursor.h"

enum { REMOVE_FLAG_REVOKE = 1 };

/* Clients 1.46.1 to 1.46.9 send "remove send destination by id" under the number that later became
 * "reject image". The length tells them apart, since every reject is longer than this. */
enum { OLD_REMOVE_BY_ID_LENGTH = 32 };

/* The stock C driver drops a reject that is shorter than this. The reason is followed by a NUL, as
 * it is from the stock C client. */
enum { REJECT_MIN_LENGTH = 40 };

static const char *const names[] = {
    [COMMAND_ADD_PUBLICATION] = "add publication",
    [COMMAND_REMOVE_PUBLICATION] = "remove publication",
    [COMMAND_ADD_EXCLUSIVE_PUBLICATION] = "add exclusive publication",
    [COMMAND_ADD_SUBSCRIPTION] = "add subscription",
    [COMMAND_REMOVE_SUBSCRIPTION] = "remove subscription",
    [COMMAND_KEEPALIVE] = "keep-alive",
    [COMMAND_ADD_SEND_DESTINATION] = "add send destination",
    [COMMAND_REMOVE_SEND_DESTINATION] = "remove send destination",
    [COMMAND_ADD_COUNTER] = "add counter",
    [COMMAND_REMOVE_COUNTER] = "remove counter",
    [COMMAND_CLIENT_CLOSE] = "client close",
    [COMMAND_ADD_RECEIVE_DESTINATION] = "add receive destination",
    [COMMAND_REMOVE_RECEIVE_DESTINATION] = "remove receive destination",
    [COMMAND_TERMINATE_DRIVER] = "terminate driver",
    [COMMAND_ADD_STATIC_COUNTER] = "add static counter",
    [COMMAND_REJECT_IMAGE] = "reject image",
    [COMMAND_REMOVE_SEND_DESTINATION_BY_ID] = "remove send destination by id",
    [COMMAND_NEXT_SESSION_ID] = "next session id",
};

static bool is_known(int32_t type)
{
    return type >= COMMAND_ADD_PUBLICATION && type < (int32_t)COUNT_OF(names);
}

const char *command_name(int32_t type)
{
    return is_known(type) ? names[type] : "unknown command";
}

static void walk_counter(struct payload_cursor *cursor, struct command *command)
{
    cursor_i32(cursor, &command->counter_type_id);
    cursor_field(cursor, &command->key);
    cursor_align(cursor);
    cursor_field(cursor, &command->label);
}

/* Clients up to 1.47 leave the flags out. */
static void walk_remove_flags(struct payload_cursor *cursor, struct command *command)
{
    int64_t flags = command->revoke ? REMOVE_FLAG_REVOKE : 0;
    if (!cursor->in || cursor->capacity - cursor->offset >= (int64_t)sizeof flags)
        cursor_i64(cursor, &flags);
    command->revoke = (flags & REMOVE_FLAG_REVOKE) != 0;
}

static void walk_reject(struct payload_cursor *cursor, struct command *command)
{
    cursor_i64(cursor, &command->registration_id);
    cursor_i64(cursor, &command->position);
    cursor_field(cursor, &command->reason);
    if (!cursor->in)
        cursor_pad_to(cursor, max_i64(cursor->offset + 1, REJECT_MIN_LENGTH));
}

static void walk(struct payload_cursor *cursor, struct command *command)
{
    int64_t unused = -1;
    cursor_i64(cursor, &command->client_id);
    cursor_i64(cursor, &command->correlation_id);
    switch (command->type) {
    case COMMAND_ADD_SUBSCRIPTION:
        cursor_i64(cursor, &unused);
        /* fall through */
    case COMMAND_ADD_PUBLICATION:
    case COMMAND_ADD_EXCLUSIVE_PUBLICATION:
        cursor_i32(cursor, &command->stream_id);
        cursor_field(cursor, &command->channel);
        break;
    case COMMAND_REMOVE_PUBLICATION:
        cursor_i64(cursor, &command->registration_id);
        walk_remove_flags(cursor, command);
        break;
    case COMMAND_REMOVE_SUBSCRIPTION:
    case COMMAND_REMOVE_COUNTER:
        cursor_i64(cursor, &command->registration_id);
        break;
    case COMMAND_ADD_SEND_DESTINATION:
    case COMMAND_REMOVE_SEND_DESTINATION:
    case COMMAND_ADD_RECEIVE_DESTINATION:
    case COMMAND_REMOVE_RECEIVE_DESTINATION:
        cursor_i64(cursor, &command->registration_id);
        cursor_field(cursor, &command->channel);
        break;
    case COMMAND_ADD_STATIC_COUNTER:
        cursor_i64(cursor, &command->registration_id);
        /* fall through */
    case COMMAND_ADD_COUNTER:
        walk_counter(cursor, command);
        break;
    case COMMAND_TERMINATE_DRIVER:
        cursor_field(cursor, &command->token);
        break;
    case COMMAND_REJECT_IMAGE:
        walk_reject(cursor, command);
        break;
    case COMMAND_REMOVE_SEND_DESTINATION_BY_ID:
        cursor_i64(cursor, &command->registration_id);
        cursor_i64(cursor, &command->destination_id);
        break;
    case COMMAND_NEXT_SESSION_ID:
        cursor_i32(cursor, &command->stream_id);
        break;
    case COMMAND_KEEPALIVE:
    case COMMAND_CLIENT_CLOSE:
        break;
    }
}

int command_decode(struct command *command, int32_t type, const void *payload, int32_t length,
                   struct error *err)
{
    if (type == COMMAND_REJECT_IMAGE && length == OLD_REMOVE_BY_ID_LENGTH)
        type = COMMAND_REMOVE_SEND_DESTINATION_BY_ID;
    *command = (struct command){.type = (enum command_type)type};
    struct payload_cursor cursor = {.in = payload, .capacity = length};
    walk(&cursor, command);
    if (!is_known(type))
        return error_refuse(err, ERROR_UNKNOWN_COMMAND,
                            "unknown command type 0x%X\nthe client may be newer than this driver",
                            (unsigned)type);
    if (!cursor_fits(&cursor))
        return error_refuse(err, ERROR_MALFORMED_COMMAND,
                            "malformed command: the fields of '%s' overrun its %d bytes\n"
                            "the client is faulty, or has corrupted the command ring",
                            names[type], length);
    return 0;
}

int64_t command_encode(const struct command *command, void *payload, int32_t capacity)
{
    struct command copy = *command;
    struct payload_cursor measure = {0};
    walk(&measure, &copy);
    if (measure.offset <= capacity)
        walk(&(struct payload_cursor){.out = payload, .capacity = capacity}, &copy);
    return measure.offset;
}
