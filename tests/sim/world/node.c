/* A driver's process: each agent and each worker is a task. */
#include "world/world.h"

#include "driver/sender/sender.h"
#include "driver/services/workers.h"

#include <stdarg.h>
#include <stdio.h>

#define FIRST_NAP_NS (20 * US)
#define MAX_FRUITLESS_CYCLES 1000

void node_set(struct node *node, const char *name, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    node->settings[node->setting_count].name = name;
    vsnprintf(node->settings[node->setting_count++].value, sizeof node->settings[0].value, format,
              args);
    va_end(args);
}

static struct agents *agents_of(const struct node *node)
{
    return &node->driver->agents;
}

static bool has_mail(const struct agents *agents, enum role role)
{
    if (role == ROLE_CONDUCTOR)
        return !queue_is_empty(&agents->from_sender.queue) ||
               !queue_is_empty(&agents->from_receiver.queue);
    return !queue_is_empty(role == ROLE_SENDER ? &agents->to_sender.queue
                                               : &agents->to_receiver.queue);
}

static void stir_agent(struct agent *agent)
{
    agent->stirred = true;
    task_poke(agent->task);
}

/* The conductor and the sender always poll, as they do for stock clients. A receiver that says that
 * it need not is left asleep, so that a false claim stalls a stream. */
void node_stir(struct node *node)
{
    if (!node_is_running(node))
        return;
    for (enum role role = 0; role < ROLE_COUNT && !node->uses_runners; role++) {
        if (node->agents[role].task != machine.running &&
            (role != ROLE_RECEIVER || agent_must_poll(agents_of(node), role)))
            stir_agent(&node->agents[role]);
    }
    EACH_ACTOR (actor) {
        if (actor->node == node && actor->process.alive)
            task_poke(actor->task);
    }
}

static void poke_workers(const struct node *node)
{
    for (int i = 0; i < WORKER_COUNT; i++)
        task_poke(node->worker_tasks[i]);
}

static void after_cycle(struct node *node, int work)
{
    if (work > 0) {
        audit_positions(node);
        node_stir(node);
    }
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        if (has_mail(agents_of(node), role))
            stir_agent(&node->agents[role]);
    }
    if (workers_queued(agents_of(node)->workers) > 0)
        poke_workers(node);
}

static void run_by_hand(struct agent *agent)
{
    struct node *node = agent->node;
    struct agents *agents = agents_of(node);
    int poller = agent_poller(agents, agent->role);
    int64_t nap_ns = FIRST_NAP_NS;
    for (int fruitless = 0; !node->stopping;) {
        if (agent->role == ROLE_SENDER && agent->stirred)
            sender_hurry(agents->sender);
        agent->stirred = false;
        int work = agent_do_work(agents, agent->role, machine.now_ns);
        after_cycle(node, work);

        int64_t deadline_ns = agent_next_deadline(agents, agent->role);
        fruitless = work > 0 || deadline_ns > machine.now_ns ? 0 : fruitless + 1;
        if (fruitless > MAX_FRUITLESS_CYCLES)
            machine_fail("spins on a deadline that has passed");
        nap_ns = work > 0 ? FIRST_NAP_NS : min_i64(8 * nap_ns, world.longest_nap_ns);
        if (agent_must_poll(agents, agent->role))
            deadline_ns = min_i64(deadline_ns, machine.now_ns + nap_ns);
        task_wait(&poller, 1, work > 0 || agent->stirred ? machine.now_ns : deadline_ns, true);
    }
}

static void run_by_runner(struct agent *agent)
{
    struct node *node = agent->node;
    struct runner *runner = &node->driver->runners[agent->role];
    while (!node->stopping) {
        int64_t start_ns = machine.now_ns;
        after_cycle(node, runner_cycle(runner));
        runner_idle(runner);
        /* A cycle takes time, in which others may run. */
        if (machine.now_ns == start_ns)
            task_sleep(start_ns);
    }
}

static void run_agent(struct agent *agent)
{
    (agent->node->uses_runners ? run_by_runner : run_by_hand)(agent);
}

static void run_network_agent(void *argument)
{
    struct agent *agent = argument;
    run_agent(agent);
    agent->node->helpers_running--;
}

