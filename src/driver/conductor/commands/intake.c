#include "driver/conductor/commands/intake.h"

#include "driver/conductor/clients/clients.h"
#include "driver/conductor/commands/dispatch.h"
#include "driver/conductor/core/report.h"
#include "driver/conductor/core/staging.h"
#include "driver/conductor/transactions/lanes.h"
#include "driver/conductor/transactions/request.h"
#include "driver/conductor/transactions/transaction.h"

static void refuse(struct conductor *c, const struct request *request, const struct error *err)
{
    if (err->code != ERROR_TRY_AGAIN)
        report_error(c, err);
    struct event reply = {.type = EVENT_ERROR,
                          .id = request->command.correlation_id,
                          .error_code = (int32_t)err->code,
                          .text = field_of(err->text)};
    /* Applications expect the error for an overlong URI to quote it up to the limit, which takes a
     * long event. */
    if (request->command.channel.length > URI_MAX_LENGTH && clients_take_long_events(c))
        stage_long_event(c, &reply);
    else
        stage_event(c, &reply);
}

/* Returns true if the command has been answered, and false if it waits. */
static bool request_run(struct conductor *c, struct request *request)
{
    struct error err;
    request->awaits_close = false;
    int rc = dispatch_command(c, request, &err);
    if (rc < 0)
        refuse(c, request, &err);
    return rc != REQUEST_WAIT;
}

/* How many commands may wait in a client's lane. Removals get extra room: a client does not repeat
 * one that is refused, and the resource that stayed could hold its stream up for good. */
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
    const struct request_lane *lane = lanes_find(c, request->command.client_id);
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
    if (events_are_flooding(c))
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
    trace_client_record(c->trace, record.type, request->payload, length);
    if (!request_start(c, request, length))
        request_free(c, request);
    return true;
}

static bool resume_one(struct conductor *c)
{
    struct request_lane *lane = LIST_FIRST_OF(&c->intake.ready, struct request_lane, node);
    if (!lane)
        return false;
    struct request *request = LIST_FIRST_OF(&lane->requests, struct request, node);
    if (request_run(c, request))
        request_free(c, request);
    else
        request_park(c, request);
    return true;
}

int intake_do_work(struct conductor *c)
{
    if (c->now_ns >= lanes_next_deadline(c))
        lanes_on_socket_closed(c);
    int work = 0;
    for (int i = 0; i < c->config->capacities.client_commands && resume_one(c); i++, work++)
        transaction_commit(c);
    for (int i = 0; i < c->config->capacities.client_commands && take_from_ring(c); i++, work++)
        transaction_commit(c);
    return work;
}

void intake_tick(struct conductor *c)
{
    struct command_intake *intake = &c->intake;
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
