#include "driver/conductor/commands/publication_commands.h"

#include "driver/conductor/core/report.h"
#include "driver/conductor/core/staging.h"
#include "driver/conductor/endpoints/endpoints.h"
#include "driver/conductor/endpoints/options.h"
#include "driver/conductor/endpoints/send_endpoints.h"
#include "driver/conductor/images/image.h"
#include "driver/conductor/publications/endings.h"
#include "driver/conductor/publications/handles.h"
#include "driver/conductor/publications/publication.h"
#include "driver/conductor/publications/publication_readers.h"
#include "driver/conductor/publications/publications.h"
#include "driver/conductor/publications/sessions.h"
#include "driver/conductor/publications/sharing.h"
#include "driver/conductor/sources/sources.h"
#include "driver/conductor/storage/log_file.h"
#include "driver/conductor/storage/storage.h"
#include "driver/conductor/subscriptions/responses.h"

#include <inttypes.h>

/* What an add asks for, with the driver's defaults applied. */
struct plan {
    struct request *request;
    const struct channel *channel;
    struct endpoint_query query;
    struct endpoint *endpoint; /* NULL for IPC, and until it exists. */
    struct publication_record record;
    bool has_session, sparse;
};

static bool is_ipc(const struct plan *plan)
{
    return plan->channel->media == MEDIA_IPC;
}

static int plan_geometry(const struct conductor *c, struct plan *plan, struct error *err)
{
    const struct config *config = c->config;
    const struct channel *channel = plan->channel;
    struct log_geometry like = {
        .term_length = (int32_t)(is_ipc(plan) ? config->ipc_term_length : config->term_length),
        .mtu_length = (int32_t)(is_ipc(plan) ? config->ipc_mtu_length : config->mtu_length),
        .session_id = channel->session_id.value};
    if (channel->session_tag.set) {
        const struct publication *tagged = publications_find_tagged(c, channel->session_tag.value);
        if (!tagged)
            return error_set(
                err, 0,
                "session-id=tag:%" PRId64
                " must reference a publication, and none has that entity tag\nchannel=%s",
                channel->session_tag.value, plan->request->uri);
        like = tagged->record.source.geometry;
    }
    bool is_prototype = plan->record.response_id == CHANNEL_RESPONSE_PROTOTYPE;
    plan->has_session = channel->session_id.set || channel->session_tag.set;
    plan->record.source.geometry = (struct log_geometry){
        .term_length = is_prototype ? LOG_TERM_MIN_LENGTH
                                    : optional_or(channel->term_length, like.term_length),
        .page_size = (int32_t)config->file_page_size,
        .mtu_length = optional_or(channel->mtu_length, like.mtu_length),
        .initial_term_id = channel->initial_term_id.value,
        .session_id = like.session_id,
        .stream_id = plan->request->command.stream_id};
    return channel_check_lengths(channel, plan->record.source.geometry.term_length,
                                 plan->record.source.geometry.mtu_length, err);
}

static int plan_record(const struct conductor *c, struct plan *plan, struct error *err)
{
    const struct config *config = c->config;
    const struct channel *channel = plan->channel;
    const struct command *command = &plan->request->command;
    bool is_response = channel->control_mode == CONTROL_RESPONSE;
    plan->sparse = optional_or(channel->sparse, config->sparse);
    plan->record = (struct publication_record){
        .source = {.id = command->correlation_id,
                   .endpoint_id = plan->endpoint ? plan->endpoint->record.id : NO_ENDPOINT,
                   .untether = untether_timeouts_of(config, channel)},
        .send = {.max_resend = optional_or(channel->max_resend, (int32_t)config->max_resend),
                 .signal_eos = optional_or(channel->signal_eos, true),
                 .sends_parity =
                     !is_ipc(plan) && optional_or(channel->sends_parity, config->sends_parity),
                 .spies_simulate_connection =
                     !is_ipc(plan) && optional_or(channel->spies_simulate_connection,
                                                  config->spies_simulate_connection),
                 .wants_response =
                     !is_response && optional_or(channel->response_correlation_id, -1) >= 0},
        .entity_tag = optional_or(channel->entity_tag, -1),
        .has_entity_tag = channel->entity_tag.set,
        .response_id = optional_or(channel->response_correlation_id, -1),
        .is_response = is_response,
        .linger_ns = optional_or(channel->linger_ns, config->publication_linger_ns),
        .exclusive = command->type == COMMAND_ADD_EXCLUSIVE_PUBLICATION};
    const struct image *asking = is_response ? images_find(c, plan->record.response_id) : NULL;
    if (asking)
        plan->record.response_peer_tag = asking->record.peer_tag;
    if (plan_geometry(c, plan, err) < 0)
        return -1;

    int32_t term_length = plan->record.source.geometry.term_length;
    int64_t window =
        is_ipc(plan) ? config->ipc_publication_window_length : config->publication_window_length;
    window = optional_or(channel->publication_window_length, window);
    plan->record.source.window =
        (int32_t)(window > 0 ? min_i64(window, term_length / 2) : term_length / 2);
    plan->record.start_position =
        (int64_t)wrapping_sub(channel->term_id.value, channel->initial_term_id.value) *
            term_length +
        channel->term_offset.value;
    return 0;
}

