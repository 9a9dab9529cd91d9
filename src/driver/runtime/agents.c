#include "driver/runtime/agents.h"

#include "driver/conductor/conductor.h"
#include "driver/mail.h"
#include "driver/receiver/receiver.h"
#include "driver/sender/sender.h"
#include "driver/takeover/journal/inherited_state.h"
#include "driver/workers.h"
#include "net/sealed/keyring.h"
#include "os/clock.h"
#include "os/poller.h"
#include "os/process.h"
#include "os/socket.h"
#include "security/security.h"

#define DROPPED_LINES_LABEL "Lines of output dropped"

/* A stream that is never answered stops waking the sender after this many hints. */
enum { MAX_UNANSWERED_HINTS = 8 };

enum role agents_leader(enum threading_mode mode, enum role role)
{
    if (mode == THREADING_DEDICATED)
        return role;
    return mode == THREADING_SHARED_NETWORK && role != ROLE_CONDUCTOR ? ROLE_SENDER
                                                                      : ROLE_CONDUCTOR;
}

const char *agents_mode_name(enum threading_mode mode)
{
    static const char *const names[] = {"DEDICATED", "SHARED_NETWORK", "SHARED", "INVOKER"};
    return names[mode];
}

/* ---- What the conductor and the workers call. ---- */

static void on_error(void *user, int code, const char *text)
{
    const struct hooks *hooks = ((struct agents *)user)->params.hooks;
    (void)code;
    hooks_log(hooks, "error: %s", text);
    hook_call(&hooks->error, text);
}

static void on_warning(void *user, const char *text)
{
    hooks_log(((struct agents *)user)->params.hooks, "warning: %s", text);
}

static void on_terminate(void *user)
{
    const struct agents_params *params = &((struct agents *)user)->params;
    params->on_terminate(params->context);
}

static void on_client(void *user, int64_t client_id, bool is_attached)
{
    struct agents *agents = user;
    struct bell *bell = agents->context.bell;
    if (is_attached && !bell_is_registered(bell, client_id))
        ARRAY_PUSH(&agents->stock_client_ids, client_id);
    if (!is_attached) {
        bell_forget_client(bell, client_id);
        ARRAY_EACH (int64_t, id, &agents->stock_client_ids) {
            if (*id == client_id) {
                ARRAY_SWAP_REMOVE(&agents->stock_client_ids, id);
                break;
            }
        }
    }
    bool has_any = agents->stock_client_ids.count > 0;
    if (atomic_exchange(&agents->has_stock_clients, has_any) != has_any)
        wakeup_ring(agents->wakeups[ROLE_SENDER]);
}

static void on_worker_start(void *user)
{
    hook_call(&((struct agents *)user)->params.hooks->thread_start, "worker");
}

/* ---- Opening and closing. ---- */

static void open_counters(struct agents *agents)
{
    const struct counters *counters = &agents->params.directory->cnc.counters;
    counter_pool_open(&agents->counters, counters,
                      agents->params.config->counter_reuse_timeout_ns / MILLISECOND_NS);
    for (int32_t id = 0; id < SYSTEM_COUNTER_COUNT; id++)
        agents->system_counters[id] = counters_value(counters, id);
}

static int allocate_system_counters(struct agents *agents, struct error *err)
{
    const struct config *config = agents->params.config;
    const struct directory *directory = agents->params.directory;
    struct system_counter_params params = {
        .threading_mode = agents_mode_name(config->threading_mode),
        .resolver_name = config->resolver_name,
        .conductor_threshold_ns = config->conductor_cycle_threshold_ns,
        .sender_threshold_ns = config->sender_cycle_threshold_ns,
        .receiver_threshold_ns = config->receiver_cycle_threshold_ns,
        .resolver_threshold_ns = config->resolver_threshold_ns,
    };
    if (system_counters_allocate(&agents->counters, &params, err) < 0)
        return -1;

    /* The conductor adds each log that it maps. */
    counter_set(agents->system_counters[SYSTEM_BYTES_MAPPED],
                (int64_t)(directory->cnc_file.length + directory->loss_report.length));
    return 0;
}

