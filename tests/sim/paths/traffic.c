#include "paths/traffic.h"

#define KEEP_ALIVE_NS (100 * MS)

struct stamp {
    int64_t number, due_ns;
};
_Static_assert(sizeof(struct stamp) == TRIAL_LEAST_LENGTH, "the least message is a stamp");

/* One stream id of a client. The first is the actor's own. */
struct lane {
    struct skua_publication *publication;
    struct skua_subscription *subscription;
    int64_t next_number;
    int64_t first_ns; /* When a source found itself connected; 0 until then. */
};

struct client {
    struct actor *actor;
    const struct trial_stream *stream;
    struct delivery *delivery;
    struct lane *lane; /* The one that is being served. */
    struct lane lanes[TRIAL_LANES];
};

static struct client clients[MAX_ACTORS];

#define EACH_LANE(client)                  \
    for ((client)->lane = (client)->lanes; \
         (client)->lane < (client)->lanes + max_i32((client)->stream->lanes, 1); (client)->lane++)

static int32_t stream_id_of(const struct client *client)
{
    return client->actor->flow->stream_id + (int32_t)(client->lane - client->lanes) * MAX_ACTORS;
}

static void must_succeed(int64_t rc)
{
    if (rc < 0)
        machine_fail("fails: %s", skua_last_error());
}

static void connect_to_driver(struct actor *actor)
{
    task_sleep(actor->start_ns);
    struct skua_client_options *options = skua_client_options_new();
    skua_client_options_set_directory(options, DRIVER_DIRECTORY);
    skua_client_options_set_own_thread(options, false);
    must_succeed(skua_connect_with(options, &actor->client));
    skua_client_options_free(options);
}

static void take_events(struct actor *actor)
{
    int rc;
    while ((rc = skua_client_work(actor->client)) > 0)
        node_stir(actor->node);
    must_succeed(rc);
}

static int64_t due_time(const struct client *source)
{
    const struct trial_stream *stream = source->stream;
    if (stream->traffic == TRAFFIC_BULK)
        return machine.now_ns;
    return source->lane->first_ns +
           source->lane->next_number / max_i32(stream->burst, 1) * stream->interval_ns;
}

/* Returns when the next message is due, or NEVER_NS if it waits for the driver. */
static int64_t offer_what_is_due(struct client *source)
{
    static uint8_t message[MAX_MESSAGE_LENGTH];
    size_t length = source->stream->length ? (size_t)source->stream->length : TRIAL_FULL_LENGTH;
    struct lane *lane = source->lane;
    if (lane->first_ns == 0 && skua_publication_is_connected(lane->publication))
        lane->first_ns = machine.now_ns;
    if (lane->first_ns == 0)
        return NEVER_NS;
    for (; due_time(source) <= machine.now_ns; lane->next_number++) {
        memcpy(message, &(struct stamp){lane->next_number, due_time(source)}, sizeof(struct stamp));
        int64_t rc = skua_publication_offer(lane->publication, message, length);
        if (rc == SKUA_BACK_PRESSURED || rc == SKUA_NOT_CONNECTED)
            return NEVER_NS;
        must_succeed(rc);
    }
    return due_time(source);
}

static void run_source(void *argument)
{
    struct client *source = argument;
    struct actor *actor = source->actor;
    connect_to_driver(actor);
    EACH_LANE(source)
    must_succeed(skua_publication_add(actor->client, actor->channel, stream_id_of(source),
                                      SKUA_NO_WAIT | SKUA_EXCLUSIVE, &source->lane->publication));
    actor->publication = source->lanes[0].publication;
    node_stir(actor->node);
    for (;;) {
        take_events(actor);
        int rc = skua_publication_ready(actor->publication);
        if (rc == SKUA_ERROR_REFUSED && world.errors_expected)
            process_kill(&actor->process);
        must_succeed(rc);
        void *claim;
        if (actor->departure == DEPART_DIE_IN_CLAIM &&
            skua_publication_claim(actor->publication, sizeof(struct stamp), &claim) > 0)
            actor->departure = DEPART_CLOSE;
        int64_t wake_ns = machine.now_ns + KEEP_ALIVE_NS;
        EACH_LANE(source)
        {
            int64_t number = source->lane->next_number;
            wake_ns = min_i64(wake_ns, offer_what_is_due(source));
            if (source->lane->next_number != number)
                node_stir(actor->node);
        }
        task_wait(NULL, 0, wake_ns, true);
    }
}

static void on_message(void *context, const void *data, size_t length,
                       const struct skua_header *header)
{
    (void)header;
    struct client *sink = context;
    struct stamp stamp;
    memcpy(&stamp, data, sizeof stamp);
    struct lane *lane = sink->lane;
    if (stamp.number < lane->next_number ||
        (stamp.number > lane->next_number && sink->actor->flow->lossless))
        machine_fail("gets message %ld where %ld is due", stamp.number, lane->next_number);
    lane->next_number = stamp.number + 1;
    sink->delivery->length += (int64_t)length;
    sink->delivery->lane_lengths[lane - sink->lanes] += (int64_t)length;
    sink->delivery->framed_length += frame_align((int32_t)length + FRAME_HEADER_LENGTH);
    histogram_record(&sink->delivery->delays, machine.now_ns - stamp.due_ns);
}

static int poll_once(struct client *sink)
{
    int total = 0;
    EACH_LANE(sink)
    {
        int count =
            skua_subscription_poll(sink->lane->subscription, on_message, sink, sink->actor->burst);
        must_succeed(count);
        total += count;
    }
    return total;
}

static void run_sink(void *argument)
{
    struct client *sink = argument;
    struct actor *actor = sink->actor;
    connect_to_driver(actor);
    EACH_LANE(sink)
    must_succeed(skua_subscription_add(actor->client, actor->channel, stream_id_of(sink),
                                       SKUA_NO_WAIT, &sink->lane->subscription));
    actor->subscription = sink->lanes[0].subscription;
    node_stir(actor->node);
    for (;;) {
        take_events(actor);
        must_succeed(skua_subscription_ready(actor->subscription));
        while (machine.now_ns >= actor->next_burst_ns && poll_once(sink) > 0) {
            node_stir(actor->node);
            actor->next_burst_ns = machine.now_ns + actor->pace_ns;
        }
        int64_t wake_ns = actor->next_burst_ns > machine.now_ns ? actor->next_burst_ns : NEVER_NS;
        task_wait(NULL, 0, min_i64(wake_ns, machine.now_ns + KEEP_ALIVE_NS), true);
    }
}

static void start(struct actor *actor, const struct trial_stream *stream, struct delivery *delivery,
                  const char *role, void (*run)(void *))
{
    struct client *place = &clients[actor - world.actors];
    *place = (struct client){.actor = actor, .stream = stream, .delivery = delivery};
    process_start(&actor->process, actor->node->host);
    const char *name = phrase("%s%d@%d", role, actor->flow->stream_id, actor->node->host->index);
    actor->task = task_start(&actor->process, name, run, place);
    actor->task->latency_ns = actor->node->agent_latencies_ns[ROLE_CONDUCTOR];
}

void traffic_start_source(struct actor *actor, const struct trial_stream *stream)
{
    start(actor, stream, NULL, "source", run_source);
}

void traffic_start_sink(struct actor *actor, const struct trial_stream *stream,
                        struct delivery *delivery)
{
    start(actor, stream, delivery, "sink", run_sink);
}
