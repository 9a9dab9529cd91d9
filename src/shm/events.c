#include "shm/events.h"

#include "shm/cursor.h"

enum { FAMILY_IPV4 = 1, FAMILY_IPV6 = 2 };
enum { PUBLICATION_ERROR_TEXT_MAX_LENGTH = 1023 };

/* The stock C client exits if a publication error event is shorter than this. */
enum { PUBLICATION_ERROR_MIN_LENGTH = 72 };

/* An image's log path is cut so as to leave this much room for the source, which follows it. */
enum { SOURCE_ROOM = 64 };

static const char *const names[] = {
    "error",
    "image available",
    "publication ready",
    "success",
    "image unavailable",
    "exclusive publication ready",
    "subscription ready",
    "counter ready",
    "counter unavailable",
    "client timed out",
    "static counter",
    "publication error",
    "next session id",
};
_Static_assert(COUNT_OF(names) == EVENT_NEXT_SESSION_ID - EVENT_ERROR + 1, "a name for each event");

static bool is_known(int32_t type)
{
    return type >= EVENT_ERROR && type <= EVENT_NEXT_SESSION_ID;
}

const char *event_name(int32_t type)
{
    return is_known(type) ? names[type - EVENT_ERROR] : "unknown event";
}

/* When writing, cuts the text so that it ends at or before the offset `end`. */
static void walk_text(struct payload_cursor *cursor, struct field *text, int64_t end)
{
    if (cursor->out)
        text->length = (int32_t)min_i64(text->length, end - cursor->offset - 4);
    cursor_field(cursor, text);
}

static void walk_publication_error(struct payload_cursor *cursor, struct event *event)
{
    struct event_origin *origin = &event->origin;
    int16_t family = origin->is_ipv6 ? FAMILY_IPV6 : FAMILY_IPV4;
    cursor_i64(cursor, &origin->destination_id);
    cursor_i32(cursor, &event->session_id);
    cursor_i32(cursor, &event->stream_id);
    cursor_i64(cursor, &origin->receiver_id);
    cursor_i64(cursor, &origin->group_tag);
    cursor_bytes(cursor, &family, sizeof family);
    origin->is_ipv6 = family == FAMILY_IPV6;
    cursor_bytes(cursor, &origin->port, sizeof origin->port);
    cursor_bytes(cursor, origin->address, sizeof origin->address);
    cursor_i32(cursor, &event->error_code);
    walk_text(cursor, &event->text, cursor->offset + 4 + PUBLICATION_ERROR_TEXT_MAX_LENGTH);
    if (cursor->out)
        cursor_pad_to(cursor, PUBLICATION_ERROR_MIN_LENGTH);
}

static void walk(struct payload_cursor *cursor, struct event *event)
{
    cursor_i64(cursor, &event->id);
    switch (event->type) {
    case EVENT_ERROR:
        cursor_i32(cursor, &event->error_code);
        walk_text(cursor, &event->text, cursor->capacity);
        break;
    case EVENT_IMAGE_AVAILABLE:
        cursor_i32(cursor, &event->session_id);
        cursor_i32(cursor, &event->stream_id);
        cursor_i64(cursor, &event->registration_id);
        cursor_i32(cursor, &event->counter_id);
        walk_text(cursor, &event->log_path, EVENT_MAX_LENGTH - SOURCE_ROOM);
        cursor_align(cursor);
        walk_text(cursor, &event->source, EVENT_MAX_LENGTH);
        break;
    case EVENT_PUBLICATION_READY:
    case EVENT_EXCLUSIVE_PUBLICATION_READY:
        cursor_i64(cursor, &event->registration_id);
        cursor_i32(cursor, &event->session_id);
        cursor_i32(cursor, &event->stream_id);
        cursor_i32(cursor, &event->counter_id);
        cursor_i32(cursor, &event->status_counter_id);
        walk_text(cursor, &event->log_path, EVENT_MAX_LENGTH);
        break;
    case EVENT_IMAGE_UNAVAILABLE:
        cursor_i64(cursor, &event->registration_id);
        cursor_i32(cursor, &event->stream_id);
        walk_text(cursor, &event->channel, EVENT_MAX_LENGTH);
        break;
    case EVENT_SUBSCRIPTION_READY:
        cursor_i32(cursor, &event->status_counter_id);
        break;
    case EVENT_COUNTER_READY:
    case EVENT_COUNTER_UNAVAILABLE:
    case EVENT_STATIC_COUNTER:
        cursor_i32(cursor, &event->counter_id);
        break;
    case EVENT_PUBLICATION_ERROR:
        walk_publication_error(cursor, event);
        break;
    case EVENT_NEXT_SESSION_ID:
        cursor_i32(cursor, &event->session_id);
        break;
    case EVENT_SUCCESS:
    case EVENT_CLIENT_TIMEOUT:
        break;
    }
}

static int32_t encode(struct event event, struct payload_cursor cursor)
{
    walk(&cursor, &event);
    return (int32_t)cursor.offset;
}

int32_t event_encode(const struct event *event, uint8_t payload[EVENT_MAX_LENGTH])
{
    return encode(*event, (struct payload_cursor){.out = payload, .capacity = EVENT_MAX_LENGTH});
}

int32_t event_encode_long(const struct event *event, uint8_t payload[EVENT_LONG_LENGTH])
{
    return encode(*event, (struct payload_cursor){.out = payload, .capacity = EVENT_LONG_LENGTH});
}

int event_decode(struct event *event, int32_t type, const void *payload, int32_t length,
                 struct error *err)
{
    *event = (struct event){.type = (enum event_type)type};
    if (!is_known(type))
        return error_refuse(err, ERROR_UNKNOWN_COMMAND, "unknown event type 0x%X", (unsigned)type);
    struct payload_cursor cursor = {.in = payload, .capacity = length};
    walk(&cursor, event);
    if (!cursor_fits(&cursor))
        return error_refuse(err, ERROR_MALFORMED_COMMAND,
                            "malformed event: the fields of '%s' overrun its %d bytes",
                            event_name(type), length);
    return 0;
}
