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

static struct actor *some_actor(void)
{
    return &world.actors[between(0, world.actor_count - 1)];
}

static void stall_agent(const struct spell *spell)
{
    const struct node *node = some_node();
    task_stall(node->agents[between(0, ROLE_COUNT - 1)].task, spell->end_ns);
}

static void stall_workers(const struct spell *spell)
{
    const struct node *node = some_node();
    for (int i = 0; i < WORKER_COUNT; i++)
        task_stall(node->worker_tasks[i], spell->end_ns);
}

static void stall_driver(const struct spell *spell)
{
    node_stall(some_node(), spell->end_ns);
}

static void stall_client(const struct spell *spell)
{
    struct actor *actor = some_actor();
    if (actor->process.alive)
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
    if (!spell->plan->harsh || spell->plan->driver_deaths == 2)
        return;
    spell->plan->driver_deaths++;
    node_doom(some_node());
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
    if (host->storage_capacity > 100 * MIB)
        host->storage_capacity = host->storage_used + between(200, 600) * KIB;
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
    {"a stalled agent", 0.3, NULL, stall_agent},
    {"stalled workers", 0.1, NULL, stall_workers},
    {"a stopped driver", 0.1, NULL, stall_driver},
    {"a stalled client", 0.3, NULL, stall_client},
    {"a reader that stops polling", 0.1, NULL, pause_reader},
    {"a destination removed and added", 0.3, NULL, renew_destination},
    {"a rejected image", 0.15, NULL, reject_image},
    {"a killed driver", 0.25, NULL, kill_driver},
    {"scarce storage", 0.15, NULL, shrink_storage},
    {"refused sends", 0.3, NULL, refuse_sends},
    {"a refused offload", 0.1, NULL, refuse_offload},
    {"failed sends", 0.1, NULL, fail_sends},
    {"full storage", 0.1, NULL, fill_storage},
    {"a step of the wall clock", 0.05, NULL, step_wall_clock},
};
enum { FAULT_COUNT = sizeof faults / sizeof faults[0] };

static void lift_faults(const struct plan *plan)
{
    EACH_NODE (node) {
        struct computer *host = node->host;
        host->send_refusal = host->send_failure = host->offload_refusal = 0;
        host->storage_full = false;
        node->process.calls_until_death = 0;
        if (!node->process.alive) {
            host->storage_capacity = 16384 * MIB;
            node_start(node);
        }
        for (int to = 0; to < world.node_count; to++)
            host->links[to] =
                (struct link){.delay_ns = to == host->index ? 10 * US : plan->delay_ns,
                              .last_arrival_ns = host->links[to].last_arrival_ns};
    }
}

bool plan_run_faults(struct plan *plan)
{
    /* With every fault in every plan, the heavy ones would hide what the light ones find. */
    bool in_plan[FAULT_COUNT];
    for (int i = 0; i < FAULT_COUNT; i++)
        in_plan[i] = chance(faults[i].rate);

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
        machine_run(spell.end_ns);
        lift_faults(plan);
        world_await_drivers();
    }
    EACH_NODE (node)
        node->host->storage_capacity = 16384 * MIB;
    EACH_ACTOR (actor)
        actor->rejects_image = actor->renews_destination = false;
    return !machine.failed;
}
