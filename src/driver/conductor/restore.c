#include "driver/conductor/restore.h"

#include "driver/conductor/clients/clients.h"
#include "driver/conductor/clients/user_counters.h"
#include "driver/conductor/core/staging.h"
#include "driver/conductor/endpoints/endpoints.h"
#include "driver/conductor/endpoints/receive_endpoints.h"
#include "driver/conductor/endpoints/routes.h"
#include "driver/conductor/endpoints/send_endpoints.h"
#include "driver/conductor/images/image.h"
#include "driver/conductor/images/image_readers.h"
#include "driver/conductor/images/images.h"
#include "driver/conductor/images/no_rejoin.h"
#include "driver/conductor/publications/handles.h"
#include "driver/conductor/publications/limits.h"
#include "driver/conductor/publications/peers.h"
#include "driver/conductor/publications/positions.h"
#include "driver/conductor/publications/publication.h"
#include "driver/conductor/publications/publications.h"
#include "driver/conductor/sources/readers.h"
#include "driver/conductor/sources/sources.h"
#include "driver/conductor/storage/log_file.h"
#include "driver/conductor/storage/storage.h"
#include "driver/conductor/subscriptions/responses.h"
#include "driver/conductor/subscriptions/subscriptions.h"
#include "driver/conductor/transactions/request.h"
#include "driver/conductor/transactions/transaction.h"
#include "driver/names/names.h"

/* After a take-over, a socket that this driver closes keeps its port number until the predecessor
 * has exited too. The predecessor is expected to exit within this time. */
#define PREDECESSOR_EXIT_NS (2 * SECOND_NS)

static int bind_send_sockets(struct conductor *c, struct inherited_state *inherited,
                             struct endpoint_record record, struct error *err)
{
    bool is_multicast = route_is_multicast(&record.route);
    if (inherited_has_socket(inherited, SOCKET_SEND_DATA, record.id) &&
        (!is_multicast || inherited_has_socket(inherited, SOCKET_SEND_CONTROL, record.id)))
        return 0;
    struct send_sockets sockets;
    struct address bound;
    if (send_endpoint_open(c, &record, &sockets, &bound, err) < 0)
        return -1;
    inherited_add_socket(inherited,
                         (struct passed_socket){record.id, SOCKET_SEND_DATA, sockets.data});
    if (is_multicast)
        inherited_add_socket(
            inherited, (struct passed_socket){record.id, SOCKET_SEND_CONTROL, sockets.control});
    return 0;
}

static int bind_transport(struct conductor *c, struct inherited_state *inherited,
                          struct transport_record record, struct error *err)
{
    if (inherited_has_socket(inherited, SOCKET_TRANSPORT, record.id))
        return 0;
    struct address bound;
    const struct saved_record *endpoint =
        saved_state_find(&inherited->state, RECORD_ENDPOINT, record.endpoint_id);
    int socket = transport_bind(c, &endpoint->endpoint, &record, &bound, err);
    if (socket < 0)
        return -1;
    inherited_add_socket(inherited, (struct passed_socket){record.id, SOCKET_TRANSPORT, socket});
    return 0;
}

int restore_sockets(struct conductor *c, struct inherited_state *inherited, struct error *err)
{
    ARRAY_EACH (struct saved_record *const, each, &inherited->state.records) {
        const struct saved_record *saved = *each;
        if (saved->kind == RECORD_ENDPOINT && saved->endpoint.side == SIDE_SEND &&
            bind_send_sockets(c, inherited, saved->endpoint, err) < 0)
            return -1;
        if (saved->kind == RECORD_TRANSPORT &&
            bind_transport(c, inherited, saved->transport, err) < 0)
            return -1;
    }
    return 0;
}

static void restore_endpoint(struct conductor *c, struct inherited_state *inherited,
                             const struct saved_record *saved, const struct channel *channel)
{
    if (saved->endpoint.side == SIDE_RECEIVE) {
        receive_endpoint_attach(c, &saved->endpoint, saved->text, channel);
        return;
    }
    struct send_sockets sockets = {
        .data = inherited_take_socket(inherited, SOCKET_SEND_DATA, saved->id)};
    sockets.control = route_is_multicast(&saved->endpoint.route)
                          ? inherited_take_socket(inherited, SOCKET_SEND_CONTROL, saved->id)
                          : sockets.data;
    send_endpoint_attach(c, &saved->endpoint, saved->text, channel, sockets);
}

