#include "driver/conductor/images/image_orders.h"

#include "base/text.h"
#include "driver/conductor/core/report.h"
#include "driver/conductor/core/staging.h"
#include "driver/conductor/endpoints/endpoints.h"
#include "driver/conductor/endpoints/receive_endpoints.h"
#include "driver/conductor/images/image.h"
#include "driver/conductor/images/image_history.h"
#include "driver/conductor/images/image_readers.h"
#include "driver/conductor/images/image_storage.h"
#include "driver/conductor/images/images.h"
#include "driver/conductor/sources/matching.h"
#include "driver/conductor/sources/sources.h"
#include "driver/conductor/sources/topics.h"
#include "driver/conductor/storage/log_file.h"
#include "driver/conductor/storage/storage.h"

#include <inttypes.h>

/* A request for an image that has been accepted, and whose log a worker is still making. */
struct image_order {
    struct image_request request;
    struct source_record source;
    int64_t position;
    struct log_file *file;
    struct list_node node;
};

/* Finds the oldest subscription that wants the session. That one decides the image's options. */
static const struct subscription *first_taker(const struct conductor *c, int64_t endpoint_id,
                                              const struct image_request *request)
{
    const struct topic *topic = topic_find(c, endpoint_id, request->stream_id);
    if (!topic)
        return NULL;
    LIST_EACH (struct subscription, subscription, &topic->subscriptions, topic_node) {
        if (subscription_takes_session(subscription, request->session_id))
            return subscription;
    }
    return NULL;
}

static void explain(struct conductor *c, const struct endpoint *endpoint,
                    const struct image_request *request, const struct error *err)
{
    /* The text leaves out the session id and the port number, so that a sender that keeps trying
     * makes only one entry in the error log. */
    report_failure(c, err->code, "no image for stream %d from %s: %s\nchannel=%s",
                   request->stream_id, address_host_text(&request->source).text, err->text,
                   endpoint->uri);
    report_finding(c,
                   (struct finding){.kind = FINDING_IMAGE_REFUSED,
                                    .subject_id = endpoint->record.id,
                                    .stream_id = request->stream_id,
                                    .session_id = request->session_id,
                                    .address = request->source},
                   err->text, FINDING_REFRESH_NS);

    struct transport *transport = transports_find(c, request->transport_id);
    /* The remote sender is told that storage is short, but not this machine's paths and sizes. */
    const char *text = err->code == ERROR_STORAGE_SPACE
                           ? "it has no storage for the log; free space there, or lower term-length"
                           : err->text;
    if (transport && request->wire_version > 0)
        tell_receiver(c, (struct receiver_mail){.kind = RECEIVER_EXPLAIN_REFUSAL,
                                                .transport = &transport->link,
                                                .address = request->reply,
                                                .stream_id = request->stream_id,
                                                .session_id = request->session_id,
                                                .text = memory_text(text, strlen(text))});
}

/* Tells the receiver that the session gets no image. `err` is the reason, or NULL if no
 * subscription wants the image any more. */
static void decline(struct conductor *c, int64_t endpoint_id, const struct image_request *request,
                    const struct error *err)
{
    struct endpoint *endpoint = endpoints_find(c, endpoint_id);
    if (!endpoint)
        return;
    if (err)
        explain(c, endpoint, request, err);
    tell_receiver(c, (struct receiver_mail){.kind = RECEIVER_FORGET_SESSION,
                                            .endpoint = &endpoint->receive,
                                            .stream_id = request->stream_id,
                                            .session_id = request->session_id});
}

/* Whether the image gets a stock driver's fixed window and not an adaptive one. The sender to a
 * group may follow its fastest receiver, so a wider window here would let it run ahead of the
 * others. A multi-destination subscription may join a group at any time. */
static bool keeps_stock_window(const struct conductor *c, const struct endpoint_record *endpoint,
                               const struct image_request *request)
{
    const struct transport *transport = transports_find(c, request->transport_id);
    return endpoint->congestion_is_automatic && endpoint->window_is_automatic &&
           (request->group || (transport && transport->link.multicast) ||
            endpoint->mode == MODE_MANUAL);
}

static struct image_record record_of(const struct conductor *c, const struct image_order *order,
                                     const struct subscription *taker)
{
    const struct endpoint_record *endpoint = &taker->endpoint->record;
    const struct image_request *request = &order->request;
    const struct transport *transport = transports_find(c, request->transport_id);
    bool looks_like_group = request->group || (transport && transport->link.multicast);
    return (struct image_record){.source = order->source,
                                 .params = {.nak_delay_ns = endpoint->nak_delay_ns,
                                            .window = order->source.window,
                                            .congestion = keeps_stock_window(c, endpoint, request)
                                                              ? STATIC_CONGESTION_NUMBER
                                                              : endpoint->congestion,
                                            .reliable = taker->record.reliable,
                                            .group = taker->record.group == GROUP_CHOICE_INFER
                                                         ? looks_like_group
                                                         : taker->record.group == GROUP_CHOICE_YES,
                                            .wire_version = request->wire_version},
                                 .origin = request->source,
                                 .wants_response = request->wants_response,
                                 .peer_tag = request->peer_tag,
                                 .rejoin = taker->record.rejoin};
}

