#include "driver/conductor/requests.h"

#include "driver/conductor/clients.h"
#include "driver/conductor/dispatch.h"
#include "driver/conductor/report.h"
#include "driver/conductor/transaction.h"
#include "driver/names/names.h"

#include <errno.h>
#include <inttypes.h>

#define CLOSE_PATIENCE_NS SECOND_NS

/* One client's commands: the first waits for something, and the rest for the first. */
struct lane {
    int64_t client_id;
    struct list requests;
    struct list *queue; /* The intake's list that it is in, if any. */
    struct list_node node;
};

static void lane_move(struct lane *lane, struct list *queue)
{
    if (lane->queue)
        list_remove(lane->queue, &lane->node);
    lane->queue = queue;
    if (queue)
        list_append(queue, &lane->node);
}

static void request_wake(struct request *request)
{
    lane_move(request->lane, &request->conductor->intake.ready);
}

static void request_enqueue(struct conductor *c, struct request *request, size_t length)
{
    struct lane *lane = index_get(c, INDEX_LANE, request->command.client_id);
    if (!lane) {
        lane = NEW(struct lane);
        lane->client_id = request->command.client_id;
        index_put(c, INDEX_LANE, lane->client_id, lane);
    }
    request->lane = lane;
    list_append(&lane->requests, &request->node);
    JOURNAL_ADD(&c->journal, request, RECORD_REQUEST, NULL);
    request->durable.text = request->payload;
    request->durable.text_length = length;
}

static void request_dequeue(struct conductor *c, struct request *request)
{
    struct lane *lane = request->lane;
    journal_forget(&c->journal, &request->durable);
    list_remove(&lane->requests, &request->node);
    lane_move(lane, lane->requests.count > 0 ? &c->intake.ready : NULL);
    if (lane->requests.count == 0) {
        index_remove(c, INDEX_LANE, lane->client_id, lane);
        free(lane);
    }
}

void request_free(struct conductor *c, struct request *request)
{
    if (request->lane)
        request_dequeue(c, request);
    for (int i = 0; i < NAME_COUNT; i++) {
        if (request->lookups[i].pending)
            names_cancel(c->names, request->lookups[i].pending);
        free(request->lookups[i].failure);
    }
    if (request->log)
        log_file_retire(c, request->log);
    free(request->log_failure);
    free(request->uri);
    free(request->payload);
    free(request);
}

/* Works on a copy, because a client could change the ring between a check and a use. */
static struct request *request_new(struct conductor *c, int32_t type, const void *payload,
                                   size_t length)
{
    struct request *request = NEW(struct request);
    request->conductor = c;
    request->record.type = type;
    request->payload = memory_copy(payload, length);
    return request;
}

static int request_decode(struct request *request, size_t length, struct error *err)
{
    return command_decode(&request->command, request->record.type, request->payload,
                          (int32_t)length, err);
}

void request_attach(struct conductor *c, const struct request_record *record, const char *payload,
                    size_t length)
{
    struct request *request = request_new(c, record->type, payload, length);
    struct error ignored;
    if (request_decode(request, length, &ignored) < 0) {
        request_free(c, request);
        return;
    }
    request_enqueue(c, request, length);
    request_wake(request);
}

static void refuse(struct conductor *c, const struct request *request, const struct error *err)
{
    if (err->code != ERROR_TRY_AGAIN)
        report_error(c, err);
    struct event reply = {.type = EVENT_ERROR,
                          .id = request->command.correlation_id,
                          .error_code = (int32_t)err->code,
                          .text = field_of(err->text)};
    /* Callers expect a URI that is too long to be quoted up to the limit. */
    if (request->command.channel.length > URI_MAX_LENGTH && clients_take_long_events(c))
        stage_long_event(c, &reply);
    else
        stage_event(c, &reply);
}

/* Returns true if the command is answered. */
static bool request_run(struct conductor *c, struct request *request)
{
    struct error err;
    request->awaits_close = false;
    int rc = dispatch_command(c, request, &err);
    if (rc < 0)
        refuse(c, request, &err);
    return rc != REQUEST_WAIT;
}

