/* The threads of a running driver: each agent and each worker is a task. */
#include "world/world.h"

#include "driver/sender/sender.h"
#include "driver/workers.h"

#define FIRST_NAP_NS (20 * US)
#define MAX_FRUITLESS_CYCLES 1000

static struct agents *agents_of(const struct daemon *daemon)
{
    return &daemon->driver->agents;
}

static bool has_mail(const struct agents *agents, enum role role)
{
    if (role == ROLE_CONDUCTOR)
        return mailbox_unread(&agents->from_sender) + mailbox_unread(&agents->from_receiver) > 0;
    return mailbox_unread(role == ROLE_SENDER ? &agents->to_sender : &agents->to_receiver) > 0;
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
    if (node_is_running(node) && !node->uses_runners) {
        struct agent *agents = node->daemon->agents;
        for (struct agent *agent = agents; agent < agents + ROLE_COUNT; agent++) {
            if (agent->task != machine.running && agent->polls)
                stir_agent(agent);
            agent->missed_change = agent->task != machine.running;
        }
    }
    EACH_ACTOR (actor) {
        if (actor->node == node && actor->process.alive)
            task_poke(actor->task);
    }
}

static void poke_workers(const struct daemon *daemon)
{
    for (int i = 0; i < WORKER_COUNT; i++)
        task_poke(daemon->worker_tasks[i]);
}

static bool meets_doom(const struct agent *agent)
{
    const struct daemon *daemon = agent->daemon;
    const struct ring *ring = &daemon->node->cnc.ring;
    switch (daemon->doom) {
    case DOOM_COMMAND:
        return agent->role == ROLE_CONDUCTOR && ring_tail(ring) > ring_head(ring);
    case DOOM_MAIL:
        return has_mail(agents_of(daemon), agent->role);
    case DOOM_DATAGRAM:
        return handle_has_input(agent_poller(agents_of(daemon), agent->role));
    default:
        return daemon->doom == DOOM_ANY_CYCLE;
    }
}

static void before_cycle(struct agent *agent)
{
    struct daemon *daemon = agent->daemon;
    if (daemon->doom != DOOM_NONE && meets_doom(agent)) {
        daemon->doom = DOOM_NONE;
        daemon->process.steps_until_death = between(1, ONE_OF(int64_t, 300, 1000, 3000));
    }
    agent->task->interruptible = agent->task->must_not_hang = agent->is_in_cycle = true;
}

static void after_cycle(struct agent *agent, int work)
{
    struct daemon *daemon = agent->daemon;
    agent->task->interruptible = agent->task->must_not_hang = agent->is_in_cycle = false;
    if (work > 0) {
        audit_positions(daemon->node);
        node_stir(daemon->node);
    }
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        if (has_mail(agents_of(daemon), role))
            stir_agent(&daemon->agents[role]);
    }
    if (workers_queued(agents_of(daemon)->workers) > 0)
        poke_workers(daemon);
}

static bool is_stopping(const struct daemon *daemon)
{
    return daemon->node->stopping || driver_is_stopping(daemon->driver);
}

static void run_by_hand(struct agent *agent)
{
    struct agents *agents = agents_of(agent->daemon);
    int64_t nap_ns = FIRST_NAP_NS;
    os_waker_drain(agents->wakeups[agent->role]->waker);
    for (int fruitless = 0; !is_stopping(agent->daemon);) {
        if (agent->role == ROLE_SENDER && agent->stirred)
            sender_hurry(agents->sender);
        agent->stirred = agent->missed_change = false;
        before_cycle(agent);
        int work = agent_do_work(agents, agent->role, machine.now_ns);
        after_cycle(agent, work);

        int poller = agent_poller(agents, agent->role);
        int64_t deadline_ns = agent_next_deadline(agents, agent->role);
        fruitless = work > 0 || deadline_ns > machine.now_ns ? 0 : fruitless + 1;
        if (fruitless > MAX_FRUITLESS_CYCLES)
            machine_fail("spins on a deadline that has passed");
        bool must_poll = agent_must_poll(agents, agent->role);
        agent->polls = must_poll || agent->role != ROLE_RECEIVER;
        nap_ns = work > 0 ? FIRST_NAP_NS : min_i64(8 * nap_ns, world.longest_nap_ns);
        if (must_poll)
            deadline_ns = min_i64(deadline_ns, machine.now_ns + nap_ns);
        if (work > 0 || agent->stirred || (agent->polls && agent->missed_change))
            deadline_ns = machine.now_ns;
        /* Only a call from a successor rings that waker, since no agent says that it sleeps. */
        int handles[] = {
            poller, agent->role == ROLE_CONDUCTOR ? agents->wakeups[ROLE_CONDUCTOR]->waker : -1};
        task_wait(handles, 2, deadline_ns, true);
    }
}

