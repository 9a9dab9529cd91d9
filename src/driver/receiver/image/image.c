#include "driver/receiver/image/image.h"

#include "base/text.h"
#include "driver/receiver/image/progress.h"
#include "driver/receiver/image/status.h"
#include "net/sealed/sealed_port.h"

/* Periodic status messages fall on a few instants of their period, so that idle streams share
 * system calls. Those instants are the *phases*. Their number doubles whenever an endpoint has this
 * many images for each phase, since a burst of a few hundred would overflow a sender's socket
 * buffer of the kernel's default size. */
#define IMAGES_PER_PHASE 32
#define LEAST_PHASES 16
#define MOST_PHASES 4096

void image_set_init(struct image_set *set, struct receiver_agent *agent)
{
    const struct driver_context *context = agent->context;
    *set = (struct image_set){.agent = agent};
    set->senders.hosts.seed = agent->context->seed;
    losses_open(&set->losses, random_next(&agent->random), context->loss_report,
                (int32_t)min_size(context->loss_report_length, INT32_MAX));
}

void image_set_free(struct image_set *set)
{
    sweep_free(&set->watched);
    deadlines_free(&set->timers);
    map_free(&set->senders.hosts);
    losses_close(&set->losses);
}

/* Returns the features of the wire extension that this image could use. */
static uint32_t usable_features(const struct receiver_image *image)
{
    const struct image_link *link = image->link;
    if (!image->agent->config->wire_extensions || link->params.wire_version == 0)
        return 0;
    /* Skipping a gap, merging sources and stamping frames all need datagrams of whole frames. */
    bool needs_whole_frames =
        !link->params.reliable || link->endpoint->manual || image->endpoint->has_timestamps;
    return needs_whole_frames ? 0 : WIRE_FEATURE_SLICES | WIRE_FEATURE_GROUP_SLICES;
}

/* An image that comes from a take-over has seen no SETUP in this process. Its sender is taken to
 * offer both forms of slices; a sender uses only what it has really offered. */
static uint32_t offered_features(const struct receiver_endpoint *endpoint, struct session_id id)
{
    const struct session *session = sessions_find(&endpoint->sessions, id);
    return session && session->state == SESSION_CREATING
               ? session->offered_features
               : WIRE_FEATURE_SLICES | WIRE_FEATURE_GROUP_SLICES;
}

static int64_t tick_period_ns(const struct config *config)
{
    return clamp_i64(config->status_message_timeout_ns, MOST_PHASES, INT64_MAX / 4);
}

static int64_t first_tick_ns(struct receiver_agent *agent, size_t image_count)
{
    int64_t phases = LEAST_PHASES;
    while (phases < MOST_PHASES && (int64_t)image_count >= phases * IMAGES_PER_PHASE)
        phases *= 2;
    int64_t step_ns = tick_period_ns(agent->config) / phases;
    int64_t earliest_ns = agent->now_ns - agent->now_ns % step_ns + step_ns;
    return earliest_ns + step_ns * random_below(&agent->random, phases);
}

static void attach_log(struct receiver_image *image)
{
    struct image_link *link = image->link;
    /* The counter lies in memory that clients can write, so it may hold anything. */
    int64_t position = clamp_i64(counter_get(link->position), 0, log_max_position(&link->log));
    rebuild_attach(&image->rebuild, &link->log, align_down(position, FRAME_ALIGNMENT),
                   image_link_storage_limit(link));
    /* Rights are judged by a datagram's first frame, and subscribers believe the ids in each. */
    image->rebuild.checks_ids = image->agent->context->security != NULL;
    image->published_position = image->rebuild.position;
    counter_set(link->position, image->published_position);
    counter_max(link->high_water_mark, image->rebuild.position);
    cleaning_init(&image->cleaning, link, image->rebuild.position);
}

