/* The time of faults is a row of spells. Each lifts the last one's faults and picks its own. */
#include "search/search.h"

struct spell {
    struct plan *plan;
    int64_t end_ns;
};

static struct node *some_node(void)
{
    return &world.nodes[between(0, world.node_count - 1)];
}

/* Every link, or about half of them. */
static void afflict_links(void (*afflict)(struct link *link, double severity))
{
    double share = ONE_OF(double, 0.5, 1);
    double severity = ONE_OF(double, 0.02, 0.1, 0.4);
    EACH_NODE (from) {
        for (int to = 0; to < world.node_count; to++) {
            if (chance(share))
                afflict(&from->host->links[to], severity);
        }
    }
}

static void lose(struct link *link, double severity)
{
    link->loss = severity;
}

static void lose_bursts(struct link *link, double severity)
{
    link->burst_rate = severity / 8;
    link->burst_length = 30;
}

static void duplicate(struct link *link, double severity)
{
    link->duplication = severity;
    link->jitter_ns = ONE_OF(int64_t, US, 4 * link->delay_ns, 50 * MS);
}

static void reorder(struct link *link, double severity)
{
    link->reordering = severity;
    link->jitter_ns = ONE_OF(int64_t, 10 * US, 4 * link->delay_ns, 50 * MS);
}

static void delay(struct link *link, double severity)
{
    link->delay_ns += (int64_t)(severity * 200 * MS);
}

static void cut(struct link *link, double severity)
{
    (void)severity;
    link->cut = true;
}

static void swallow_long_datagrams(struct link *link, double severity)
{
    (void)severity;
    link->longest_datagram = 1300;
}

static struct actor *some_actor(void)
{
    return &world.actors[between(0, world.actor_count - 1)];
}

/* NULL if the one that chance picks is down, or is being taken over. */
static struct node *some_settled_node(void)
{
    struct node *node = some_node();
    return node_is_running(node) && node_daemon_count(node) == 1 ? node : NULL;
}

static void stall_agent(const struct spell *spell)
{
    const struct node *node = some_settled_node();
    if (node)
        task_stall(node->daemon->agents[between(0, ROLE_COUNT - 1)].task, spell->end_ns);
}

static void stall_workers(const struct spell *spell)
{
    const struct node *node = some_settled_node();
    for (int i = 0; node && i < WORKER_COUNT; i++)
        task_stall(node->daemon->worker_tasks[i], spell->end_ns);
}

static void stall_driver(const struct spell *spell)
{
    struct node *node = some_settled_node();
    if (node)
        node_stall(node, spell->end_ns);
}

static void stall_client(const struct spell *spell)
{
    struct actor *actor = some_actor();
    /* A client that stands still through a crowd's events is rightly lapped. */
    if (actor->process.alive && spell->plan->crowd_size == 0)
        task_stall(actor->task, spell->end_ns);
}

/* It keeps its client alive, so however long that goes on, the stream must wait for it. */
static void pause_reader(const struct spell *spell)
{
    struct plan *plan = spell->plan;
    struct actor *actor = some_actor();
    if (!actor->publishes) {
        plan->paused_until_ns = plan->end_ns + plan->image_timeout_ns + 2 * plan->tick_ns;
        actor->next_burst_ns = plan->paused_until_ns;
    }
}

static void renew_destination(const struct spell *spell)
{
    (void)spell;
    struct actor *actor = some_actor();
    /* Of a merged pair, the other destination carries the stream meanwhile. */
    bool is_spare = actor->destination_count == 2 && !actor->publishes;
    actor->renews_destination =
        is_spare || (actor->destination_count > 0 && !actor->flow->lossless);
}

static void reject_image(const struct spell *spell)
{
    if (spell->plan->harsh)
        some_actor()->rejects_image = true;
}

static void kill_driver(const struct spell *spell)
{
    struct node *node = some_settled_node();
    if (node && spell->plan->may_kill)
        node->daemon->doom = (enum doom)between(DOOM_ANY_CYCLE, DOOM_DATAGRAM);
}

static struct daemon *launch(const struct plan *plan, struct node *node, bool takes_over)
{
    NOTE("host%d starts a driver%s", node->host->index, takes_over ? " with --take-over" : "");
    struct daemon *daemon = node_launch(node, takes_over);
    daemon->expects_state = !plan->harsh;
    daemon->may_give_up = plan->harsh;
    return daemon;
}