static void request_park(struct conductor *c, struct request *request)
{
    struct intake *intake = &c->intake;
    if (request->awaits_close && (intake->awaiting_close.count == 0 ||
                                  request->close_deadline_ns < intake->close_deadline_ns))
        intake->close_deadline_ns = request->close_deadline_ns;
    lane_move(request->lane, request->awaits_close ? &intake->awaiting_close : NULL);
}

/* Clients do not repeat a removal, and what it was to remove would hold its stream up for good. So
 * removals have room of their own. */
static size_t lane_capacity(const struct conductor *c, enum command_type type)
{
    bool removes = type == COMMAND_REMOVE_PUBLICATION || type == COMMAND_REMOVE_SUBSCRIPTION ||
                   type == COMMAND_REMOVE_COUNTER || type == COMMAND_REMOVE_SEND_DESTINATION ||
                   type == COMMAND_REMOVE_SEND_DESTINATION_BY_ID ||
                   type == COMMAND_REMOVE_RECEIVE_DESTINATION || type == COMMAND_CLIENT_CLOSE;
    size_t capacity = (size_t)c->config->capacities.waiting_commands;
    return removes ? capacity + (size_t)c->config->limit_streams + (size_t)c->cnc->counters.capacity
                   : capacity;
}

/* Returns true if the request has been queued. */
static bool request_start(struct conductor *c, struct request *request, size_t length)
{
    struct error err;
    if (request_decode(request, length, &err) < 0) {
        refuse(c, request, &err);
        return false;
    }
    const struct lane *lane = index_get(c, INDEX_LANE, request->command.client_id);
    if (!lane || request->command.type == COMMAND_KEEPALIVE) {
        if (request_run(c, request))
            return false;
        request_enqueue(c, request, length);
        request_park(c, request);
        return true;
    }
    if (lane->requests.count >= lane_capacity(c, request->command.type)) {
        error_record(
            &err, ERROR_TRY_AGAIN, 0,
            "this client has %d commands waiting already; try again when they are answered",
            c->config->capacities.waiting_commands);
        refuse(c, request, &err);
        return false;
    }
    request_enqueue(c, request, length);
    return true;
}

static bool take_from_ring(struct conductor *c)
{
    if (transaction_is_flooded(c))
        return false;
    struct ring_record record;
    enum ring_peek found = ring_peek(&c->cnc->ring, &record);
    if (found == RING_EMPTY)
        return false;
    c->transaction.ring_head = record.next_head;
    /* Even padding is consumed by a transaction, so that a recovery can finish doing that. */
    if (found == RING_PADDING)
        return true;
    if (found == RING_CORRUPT) {
        report_failure(
            c, ERROR_MALFORMED_COMMAND,
            "a client has corrupted the command ring in cnc.dat; the commands in it are dropped");
        return true;
    }
    size_t length = (size_t)record.length;
    struct request *request = request_new(c, record.type, record.payload, length);
    trace_message(c->trace, record.type, request->payload, length);
    if (!request_start(c, request, length))
        request_free(c, request);
    return true;
}

static bool resume_one(struct conductor *c)
{
    struct lane *lane = LIST_FIRST_OF(&c->intake.ready, struct lane, node);
    if (!lane)
        return false;
    struct request *request = LIST_FIRST_OF(&lane->requests, struct request, node);
    if (request_run(c, request))
        request_free(c, request);
    else
        request_park(c, request);
    return true;
}

int requests_do_work(struct conductor *c)
{
    if (c->now_ns >= requests_next_deadline(c))
        requests_socket_closed(c);
    int work = 0;
    for (int i = 0; i < c->config->capacities.client_commands && resume_one(c); i++, work++)
        transaction_commit(c);
    for (int i = 0; i < c->config->capacities.client_commands && take_from_ring(c); i++, work++)
        transaction_commit(c);
    return work;
}

int64_t requests_next_deadline(const struct conductor *c)
{
    return c->intake.awaiting_close.count > 0 ? c->intake.close_deadline_ns : NEVER_NS;
}

