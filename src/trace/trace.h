/* trace.h: the event trace that aeron.event.log turns on, one line of text per event.
 *
 *     TRACE(trace, TRACE_NAK_SENT, "session=%d stream=%d", session_id, stream_id);
 *
 * An event that is off costs one test, and its arguments are not evaluated. Zeroed memory is a
 * trace with everything off. Text is made safe to print here, so callers may pass anything.
 *
 * Threads:   any. Lines go through a spool, so none waits, and a burst may lose some.
 * Ownership: the runtime opens it before the agents and closes it after them. */
#pragma once

#include "base/address.h"
#include "base/bits.h"
#include "base/error.h"

#include <stdatomic.h>

struct os_cpus;

/* Names and numbers are the ones that aeron.event.log takes: an event's number is its bit in a
 * mask. */
#define TRACE_EVENTS(X)                         \
    X(FRAME_IN, 1)                              \
    X(FRAME_OUT, 2)                             \
    X(CMD_IN_ADD_PUBLICATION, 3)                \
    X(CMD_IN_REMOVE_PUBLICATION, 4)             \
    X(CMD_IN_ADD_SUBSCRIPTION, 5)               \
    X(CMD_IN_REMOVE_SUBSCRIPTION, 6)            \
    X(CMD_OUT_PUBLICATION_READY, 7)             \
    X(CMD_OUT_AVAILABLE_IMAGE, 8)               \
    X(CMD_OUT_ON_OPERATION_SUCCESS, 12)         \
    X(CMD_IN_KEEPALIVE_CLIENT, 13)              \
    X(REMOVE_PUBLICATION_CLEANUP, 14)           \
    X(REMOVE_SUBSCRIPTION_CLEANUP, 15)          \
    X(REMOVE_IMAGE_CLEANUP, 16)                 \
    X(CMD_OUT_ON_UNAVAILABLE_IMAGE, 17)         \
    X(SEND_CHANNEL_CREATION, 23)                \
    X(RECEIVE_CHANNEL_CREATION, 24)             \
    X(SEND_CHANNEL_CLOSE, 25)                   \
    X(RECEIVE_CHANNEL_CLOSE, 26)                \
    X(CMD_IN_ADD_DESTINATION, 30)               \
    X(CMD_IN_REMOVE_DESTINATION, 31)            \
    X(CMD_IN_ADD_EXCLUSIVE_PUBLICATION, 32)     \
    X(CMD_OUT_EXCLUSIVE_PUBLICATION_READY, 33)  \
    X(CMD_OUT_ERROR, 34)                        \
    X(CMD_IN_ADD_COUNTER, 35)                   \
    X(CMD_IN_REMOVE_COUNTER, 36)                \
    X(CMD_OUT_SUBSCRIPTION_READY, 37)           \
    X(CMD_OUT_COUNTER_READY, 38)                \
    X(CMD_OUT_ON_UNAVAILABLE_COUNTER, 39)       \
    X(CMD_IN_CLIENT_CLOSE, 40)                  \
    X(CMD_IN_ADD_RCV_DESTINATION, 41)           \
    X(CMD_IN_REMOVE_RCV_DESTINATION, 42)        \
    X(CMD_OUT_ON_CLIENT_TIMEOUT, 43)            \
    X(CMD_IN_TERMINATE_DRIVER, 44)              \
    X(UNTETHERED_SUBSCRIPTION_STATE_CHANGE, 45) \
    X(NAME_RESOLUTION_NEIGHBOR_ADDED, 46)       \
    X(NAME_RESOLUTION_NEIGHBOR_REMOVED, 47)     \
    X(FLOW_CONTROL_RECEIVER_ADDED, 48)          \
    X(FLOW_CONTROL_RECEIVER_REMOVED, 49)        \
    X(NAME_RESOLUTION_RESOLVE, 50)              \
    X(TEXT_DATA, 51)                            \
    X(NAME_RESOLUTION_LOOKUP, 52)               \
    X(NAME_RESOLUTION_HOST_NAME, 53)            \
    X(NAK_SENT, 54)                             \
    X(RESEND, 55)                               \
    X(CMD_IN_REMOVE_DESTINATION_BY_ID, 56)      \
    X(CMD_IN_REJECT_IMAGE, 57)                  \
    X(NAK_RECEIVED, 58)                         \
    X(PUBLICATION_REVOKE, 59)                   \
    X(PUBLICATION_IMAGE_REVOKE, 60)