/* The image takes the place of any ended one that its session still has. */
static void take_session(struct receiver_image *image, struct session_id id)
{
    struct session *session =
        sessions_enter(&image->endpoint->sessions, id, SESSION_ACTIVE, image->agent->now_ns);
    if (session->image) {
        session->image->feedback.is_silent = true;
        session->image->session = NULL;
    }
    session->image = image;
    image->session = session;
}

/* A crash loses the port's claims, and any permitted peer could then speak first for this stream.
 * The destinations of a multi-destination subscription may each have a peer of their own, which the
 * journal does not record. */
static void keep_for_its_peer(const struct receiver_image *image)
{
    const struct image_link *link = image->link;
    if (link->peer_tag == 0 || link->endpoint->manual)
        return;
    LIST_EACH (struct receiver_transport, transport, &image->endpoint->transports, node)
        sealed_port_expect_stream(transport->port, link->session_id, link->stream_id,
                                  link->peer_tag, &link->origin);
}

void image_open(struct image_set *set, struct image_link *link)
{
    struct receiver_agent *agent = set->agent;
    struct receiver_image *image = NEW(struct receiver_image);
    image->link = link;
    image->agent = agent;
    image->set = set;
    image->endpoint = link->endpoint->agent_state;
    image->heard_ns = agent->now_ns;
    image->storage_asked = -1;
    image->tick_ns = first_tick_ns(agent, image->endpoint->images.count);
    image->feedback = (struct feedback){.agent = agent, .link = link, .paths = &image->paths};
    link->agent_state = image;
    list_append(&image->endpoint->images, &image->node);

    attach_log(image);
    keep_for_its_peer(image);
    window_init(&image->window, agent->config, link, status_window_input(image));
    repair_init(&image->repair, &image->feedback, &set->losses, &set->senders);
    struct session_id id = {.stream_id = link->stream_id, .session_id = link->session_id};
    /* A group's slices need no offer, so they begin as soon as an older sender is upgraded. */
    uint32_t unoffered = link->params.group ? WIRE_FEATURE_GROUP_SLICES : 0;
    image->features = (offered_features(image->endpoint, id) | unoffered) & usable_features(image);
    /* Parity recovers runs of bytes and not whole frames, so only an image that could take slices
     * can use it. */
    image->can_use_parity = (usable_features(image) & WIRE_FEATURE_SLICES) && galois_is_available();
    take_session(image, id);
    image_wake_by(image, agent->now_ns);
}

void image_close(struct receiver_image *image)
{
    if (image->session)
        session_on_image_closed(image->session);
    if (image->sender_host)
        senders_leave(&image->set->senders, image->sender_host);
    progress_cancel_repair(image);
    repair_rest(&image->repair);
    deadlines_cancel(&image->set->timers, &image->timer);
    sweep_remove(&image->set->watched, &image->watch);
    list_remove(&image->endpoint->images, &image->node);
    window_free(&image->window);
    paths_free(&image->paths);
    rebuild_free(&image->rebuild);
    parity_decoder_free(image->parity);
    free(image->rejection);
    free(image);
}

void image_add_path(struct receiver_image *image, struct receiver_transport *transport,
                    const struct address *source)
{
    struct address local = image->session ? image->session->local : (struct address){0};
    paths_add(&image->paths, &(struct origin){transport, source, &local}, image->agent->now_ns);
    status_publish_source_count(image);
    status_send_soon(image);
}

void image_drop_transport(struct receiver_image *image, const struct receiver_transport *transport)
{
    if (paths_remove(&image->paths, transport))
        status_publish_source_count(image);
    progress_check_for_end(image);
}

void image_add_reader(struct receiver_image *image, _Atomic int64_t *position)
{
    window_add_reader(&image->window, position);
    if (!image->window.is_settled)
        status_send_soon(image);
}

void image_remove_reader(struct receiver_image *image, const _Atomic int64_t *position)
{
    window_remove_reader(&image->window, position);
    status_start_watching(image);
}