static int create_counters(struct conductor *c, struct image_record *record,
                           const struct subscription *taker, int64_t position, struct error *err)
{
    const struct skua_congestion_control *congestion =
        congestion_strategy_numbered(&c->config->strategies, record->params.congestion);
    int64_t owner = taker->record.client_id;
    const char *uri = taker->uri, *endpoint_uri = taker->endpoint->uri;
    const struct stream_counter counters[IMAGE_COUNTERS] = {
        [IMAGE_HWM] = {"rcv-hwm", COUNTER_TYPE_RECEIVER_HWM, position, owner, uri},
        [IMAGE_POSITION] = {"rcv-pos", COUNTER_TYPE_RECEIVER_POSITION, position, owner, uri},
        [IMAGE_NAKS] = {"rcv-naks-sent", COUNTER_TYPE_NAKS_SENT, 0, owner, uri},
        [IMAGE_CONGESTION_RTT] = {STRATEGY_MEMBER(congestion, rtt_counter_name),
                                  COUNTER_TYPE_PER_IMAGE, 0, COUNTER_NO_OWNER, endpoint_uri},
        [IMAGE_CONGESTION_WINDOW] = {STRATEGY_MEMBER(congestion, window_counter_name),
                                     COUNTER_TYPE_PER_IMAGE, 0, COUNTER_NO_OWNER, endpoint_uri}};
    return source_create_counters(c, &record->source, counters, IMAGE_COUNTERS, record->counter_ids,
                                  err);
}

static void init_log(const struct conductor *c, const struct image_order *order,
                     const struct image_record *record, const struct subscription *taker)
{
    struct log_params params = source_log_params(c, &record->source, taker->endpoint);
    params.kind = LOG_IMAGE;
    params.start_position = order->position;
    params.receiver_window_length = record->source.window;
    params.group = record->params.group;
    params.is_response = taker->record.is_response;
    params.rejoin = taker->record.rejoin;
    params.reliable = taker->record.reliable;
    params.sparse = taker->record.sparse;
    params.tether = taker->record.tether;
    struct log log;
    log_init(&log, order->file->mapping.bytes, &params);
}

static int fulfil(struct conductor *c, struct image_order *order, const struct subscription *taker,
                  struct error *err)
{
    if (source_id_is_taken(c, order->source.id))
        return error_set(
            err, 0, "a client has used its id without drawing it; the next set-up tries another");
    struct image_record record = record_of(c, order, taker);
    if (create_counters(c, &record, taker, order->position, err) < 0)
        return -1;
    init_log(c, order, &record, taker);
    struct image *image = image_attach(c, &record, field_of(taker->uri), order->file);
    counter_set(image->link.clean_position, order->position);
    image_history_on_open(c, image, taker);
    image_set_path(c,
                   &(struct path_record){.image_id = record.source.id,
                                         .transport_id = order->request.transport_id,
                                         .address = order->request.reply},
                   false);
    LIST_EACH (struct subscription, subscription, &image->source.topic->subscriptions, topic_node)
        image_join(c, image, subscription);
    /* If the log's credit ended while it was being made, it may have too little storage for a first
     * datagram. */
    if (image->source.readers.count > 0 && !order->file->is_on_credit && !order->file->has_promise)
        image_provide_storage(c, image);
    image_remove_if_unread(c, image);
    return 0;
}

static void order_free(struct conductor *c, struct image_order *order)
{
    c->image_count--;
    c->image_bytes -= order->file->length;
    list_remove(&c->image_orders, &order->node);
    free(order);
}

static void on_log(struct conductor *c, void *owner, const struct error *failure)
{
    struct image_order *order = owner;
    struct error err;
    const struct subscription *taker = first_taker(c, order->source.endpoint_id, &order->request);
    if (taker && !failure && fulfil(c, order, taker, &err) < 0)
        failure = &err;
    if (!taker || failure) {
        decline(c, order->source.endpoint_id, &order->request, failure);
        log_file_retire(c, order->file);
    }
    order_free(c, order);
}

/* Images must leave as many counters free as they hold themselves, but never more than this
 * fraction of all counters. */
#define KEPT_COUNTERS_DIVISOR 4

/* A remote sender needs only a set-up frame to make an image, so images never get the last of
 * anything that local clients need. space.h does the same for storage. */
