/* Polls a subscription, and checks each message, and each end of an image, against the ledger. */
#include "world/world.h"

static struct view *view_of(struct actor *actor, const struct skua_image *image)
{
    struct view *view = actor->views;
    while (view < actor->views + MAX_VIEWS - 1 && view->image != image)
        view++;
    if (view->image != image)
        machine_fail(image ? "meets an image that never became available" : "has too many images");
    return view;
}

/* A message that began before the reader joined is not its due, even if its end comes. */
static bool is_owed(const struct view *view, const struct message *message)
{
    return message->state == MESSAGE_COMMITTED && message->start_position >= view->join_position;
}

const struct message *view_owed(const struct view *view)
{
    for (int32_t i = view->next; i < view->session->count; i++) {
        if (is_owed(view, &view->session->messages[i]))
            return &view->session->messages[i];
    }
    return NULL;
}

static void check_is_only_image(const struct actor *actor, const struct view *view)
{
    for (const struct view *other = actor->views; other < actor->views + MAX_VIEWS; other++) {
        if (other != view && other->image && other->session == view->session &&
            actor->flow->lossless)
            machine_fail("gets a second image of session %d", view->session->id);
    }
}

static void on_available(void *context, struct skua_image *image)
{
    struct actor *actor = context;
    struct view *view = view_of(actor, NULL);
    int64_t id = skua_image_id(image);
    bool is_local = strcmp(skua_image_source(image), "aeron:ipc") == 0;
    *view = (struct view){
        .image = image,
        .session = session_of(actor->flow, skua_image_session_id(image)),
        .join_position = skua_image_join_position(image),
        .is_local = is_local,
    };
    check_is_only_image(actor, view);
    while (view->next < view->session->count &&
           view->session->messages[view->next].start_position < view->join_position)
        view->next++;
    const struct counters *counters = actor_counters(actor);
    if (counters) {
        view->receiver_position_id = counters_find(counters, COUNTER_TYPE_RECEIVER_POSITION, id);
        view->receiver_hwm_id = counters_find(counters, COUNTER_TYPE_RECEIVER_HWM, id);
        log_probe_open(&view->probe, actor->node, is_local ? "publications" : "images", id);
    }
    NOTE("joins session %d at %ld, image %ld", view->session->id, view->join_position, id);
}

static void on_unavailable(void *context, struct skua_image *image)
{
    struct actor *actor = context;
    struct view *view = view_of(actor, image);
    const struct message *owed = view_owed(view);
    /* A publication that closes before any status message has reached it signals no end. */
    bool was_used = view->session->count > 0;
    NOTE("loses session %d at %ld", view->session->id, skua_image_position(image));
    if (!actor->closing && !actor->untethered && !view->session->revoked && actor->flow->lossless &&
        (owed || (was_used && !skua_image_is_end_of_stream(image))))
        machine_fail("loses its image of session %d at %ld, %s", view->session->id,
                     skua_image_position(image),
                     owed ? phrase("before the message at %ld", owed->start_position)
                          : "with no end of stream");
    /* It starts again after a refusal, and the sender waits for its former self until a time-out.
     */
    if (actor->closing && machine.now_ns < actor->depart_ns)
        actor->flow->lossless = actor->flow->stays_connected = false;
    actor->images_lost += !actor->closing;
    view->image = NULL;
}

int reader_add(struct actor *actor)
{
    struct skua_subscription_options *options = skua_subscription_options_new();
    skua_subscription_options_on_image(options, on_available, on_unavailable, actor);
    int rc = skua_subscription_add_with(actor->client, actor->channel, actor->flow->stream_id,
                                        SKUA_NO_WAIT, options, &actor->subscription);
    skua_subscription_options_free(options);
    return rc;
}

static void on_message(void *context, const void *data, size_t length,
                       const struct skua_header *header)
{
    struct actor *actor = context;
    struct view *view = view_of(actor, skua_header_image(header));
    const struct session *session = view->session;
    int64_t end_position = skua_header_position(header);

    const struct message *message = &session->messages[view->next];
    const struct message *end = &session->messages[session->count];
    for (; message < end && message->end_position < end_position; message++) {
        if (is_owed(view, message) && (actor->flow->reliable || view->is_local))
            machine_fail("never got the message at %ld of session %d", message->start_position,
                         session->id);
    }
    int32_t index = (int32_t)(message - session->messages);
    if (message == end || message->end_position != end_position || !is_owed(view, message))
        machine_fail("gets a message that ends at %ld in session %d, and none is due there",
                     end_position, session->id);
    if (length != (size_t)message->length ||
        memcmp(data, session_payload(session, index), length) != 0)
        machine_fail("gets other bytes than were offered at %ld in session %d",
                     message->start_position, session->id);

    NOTE("gets #%d of session %d", index, session->id);
    view->next = index + 1;
    view->last_offered_ns = message->offered_ns;
    actor->delivered++;
    actor->worst_delay_ns = max_i64(actor->worst_delay_ns, machine.now_ns - message->offered_ns);
}