static int check_joinable(const struct plan *plan, const struct publication *existing,
                          struct error *err)
{
    const struct channel *channel = plan->channel;
    const struct log_geometry *wanted = &plan->record.source.geometry;
    const struct log *log = &existing->source.log;
    int64_t start = existing->record.start_position;
    int64_t wanted_start = log_position(log, channel->term_id.value, channel->term_offset.value);
    const struct {
        const char *key;
        bool given;
        int64_t wanted, existing;
    } options[] = {
        {"session-id", plan->has_session, wanted->session_id, log->session_id},
        {"mtu", channel->mtu_length.set, wanted->mtu_length, log->mtu_length},
        {"term-length", channel->term_length.set, wanted->term_length, log->term_length},
        {"init-term-id", channel->initial_term_id.set, wanted->initial_term_id,
         log->initial_term_id},
        {"term-id", channel->term_id.set && wanted_start != start, channel->term_id.value,
         log_term_id(log, start)},
        {"term-offset", channel->term_id.set && wanted_start != start, channel->term_offset.value,
         log_term_offset(log, start)},
        {"ssc", true, plan->record.send.spies_simulate_connection,
         existing->record.send.spies_simulate_connection},
    };
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (options[i].given && options[i].wanted != options[i].existing)
            return error_set(
                err, 0,
                "existing publication has different '%s': existing=%" PRId64 " requested=%" PRId64
                "; give the same, or add an exclusive publication\nexistingChannel=%s channel=%s",
                options[i].key, options[i].existing, options[i].wanted, existing->uri,
                plan->request->uri);
    }
    return 0;
}

static void warn_of_ignored(struct conductor *c, const struct plan *plan,
                            const struct publication *existing)
{
    const struct channel *channel = plan->channel;
    const struct publication_record *wanted = &plan->record, *record = &existing->record;
    const struct decided_option options[] = {
        {"pub-wnd", channel->publication_window_length.set,
         wanted->source.window != record->source.window},
        {"linger", channel->linger_ns.set, wanted->linger_ns != record->linger_ns},
        {"eos", channel->signal_eos.set, wanted->send.signal_eos != record->send.signal_eos},
        {"fec", channel->sends_parity.set, wanted->send.sends_parity != record->send.sends_parity},
        {"max-resend", channel->max_resend.set, wanted->send.max_resend != record->send.max_resend},
    };
    report_ignored_options(c, options, COUNT_OF(options), existing->uri);
}

static int check_session(const struct conductor *c, const struct plan *plan, struct error *err)
{
    const struct log_geometry *geometry = &plan->record.source.geometry;
    const struct publication *holder = plan->has_session && (is_ipc(plan) || plan->endpoint)
                                           ? sessions_find(c, &plan->record.source)
                                           : NULL;
    if (!holder)
        return 0;
    bool closing = holder->record.source.state != SOURCE_ACTIVE;
    return error_refuse(
        err, ERROR_INVALID_CHANNEL,
        "existing publication has clashing sessionId=%d for streamId=%d; %s\nchannel=%s",
        geometry->session_id, geometry->stream_id,
        closing ? "this is temporary, since that one is closing: try again when it has lingered"
                : "choose another session-id",
        plan->request->uri);
}