void requests_tick(struct conductor *c)
{
    struct intake *intake = &c->intake;
    const struct ring *ring = &c->cnc->ring;
    int64_t head = ring_head(ring);
    bool stalled = ring_tail(ring) > head;
    if (!stalled || head != intake->stalled_head) {
        intake->stalled_head = stalled ? head : -1;
        intake->stalled_since_ns = c->now_ns;
    } else if (has_elapsed(c, intake->stalled_since_ns, c->config->client_liveness_timeout_ns) &&
               ring_unblock(ring)) {
        count_event(c, SYSTEM_UNBLOCKED_COMMANDS);
    }
}

int request_channel(struct request *request, enum channel_side side, struct channel *channel,
                    struct error *err)
{
    struct field text = request->command.channel;
    if (memchr(text.data, '\0', (size_t)text.length))
        return error_refuse(err, ERROR_INVALID_CHANNEL,
                            "invalid channel: it has a NUL byte after \"%s\"", text.data);
    if (channel_parse(text.data, (size_t)text.length, side, &request->conductor->config->strategies,
                      channel, err) < 0)
        return -1;
    if (!request->uri) {
        request->uri = memory_text(text.data, (size_t)text.length);
        if (channel->hint[0])
            report_warning(request->conductor, "%s", channel->hint);
    }
    return 0;
}

static void on_name(void *context, const struct address *address, const struct error *err)
{
    struct request_lookup *lookup = context;
    lookup->pending = NULL;
    lookup->done = true;
    if (address)
        lookup->address = *address;
    else
        lookup->failure = memory_copy(err, sizeof *err);
    request_wake(lookup->request);
}

int request_address(struct request *request, enum request_name which, const struct host_port *at,
                    struct address *address, struct error *err)
{
    static const char *const keys[] = {"endpoint", "control", "interface"};
    struct request_lookup *lookup = &request->lookups[which];
    if (!at->set || at->literal) {
        *address = at->address;
        return 0;
    }
    if (!lookup->done) {
        lookup->request = request;
        if (!lookup->pending)
            lookup->pending = names_resolve(request->conductor->names, at->host, on_name, lookup);
        return REQUEST_WAIT;
    }
    if (lookup->failure)
        return error_refuse(err, lookup->failure->code, "%s=%s: %s\nchannel=%s", keys[which],
                            at->text, lookup->failure->text, request->uri);
    *address = lookup->address;
    address->port = at->port;
    return 0;
}

static void on_log(struct conductor *c, void *owner, const struct error *err)
{
    (void)c;
    struct request *request = owner;
    if (err)
        request->log_failure = memory_copy(err, sizeof *err);
    request_wake(request);
}

int request_log(struct request *request, const struct log_file_params *params, struct error *err)
{
    if (!request->log) {
        transaction_make_way_for_log(request->conductor, params->id);
        request->log = log_file_create(request->conductor, params, on_log, request, err);
    }
    if (!request->log)
        return -1;
    if (request->log->busy)
        return REQUEST_WAIT;
    if (request->log_failure)
        return error_refuse(err, request->log_failure->code, "%s", request->log_failure->text);
    if (request->log->term_length != params->geometry.term_length)
        return error_refuse(
            err, ERROR_TRY_AGAIN,
            "the publication that session-id=tag: names was replaced meanwhile; try again");
    return 0;
}

int request_await_close(struct request *request, struct error *err)
{
    struct conductor *c = request->conductor;
    bool may_close = c->closing_socket_count > 0 || c->now_ns < c->shared_sockets_until_ns;
    if (!may_close || (err->os_errno != EADDRINUSE && err->os_errno != EMFILE))
        return -1;
    if (request->close_deadline_ns == 0)
        request->close_deadline_ns = c->now_ns + CLOSE_PATIENCE_NS;
    if (c->now_ns >= request->close_deadline_ns)
        return error_refuse(
            err, ERROR_TRY_AGAIN,
            "a socket that this channel needs is still closing; try again\nchannel=%s",
            request->uri);
    request->awaits_close = true;
    return REQUEST_WAIT;
}

void requests_socket_closed(struct conductor *c)
{
    LIST_EACH (struct lane, lane, &c->intake.awaiting_close, node)
        lane_move(lane, &c->intake.ready);
}