static void run_worker(void *argument)
{
    struct node *node = argument;
    struct workers *workers = agents_of(node)->workers;
    while (!node->stopping) {
        int64_t queued = (int64_t)workers_queued(workers);
        if (queued > 0) {
            workers_run_one(workers, (size_t)between(0, queued - 1));
            stir_agent(&node->agents[ROLE_CONDUCTOR]);
        }
        task_wait(NULL, 0, queued > 0 ? machine.now_ns : NEVER_NS, true);
    }
    node->helpers_running--;
}

static struct task *start_task(struct node *node, const char *role, void (*run)(void *),
                               void *argument)
{
    return task_start(&node->process, phrase("%s%d", role, node->host->index), run, argument);
}

static void start_helpers(struct node *node)
{
    node->helpers_running = WORKER_COUNT;
    for (int i = 0; i < WORKER_COUNT; i++) {
        node->worker_tasks[i] = start_task(node, "worker", run_worker, node);
        node->worker_tasks[i]->latency_ns = node->worker_latency_ns;
    }
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        struct agent *agent = &node->agents[role];
        agent->node = node;
        agent->role = role;
        if (role != ROLE_CONDUCTOR) {
            agent->task = NULL;
            if (node->uses_runners && !node->driver->runners[role].roles)
                continue;
            const char *name = role == ROLE_SENDER ? "sender" : "receiver";
            agent->task = start_task(node, name, run_network_agent, agent);
            node->helpers_running++;
        }
        agent->task->latency_ns = agent->latency_ns;
    }
}

static void on_error(void *node, const char *text)
{
    (void)node;
    if (!world.errors_expected || (!world.garbage_expected && strstr(text, "is damaged")))
        machine_fail("logs the error: %s", text);
}

static void on_log(void *node, const char *text)
{
    (void)node;
    NOTE("prints: %s", text);
}

/* Nothing has been sent yet, so a queue can be made to use only its first slots. */
static void shrink_mailboxes(struct agents *agents, size_t capacity)
{
    agents->to_sender.queue.capacity = capacity;
    agents->to_receiver.queue.capacity = capacity;
    agents->from_sender.queue.capacity = capacity;
    agents->from_receiver.queue.capacity = capacity;
}

static void open_driver(struct node *node)
{
    struct error err;
    config_init(&node->config, on_error, node);
    for (int i = 0; i < node->setting_count; i++) {
        const char *name = node->settings[i].name;
        NOTE("%s=%s", name, node->settings[i].value);
        if (config_set(&node->config, name, node->settings[i].value, "the plan", &err) < 0)
            machine_fail("%s", err.text);
    }
    struct host_params params = {.config = &node->config,
                                 .hooks = {.error = {on_error, node}, .log = {on_log, node}},
                                 .has_manual_workers = true};
    if (config_finish(&node->config, &err) < 0 || !(node->driver = host_open(&params, &err)))
        machine_fail("does not start: %s", err.text);
    if (node->mailbox_capacity > 0)
        shrink_mailboxes(agents_of(node), node->mailbox_capacity);
}

static void run_driver(void *argument)
{
    struct node *node = argument;
    open_driver(node);
    audit_start(node);
    start_helpers(node);
    node->ready = true;
    run_agent(&node->agents[ROLE_CONDUCTOR]);

    host_stop(node->driver);
    while (node->helpers_running > 0) {
        poke_workers(node);
        task_sleep(machine.now_ns + MS);
    }
    host_close(node->driver);
    config_free(&node->config);
    process_exit(&node->process);
}

void node_start(struct node *node)
{
    node->ready = node->stopping = false;
    node->cold_starts++;
    memset(node->watermarks, 0, sizeof node->watermarks);
    process_start(&node->process, node->host);
    node->agents[ROLE_CONDUCTOR].task = start_task(node, "conductor", run_driver, node);
}

void node_stop(struct node *node)
{
    node->ready = false;
    node->stopping = true;
    for (enum role role = 0; role < ROLE_COUNT; role++)
        stir_agent(&node->agents[role]);
}

void node_doom(struct node *node)
{
    node->process.calls_until_death = between(1, 30);
}

void node_stall(struct node *node, int64_t until_ns)
{
    for (enum role role = 0; role < ROLE_COUNT; role++)
        task_stall(node->agents[role].task, until_ns);
    for (int i = 0; i < WORKER_COUNT; i++)
        task_stall(node->worker_tasks[i], until_ns);
}
