/* backlog.h: trains that count as sent, but for which the socket has had no room yet.
 *
 * They are repairs, heartbeats, control frames, and new data that only some destinations have got.
 * They go before any newer data. So a busy publication cannot crowd them out, nobody gets them
 * twice, and nobody has to ask for them.
 *
 * Threads:   sender only.
 * Ownership: embedded in its endpoint. It keeps copies, since the log may be cleaned meanwhile.
 *            Zeroed memory is an empty backlog. */
#pragma once

#include "base/array.h"
#include "net/port.h"

struct backlog_train {
    struct address destination;
    size_t offset; /* Of its unsent part, in the backlog's bytes. */
    int32_t length, segment_length;
    bool reports_drops;
};

struct backlog {
    struct bytes bytes;
    ARRAY(struct backlog_train) trains;
    size_t sent_count;
};

void backlog_free(struct backlog *backlog);

static inline bool backlog_is_empty(const struct backlog *backlog)
{
    return backlog->trains.count == 0;
}

/* Adds a train, of which `sent_length` bytes have already gone out. If `repeats_last` is true, it
 * has the same bytes as the one that was added last, and they are not copied again. */
void backlog_add(struct backlog *backlog, const struct os_train *train, int32_t sent_length,
                 bool repeats_last);

/* Sends as much as the port takes, and returns the work done. A train that fails is dropped. */
int backlog_send(struct backlog *backlog, struct port *port, int64_t now_ns);
