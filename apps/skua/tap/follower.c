#include "tap/follower.h"

#include "base/bits.h"
#include "driver/takeover/journal/layout.h"

#include <errno.h>
#include <stdio.h>

/* `otherwise` is the answer for a counter that has been freed. */
static int64_t value_of(const struct follower *follower, const struct watched_counter *counter,
                        int64_t otherwise)
{
    const struct counters *counters = follower->counters;
    if (!counters_has_id(counters, counter->id))
        return otherwise;
    int64_t value = counter_get(counters_value(counters, counter->id));
    return counters_is(counters, counter->id, counter->type_id, counter->registration_id)
               ? max_i64(value, 0)
               : otherwise;
}

static struct watched_counter watch(const struct follower *follower, int32_t type_id)
{
    int64_t owner = follower->registration_id;
    return (struct watched_counter){counters_find(follower->counters, type_id, owner), type_id,
                                    owner};
}

/* The end of what has been claimed, or received without a gap. It is a frame's boundary. */
static int64_t front_position(const struct follower *follower)
{
    int64_t front = follower->gate.id == COUNTER_NONE
                        ? log_publisher_position(&follower->log)
                        : value_of(follower, &follower->gate, follower->position);
    return align_down(clamp_i64(front, 0, log_max_position(&follower->log)), FRAME_ALIGNMENT);
}

/* Consumers that the follower does not know of can only hold the driver further back. */
static int64_t slowest_position(const struct follower *follower)
{
    int64_t slowest = front_position(follower);
    ARRAY_EACH (const struct watched_counter, consumer, &follower->consumers)
        slowest = min_i64(slowest, value_of(follower, consumer, slowest));
    return slowest;
}

/* How far a Skua has said that it zeroes the log, or gives its storage back. */
static int64_t erased_position(const struct follower *follower)
{
    const struct watched_counter *first = &follower->first;
    if (!counters_has_id(follower->counters, first->id))
        return 0;
    const struct durable_positions *positions = durable_positions_in(follower->counters, first->id);
    int64_t position = counter_get(&positions->backed_from);
    if (follower->kind != STREAM_RECEIVE)
        position = max_i64(position, counter_get(&positions->cleaning_position));
    return counters_is(follower->counters, first->id, first->type_id, first->registration_id)
               ? position
               : 0;
}

static bool is_intact(const struct follower *follower)
{
    return follower->position >= slowest_position(follower) - follower->retention &&
           follower->position >= erased_position(follower) &&
           !os_guard_tripped(follower->file.guard);
}

void follower_update(struct follower *follower, const struct stream_entry *stream)
{
    follower->consumers.count = 0;
    ARRAY_EACH (const struct stream_reader, reader, &stream->readers) {
        if (!reader->is_resting)
            ARRAY_PUSH(&follower->consumers,
                       (struct watched_counter){reader->counter_id,
                                                COUNTER_TYPE_SUBSCRIBER_POSITION,
                                                reader->subscription_id});
    }
    if (stream->kind == STREAM_SEND)
        ARRAY_PUSH(&follower->consumers, watch(follower, COUNTER_TYPE_SENDER_POSITION));
}

/* A subscriber position's label ends in " @" and the position at which that subscriber joined. A
 * stream with no subscriber here is taken to begin at 0, if it is still within its first term. */
static int64_t first_position(const struct follower *follower, const struct stream_entry *stream)
{
    int64_t first = front_position(follower);
    if (stream->readers.count == 0)
        return first < follower->log.term_length && stream->kind != STREAM_RECEIVE ? 0 : first;
    ARRAY_EACH (const struct stream_reader, reader, &stream->readers) {
        struct counter_info info;
        const char *mark = counters_read(follower->counters, reader->counter_id, &info)
                               ? strrchr(info.label, '@')
                               : NULL;
        first = min_i64(first, mark ? strtoll(mark + 1, NULL, 10) : reader->position);
    }
    return align_down(max_i64(first, 0), FRAME_ALIGNMENT);
}

/* Maps the log, in place of any earlier mapping. Returns as follower_open does. */
static int map_log(struct follower *follower)
{
    char name[64];
    struct viewed_file file;
    struct log log;
    struct error ignored;
    snprintf(name, sizeof name, "%s/%jd" LOG_FILE_SUFFIX,
             log_folder(follower->kind == STREAM_RECEIVE), (intmax_t)follower->registration_id);
    if (driver_files_view(follower->directory, name, &file, &ignored) < 0)
        return ignored.os_errno == ENOENT ? FOLLOWER_GONE : -1;
    if (log_attach(&log, file.mapping.bytes, (int64_t)file.mapping.length, &ignored) < 0) {
        viewed_file_close(&file);
        return -1;
    }
    viewed_file_close(&follower->file);
    follower->file = file;
    follower->log = log;
    return 0;
}

