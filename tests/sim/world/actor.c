/* The life of a client process: connect, add, work, and leave or die. */
#include "world/world.h"

#define KEEP_ALIVE_NS (400 * MS)
#define RETRY_NS (100 * MS)

static struct bystander bystanders[MAX_ACTORS][MAX_CROWD];

struct actor *actor_new(struct node *node, struct flow *flow, bool publishes)
{
    struct actor *actor = &world.actors[world.actor_count++];
    *actor = (struct actor){.node = node,
                            .flow = flow,
                            .publishes = publishes,
                            .start_ns = machine.now_ns,
                            .depart_ns = NEVER_NS,
                            .burst = 1000};
    actor->crowd.members = bystanders[actor - world.actors];
    return actor;
}

const struct counters *actor_counters(const struct actor *actor)
{
    const struct file *file = file_find(actor->node->host, DRIVER_DIRECTORY "/" CNC_FILE_NAME);
    return file && file_bytes(file) == (uint8_t *)actor->cnc.header ? &actor->cnc.counters : NULL;
}

void log_probe_open(struct log_probe *probe, const struct node *node, const char *folder,
                    int64_t id)
{
    struct error err;
    probe->file = file_find(node->host, phrase(DRIVER_DIRECTORY "/%s/%ld.logbuffer", folder, id));
    if (probe->file &&
        log_attach(&probe->log, file_bytes(probe->file), file_length(probe->file), &err) < 0)
        machine_fail("%s", err.text);
}

/* The driver keeps a log until its readers have read it. So a stalled client can be too late only
 * for a session that was revoked, or that has had no message since the client came. */
static bool has_missed_nothing(const struct actor *actor, const char *text)
{
    const struct session *session =
        session_of(actor->flow, (int32_t)strtol(text + strlen("session "), NULL, 10));
    return session->revoked || session->count == 0 ||
           session->messages[session->count - 1].offered_ns < actor->start_ns;
}

static void on_client_error(void *context, enum skua_result result, const char *text)
{
    struct actor *actor = context;
    actor->has_missed_image |= result == SKUA_ERROR_SYSTEM;
    NOTE("is told: %s", text);
    if (!world.clients_may_time_out &&
        !(result == SKUA_ERROR_MISSED && has_missed_nothing(actor, text)))
        machine_fail("is told: %s", text);
}

static bool connect_client(struct actor *actor)
{
    struct skua_client_options *options = skua_client_options_new();
    skua_client_options_set_directory(options, DRIVER_DIRECTORY);
    skua_client_options_set_own_thread(options, false);
    skua_client_options_set_connect_timeout_ms(options, 0);
    skua_client_options_set_driver_timeout_ms(options, world.driver_timeout_ms);
    skua_client_options_on_error(options, on_client_error, actor);
    int rc = skua_connect_with(options, &actor->client);
    skua_client_options_free(options);
    if (rc < 0)
        NOTE("cannot connect: %s", skua_last_error());
    else
        audit_view_cnc(&actor->cnc);
    return rc >= 0;
}

static void disconnect(struct actor *actor)
{
    NOTE("closes");
    actor->closing = true;
    if (actor->anchor)
        actor->flow->stays_connected = false;
    actor->ready = false;
    /* Closing only the client leaves the driver to find what it had. */
    if (chance(0.5)) {
        skua_publication_close(actor->publication);
        skua_subscription_close(actor->subscription);
    }
    skua_client_close(actor->client);
    memset(actor->views, 0, sizeof actor->views);
    actor->client = NULL;
    actor->publication = NULL;
    actor->subscription = NULL;
    actor->session = NULL;
    actor->destination = NULL;
    actor->destinations_added = actor->crowd.added_count = actor->crowd.ready_count = 0;
    actor->was_connected = actor->has_missed_image = false;
    actor->closing = false;
    node_stir(actor->node);
}

/* Returns 1 once all are added, 0 meanwhile, or a failure. */
static int add_destinations(struct actor *actor)
{
    int rc = !actor->destination ? 1 : skua_destination_ready(actor->destination);
    if (rc != 1 || actor->destinations_added == actor->destination_count)
        return rc;
    const char *channel = actor->destinations[actor->destinations_added++];
    NOTE("adds the destination %s", channel);
    node_stir(actor->node);
    return actor->publishes ? skua_publication_add_destination(actor->publication, channel,
                                                               SKUA_NO_WAIT, &actor->destination)
                            : skua_subscription_add_destination(actor->subscription, channel,
                                                                SKUA_NO_WAIT, &actor->destination);
}

static void remove_last_destination(struct actor *actor)
{
    NOTE("removes a destination");
    skua_destination_close(actor->destination);
    actor->destination = NULL;
    actor->destinations_added--;
    actor->ready = actor->renews_destination = false;
}