static struct log_file *restore_log(struct conductor *c, struct inherited_state *inherited,
                                    const struct saved_record *saved)
{
    bool is_image = saved->kind == RECORD_IMAGE;
    const struct durable_positions *positions =
        durable_positions_in(&c->cnc->counters, saved_record_counters(saved).ids[0]);
    struct log_file_params params = source_file_params(&saved->source, is_image);
    storage_plan(&params, 0, is_image ? 0 : publication_retention(&saved->source));
    params.first = (struct storage_extent){counter_get(&positions->backed_from),
                                           counter_get(&positions->backed_to)};
    return log_file_adopt(c, &params, inherited_take_log(inherited, saved->id));
}

/* These records do not hold the addresses as they were written, so their URI is read again. */
static void restore_with_channel(struct conductor *c, struct inherited_state *inherited,
                                 const struct saved_record *saved)
{
    struct channel channel;
    channel_read_addresses(saved->text, &channel);
    if (saved->kind == RECORD_ENDPOINT)
        restore_endpoint(c, inherited, saved, &channel);
    else if (saved->kind == RECORD_TRANSPORT)
        transport_attach(c, &saved->transport, saved->text, &channel,
                         inherited_take_socket(inherited, SOCKET_TRANSPORT, saved->id));
    else if (saved->kind == RECORD_DESTINATION)
        destination_attach(c, &saved->destination, saved->text, &channel);
    else
        subscription_attach(c, &saved->subscription, saved->text, &channel);
}

static void restore_reader(struct conductor *c, const struct reader_record *record)
{
    struct image *image = images_find(c, record->source_id);
    if (image)
        image_restore_reader(c, image, record);
    else
        reader_attach(c, &publications_find(c, record->source_id)->source, record);
}

static void restore_record(struct conductor *c, struct inherited_state *inherited,
                           const struct saved_record *saved)
{
    switch (saved->kind) {
    case RECORD_CLIENT:
        client_attach(c, &saved->client);
        break;
    case RECORD_COUNTER:
        user_counter_attach(c, &saved->counter);
        break;
    case RECORD_ENDPOINT:
    case RECORD_TRANSPORT:
    case RECORD_DESTINATION:
    case RECORD_SUBSCRIPTION:
        restore_with_channel(c, inherited, saved);
        break;
    case RECORD_IMAGE:
        image_attach(c, &saved->image, (struct field){saved->text, (int32_t)saved->text_length},
                     restore_log(c, inherited, saved));
        break;
    case RECORD_PATH:
        image_set_path(c, &saved->path, false);
        break;
    case RECORD_NO_REJOIN:
        no_rejoin_add(c, &saved->no_rejoin);
        break;
    case RECORD_PUBLICATION:
        publication_attach(c, &saved->publication, saved->text, restore_log(c, inherited, saved));
        break;
    case RECORD_PEER:
        peer_restore(c, &saved->peer);
        break;
    case RECORD_HANDLE:
        handle_attach(c, &saved->handle);
        break;
    case RECORD_READER:
        restore_reader(c, &saved->reader);
        break;
    case RECORD_REQUEST:
        request_attach(c, &saved->request, saved->text, saved->text_length);
        break;
    default:
        break;
    }
}

/* Limits may move, and images without readers be removed, only once every reader has been
 * restored. */
static void resume_streams(struct conductor *c)
{
    LIST_EACH (struct image, image, &c->images, node)
        image_resume(c, image);
    LIST_EACH (struct publication, publication, &c->publications, node) {
        publication->awaits_reader = publication->record.source.state == SOURCE_ACTIVE &&
                                     log_is_connected(&publication->source.log) &&
                                     !publication->has_receivers &&
                                     readers_spread(&publication->source).count == 0;
        limits_refresh(c, publication);
        if (!publication_is_ipc(publication) && !publication->record.was_connected)
            responses_announce(c, publication);
    }
}

static void restart_source_timers(const struct conductor *c, struct source *source)
{
    source->state_ns = c->now_ns;
    LIST_EACH (struct reader, reader, &source->readers, source_node)
        reader->since_ns = c->now_ns;
}

