/* trace_decode.c: puts frames, commands and events into words for the trace. */
#include "trace/trace.h"

#include "shm/commands.h"
#include "shm/events.h"
#include "wire/data.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

struct words {
    char text[4600];
    size_t length;
};

PRINTF_LIKE(2) static void add(struct words *words, const char *format, ...)
{
    size_t room = sizeof words->text - words->length;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(words->text + words->length, room, format, arguments);
    va_end(arguments);
    words->length += min_size((size_t)max_i32(length, 0), room - 1);
}

/* The 32-bit fields that follow the common header, in their order on the wire. */
static const struct frame_shape {
    int type;
    const char *name;
    const char *fields[8];
} shapes[] = {
    {WIRE_DATA, "DATA", {"offset", "session", "stream", "term"}},
    {WIRE_PAD, "PAD", {"offset", "session", "stream", "term"}},
    {WIRE_SLICE, "SLICE", {"offset", "session", "stream", "term"}},
    {WIRE_NAK, "NAK", {"session", "stream", "term", "offset", "missing"}},
    {WIRE_SM, "SM", {"session", "stream", "term", "offset", "window"}},
    {WIRE_ERR, "ERR", {"session", "stream"}},
    {WIRE_SETUP,
     "SETUP",
     {"offset", "session", "stream", "initial-term", "term", "term-length", "mtu", "ttl"}},
    {WIRE_RTTM, "RTTM", {"session", "stream"}},
    {WIRE_RES, "RES", {NULL}},
    {WIRE_RSP_SETUP, "RSP_SETUP", {"session", "stream", "response-session"}},
};

static void add_frame(struct words *words, const struct frame_shape *shape, const uint8_t *bytes,
                      size_t length)
{
    struct wire_header header;
    memcpy(&header, bytes, sizeof header);
    add(words, "%s flags=0x%02X frame-length=%d", shape->name, header.flags, header.frame_length);
    for (size_t i = 0; i < COUNT_OF(shape->fields) && shape->fields[i]; i++) {
        int32_t value;
        size_t offset = sizeof header + i * sizeof value;
        if (offset + sizeof value > length)
            return;
        memcpy(&value, bytes + offset, sizeof value);
        add(words, " %s=%d", shape->fields[i], value);
    }
}

static bool is_singled_out(const struct trace *trace, const struct frame_shape *shape,
                           const uint8_t *bytes, size_t length)
{
    for (size_t i = 0; shape && i < COUNT_OF(shape->fields) && shape->fields[i]; i++) {
        int32_t stream_id;
        size_t offset = sizeof(struct wire_header) + i * sizeof stream_id;
        if (strcmp(shape->fields[i], "stream") != 0 || offset + sizeof stream_id > length)
            continue;
        memcpy(&stream_id, bytes + offset, sizeof stream_id);
        return trace_stream(trace) == trace_stream_word(stream_id);
    }
    return false;
}

void trace_write_frame(const struct trace *trace, enum trace_event event,
                       const struct address *peer, const void *bytes, size_t length)
{
    const struct frame_shape *shape = NULL;
    int type = wire_type_of(bytes, length);
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        if (shapes[i].type == type)
            shape = &shapes[i];
    if (!trace_is_on(trace, event) && !is_singled_out(trace, shape, bytes, length))
        return;
    struct words words;
    words.length = 0;
    if (shape)
        add_frame(&words, shape, bytes, length);
    trace_write(trace, event, "%s%s%zu bytes %s", peer ? address_text(peer).text : "",
                peer ? " " : "", length, words.length ? words.text : "of no known frame");
}