static void take_over(const struct spell *spell)
{
    const struct plan *plan = spell->plan;
    struct node *node = some_settled_node();
    if (!node)
        return;
    struct daemon *old = node->daemon;
    struct daemon *successor = launch(plan, node, true);
    /* If the old one dies, the new one recovers, and a death then rightly ends in a cold start. */
    bool old_is_doomed = old->doom != DOOM_NONE || old->process.steps_until_death > 0;
    if (!plan->may_kill || (old_is_doomed && !plan->harsh) || chance(0.5))
        return;
    (chance(0.5) ? old : successor)->process.steps_until_death =
        between(1, ONE_OF(int64_t, 1000, 4000, 10000));
}

/* What a service manager does, whether or not it has been told of --take-over. */
static void restart_drivers(const struct plan *plan)
{
    EACH_NODE (node) {
        if (node_daemon_count(node) == 0)
            launch(plan, node, chance(0.5));
    }
}

static void refuse_sends(const struct spell *spell)
{
    (void)spell;
    some_node()->host->send_refusal = ONE_OF(double, 0.05, 0.3, 0.9);
}

static void refuse_offload(const struct spell *spell)
{
    (void)spell;
    world.errors_expected = true;
    some_node()->host->offload_refusal = ONE_OF(double, 0.1, 1);
}

static void fail_sends(const struct spell *spell)
{
    (void)spell;
    world.errors_expected = true;
    some_node()->host->send_failure = ONE_OF(double, 0.1, 1);
}

static void fill_storage(const struct spell *spell)
{
    (void)spell;
    world.errors_expected = true;
    some_node()->host->storage_full = true;
}

/* Little enough that logs must give back what they have cleaned. It lasts to the plan's end. */
static void shrink_storage(const struct spell *spell)
{
    (void)spell;
    struct computer *host = some_node()->host;
    world.errors_expected = true;
    /* The reserve that idle logs share shrinks with the file system. */
    host->has_logs_on_credit = true;
    if (host->storage_capacity > 100 * MIB)
        host->storage_capacity = host->storage_used + between(200, 600) * KIB;
}

static void fail_calls(const struct spell *spell)
{
    world.errors_expected = world.calls_may_fail = true;
    struct computer *host = some_node()->host;
    for (size_t i = 0; i < COUNT_OF(spell->plan->failing_calls); i++)
        host->failure_rates[spell->plan->failing_calls[i]] = ONE_OF(double, 0.1, 0.5, 1);
}

/* A successor whose calls block for too long is sent away. */
static void block_files(const struct spell *spell)
{
    world.calls_may_fail = true;
    some_node()->host->files_blocked_until_ns = spell->end_ns;
}

static void block_names(const struct spell *spell)
{
    some_node()->host->names_blocked_until_ns = spell->end_ns;
}

static void block_output(const struct spell *spell)
{
    some_node()->host->output_blocked_until_ns = spell->end_ns;
}

static void step_wall_clock(const struct spell *spell)
{
    (void)spell;
    some_node()->host->wall_offset_ns += ONE_OF(int64_t, -3600, 3600) * SECONDS;
}

static const struct fault {
    const char *name;
    double rate; /* Of the plans that have it. */
    void (*on_link)(struct link *link, double severity);
    void (*on_world)(const struct spell *spell);
} faults[] = {
    {"loss", 0.6, lose, NULL},
    {"bursts of loss", 0.4, lose_bursts, NULL},
    {"duplication", 0.4, duplicate, NULL},
    {"reordering", 0.4, reorder, NULL},
    {"delay", 0.2, delay, NULL},
    {"partition", 0.25, cut, NULL},
    {"a black hole for long datagrams", 0.1, swallow_long_datagrams, NULL},
    {"a stalled agent", 0.3, NULL, stall_agent},
    {"stalled workers", 0.1, NULL, stall_workers},
    {"a stopped driver", 0.1, NULL, stall_driver},
    {"a stalled client", 0.3, NULL, stall_client},
    {"a reader that stops polling", 0.1, NULL, pause_reader},
    {"a destination removed and added", 0.3, NULL, renew_destination},
    {"a rejected image", 0.15, NULL, reject_image},
    {"a killed driver", 0.35, NULL, kill_driver},
    {"a take-over", 0.35, NULL, take_over},
    {"scarce storage", 0.15, NULL, shrink_storage},
    {"refused sends", 0.3, NULL, refuse_sends},
    {"a refused offload", 0.1, NULL, refuse_offload},
    {"failed sends", 0.1, NULL, fail_sends},
    {"full storage", 0.1, NULL, fill_storage},
    {"failing calls", 0.3, NULL, fail_calls},
    {"a blocked file system", 0.1, NULL, block_files},
    {"look-ups that hang", 0.1, NULL, block_names},
    {"output that nobody reads", 0.3, NULL, block_output},
    {"a step of the wall clock", 0.05, NULL, step_wall_clock},
};
enum { FAULT_COUNT = sizeof faults / sizeof faults[0] };