void restore_start_timers(struct conductor *c, int64_t now_ns)
{
    c->now_ns = c->last_tick_ns = now_ns;
    c->tick_ns = saturating_add(c->now_ns, c->config->timer_interval_ns);
    c->shared_sockets_until_ns = c->now_ns + PREDECESSOR_EXIT_NS;
    LIST_EACH (struct client, client, &c->clients, node)
        client->heard_ns = c->now_ns;
    LIST_EACH (struct image, image, &c->images, node)
        restart_source_timers(c, &image->source);
    LIST_EACH (struct publication, publication, &c->publications, node) {
        restart_source_timers(c, &publication->source);
        publication->blocked_ns = publication->rejected_ns = c->now_ns;
    }
}

/* A crash can come after a counter is made and before it is recorded, or after it is forgotten and
 * before it is freed. Such counters belong to no record. */
static void free_stray_counters(struct conductor *c, const struct inherited_state *inherited)
{
    const struct counters *counters = &c->cnc->counters;
    for (int32_t id = SYSTEM_COUNTER_COUNT; counters_state(counters, id) != COUNTER_UNUSED; id++) {
        if (counters_state(counters, id) == COUNTER_ALLOCATED && !inherited->counter_is_held[id] &&
            !names_owns_counter(c->names, id))
            counter_retire(c, id);
    }
}

struct stray_search {
    struct conductor *conductor;
    const struct saved_state *state;
    bool is_image;
};

static void retire_if_stray(void *context, const char *name)
{
    const struct stray_search *search = context;
    char *suffix;
    int64_t id = strtoll(name, &suffix, 10);
    if (strcmp(suffix, LOG_FILE_SUFFIX) == 0 && !saved_state_find_source(search->state, id))
        ARRAY_PUSH(&search->conductor->transaction.stray_logs,
                   (struct stray_log){.id = id, .is_image = search->is_image});
}

static void retire_stray_logs(struct conductor *c, const struct saved_state *state, bool is_image)
{
    char folder[OS_PATH_CAPACITY];
    struct error ignored;
    snprintf(folder, sizeof folder, "%s/%s", c->params.directory, log_folder(is_image));
    os_directory_list(folder, retire_if_stray, &(struct stray_search){c, state, is_image},
                      &ignored);
}

void restore_resources(struct conductor *c, struct inherited_state *inherited)
{
    const struct saved_state *state = &inherited->state;
    const struct saved_record *last = state->effects;
    transaction_redo(c, &(struct journal_effects){last->effects, last->text, last->text_length});
    c->next_session_id = last->effects.next_session_id;

    ARRAY_EACH (struct saved_record *const, saved, &state->records)
        restore_record(c, inherited, *saved);
    free_stray_counters(c, inherited);
    retire_stray_logs(c, state, false);
    retire_stray_logs(c, state, true);
    resume_streams(c);
}

static void pass(struct hand_over_payload *payload, int64_t id, enum socket_role role, int handle)
{
    if (handle >= 0)
        ARRAY_PUSH(&payload->sockets, (struct passed_socket){id, (int32_t)role, handle});
}

void restore_fill_payload(const struct conductor *c, struct hand_over_payload *payload)
{
    struct journal_effects effects = transaction_effects(c);
    journal_snapshot(&c->journal, &effects, &payload->journal);
    pass(payload, 0, SOCKET_GOSSIP, names_socket(c->names));

    LIST_EACH (struct durable, durable, &c->journal.live, live_node) {
        if (durable->kind == RECORD_TRANSPORT) {
            const struct transport *transport = CONTAINER_OF(durable, struct transport, durable);
            pass(payload, transport->record.id, SOCKET_TRANSPORT, transport->link.socket);
        } else if (durable->kind == RECORD_ENDPOINT) {
            const struct endpoint *endpoint = CONTAINER_OF(durable, struct endpoint, durable);
            if (endpoint->record.side == SIDE_SEND)
                pass(payload, endpoint->record.id, SOCKET_SEND_DATA, endpoint->send.data_socket);
            if (endpoint->record.side == SIDE_SEND && endpoint->send.mode == SEND_MULTICAST)
                pass(payload, endpoint->record.id, SOCKET_SEND_CONTROL,
                     endpoint->send.control_socket);
        }
    }
}