static void run_by_runner(struct agent *agent)
{
    struct runner *runner = &agent->daemon->driver->runners[agent->role];
    while (!is_stopping(agent->daemon)) {
        int64_t start_ns = machine.now_ns;
        before_cycle(agent);
        after_cycle(agent, runner_cycle(runner));
        agent->task->interruptible = true;
        runner_idle(runner);
        agent->task->interruptible = false;
        /* A cycle takes time, in which others may run. */
        if (machine.now_ns == start_ns)
            task_sleep(start_ns);
    }
    runner_leave(runner);
}

static void run_agent(struct agent *agent)
{
    (agent->daemon->node->uses_runners ? run_by_runner : run_by_hand)(agent);
}

static void run_network_agent(void *argument)
{
    struct agent *agent = argument;
    run_agent(agent);
    agent->task = NULL;
    agent->daemon->helpers_running--;
}

static void run_worker(void *argument)
{
    struct daemon *daemon = argument;
    struct workers *workers = agents_of(daemon)->workers;
    while (!is_stopping(daemon)) {
        int64_t queued = (int64_t)workers_queued(workers);
        if (queued > 0) {
            workers_run_one(workers, (size_t)between(0, queued - 1));
            stir_agent(&daemon->agents[ROLE_CONDUCTOR]);
        }
        task_wait(NULL, 0, queued > 0 ? machine.now_ns : NEVER_NS, true);
    }
    for (int i = 0; i < WORKER_COUNT; i++) {
        if (daemon->worker_tasks[i] == machine.running)
            daemon->worker_tasks[i] = NULL;
    }
    daemon->helpers_running--;
}

static struct task *start_helper(struct daemon *daemon, const char *role, void (*run)(void *),
                                 void *argument)
{
    daemon->helpers_running++;
    return task_start(&daemon->process, phrase("%s%d", role, daemon->node->host->index), run,
                      argument);
}

static void start_helpers(struct daemon *daemon)
{
    const struct node *node = daemon->node;
    for (int i = 0; i < WORKER_COUNT; i++) {
        daemon->worker_tasks[i] = start_helper(daemon, "worker", run_worker, daemon);
        daemon->worker_tasks[i]->latency_ns = node->worker_latency_ns;
    }
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        struct agent *agent = &daemon->agents[role];
        *agent = (struct agent){.daemon = daemon, .role = role};
        if (role == ROLE_CONDUCTOR)
            agent->task = machine.running;
        else if (!node->uses_runners || daemon->driver->runners[role].roles)
            agent->task = start_helper(daemon, role == ROLE_SENDER ? "sender" : "receiver",
                                       run_network_agent, agent);
        if (agent->task)
            agent->task->latency_ns = node->agent_latencies_ns[role];
    }
}

void daemon_serve(struct daemon *daemon)
{
    start_helpers(daemon);
    daemon->is_serving = true;
    run_agent(&daemon->agents[ROLE_CONDUCTOR]);
    daemon->is_serving = false;

    driver_pause(daemon->driver);
    while (daemon->helpers_running > 0) {
        poke_workers(daemon);
        for (enum role role = 0; role < ROLE_COUNT; role++)
            task_poke(daemon->agents[role].task);
        task_sleep(machine.now_ns + 100 * US);
    }
}

bool node_is_between_cycles(const struct node *node)
{
    for (enum role role = 0; node_is_running(node) && role < ROLE_COUNT; role++) {
        if (node->daemon->agents[role].is_in_cycle)
            return false;
    }
    return node_is_running(node);
}

void node_stop(struct node *node)
{
    node->stopping = true;
    if (node_is_running(node))
        stir_agent(&node->daemon->agents[ROLE_CONDUCTOR]);
}

void node_stall(struct node *node, int64_t until_ns)
{
    for (enum role role = 0; role < ROLE_COUNT; role++)
        task_stall(node->daemon->agents[role].task, until_ns);
    for (int i = 0; i < WORKER_COUNT; i++)
        task_stall(node->daemon->worker_tasks[i], until_ns);
}