static void lift_faults(const struct plan *plan)
{
    EACH_NODE (node) {
        struct computer *host = node->host;
        host->send_refusal = host->send_failure = host->offload_refusal = 0;
        host->storage_full = false;
        memset(host->failure_rates, 0, sizeof host->failure_rates);
        for (int to = 0; to < world.node_count; to++)
            host->links[to] =
                (struct link){.delay_ns = to == host->index ? 10 * US : plan->delay_ns,
                              .last_arrival_ns = host->links[to].last_arrival_ns};
    }
}

static bool drivers_are_settled(void)
{
    EACH_NODE (node) {
        if (!node_is_running(node) || node_daemon_count(node) != 1)
            return false;
    }
    return true;
}

static bool end_faults(const struct plan *plan)
{
    EACH_ACTOR (actor)
        actor->rejects_image = actor->renews_destination = false;
    EACH_NODE (node) {
        node->host->storage_capacity = 16384 * MIB;
        for (int i = 0; i < DAEMONS_PER_NODE; i++) {
            node->daemons[i].doom = DOOM_NONE;
            node->daemons[i].process.steps_until_death = 0;
        }
    }
    int64_t deadline_ns =
        machine.now_ns + (plan->harsh || world.calls_may_fail ? 10 * SECONDS : 500 * MS);
    while (!drivers_are_settled() && machine_run(machine.now_ns + 5 * MS)) {
        restart_drivers(plan);
        if (machine.now_ns > deadline_ns)
            machine_fail("some host is without a driver, or has two");
    }
    return !machine.failed;
}

/* Keeps datagrams on their way while a successor takes up its state. */
static void rush_publishers(const struct spell *spell)
{
    int64_t end_ns = min_i64(spell->end_ns, machine.now_ns + 15 * MS);
    while (!drivers_are_settled() && !machine.failed && machine.now_ns < end_ns) {
        EACH_ACTOR (actor) {
            if (actor->process.alive && actor->session &&
                actor->session->count < MAX_MESSAGES / 2) {
                actor->quota = max_i32(actor->quota, 1);
                actor->next_burst_ns = 0;
                task_poke(actor->task);
            }
        }
        machine_run(min_i64(machine.now_ns + between(1, 500 * US), end_ns));
    }
}

void plan_move(struct plan *plan)
{
    if (!plan->harsh || !chance(0.3))
        return;
    plan->moved = some_node();
    struct computer *host = plan->moved->host;
    host->named_ns = plan->start_ns + between(0, 4 * SECONDS);
    host->routed_ns = min_i64(host->named_ns + ONE_OF(int64_t, 0, 7, 7) * SECONDS, plan->end_ns);
    NOTE("host%d will move", host->index);
}

bool plan_run_faults(struct plan *plan)
{
    /* With every fault in every plan, the heavy ones would hide what the light ones find. */
    bool in_plan[FAULT_COUNT];
    for (int i = 0; i < FAULT_COUNT; i++)
        in_plan[i] = chance(faults[i].rate);
    bool rushes = chance(0.5);
    plan->failing_calls[0] = plan->failing_calls[1] = (enum call)between(0, CALL_COUNT - 1);
    if (chance(0.5))
        plan->failing_calls[1] = (enum call)between(0, CALL_COUNT - 1);
    /* Without storage there is no journal, and a step of the clock makes it look stale. */
    plan->may_kill = true;
    for (int i = 0; i < FAULT_COUNT && !plan->harsh; i++) {
        void (*fault)(const struct spell *) = in_plan[i] ? faults[i].on_world : NULL;
        if (fault == fill_storage || fault == shrink_storage || fault == step_wall_clock ||
            fault == fail_calls)
            plan->may_kill = false;
    }

    while (!machine.failed && machine.now_ns < plan->end_ns) {
        int64_t longest_ns = (plan->end_ns - plan->start_ns) / ONE_OF(int64_t, 2, 5, 20, 200);
        struct spell spell = {plan, min_i64(machine.now_ns + between(1, longest_ns), plan->end_ns)};
        NOTE("---- a spell of %.6f s ----", (double)(spell.end_ns - machine.now_ns) / 1e9);
        for (const struct fault *fault = faults; fault < faults + FAULT_COUNT; fault++) {
            if (!in_plan[fault - faults] || !chance(0.4))
                continue;
            NOTE("fault: %s", fault->name);
            if (fault->on_link)
                afflict_links(fault->on_link);
            else
                fault->on_world(&spell);
        }
        if (rushes)
            rush_publishers(&spell);
        machine_run(spell.end_ns);
        lift_faults(plan);
        restart_drivers(plan);
    }
    return end_faults(plan);
}