static int check_capacity(struct conductor *c, const struct subscription *taker, struct error *err)
{
    const struct counter_pool *pool = c->params.counters;
    int64_t capacity = pool->counters.capacity;
    int64_t each = IMAGE_NAKS + 1 + (int64_t)taker->topic->subscriptions.count;
    int64_t unused = capacity - pool->next_unused_id + pool->freed_count -
                     each * ((int64_t)c->image_orders.count + 1);
    if (unused < min_i64(each * c->image_count, capacity / KEPT_COUNTERS_DIVISOR))
        return error_set(err, 0,
                         "the counters that are left are kept for local clients; raise "
                         "aeron.counters.buffer.length");

    if (c->mapping_limit == 0)
        c->mapping_limit = capacity_mapping_limit();
    if (c->image_count >= c->mapping_limit / 2)
        return error_set(err, 0,
                         "images have half of the %" PRId64
                         " mappings that a process may make; raise vm.max_map_count",
                         c->mapping_limit);
    return 0;
}

static int check(const struct conductor *c, const struct endpoint_record *endpoint,
                 const struct image_request *request, struct error *err)
{
    const struct config *config = c->config;
    if (request->mtu > endpoint->window)
        return error_set(
            err, 0,
            "mtuLength=%d > initialWindowLength=%d; raise rcv-wnd here, or lower mtu at the sender",
            request->mtu, endpoint->window);
    if (c->image_count >= config->limit_images)
        return error_set(err, 0,
                         "the driver has its limit of %" PRId64 " images; raise skua.limit.images",
                         config->limit_images);
    if (c->image_bytes + log_file_length(request->term_length, (int32_t)config->file_page_size) >
        config->limit_image_bytes)
        return error_set(err, 0,
                         "with term-length=%s, the logs of images would pass their limit of %s; "
                         "raise skua.limit.image.bytes",
                         text_size(request->term_length).text,
                         text_rounded_size(config->limit_image_bytes).text);
    return 0;
}

static int32_t window_of(const struct conductor *c, const struct endpoint_record *endpoint,
                         const struct image_request *request)
{
    int32_t window = min_i32(endpoint->window, request->term_length / 2);
    int32_t stock_window = max_i32((int32_t)c->config->receiver_window_length, request->mtu);
    if (keeps_stock_window(c, endpoint, request))
        return min_i32(window, stock_window);
    if (!endpoint->window_is_automatic)
        return window;
    return min_i32(window, max_i32(stock_window, image_longest_window(request->term_length,
                                                                      request->wire_version)));
}

static int place(struct conductor *c, const struct subscription *taker,
                 const struct image_request *request, struct error *err)
{
    const struct endpoint_record *endpoint = &taker->endpoint->record;
    int64_t term_count = wrapping_sub(request->active_term_id, request->initial_term_id);
    if (term_count < 0)
        return error_set(err, 0, "its set-up names a term before the initial one");
    if (check(c, endpoint, request, err) < 0 || check_capacity(c, taker, err) < 0)
        return -1;

    struct image_order *order = NEW(struct image_order);
    order->request = *request;
    order->position = term_count * request->term_length + request->term_offset;
    order->source =
        (struct source_record){.id = cnc_next_correlation_id(c->cnc),
                               .endpoint_id = endpoint->id,
                               .geometry = {.term_length = request->term_length,
                                            .page_size = (int32_t)c->config->file_page_size,
                                            .mtu_length = request->mtu,
                                            .initial_term_id = request->initial_term_id,
                                            .session_id = request->session_id,
                                            .stream_id = request->stream_id},
                               .untether = endpoint->untether,
                               .window = window_of(c, endpoint, request)};

    struct log_file_params params = source_file_params(&order->source, true);
    params.sparse = taker->record.sparse;
    storage_plan(&params, order->position, 0);
    order->file = log_file_create(c, &params, on_log, order, err);
    if (!order->file) {
        free(order);
        return -1;
    }
    list_append(&c->image_orders, &order->node);
    c->image_count++;
    c->image_bytes += order->file->length;
    return 0;
}

/* The receiver can ask twice for one session, if the removal of an earlier image made it forget
 * that it had asked. The answer to its first request then serves for both. */
static bool is_answered(const struct conductor *c, int64_t endpoint_id,
                        const struct image_request *request)
{
    LIST_EACH (struct image_order, order, &c->image_orders, node) {
        if (order->source.endpoint_id == endpoint_id &&
            order->request.stream_id == request->stream_id &&
            order->request.session_id == request->session_id)
            return true;
    }
    const struct topic *topic = topic_find(c, endpoint_id, request->stream_id);
    if (!topic)
        return false;
    LIST_EACH (struct source, source, &topic->sources, topic_node) {
        if (source->log.session_id == request->session_id && source->record->state == SOURCE_ACTIVE)
            return true;
    }
    return false;
}

void image_orders_place(struct conductor *c, int64_t endpoint_id,
                        const struct image_request *request)
{
    if (is_answered(c, endpoint_id, request))
        return;
    struct error err;
    const struct subscription *taker = first_taker(c, endpoint_id, request);
    if (!taker || place(c, taker, request, &err) < 0)
        decline(c, endpoint_id, request, taker ? &err : NULL);
}

void image_orders_cancel_all(struct conductor *c)
{
    LIST_EACH (struct image_order, order, &c->image_orders, node) {
        decline(c, order->source.endpoint_id, &order->request, NULL);
        log_file_retire(c, order->file);
        order_free(c, order);
    }
}