static int create_counters(struct conductor *c, struct plan *plan, struct error *err)
{
    struct publication_record *record = &plan->record;
    int64_t start = record->start_position, owner = plan->request->command.client_id;
    const char *uri = plan->request->uri;
    struct stream_counter counters[PUBLICATION_COUNTERS] = {
        [PUBLICATION_POSITION] = {record->exclusive ? "pub-pos (exclusive)"
                                                    : "pub-pos (concurrent)",
                                  COUNTER_TYPE_PUBLISHER_POSITION, start, owner, uri},
        [PUBLICATION_LIMIT] = {"pub-lmt", COUNTER_TYPE_PUBLISHER_LIMIT, start, owner, uri}};
    if (plan->endpoint) {
        counters[PUBLICATION_SENDER_POSITION] =
            (struct stream_counter){"snd-pos", COUNTER_TYPE_SENDER_POSITION, start, owner, uri};
        counters[PUBLICATION_SENDER_LIMIT] =
            (struct stream_counter){"snd-lmt", COUNTER_TYPE_SENDER_LIMIT, start, owner, uri};
        counters[PUBLICATION_BACK_PRESSURE] =
            (struct stream_counter){"snd-bpe", COUNTER_TYPE_SENDER_BACK_PRESSURE, 0, owner, uri};
        counters[PUBLICATION_NAKS] =
            (struct stream_counter){"snd-naks-received", COUNTER_TYPE_NAKS_RECEIVED, 0, owner, uri};
        if (flow_strategy_has_members(
                flow_strategy_numbered(&c->config->strategies, record->send.flow.strategy_number)))
            counters[PUBLICATION_TRACKED] =
                (struct stream_counter){"fc-receivers", COUNTER_TYPE_FLOW_CONTROL_RECEIVERS, 0,
                                        COUNTER_NO_OWNER, plan->endpoint->uri};
    }
    if (source_create_counters(c, &record->source, counters, PUBLICATION_COUNTERS,
                               record->counter_ids, err) < 0)
        return -1;
    struct durable_positions *positions =
        durable_positions_in(&c->cnc->counters, record->counter_ids[PUBLICATION_POSITION]);
    counter_set(&positions->clean_position, start);
    counter_set(&positions->cleaning_position, start);
    counter_set(&positions->consumed_position, start);
    return 0;
}

static void init_log(const struct conductor *c, const struct plan *plan)
{
    const struct publication_record *record = &plan->record;
    struct log_params params = source_log_params(c, &record->source, plan->endpoint);
    params.kind = record->exclusive ? LOG_EXCLUSIVE : LOG_CONCURRENT;
    params.start_position = record->start_position;
    params.publication_window_length = record->source.window;
    params.max_resend = plan->channel->max_resend.value;
    params.entity_tag = record->entity_tag;
    params.response_correlation_id = record->response_id;
    params.linger_timeout_ns = record->linger_ns;
    params.group = plan->endpoint && send_endpoint_is_group(&plan->endpoint->record);
    params.is_response = record->is_response;
    params.sparse = plan->sparse;
    params.signal_eos = record->send.signal_eos;
    params.spies_simulate_connection = record->send.spies_simulate_connection;
    struct log log;
    log_init(&log, plan->request->log->mapping.bytes, &params);
}

static int prepare_log(struct plan *plan, struct error *err)
{
    const struct source_record *source = &plan->record.source;
    struct log_file_params params = source_file_params(source, false);
    params.sparse = plan->sparse;
    storage_plan(&params, plan->record.start_position,
                 is_ipc(plan)
                     ? log_ipc_retention(source->geometry.term_length)
                     : send_retention(source->geometry.term_length, source->geometry.mtu_length));
    /* Nothing can be written before a receiver has answered, and some publications never get one,
     * so their storage is reserved later. */
    if (!is_ipc(plan) && !plan->record.send.spies_simulate_connection)
        storage_plan_later(&params);
    return request_log(plan->request, &params, err);
}

static int create(struct conductor *c, struct plan *plan, struct publication **created,
                  struct error *err)
{
    struct publication_record *record = &plan->record;
    int rc = check_session(c, plan, err);
    if (rc == 0)
        rc = prepare_log(plan, err);
    if (rc == 0 && !is_ipc(plan) && !plan->endpoint)
        rc = send_endpoint_create(c, &plan->query, &plan->endpoint, err);
    if (rc != 0)
        return rc;

