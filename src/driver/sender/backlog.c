#include "driver/sender/backlog.h"

void backlog_free(struct backlog *backlog)
{
    ARRAY_FREE(&backlog->bytes);
    ARRAY_FREE(&backlog->trains);
}

void backlog_add(struct backlog *backlog, const struct os_train *train, int32_t sent_length,
                 bool repeats_last)
{
    size_t length = 0;
    for (int32_t i = 0; i < train->span_count; i++) {
        if (!repeats_last)
            bytes_append(&backlog->bytes, train->spans[i].base, train->spans[i].length);
        length += train->spans[i].length;
    }
    length -= (size_t)sent_length;
    ARRAY_PUSH(&backlog->trains, (struct backlog_train){.destination = *train->destination,
                                                        .offset = backlog->bytes.count - length,
                                                        .length = (int32_t)length,
                                                        .segment_length = train->segment_length,
                                                        .reports_drops = train->reports_drops});
}

/* Returns false if the socket is still full. */
static bool send_oldest(struct backlog *backlog, struct port *port, int64_t now_ns)
{
    struct backlog_train *oldest = &backlog->trains.items[backlog->sent_count];
    struct os_span span = {backlog->bytes.items + oldest->offset, (size_t)oldest->length};
    struct os_train train = {
        .destination = &oldest->destination,
        .spans = &span,
        .span_count = 1,
        .segment_length = oldest->length > oldest->segment_length ? oldest->segment_length : 0,
        .reports_drops = oldest->reports_drops,
    };
    struct port_sent sent = port_send(port, &train, 1, now_ns);
    oldest->offset += (size_t)sent.partial_length;
    oldest->length -= sent.partial_length;
    return sent.stop != OS_SEND_WOULD_BLOCK;
}

int backlog_send(struct backlog *backlog, struct port *port, int64_t now_ns)
{
    int work = 0;
    for (; backlog->sent_count < backlog->trains.count; backlog->sent_count++, work++)
        if (!send_oldest(backlog, port, now_ns))
            return work;
    backlog->bytes.count = 0;
    backlog->trains.count = 0;
    backlog->sent_count = 0;
    return work;
}
