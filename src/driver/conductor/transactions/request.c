#include "driver/conductor/transactions/request.h"

#include "driver/conductor/core/report.h"
#include "driver/conductor/transactions/lanes.h"
#include "driver/conductor/transactions/transaction.h"
#include "driver/names/names.h"

#include <errno.h>

#define CLOSE_PATIENCE_NS SECOND_NS

static void request_wake(struct request *request)
{
    lane_move(request->lane, &request->conductor->intake.ready);
}

void request_enqueue(struct conductor *c, struct request *request, size_t length)
{
    struct request_lane *lane = lane_open(c, request->command.client_id);
    request->lane = lane;
    list_append(&lane->requests, &request->node);
    JOURNAL_ADD(&c->journal, request, RECORD_REQUEST, NULL);
    request->durable.text = request->payload;
    request->durable.text_length = length;
}

static void request_dequeue(struct conductor *c, struct request *request)
{
    struct request_lane *lane = request->lane;
    journal_forget(&c->journal, &request->durable);
    list_remove(&lane->requests, &request->node);
    lane_advance(c, lane);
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
    free(request->channel);
    free(request->uri);
    free(request->payload);
    free(request);
}

struct request *request_new(struct conductor *c, int32_t type, const void *payload, size_t length)
{
    struct request *request = NEW(struct request);
    request->conductor = c;
    request->record.type = type;
    request->payload = memory_copy(payload, length);
    return request;
}

int request_decode(struct request *request, size_t length, struct error *err)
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

void request_park(struct conductor *c, struct request *request)
{
    struct command_intake *intake = &c->intake;
    if (request->awaits_close && (intake->awaiting_close.count == 0 ||
                                  request->close_deadline_ns < intake->close_deadline_ns))
        intake->close_deadline_ns = request->close_deadline_ns;
    lane_move(request->lane, request->awaits_close ? &intake->awaiting_close : NULL);
}

const struct channel *request_channel(struct request *request, enum channel_side side,
                                      struct error *err)
{
    if (request->channel)
        return request->channel;
    struct conductor *c = request->conductor;
    struct field text = request->command.channel;
    if (memchr(text.data, '\0', (size_t)text.length)) {
        error_record(err, ERROR_INVALID_CHANNEL, 0,
                     "invalid channel: it has a NUL byte after \"%s\"", text.data);
        return NULL;
    }
    struct channel channel;
    if (channel_parse(text.data, (size_t)text.length, side, &c->config->strategies, &channel, err) <
        0)
        return NULL;
    if (channel_check_sealing(&channel, c->config->security_mode, err) < 0) {
        error_append(err, "\nchannel=%.*s", text.length, text.data);
        return NULL;
    }
    request->channel = memory_copy(&channel, sizeof channel);
    request->uri = memory_text(text.data, (size_t)text.length);
    if (channel.hint[0])
        report_warning(c, "%s", channel.hint);
    return request->channel;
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