    if (plan->endpoint) {
        record->source.endpoint_id = plan->endpoint->record.id;
        record->send.flow = plan->endpoint->record.flow;
    }
    if (!plan->channel->initial_term_id.set)
        record->source.geometry.initial_term_id = random_i32(&c->random);
    if ((!plan->has_session && sessions_assign(c, &record->source, err) < 0) ||
        create_counters(c, plan, err) < 0) {
        if (plan->endpoint)
            send_endpoint_remove_if_unused(c, plan->endpoint);
        return -1;
    }
    if (record->send.sends_parity && !c->config->wire_extensions)
        report_warning(c, "fec=true has no effect while %s is false: channel=%s",
                       config_name(c->config, &c->config->wire_extensions), plan->request->uri);
    init_log(c, plan);
    *created = publication_attach(c, record, plan->request->uri, plan->request->log);
    plan->request->log = NULL;
    return 0;
}

static void reply(struct conductor *c, const struct command *command,
                  const struct publication *publication)
{
    const struct publication_record *record = &publication->record;
    const struct endpoint *endpoint = publication->source.endpoint;
    handle_attach(c, &(struct handle_record){.id = command->correlation_id,
                                             .client_id = command->client_id,
                                             .publication_id = record->source.id});
    stage_event(c, &(struct event){.type = record->exclusive ? EVENT_EXCLUSIVE_PUBLICATION_READY
                                                             : EVENT_PUBLICATION_READY,
                                   .id = command->correlation_id,
                                   .registration_id = record->source.id,
                                   .session_id = record->source.geometry.session_id,
                                   .stream_id = command->stream_id,
                                   .counter_id = record->counter_ids[PUBLICATION_LIMIT],
                                   .status_counter_id =
                                       endpoint ? endpoint->record.counter_ids[ENDPOINT_STATUS]
                                                : COUNTER_NONE,
                                   .log_path = field_of(publication->source.file->path)});
}

static int make_plan(struct conductor *c, struct plan *plan, struct error *err)
{
    plan->channel = request_channel(plan->request, CHANNEL_PUBLICATION, err);
    if (!plan->channel)
        return -1;
    plan->query = (struct endpoint_query){
        .request = plan->request, .channel = plan->channel, .side = SIDE_SEND};
    int rc = is_ipc(plan) ? 0 : endpoints_match(c, &plan->query, &plan->endpoint, err);
    if (rc == 0)
        rc = plan_record(c, plan, err);
    if (rc != 0 || is_ipc(plan))
        return rc;
    if (send_endpoint_check(c, &plan->query, plan->endpoint,
                            plan->record.source.geometry.mtu_length, err) < 0)
        return -1;
    return responses_check(c, &plan->record, plan->request->uri, err);
}

int publication_commands_add(struct conductor *c, struct request *request, struct error *err)
{
    struct plan plan = {.request = request};
    int rc = make_plan(c, &plan, err);
    if (rc != 0)
        return rc;

    bool may_join = !plan.record.exclusive && (is_ipc(&plan) || plan.endpoint);
    struct publication *publication = may_join ? publications_find_shared(c, &plan.record) : NULL;
    bool joins = publication != NULL;
    rc = joins ? check_joinable(&plan, publication, err) : create(c, &plan, &publication, err);
    if (rc != 0)
        return rc;

    reply(c, &request->command, publication);
    if (joins) {
        warn_of_ignored(c, &plan, publication);
    } else {
        responses_announce(c, publication);
        publication_join_all(c, publication);
    }
    return 0;
}

int publication_commands_remove(struct conductor *c, const struct command *command,
                                struct error *err)
{
    struct publication_handle *handle = handles_find(c, command->registration_id);
    if (!handle || handle->record.client_id != command->client_id)
        return error_refuse(err, ERROR_UNKNOWN_PUBLICATION,
                            "unknown publication: client %" PRId64
                            " has none with registration id %" PRId64,
                            command->client_id, command->registration_id);
    if (command->revoke)
        publication_mark_revoked(c, handle->publication);
    handle_remove(c, handle);
    stage_success(c, command->correlation_id);
    return 0;
}