/* Returns 1 once the actor is ready, 0 meanwhile, or a failure. */
static int register_with_driver(struct actor *actor)
{
    int rc = crowd_gather(actor);
    if (rc != 1)
        return rc;
    if (!actor->publication && !actor->subscription) {
        NOTE("adds stream %d on %s", actor->flow->stream_id, actor->channel);
        node_stir(actor->node);
        return actor->publishes ? publisher_add(actor) : reader_add(actor);
    }
    rc = actor->publishes ? publisher_ready(actor) : skua_subscription_ready(actor->subscription);
    if (rc == 1)
        rc = add_destinations(actor);
    if (rc == 1) {
        actor->ready = true;
        actor->ready_ns = machine.now_ns;
    }
    return rc;
}

static void judge_failure(int rc)
{
    NOTE("fails: %s", skua_last_error());
    bool refusal = rc == SKUA_ERROR_REFUSED;
    bool temporary =
        rc == SKUA_ERROR_BUSY || (refusal && skua_last_driver_code() == ERROR_TRY_AGAIN);
    /* It starts again as a new client, which may find the old one still holding a port. */
    world.errors_expected |= temporary;
    if (!temporary && !world.clients_may_time_out && !(refusal && world.errors_expected))
        machine_fail("fails: %s", skua_last_error());
}

/* One turn of the application's loop. Returns when it next wants to run. */
static int64_t take_turn(struct actor *actor)
{
    if (!actor->client && !connect_client(actor))
        return machine.now_ns + RETRY_NS;

    /* All events first: a reader that has been cut off must know before it reads. */
    int rc;
    while ((rc = skua_client_work(actor->client)) > 0)
        node_stir(actor->node);
    if (rc >= 0 && actor->has_missed_image)
        rc = SKUA_ERROR_SYSTEM;
    if (rc >= 0 && actor->ready && actor->renews_destination)
        remove_last_destination(actor);
    if (rc >= 0 && !actor->ready)
        rc = register_with_driver(actor);
    if (rc < 0) {
        judge_failure(rc);
        disconnect(actor);
        task_sleep(machine.now_ns + RETRY_NS);
        return machine.now_ns;
    }

    if (actor->ready && actor->publishes)
        publisher_check_connected(actor, actor->publication, &actor->was_connected);
    if (actor->crowd.size > 0 && chance(0.1))
        crowd_check(actor);
    if (actor->ready && machine.now_ns >= actor->next_burst_ns &&
        (actor->publishes ? publisher_step(actor) : reader_step(actor))) {
        node_stir(actor->node);
        int64_t pause_ns = actor->steady ? actor->pace_ns : between(0, actor->pace_ns);
        actor->next_burst_ns = machine.now_ns + pause_ns + 1;
    }
    return actor->next_burst_ns > machine.now_ns ? actor->next_burst_ns : NEVER_NS;
}

void actor_die(struct actor *actor)
{
    NOTE("dies");
    node_stir(actor->node);
    process_kill(&actor->process);
}

/* What ring_write has done when its caller dies just after winning room for a command. */
static void claim_command(const struct actor *actor)
{
    const struct ring *ring = &actor->cnc.ring;
    if (actor->client && ring_tail(ring) % ring->capacity + 64 < ring->capacity &&
        ring_tail(ring) + 64 - ring_head(ring) < ring->capacity)
        ring->trailer->tail += 64;
}

static void depart(struct actor *actor)
{
    if (actor->publishes && actor->ready)
        publisher_depart(actor);
    if (actor->departure == DEPART_DIE_IN_COMMAND)
        claim_command(actor);
    if (actor->departure == DEPART_DIE_IN_CALL)
        actor->process.steps_until_death = between(1, 8);
    else if (actor->departure != DEPART_CLOSE && actor->departure != DEPART_REVOKE)
        actor_die(actor);
    disconnect(actor);
    process_exit(&actor->process);
}

static bool awaits_others(const struct actor *actor)
{
    if (actor->correlate)
        return !actor->correlate->ready ||
               (strstr(actor->channel, "=response") && !actor->correlate->views[0].image);
    EACH_ACTOR (other) {
        if (other->flow == actor->flow && other->anchor && !other->ready_ns)
            return !actor->publishes && !actor->anchor;
    }
    return false;
}

static void run_actor(void *argument)
{
    struct actor *actor = argument;
    while (machine.now_ns < actor->depart_ns) {
        int64_t wake_ns = machine.now_ns + RETRY_NS;
        if (machine.now_ns < actor->start_ns)
            wake_ns = actor->start_ns;
        else if (actor->client || !awaits_others(actor))
            wake_ns = min_i64(take_turn(actor), machine.now_ns + KEEP_ALIVE_NS);
        task_wait(NULL, 0, min_i64(wake_ns, actor->depart_ns), true);
    }
    depart(actor);
}

void actor_start(struct actor *actor)
{
    process_start(&actor->process, actor->node->host);
    actor->process.is_spared = !world.clients_may_time_out;
    const char *name = phrase("%s%d@%d", actor->publishes ? "publisher" : "reader",
                              (int)(actor - world.actors), actor->node->host->index);
    actor->task = task_start(&actor->process, name, run_actor, actor);
}

void actor_dismiss(struct actor *actor, enum departure departure)
{
    if (!actor->process.alive)
        return;
    actor->departure = departure;
    actor->depart_ns = machine.now_ns;
    task_poke(actor->task);
}
