#include "driver/conductor/conductor.h"

#include "driver/conductor/commands/intake.h"
#include "driver/conductor/commands/orders.h"
#include "driver/conductor/core/event_queue.h"
#include "driver/conductor/core/report.h"
#include "driver/conductor/departures.h"
#include "driver/conductor/endpoints/overflows.h"
#include "driver/conductor/feedback.h"
#include "driver/conductor/images/images.h"
#include "driver/conductor/publications/limits.h"
#include "driver/conductor/publications/publications.h"
#include "driver/conductor/restore.h"
#include "driver/conductor/storage/storage.h"
#include "driver/conductor/teardown.h"
#include "driver/conductor/transactions/lanes.h"
#include "driver/conductor/transactions/transaction.h"
#include "driver/names/names.h"
#include "os/clock.h"
#include "shm/findings.h"

/* Clients compare the driver's heartbeat with the wall clock. It is refreshed this often so that a
 * step of that clock does not make the driver look dead until the next tick. */
#define HEARTBEAT_INTERVAL_NS MILLISECOND_NS

static void on_names_error(void *context, const struct error *err)
{
    report_error(context, err);
}

static struct conductor *conductor_new(const struct conductor_params *params)
{
    struct conductor *c = NEW(struct conductor);
    c->params = *params;
    c->config = params->context->config;
    c->trace = params->context->trace;
    c->cnc = params->cnc;
    c->intake.stalled_head = -1;
    c->random.state = random_mix(params->context->seed);
    c->next_session_id = random_i32(&c->random);
    c->next_receiver_id = (int64_t)(random_next(&c->random) >> 2) + 1;
    os_socket_limits(&c->socket_limits);
    error_log_open(&c->error_log, c->cnc->error_log, c->cnc->lengths.error_log_length);
    struct journal_file_params file = {.directory = params->directory,
                                       .page_length = (size_t)c->cnc->lengths.page_size,
                                       .slack_length =
                                           (size_t)c->config->capacities.journal_slack_length};
    journal_init(&c->journal, &file, c->cnc->header->start_time_ms);
    if (c->config->security_mode >= SECURITY_SEND)
        journal_require_always(&c->journal, JOURNAL_FEATURE_SENDS_SEALED);
    if (c->config->security_mode >= SECURITY_REQUIRE)
        journal_require_always(&c->journal, JOURNAL_FEATURE_REQUIRES_SEALED);
    return c;
}

struct conductor *conductor_open(const struct conductor_params *params,
                                 struct inherited_state *inherited, struct error *err)
{
    struct conductor *c = conductor_new(params);
    if (!inherited || restore_sockets(c, inherited, err) == 0)
        return c;
    conductor_detach(c);
    return NULL;
}

int conductor_start(struct conductor *c, struct inherited_state *inherited, int64_t now_ns,
                    struct error *err)
{
    c->now_ns = c->last_tick_ns = c->heartbeat_ns = now_ns;
    c->tick_ns = saturating_add(now_ns, c->config->timer_interval_ns);
    struct names_params names = {
        .config = c->config,
        .counters = c->params.counters,
        .workers = c->params.workers,
        .trace = c->params.context->trace,
        .security = c->params.context->security,
        .keyring = c->params.context->keyring,
        .findings = c->params.context->findings ? &c->params.context->findings->conductor : NULL,
        .on_error = on_names_error,
        .context = c,
        .adopts_counters = inherited != NULL,
        .adopts_socket = inherited && inherited_has_socket(inherited, SOCKET_GOSSIP, 0)};
    if (names.adopts_socket)
        names.socket = inherited_take_socket(inherited, SOCKET_GOSSIP, 0);
    if (names_open(&c->names, &names, now_ns, err) < 0) {
        c->names = NULL;
        return -1;
    }
    if (inherited) {
        cnc_set_heartbeat(c->cnc, os_epoch_ms());
        restore_resources(c, inherited);
    }
    transaction_checkpoint(c);
    transaction_commit(c);
    orders_open(c);
    if (inherited)
        restore_start_timers(c, os_monotonic_ns());
    return 0;
}