static int open_mailboxes(struct agents *agents, struct error *err)
{
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        enum role leader = agents_leader(agents->params.config->threading_mode, role);
        agents->wakeups[role] = &agents->own_wakeups[leader];
        if (role == leader && (agents->own_wakeups[role].waker = os_waker_open(err)) < 0)
            return -1;
    }
    _Atomic int64_t **counters = agents->system_counters;
    size_t capacity = (size_t)agents->params.config->capacities.mailbox_slots;
    mailbox_init(&agents->to_sender, sizeof(struct sender_mail), capacity,
                 agents->wakeups[ROLE_SENDER], counters[SYSTEM_SENDER_PROXY_FAILS]);
    mailbox_init(&agents->to_receiver, sizeof(struct receiver_mail), capacity,
                 agents->wakeups[ROLE_RECEIVER], counters[SYSTEM_RECEIVER_PROXY_FAILS]);
    mailbox_init(&agents->from_sender, sizeof(struct conductor_mail), capacity,
                 agents->wakeups[ROLE_CONDUCTOR], counters[SYSTEM_CONDUCTOR_PROXY_FAILS]);
    mailbox_init(&agents->from_receiver, sizeof(struct conductor_mail), capacity,
                 agents->wakeups[ROLE_CONDUCTOR], counters[SYSTEM_CONDUCTOR_PROXY_FAILS]);
    return 0;
}

static int open_trace(struct agents *agents, struct error *err)
{
    const struct config *config = agents->params.config;
    struct trace_params params = {
        .events = config->event_log,
        .disabled_events = config->event_log_disable,
        .path = config->event_log_filename,
        .max_file_length = config->event_log_max_length,
        .cpus = agents->params.worker_cpus,
        .warn = on_warning,
        .context = agents,
    };
    return trace_open(&agents->trace, &params, err);
}

static void fill_context(struct agents *agents)
{
    const struct config *config = agents->params.config;
    struct directory *directory = agents->params.directory;
    struct os_offloads offloads = {0};
    if (config->udp_gso || config->udp_gro)
        os_socket_probe(&offloads);
    agents->context = (struct driver_context){
        .config = config,
        .trace = &agents->trace,
        .security = agents->security,
        .keyring = agents->keyring,
        .bell = &directory->bell,
        .system_counters = agents->system_counters,
        .segmentation_offload = config->udp_gso && offloads.segmentation,
        .receive_offload = config->udp_gro && offloads.gro,
        .to_sender = &agents->to_sender,
        .to_receiver = &agents->to_receiver,
        .from_sender = &agents->from_sender,
        .from_receiver = &agents->from_receiver,
        .loss_report = directory->loss_report.bytes,
        .loss_report_length = directory->loss_report.length,
        .findings = (struct findings_file *)directory->findings.bytes,
        .peers = directory->displays.peers,
        .history = directory->displays.history,
        .seed = os_random_seed(),
    };
}

static struct conductor *open_conductor(struct agents *agents, struct inherited_state *inherited,
                                        struct error *err)
{
    agents->workers = workers_new(&(struct workers_params){
        .wakeup = agents->wakeups[ROLE_CONDUCTOR],
        .cpus = agents->params.worker_cpus,
        .thread_factory = {agents->params.config->thread_factory,
                           agents->params.config->thread_factory_args},
        .is_manual = agents->params.has_manual_workers,
        .on_thread_start = on_worker_start,
        .context = agents,
    });
    struct conductor_params params = {
        .context = &agents->context,
        .directory = agents->params.directory->path,
        .cnc = &agents->params.directory->cnc,
        .counters = &agents->counters,
        .workers = agents->workers,
        .on_error = on_error,
        .on_warning = on_warning,
        .on_terminate = on_terminate,
        .on_client = on_client,
        .user = agents,
    };
    return conductor_open(&params, inherited, err);
}

static int open_keyring(struct agents *agents, const struct inherited_state *inherited,
                        struct error *err)
{
    if (!agents->security)
        return 0;
    agents->keyring = keyring_open(inherited ? &inherited->session_keys : &(struct bytes){0}, err);
    return agents->keyring ? 0 : -1;
}

int agents_open(struct agents *agents, const struct agents_params *params,
                struct inherited_state *inherited, struct error *err)
{
    agents->params = *params;
    for (enum role role = 0; role < ROLE_COUNT; role++)
        agents->own_wakeups[role].waker = -1;
    open_counters(agents);
    if (security_open(&agents->security, params->config, params->directory->path, err) < 0 ||
        open_keyring(agents, inherited, err) < 0 || open_trace(agents, err) < 0 ||
        open_mailboxes(agents, err) < 0)
        return -1;
    fill_context(agents);
    agents->sender = sender_open(&agents->context, err);
    if (agents->sender)
        agents->receiver = receiver_open(&agents->context, err);
    if (agents->receiver)
        agents->conductor = open_conductor(agents, inherited, err);
    return agents->conductor ? 0 : -1;
}

