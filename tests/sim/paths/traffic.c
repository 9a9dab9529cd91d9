#include "paths/traffic.h"

#define KEEP_ALIVE_NS (100 * MS)

struct stamp {
    int64_t number, due_ns;
};
_Static_assert(sizeof(struct stamp) == TRIAL_LEAST_LENGTH, "the least message is a stamp");

struct client {
    struct actor *actor;
    const struct trial_stream *stream;
    struct delivery *delivery;
    int64_t next_number;
    int64_t first_ns; /* When a source found itself connected; 0 until then. */
};

static struct client clients[MAX_ACTORS];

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
    return source->first_ns + source->next_number / max_i32(stream->burst, 1) * stream->interval_ns;
}

/* Returns when the next message is due, or NEVER_NS if it waits for the driver. */
static int64_t offer_what_is_due(struct client *source)
{
    static uint8_t message[MAX_MESSAGE_LENGTH];
    size_t length = source->stream->length ? (size_t)source->stream->length : TRIAL_FULL_LENGTH;
    for (; due_time(source) <= machine.now_ns; source->next_number++) {
        memcpy(message, &(struct stamp){source->next_number, due_time(source)},
               sizeof(struct stamp));
        int64_t rc = skua_publication_offer(source->actor->publication, message, length);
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
    must_succeed(skua_publication_add(actor->client, actor->channel, actor->flow->stream_id,
                                      SKUA_NO_WAIT | SKUA_EXCLUSIVE, &actor->publication));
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
        if (source->first_ns == 0 && skua_publication_is_connected(actor->publication))
            source->first_ns = machine.now_ns;
        int64_t number = source->next_number;
        int64_t wake_ns = source->first_ns > 0 ? offer_what_is_due(source) : NEVER_NS;
        if (source->next_number != number)
            node_stir(actor->node);
        task_wait(NULL, 0, min_i64(wake_ns, machine.now_ns + KEEP_ALIVE_NS), true);
    }
}

static void on_message(void *context, const void *data, size_t length,
                       const struct skua_header *header)
{
    (void)header;
    struct client *sink = context;
    struct stamp stamp;
    memcpy(&stamp, data, sizeof stamp);
    if (stamp.number < sink->next_number ||
        (stamp.number > sink->next_number && sink->actor->flow->lossless))
        machine_fail("gets message %ld where %ld is due", stamp.number, sink->next_number);
    sink->next_number = stamp.number + 1;
    sink->delivery->length += (int64_t)length;
    sink->delivery->framed_length += frame_align((int32_t)length + FRAME_HEADER_LENGTH);
    histogram_record(&sink->delivery->delays, machine.now_ns - stamp.due_ns);
}

static int poll_once(struct client *sink)
{
    int count =
        skua_subscription_poll(sink->actor->subscription, on_message, sink, sink->actor->burst);
    must_succeed(count);
    return count;
}

static void run_sink(void *argument)
{
    struct client *sink = argument;
    struct actor *actor = sink->actor;
    connect_to_driver(actor);
    must_succeed(skua_subscription_add(actor->client, actor->channel, actor->flow->stream_id,
                                       SKUA_NO_WAIT, &actor->subscription));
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

static void start(struct client client, const char *role, void (*run)(void *))
{
    struct actor *actor = client.actor;
    struct client *place = &clients[actor - world.actors];
    *place = client;
    process_start(&actor->process, actor->node->host);
    const char *name = phrase("%s%d@%d", role, actor->flow->stream_id, actor->node->host->index);
    actor->task = task_start(&actor->process, name, run, place);
    actor->task->latency_ns = actor->node->agent_latencies_ns[ROLE_CONDUCTOR];
}

void traffic_start_source(struct actor *actor, const struct trial_stream *stream)
{
    start((struct client){.actor = actor, .stream = stream}, "source", run_source);
}

void traffic_start_sink(struct actor *actor, struct delivery *delivery)
{
    start((struct client){.actor = actor, .delivery = delivery}, "sink", run_sink);
}