static void check_unread_frame(const struct view *view, int64_t position)
{
    const struct log *log = &view->probe.log;
    const struct frame *frame = log_frame(log, position);
    if (frame->length <= 0 || frame->term_id != log_term_id(log, position) ||
        frame->term_offset != log_term_offset(log, position))
        machine_fail("finds the unread frame at %ld of session %d %s", position, view->session->id,
                     frame->length == 0 ? "cleaned" : "overwritten");
    int32_t written = frame->type == FRAME_TYPE_PADDING ? FRAME_HEADER_LENGTH : frame->length;
    if (!file_can_be_touched(view->probe.file, (const uint8_t *)frame - log->terms, written))
        machine_fail("finds a frame at %ld of session %d that has no storage", position,
                     view->session->id);
}

static bool shows_earlier_lap(const struct log *log, int64_t position, int64_t end)
{
    for (; position < end; position += FRAME_ALIGNMENT) {
        const struct frame *frame = log_frame(log, position);
        if (frame->session_id == log->session_id && frame->stream_id == log->stream_id &&
            frame->term_id != log_term_id(log, position))
            return true;
    }
    return false;
}

/* A stock subscriber may move itself up to a term ahead, and must find no earlier lap there. Only a
 * receiver that was killed leaves anything beyond its high-water mark, and that is of this lap. */
static void check_nothing_ahead(const struct node *node, const struct view *view,
                                const struct counters *counters)
{
    const struct log *log = &view->probe.log;
    int64_t position = counter_get(counters_value(counters, view->receiver_hwm_id));
    int64_t end = counter_get(counters_value(counters, view->receiver_position_id)) +
                  log->term_length + FRAME_HEADER_LENGTH;
    while (position < end) {
        int64_t length = min_i64(end - position, log->term_length - log_term_offset(log, position));
        const uint8_t *bytes = log_at(log, position);
        bool is_clean = bytes[0] == 0 && memcmp(bytes, bytes + 1, (size_t)length - 1) == 0;
        if (!is_clean &&
            (node->recoveries == 0 || shows_earlier_lap(log, position, position + length)))
            machine_fail("could find old bytes beyond %ld in session %d", position,
                         view->session->id);
        position += length;
    }
}

static void check_unread(const struct actor *actor, const struct view *view)
{
    const struct counters *counters = &actor->cnc.counters;
    int64_t position = skua_image_position(view->image);
    if (!view->probe.file || view->session->revoked)
        return;
    if (view->is_local) {
        const struct message *owed = view_owed(view);
        if (owed && owed->start_position >= position)
            check_unread_frame(view, owed->start_position);
    } else if (counters_is(counters, view->receiver_position_id, COUNTER_TYPE_RECEIVER_POSITION,
                           skua_image_id(view->image))) {
        if (position < counter_get(counters_value(counters, view->receiver_position_id)))
            check_unread_frame(view, position);
        if (node_is_between_cycles(actor->node) && actor_counters(actor) && chance(0.2))
            check_nothing_ahead(actor->node, view, counters);
    }
}

/* Padding moves a reader on without a message. */
static uint64_t sum_of_positions(const struct actor *actor)
{
    uint64_t sum = 0;
    for (const struct view *view = actor->views; view < actor->views + MAX_VIEWS; view++)
        sum += view->image ? (uint64_t)skua_image_position(view->image) : 0;
    return sum;
}

bool reader_step(struct actor *actor)
{
    for (const struct view *view = actor->views; view < actor->views + MAX_VIEWS; view++) {
        if (view->image)
            check_unread(actor, view);
    }
    if (actor->rejects_image && actor->views[0].image) {
        NOTE("rejects session %d", actor->views[0].session->id);
        skua_image_reject(actor->views[0].image, "not wanted");
        actor->rejects_image = false;
        return true;
    }
    uint64_t before = sum_of_positions(actor);
    int limit = actor->steady ? actor->burst : (int)between(1, actor->burst);
    if (skua_subscription_poll(actor->subscription, on_message, actor, limit) < 0)
        machine_fail("cannot poll: %s", skua_last_error());
    return sum_of_positions(actor) != before;
}