#define TRACE_ENUMERATOR(name, number) TRACE_##name = (number),
enum trace_event { TRACE_EVENTS(TRACE_ENUMERATOR) };

struct trace {
    uint64_t mask; /* Constant while the agents run. */
    /* The stream that an operator has singled out, as trace_stream_word gives it, or 0. */
    _Atomic uint64_t stream;
    struct spool *spool; /* Opened when it is first needed. */
    const char *path;    /* These three are as in struct trace_params. */
    int64_t max_file_length;
    const struct os_cpus *cpus;
};

static inline uint64_t trace_stream_word(int32_t stream_id)
{
    return UINT64_C(1) << 32 | (uint32_t)stream_id;
}

static inline uint64_t trace_stream(const struct trace *trace)
{
    return atomic_load_explicit(&trace->stream, memory_order_acquire);
}

static inline bool trace_is_on(const struct trace *trace, enum trace_event event)
{
    return UNLIKELY(trace->mask >> event & 1);
}

PRINTF_LIKE(3)
void trace_write(const struct trace *trace, enum trace_event event, const char *format, ...);

#define TRACE(trace, event, ...) \
    (trace_is_on(trace, event) ? trace_write(trace, event, __VA_ARGS__) : (void)0)

/* For an event of one stream. It is also written while that stream is singled out. */
#define TRACE_STREAM(trace, event, stream_id, ...)                                              \
    (trace_is_on(trace, event) || UNLIKELY(trace_stream(trace) == trace_stream_word(stream_id)) \
         ? trace_write(trace, event, __VA_ARGS__)                                               \
         : (void)0)

/* Whether any frame may have to be written as that event. */
static inline bool trace_wants_frames(const struct trace *trace, enum trace_event event)
{
    return trace_is_on(trace, event) || UNLIKELY(trace_stream(trace) != 0);
}

void trace_write_frame(const struct trace *trace, enum trace_event event,
                       const struct address *peer, const void *bytes, size_t length);

/* TRACE_FRAME_IN or TRACE_FRAME_OUT: decodes the first frame of a datagram, which may be invalid.
 * It reads at most 48 bytes, and of a data frame or a slice only 32. `peer` may be NULL. */
static inline void trace_frame(const struct trace *trace, enum trace_event event,
                               const struct address *peer, const void *bytes, size_t length)
{
    if (trace_wants_frames(trace, event))
        trace_write_frame(trace, event, peer, bytes, length);
}

void trace_write_client_record(const struct trace *trace, int32_t type, const void *bytes,
                               size_t length);

/* Every CMD_IN and CMD_OUT event: a command as it came from the ring, or an event as it goes into
 * the broadcast buffer, by its type id and payload. */
static inline void trace_client_record(const struct trace *trace, int32_t type, const void *bytes,
                                       size_t length)
{
    if (UNLIKELY(trace->mask))
        trace_write_client_record(trace, type, bytes, length);
}

/* `path` and `cpus` must outlive the trace. */
struct trace_params {
    const char *events, *disabled_events;          /* As in the settings; NULL or empty for none. */
    const char *path;                              /* NULL or empty for stdout. */
    int64_t max_file_length;                       /* 0 for no limit. */
    const struct os_cpus *cpus;                    /* For the thread that writes; may be NULL. */
    void (*warn)(void *context, const char *text); /* About an unknown event name. */
    void *context;
};

int trace_open(struct trace *trace, const struct trace_params *params, struct error *err);
void trace_close(struct trace *trace);

/* Singles out a stream, in place of any other: its frames and events are written whatever the mask
 * says. Only one thread may call these two. The second returns false if none was singled out. */
int trace_start_stream(struct trace *trace, int32_t stream_id, struct error *err);
bool trace_stop_stream(struct trace *trace, int32_t *stream_id);
