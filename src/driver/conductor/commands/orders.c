#include "driver/conductor/commands/orders.h"

#include "base/text.h"
#include "driver/conductor/core/report.h"
#include "driver/conductor/images/image.h"
#include "driver/conductor/publications/publication.h"
#include "driver/conductor/transactions/transaction.h"
#include "os/clock.h"
#include "shm/orders.h"

#include <inttypes.h>
#include <stdio.h>

void orders_close(struct conductor *c)
{
    os_guard_remove(c->orders.guard);
    os_file_unmap(&c->orders.mapping);
    c->orders = (struct order_desk){0};
}

/* A file that is there already may be anybody's, so it is never used. */
void orders_open(struct conductor *c)
{
    char path[OS_PATH_CAPACITY + 32];
    snprintf(path, sizeof path, "%s/" ORDERS_FILE_NAME, c->params.directory);
    int64_t length = c->cnc->lengths.page_size;
    struct os_file_plan plan = {path, length, OS_FOR_OWNER, {{0, length}}};
    struct error err;
    orders_close(c);
    if (os_file_unlink(path, &err) < 0 || os_file_make(&plan, &c->orders.mapping, &err) < 0) {
        report_warning(c, "skua evict and skua trace do not work until %s can be made", path);
        return;
    }
    c->orders.guard = os_guard_add(&c->orders.mapping);
    struct orders_file *file = (struct orders_file *)c->orders.mapping.bytes;
    file->magic = ORDERS_MAGIC;
    file->version = ORDERS_VERSION;
}

static int evict(struct conductor *c, const struct order *order, struct error *err)
{
    struct publication *publication = publications_find(c, order->source_id);
    struct image *image = images_find(c, order->source_id);
    struct source *source = publication ? &publication->source : image ? &image->source : NULL;
    if (!source || source->record->state == SOURCE_LINGERING)
        return error_set(err, 0, "the stream has ended");
    LIST_EACH (struct reader, reader, &source->readers, source_node) {
        if (reader->subscription->record.registration_id != order->subscription_id)
            continue;
        if (!reader_counts(reader))
            return error_set(err, 0, "that subscriber is cut off already, and holds nothing up");
        reader_evict(c, reader,
                     image ? counter_get(image->link.position)
                           : log_publisher_position(&source->log));
        transaction_commit(c);
        return 0;
    }
    return error_set(err, 0, "subscription %" PRId64 " no longer reads the stream",
                     order->subscription_id);
}

static void stop_trace(struct conductor *c)
{
    int32_t stream_id;
    if (trace_stop_stream(c->params.context->trace, &stream_id))
        report_history(c, (struct history_entry){.kind = HISTORY_TRACE_OFF, .stream_id = stream_id},
                       "");
}

static int start_trace(struct conductor *c, int32_t stream_id, struct order_answer *answer,
                       struct error *err)
{
    stop_trace(c);
    if (trace_start_stream(c->params.context->trace, stream_id, err) < 0)
        return -1;
    report_history(c, (struct history_entry){.kind = HISTORY_TRACE_ON, .stream_id = stream_id}, "");
    const char *path = c->config->event_log_filename;
    snprintf(answer->text, sizeof answer->text, "%s",
             path && path[0] ? path : "the driver's standard output");
    return 0;
}

static int carry_out(struct conductor *c, const struct order *order, struct order_answer *answer,
                     struct error *err)
{
    if (os_epoch_ms() > order->expiry_ms)
        return error_set(err, 0, "the order came too late");
    switch (order->kind) {
    case ORDER_EVICT:
        return evict(c, order, err);
    case ORDER_TRACE_ON:
        return start_trace(c, order->stream_id, answer, err);
    case ORDER_TRACE_OFF:
        stop_trace(c);
        return 0;
    default:
        return error_set(err, 0, "this driver knows no such order; upgrade it");
    }
}

int orders_do_work(struct conductor *c)
{
    struct orders_file *file = (struct orders_file *)c->orders.mapping.bytes;
    uint64_t serial = c->orders.serial;
    if (file)
        slot_peek(orders_order(file), &serial, sizeof serial);
    struct order order;
    if (LIKELY(serial == c->orders.serial) || !slot_read(orders_order(file), &order, sizeof order))
        return 0;
    struct error err;
    struct order_answer answer = {.serial = order.serial};
    answer.is_done = carry_out(c, &order, &answer, &err) == 0;
    if (!answer.is_done)
        text_copy(answer.text, sizeof answer.text, err.text, strlen(err.text));
    slot_write(orders_answer(file), &answer, sizeof answer);
    c->orders.serial = order.serial;
    return 1;
}