static void tick(struct conductor *c)
{
    departures_tick(c);
    publications_tick(c);
    images_tick(c);
    overflows_tick(c);
    intake_tick(c);
    transaction_commit(c);
    if (!journal_file_is_open(&c->journal.file))
        transaction_checkpoint(c);
    if (!c->orders.mapping.bytes)
        orders_open(c);
    c->last_tick_ns = c->now_ns;
    c->tick_ns = saturating_add(c->now_ns, c->config->timer_interval_ns);
}

static bool has_staged_mail(const struct conductor *c)
{
    return mailbox_has_staged(c->params.context->to_sender) ||
           mailbox_has_staged(c->params.context->to_receiver);
}

/* Does all the work of a cycle except for commands and timers. */
static int carry_on(struct conductor *c, int64_t now_ns)
{
    c->now_ns = now_ns;
    if (now_ns - c->heartbeat_ns >= HEARTBEAT_INTERVAL_NS || now_ns >= c->tick_ns) {
        c->heartbeat_ns = now_ns;
        cnc_set_heartbeat(c->cnc, os_epoch_ms());
    }

    int work = feedback_do_work(c);
    work += workers_poll(c->params.workers);
    work += names_do_work(c->names, now_ns);
    work += storage_retry(c);
    work += limits_do_work(c);
    if (work > 0 || has_staged_mail(c) || journal_has_changes(&c->journal) ||
        now_ns >= event_queue_next_deadline(&c->transaction.events))
        transaction_commit(c);
    return work;
}

int conductor_do_work(struct conductor *c, int64_t now_ns)
{
    if (UNLIKELY(c->storage.is_paused)) {
        log_files_resume(c);
        /* The successor that gave up may have put a file of its own in the place of ours. */
        orders_open(c);
    }
    int work = carry_on(c, now_ns);
    work += intake_do_work(c);
    work += orders_do_work(c);
    if (now_ns >= c->tick_ns)
        tick(c);
    return work;
}

int64_t conductor_next_deadline(const struct conductor *c)
{
    int64_t deadline_ns =
        min_i64(c->tick_ns, min_i64(names_next_deadline(c->names), lanes_next_deadline(c)));
    deadline_ns = min_i64(deadline_ns, event_queue_next_deadline(&c->transaction.events));
    return c->storage.starved.count > 0 ? min_i64(deadline_ns, c->storage.retry_ns) : deadline_ns;
}

bool conductor_must_poll(const struct conductor *c)
{
    return c->backlog_count > 0 || has_staged_mail(c) || c->intake.ready.count > 0;
}

void conductor_close(struct conductor *c)
{
    const struct cnc *cnc = c->cnc;
    report_history(c, (struct history_entry){.kind = HISTORY_STOPPED}, "");
    teardown(c, TEARDOWN_DESTROY);
    cnc_set_heartbeat(cnc, CNC_HEARTBEAT_CLOSED);
}

bool conductor_settle(struct conductor *c, int64_t now_ns)
{
    const struct driver_context *context = c->params.context;
    log_files_pause(c);
    carry_on(c, now_ns);
    return workers_pending(c->params.workers) > 0 || c->closing_socket_count > 0 ||
           mailbox_unread(context->to_sender) > 0 || mailbox_unread(context->to_receiver) > 0 ||
           mailbox_unread(context->from_sender) > 0 || mailbox_unread(context->from_receiver) > 0;
}

void conductor_fill_payload(struct conductor *c, struct hand_over_payload *payload)
{
    /* Many logs may be waiting to be made or deleted. Without a heartbeat meanwhile, the successor
     * would take this driver for a hung one. */
    while (workers_pending(c->params.workers) > 0) {
        cnc_set_heartbeat(c->cnc, os_epoch_ms());
        workers_drain_step(c->params.workers);
        transaction_commit(c);
    }
    cnc_set_heartbeat(c->cnc, os_epoch_ms());
    restore_fill_payload(c, payload);
}

void conductor_detach(struct conductor *c)
{
    teardown(c, TEARDOWN_DETACH);
}