int follower_open(struct follower *follower, const struct driver_files *files,
                  const struct snapshot *snapshot, const struct stream_entry *stream, bool is_new)
{
    *follower = (struct follower){.registration_id = stream->registration_id,
                                  .kind = stream->kind,
                                  .counters = &files->cnc.counters,
                                  .directory = files->path,
                                  .gate.id = COUNTER_NONE,
                                  .first.id = COUNTER_NONE,
                                  .message_position = ABSENT};
    int rc = map_log(follower);
    if (rc != 0)
        return rc;
    if (snapshot->driver.is_skua)
        follower->first =
            watch(follower, stream->kind == STREAM_RECEIVE ? COUNTER_TYPE_RECEIVER_HWM
                                                           : COUNTER_TYPE_PUBLISHER_POSITION);
    if (stream->kind == STREAM_RECEIVE)
        follower->gate = watch(follower, COUNTER_TYPE_RECEIVER_POSITION);
    int32_t term_length = follower->log.term_length;
    follower->retention = stream->kind != STREAM_IPC ? term_length / 2
                          : snapshot->driver.is_skua ? log_ipc_retention(term_length)
                                                     : 0;
    follower_update(follower, stream);
    follower->position = is_new ? first_position(follower, stream) : front_position(follower);
    follower->reported_position = follower->position;
    return 0;
}

void follower_close(struct follower *follower)
{
    viewed_file_close(&follower->file);
    ARRAY_FREE(&follower->consumers);
    ARRAY_FREE(&follower->message);
}

/* Returns the length of the frame at the follower's position, or 0 if that frame is not there. */
static int32_t read_header(const struct follower *follower, struct frame *header)
{
    const struct log *log = &follower->log;
    const struct frame *frame = log_frame(log, follower->position);
    int32_t length = frame_length(frame), offset = log_term_offset(log, follower->position);
    memcpy(header, frame, sizeof *header);
    bool is_sound = length >= FRAME_HEADER_LENGTH && length <= log->term_length - offset &&
                    header->term_id == log_term_id(log, follower->position) &&
                    header->term_offset == offset;
    return is_sound ? length : 0;
}

enum step { STEP_NONE, STEP_MOVED, STEP_MESSAGE };

/* Gives up on what the driver may have zeroed. Only the front is sure to be a frame's boundary. */
static enum step skip_to_front(struct follower *follower)
{
    /* A page that could not be read has turned into zeroes for good, in this mapping alone. */
    if (os_guard_tripped(follower->file.guard))
        map_log(follower);
    int64_t front = front_position(follower);
    if (front <= follower->position)
        return STEP_NONE;
    follower->position = front;
    follower->message_position = ABSENT;
    return STEP_MOVED;
}

/* Copies one frame's payload to the message, and moves on. */
static enum step take_frame(struct follower *follower)
{
    int64_t position = follower->position;
    /* Reading what has been given back would take storage for it again. */
    if (position < erased_position(follower))
        return skip_to_front(follower);
    struct frame header, again;
    int32_t length = read_header(follower, &header);
    if (length == 0) {
        /* A frame that a publisher has yet to commit cannot have been passed by any consumer. */
        bool is_pending = position >= slowest_position(follower) && is_intact(follower);
        return is_pending || read_header(follower, &header) != 0 ? STEP_NONE
                                                                 : skip_to_front(follower);
    }
    bool is_data = header.type == FRAME_TYPE_DATA;
    if (is_data && (header.flags & FRAME_FLAG_BEGIN)) {
        follower->message_position = position;
        follower->message.count = 0;
    }
    if (!is_data || follower->message.count > LOG_MESSAGE_MAX_LENGTH)
        follower->message_position = ABSENT;
    if (follower->message_position != ABSENT)
        bytes_append(&follower->message, log_frame(&follower->log, position) + 1,
                     (size_t)length - FRAME_HEADER_LENGTH);

    /* The fence keeps the copy ahead of the checks that vouch for it. The header is checked too,
     * for the moment in which the driver has cut a consumer off and the follower does not know. */
    atomic_thread_fence(memory_order_acquire);
    if (!is_intact(follower) || read_header(follower, &again) != length)
        return skip_to_front(follower);
    follower->position += frame_align(length);
    if (!is_data && follower->reported_position == position)
        follower->reported_position = follower->position;
    return follower->message_position != ABSENT && (header.flags & FRAME_FLAG_END) ? STEP_MESSAGE
                                                                                   : STEP_MOVED;
}

bool follower_next(struct follower *follower, struct tap_record *record)
{
    *record = (struct tap_record){.session_id = follower->log.session_id,
                                  .stream_id = follower->log.stream_id};
    for (;;) {
        int64_t next =
            follower->message_position != ABSENT ? follower->message_position : follower->position;
        if (next > follower->reported_position) {
            record->kind = TAP_MISSED;
            record->missed_length = next - follower->reported_position;
            record->position = follower->reported_position = next;
            return true;
        }
        if (follower->is_message_whole) {
            record->kind = TAP_MESSAGE;
            record->length = (uint32_t)follower->message.count;
            record->position = follower->reported_position = follower->position;
            follower->message_position = ABSENT;
            follower->is_message_whole = false;
            return true;
        }
        /* Memory beyond the front may have no storage yet, and reading it would take some. */
        enum step step =
            follower->position < front_position(follower) ? take_frame(follower) : STEP_NONE;
        if (step == STEP_NONE)
            return false;
        follower->is_message_whole = step == STEP_MESSAGE;
    }
}