void image_abandon(struct receiver_image *image)
{
    if (image->has_ended)
        return;
    /* After a take-over, only the log still says that the stream had come to a clean end. */
    image->is_at_end |= log_end_of_stream(&image->link->log) == image->rebuild.position;
    progress_finish(image, false);
}

void image_reject(struct receiver_image *image, const char *reason)
{
    if (image->rejection)
        return;
    image->rejection = reason ? memory_text(reason, strlen(reason)) : memory_text("", 0);
    feedback_send_rejection(&image->feedback, image->rejection);
}

void image_announce_response(struct receiver_image *image, bool is_on, int32_t session_id)
{
    image->announces_response = is_on;
    image->response_session_id = session_id;
    if (is_on)
        feedback_send_response_setup(&image->feedback, session_id);
}

void image_on_storage(struct receiver_image *image)
{
    if (image->has_ended)
        return;
    progress_after_rebuild(image,
                           rebuild_advance(&image->rebuild, image_link_storage_limit(image->link)));
    if (window_was_cut_short(&image->window))
        status_send_soon(image);
}

static bool is_overrun(const struct receiver_image *image)
{
    return image->overrun_ns > image->heard_ns;
}

static void show_sources(const struct receiver_image *image, int64_t period_ns)
{
    const struct window *window = &image->window;
    bool has_one_path = image->paths.all.count == 1;
    ARRAY_EACH (const struct path, path, &image->paths.all) {
        struct peer_status peer = {
            .subject_id = image->link->id,
            .peer_id = path->transport->link->id,
            .heard_ns = has_one_path
                            ? max_i64(path->heard_ns, max_i64(image->heard_ns, image->overrun_ns))
                            : path->heard_ns,
            .round_trip_ns = image->repair.rtt.smoothed_ns,
            .position = image->rebuild.gaps.high_position,
            .setup_ns = image->setup_ns,
            .window_length = (int32_t)(window->granted_position - window->reported_position),
            .flags = is_overrun(image) ? PEER_IS_OVERRUN : 0,
            /* The replies of a group go to its address, which says nothing of who sends. */
            .address = has_one_path ? image->link->origin : path->source};
        const char *name = sealed_port_stream_peer(path->transport->port, image->link->session_id,
                                                   image->link->stream_id);
        text_copy(peer.name, sizeof peer.name, name, strlen(name));
        peer_table_note(&image->agent->context->peers.sources, &peer, image->agent->now_ns,
                        period_ns);
    }
}

/* Sends what an image repeats for as long as it lives, since any one frame may be lost. */
static void tick(struct receiver_image *image)
{
    int64_t period_ns = tick_period_ns(image->agent->config);
    image->tick_ns += ((image->agent->now_ns - image->tick_ns) / period_ns + 1) * period_ns;
    status_publish_source_count(image);
    if (image->rejection) {
        feedback_send_rejection(&image->feedback, image->rejection);
        return;
    }
    status_send(image);
    show_sources(image, period_ns);
    if (image->announces_response)
        feedback_send_response_setup(&image->feedback, image->response_session_id);
}

void image_on_timer(struct receiver_image *image)
{
    const struct receiver_agent *agent = image->agent;
    int64_t expiry_ns =
        max_i64(saturating_add(image->heard_ns, agent->config->image_liveness_timeout_ns),
                agent->absence.grace_end_ns);
    if (!image->has_ended && agent->now_ns >= expiry_ns) {
        status_publish_source_count(image);
        progress_end(image, is_overrun(image) ? IMAGE_END_OVERRUN : IMAGE_END_SILENCE);
    }
    if (image->feedback.is_silent)
        return;

    if (agent->now_ns >= image->tick_ns)
        tick(image);
    image_wake_by(image, image->tick_ns);
    if (!image->has_ended) {
        image_wake_by(image, expiry_ns);
        status_on_timer(image);
        progress_repair(image);
    }
    progress_clean(image, 0);
    progress_map_ahead(image);
}
