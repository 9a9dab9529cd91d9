#include "search/search.h"

#include "world/sealing.h"

#define PROBE_INTERVAL_NS (200 * MS)

static int64_t probe_start_ns;

static bool is_live_reader(const struct actor *actor)
{
    return actor->process.alive && !actor->publishes;
}

static const char *reader_is_behind(void)
{
    EACH_ACTOR (actor) {
        if (!is_live_reader(actor) || !actor->flow->lossless || actor->untethered)
            continue;
        for (const struct view *view = actor->views; view < actor->views + MAX_VIEWS; view++) {
            const struct message *owed = view->image ? view_owed(view) : NULL;
            if (owed && !view->session->revoked)
                return phrase("%s is at %ld in session %d, and lacks the message at %ld",
                              actor->task->name, skua_image_position(view->image),
                              view->session->id, owed->start_position);
        }
    }
    return NULL;
}

static bool can_connect(const struct flow *flow)
{
    EACH_ACTOR (actor) {
        if (actor->flow == flow && is_live_reader(actor) &&
            (flow->self_connecting || !actor->spies))
            return true;
    }
    return false;
}

static bool has_heard(const struct actor *reader, const struct session *session)
{
    for (const struct view *view = reader->views; view < reader->views + MAX_VIEWS; view++) {
        if (view->image && view->session == session && view->last_offered_ns >= probe_start_ns)
            return true;
    }
    return false;
}

static const char *pair_is_apart(void)
{
    EACH_ACTOR (publisher) {
        if (!publisher->publishes || !publisher->process.alive || !can_connect(publisher->flow))
            continue;
        EACH_ACTOR (reader) {
            if (is_live_reader(reader) && reader->flow == publisher->flow &&
                !has_heard(reader, publisher->session))
                return phrase("%s has not heard from %s", reader->task->name,
                              publisher->task->name);
        }
    }
    return NULL;
}

static const char *image_remains(void)
{
    EACH_ACTOR (actor) {
        for (int i = 0; i < MAX_VIEWS && is_live_reader(actor); i++) {
            if (actor->views[i].image)
                return phrase("%s still has session %d", actor->task->name,
                              actor->views[i].session->id);
        }
    }
    return NULL;
}

/* Publishers fall silent, so that no new data can cover for a repair that never comes. */
static bool catch_up(int64_t budget_ns)
{
    EACH_ACTOR (actor) {
        actor->quota = 0;
        actor->pace_ns = 0;
        actor->next_burst_ns = 0;
        actor->burst = 1000;
        if (actor->process.alive)
            task_poke(actor->task);
    }
    /* The last claims and departures, and the slowest datagrams. */
    return machine_run(machine.now_ns + 200 * MS) &&
           world_await("readers to catch up", reader_is_behind, budget_ns);
}

static bool reach_everybody(int64_t budget_ns)
{
    probe_start_ns = machine.now_ns;
    EACH_ACTOR (actor) {
        if (!actor->publishes || !actor->process.alive)
            continue;
        actor->steady = true;
        actor->burst = 1;
        actor->quota = MAX_MESSAGES;
        actor->min_length = actor->max_length = 8;
        actor->pace_ns = PROBE_INTERVAL_NS;
        task_poke(actor->task);
    }
    return world_await("new messages to reach every reader", pair_is_apart, budget_ns);
}

static bool end_streams(int64_t budget_ns)
{
    EACH_ACTOR (actor) {
        if (actor->publishes)
            actor_dismiss(actor, DEPART_CLOSE);
    }
    return world_await("every image to end", image_remains, budget_ns);
}

static bool all_are_lossless(void)
{
    for (int i = 0; i < world.flow_count; i++) {
        if (!world.flows[i].lossless)
            return false;
    }
    return true;
}

static bool recover(const struct plan *plan)
{
    /* A request for set-up is repeated after a second, and a small window takes many round trips
     * to carry a backlog. Beyond that, a budget has only the time-outs that the plan can set off.
     */
    int64_t repair_ns = 2500 * MS + 400 * plan->delay_ns;
    repair_ns += plan->crowd_size * (30 * MS);
    if (plan->has_deaths || plan->harsh)
        repair_ns += plan->client_timeout_ns + plan->unblock_timeout_ns + 4 * plan->tick_ns;
    if (plan->harsh)
        repair_ns += world.driver_timeout_ms * MS;
    if (plan->has_untethered)
        repair_ns += 3 * (plan->untethered_ns + plan->tick_ns);
    int64_t rejoin_ns = 2 * plan->image_timeout_ns + 2 * SECONDS + 3 * plan->tick_ns;
    int64_t release_ns = repair_ns + rejoin_ns + plan->linger_ns;

    if (!catch_up(repair_ns) || !reach_everybody(repair_ns + (all_are_lossless() ? 0 : rejoin_ns)))
        return false;
    /* A driver whose calls have failed may be unable to hand over. */
    if (plan->seals && world.node_count > 1 && !world.calls_may_fail && chance(0.4))
        return plan_revoke_peer() && world_shut_down();
    if (chance(0.15))
        return world_shut_down();
    return (chance(0.3) || end_streams(release_ns)) && world_wind_down(release_ns);
}

bool search_run(uint64_t seed)
{
    static const int node_counts[] = {1, 2, 2, 2, 3, 3, 3};
    world_reset(seed, node_counts[random_mix(~seed) % 7]);
    struct plan plan = {.harsh = chance(0.25), .seals = seed % 5 == 0};
    world.clients_may_time_out = world.errors_expected = plan.harsh;
    if (!plan.harsh && chance(0.02))
        plan.crowd_size = (int32_t)between(100, MAX_CROWD);
    plan_nodes(&plan);
    if (plan.seals)
        sealing_start(ONE_OF(double, 0, 0.02, 0.3));
    if (!world_start_drivers())
        return false;

    plan.start_ns = machine.now_ns;
    plan.end_ns = plan.start_ns + (plan.harsh ? ONE_OF(int64_t, 6, 15) * SECONDS
                                              : ONE_OF(int64_t, 100 * MS, 500 * MS, 2 * SECONDS));
    NOTE("a %s plan, with links of %ld us", plan.harsh ? "harsh" : "gentle", plan.delay_ns / US);
    world.longest_nap_ns = (plan.end_ns - plan.start_ns) / 100;
    plan_move(&plan);
    plan_flows(&plan);
    if (!plan_run_faults(&plan))
        return false;
    world.longest_nap_ns = 200 * MS;
    return machine_run(plan.paused_until_ns) && recover(&plan);
}