int agents_start(struct agents *agents, struct inherited_state *inherited, struct error *err)
{
    /* A successor cannot turn back by now, so a failure to mark must not end it. */
    if (directory_mark_sealed(agents->params.directory,
                              agents->params.config->security_mode >= SECURITY_SEND, err) < 0)
        on_warning(agents, err->text);
    agents->is_in_charge =
        allocate_system_counters(agents, err) == 0 &&
        conductor_start(agents->conductor, inherited, os_monotonic_ns(), err) == 0;
    return agents->is_in_charge ? 0 : -1;
}

void agents_close(struct agents *agents)
{
    if (!agents->params.config)
        return;
    if (agents->sender)
        sender_close(agents->sender);
    if (agents->receiver)
        receiver_close(agents->receiver);
    if (agents->is_in_charge)
        conductor_close(agents->conductor);
    else if (agents->conductor)
        conductor_detach(agents->conductor);
    workers_close(agents->workers);
    mailbox_free(&agents->to_sender);
    mailbox_free(&agents->to_receiver);
    mailbox_free(&agents->from_sender);
    mailbox_free(&agents->from_receiver);
    for (enum role role = 0; role < ROLE_COUNT; role++)
        os_close(agents->own_wakeups[role].waker);
    counter_pool_close(&agents->counters);
    trace_close(&agents->trace);
    keyring_close(agents->keyring);
    security_close(agents->security);
    ARRAY_FREE(&agents->stock_client_ids);
    memset(agents, 0, sizeof *agents);
}

/* ---- One interface. ---- */

/* The counter is made only when a line is first dropped, so that a healthy driver shows the same
 * counters as a stock one. */
static void show_dropped_lines(struct agents *agents)
{
    int64_t count =
        spool_dropped_count(agents->params.hooks->spool) + spool_dropped_count(agents->trace.spool);
    if (count == 0)
        return;
    if (!agents->dropped_lines) {
        static const struct counter_params params = {.type_id = COUNTER_TYPE_DROPPED_LINES,
                                                     .owner_id = COUNTER_NO_OWNER,
                                                     .label = DROPPED_LINES_LABEL,
                                                     .label_length =
                                                         sizeof DROPPED_LINES_LABEL - 1};
        struct error ignored;
        int32_t id = counter_pool_allocate(&agents->counters, &params, os_epoch_ms(), &ignored);
        if (id < 0)
            return;
        agents->dropped_lines = counters_value(&agents->params.directory->cnc.counters, id);
    }
    counter_set(agents->dropped_lines, count);
}

int agent_do_work(struct agents *agents, enum role role, int64_t now_ns)
{
    if (role == ROLE_SENDER)
        return sender_do_work(agents->sender, now_ns);
    if (role == ROLE_RECEIVER)
        return receiver_do_work(agents->receiver, now_ns);
    show_dropped_lines(agents);
    if (agents->security)
        sealing_counters_show(&agents->sealing_counters, agents->security, &agents->counters,
                              now_ns);
    return conductor_do_work(agents->conductor, now_ns);
}

int64_t agent_next_deadline(const struct agents *agents, enum role role)
{
    if (role == ROLE_SENDER)
        return sender_next_deadline(agents->sender);
    if (role == ROLE_RECEIVER)
        return receiver_next_deadline(agents->receiver);
    return conductor_next_deadline(agents->conductor);
}

bool agent_must_poll(const struct agents *agents, enum role role)
{
    if (role == ROLE_SENDER)
        return sender_must_poll(agents->sender);
    if (role == ROLE_RECEIVER)
        return receiver_must_poll(agents->receiver);
    return conductor_must_poll(agents->conductor);
}

int agent_poller(const struct agents *agents, enum role role)
{
    if (role == ROLE_SENDER)
        return sender_poller(agents->sender);
    return role == ROLE_RECEIVER ? receiver_poller(agents->receiver) : -1;
}

int64_t agent_last_data_ns(const struct agents *agents, enum role role)
{
    if (role == ROLE_SENDER)
        return sender_last_data_ns(agents->sender);
    return role == ROLE_RECEIVER ? receiver_last_data_ns(agents->receiver) : 0;
}

void agents_expect_answer(struct agents *agents)
{
    if (atomic_load_explicit(&agents->has_stock_clients, memory_order_relaxed) &&
        atomic_load(&agents->unanswered_hints) < MAX_UNANSWERED_HINTS) {
        atomic_fetch_add(&agents->unanswered_hints, 1);
        wakeup_ring(agents->wakeups[ROLE_SENDER]);
    }
}