static const struct {
    int32_t type;
    enum trace_event event;
} message_events[] = {
    {COMMAND_ADD_PUBLICATION, TRACE_CMD_IN_ADD_PUBLICATION},
    {COMMAND_REMOVE_PUBLICATION, TRACE_CMD_IN_REMOVE_PUBLICATION},
    {COMMAND_ADD_EXCLUSIVE_PUBLICATION, TRACE_CMD_IN_ADD_EXCLUSIVE_PUBLICATION},
    {COMMAND_ADD_SUBSCRIPTION, TRACE_CMD_IN_ADD_SUBSCRIPTION},
    {COMMAND_REMOVE_SUBSCRIPTION, TRACE_CMD_IN_REMOVE_SUBSCRIPTION},
    {COMMAND_KEEPALIVE, TRACE_CMD_IN_KEEPALIVE_CLIENT},
    {COMMAND_ADD_SEND_DESTINATION, TRACE_CMD_IN_ADD_DESTINATION},
    {COMMAND_REMOVE_SEND_DESTINATION, TRACE_CMD_IN_REMOVE_DESTINATION},
    {COMMAND_ADD_COUNTER, TRACE_CMD_IN_ADD_COUNTER},
    {COMMAND_ADD_STATIC_COUNTER, TRACE_CMD_IN_ADD_COUNTER},
    {COMMAND_REMOVE_COUNTER, TRACE_CMD_IN_REMOVE_COUNTER},
    {COMMAND_CLIENT_CLOSE, TRACE_CMD_IN_CLIENT_CLOSE},
    {COMMAND_ADD_RECEIVE_DESTINATION, TRACE_CMD_IN_ADD_RCV_DESTINATION},
    {COMMAND_REMOVE_RECEIVE_DESTINATION, TRACE_CMD_IN_REMOVE_RCV_DESTINATION},
    {COMMAND_TERMINATE_DRIVER, TRACE_CMD_IN_TERMINATE_DRIVER},
    {COMMAND_REJECT_IMAGE, TRACE_CMD_IN_REJECT_IMAGE},
    {COMMAND_REMOVE_SEND_DESTINATION_BY_ID, TRACE_CMD_IN_REMOVE_DESTINATION_BY_ID},
    {EVENT_ERROR, TRACE_CMD_OUT_ERROR},
    {EVENT_PUBLICATION_ERROR, TRACE_CMD_OUT_ERROR},
    {EVENT_IMAGE_AVAILABLE, TRACE_CMD_OUT_AVAILABLE_IMAGE},
    {EVENT_PUBLICATION_READY, TRACE_CMD_OUT_PUBLICATION_READY},
    {EVENT_SUCCESS, TRACE_CMD_OUT_ON_OPERATION_SUCCESS},
    {EVENT_IMAGE_UNAVAILABLE, TRACE_CMD_OUT_ON_UNAVAILABLE_IMAGE},
    {EVENT_EXCLUSIVE_PUBLICATION_READY, TRACE_CMD_OUT_EXCLUSIVE_PUBLICATION_READY},
    {EVENT_SUBSCRIPTION_READY, TRACE_CMD_OUT_SUBSCRIPTION_READY},
    {EVENT_COUNTER_READY, TRACE_CMD_OUT_COUNTER_READY},
    {EVENT_STATIC_COUNTER, TRACE_CMD_OUT_COUNTER_READY},
    {EVENT_COUNTER_UNAVAILABLE, TRACE_CMD_OUT_ON_UNAVAILABLE_COUNTER},
    {EVENT_CLIENT_TIMEOUT, TRACE_CMD_OUT_ON_CLIENT_TIMEOUT},
};

/* Decoding leaves zero in the fields that a type does not have. */
static void add_number(struct words *words, const char *name, int64_t value)
{
    if (value)
        add(words, " %s=%" PRId64, name, value);
}

static void add_text(struct words *words, const char *name, const char *text, int32_t length)
{
    if (length > 0)
        add(words, " %s=%.*s", name, length, text);
}

/* The token of a terminate command is left out: it may be a secret. */
static void add_command(struct words *words, int32_t type, const void *bytes, int32_t length)
{
    struct command command;
    struct error err;
    add(words, "%s", command_name(type));
    if (command_decode(&command, type, bytes, length, &err) < 0) {
        add(words, " (malformed)");
        return;
    }
    add(words, " client=%" PRId64 " id=%" PRId64, command.client_id, command.correlation_id);
    add_number(words, "registration", command.registration_id);
    add_number(words, "destination", command.destination_id);
    add_number(words, "position", command.position);
    add_number(words, "stream", command.stream_id);
    add_number(words, "type", command.counter_type_id);
    add_number(words, "revoke", command.revoke);
    add_text(words, "channel", command.channel.data, command.channel.length);
    add_text(words, "label", command.label.data, command.label.length);
    add_text(words, "reason", command.reason.data, command.reason.length);
}

static void add_event(struct words *words, int32_t type, const void *bytes, int32_t length)
{
    struct event event;
    struct error err;
    add(words, "%s", event_name(type));
    if (event_decode(&event, type, bytes, length, &err) < 0)
        return;
    add(words, " id=%" PRId64, event.id);
    add_number(words, "registration", event.registration_id);
    add_number(words, "session", event.session_id);
    add_number(words, "stream", event.stream_id);
    add_number(words, "counter", event.counter_id);
    add_number(words, "code", event.error_code);
    add_text(words, "log", event.log_path.data, event.log_path.length);
    add_text(words, "source", event.source.data, event.source.length);
    add_text(words, "channel", event.channel.data, event.channel.length);
    add_text(words, "text", event.text.data, event.text.length);
}

void trace_write_client_record(const struct trace *trace, int32_t type, const void *bytes,
                               size_t length)
{
    enum trace_event event = TRACE_TEXT_DATA;
    for (size_t i = 0; i < COUNT_OF(message_events); i++)
        if (message_events[i].type == type)
            event = message_events[i].event;
    if (!trace_is_on(trace, event))
        return;
    struct words words;
    words.length = 0;
    (type >= EVENT_ERROR ? add_event : add_command)(&words, type, bytes, (int32_t)length);
    trace_write(trace, event, "%s", words.text);
}
