/* Datagrams into every kind of socket of a whole driver, so that set-up frames reach the conductor
 * and make images. Bits 2 to 4 of a step's action pick the socket. Whatever arrives, another stream
 * on the same endpoint must go on, and all must be released in the end. */
#include "live_driver.h"

#define SHARED_ENDPOINT "aeron:udp?endpoint=10.0.0.1:4000"

enum { MAX_STEPS = 32, BYSTANDER_STREAM_ID = 0x5EED5EED, BYSTANDER_MESSAGES = 5 };

/* Row n is stream n; a publication's session is 77. */
static const struct {
    const char *channel, *host;
    enum command_type type;
    uint16_t port;
} sockets[] = {
    {SHARED_ENDPOINT, "10.0.0.1", COMMAND_ADD_SUBSCRIPTION, 4000},
    {"aeron:udp?endpoint=[fd00::1]:4001|cc=cubic", "fd00::1", COMMAND_ADD_SUBSCRIPTION, 4001},
    {"aeron:udp?endpoint=239.1.1.1:4002|reliable=false", "239.1.1.1", COMMAND_ADD_SUBSCRIPTION,
     4002},
    {"aeron:udp?endpoint=10.0.0.1:4003|control=10.0.0.2:8050|control-mode=response", "10.0.0.1",
     COMMAND_ADD_SUBSCRIPTION, 4003},
    {"aeron:udp?control=10.0.0.1:4004|control-mode=dynamic|fc=min|session-id=77", "10.0.0.1",
     COMMAND_ADD_PUBLICATION, 4004},
    {"aeron:udp?endpoint=239.1.1.3:4005|fc=tagged,g:1|session-id=77", "239.1.1.4",
     COMMAND_ADD_PUBLICATION, 4005},
    {"aeron:udp?endpoint=10.0.0.2:8050|control=10.0.0.1:4006|response-correlation-id=1003|"
     "session-id=77",
     "10.0.0.1", COMMAND_ADD_PUBLICATION, 4006},
    {"aeron:udp?endpoint=10.0.0.1:4007|session-id=77|tether=false|rejoin=false", "10.0.0.1",
     COMMAND_ADD_SUBSCRIPTION, 4007},
};

static struct actor *start_bystander(struct flow *flow, bool publishes)
{
    struct actor *actor = actor_new(LIVE_NODE, flow, publishes);
    snprintf(actor->channel, sizeof actor->channel, SHARED_ENDPOINT);
    actor->steady = true;
    actor->min_length = actor->max_length = 100;
    actor_start(actor);
    return actor;
}

static const char *bystander_is_behind(void)
{
    const struct actor *reader = &world.actors[0];
    const struct actor *publisher = &world.actors[1];
    return publisher->quota > 0 || !reader->views[0].image || view_owed(&reader->views[0])
               ? "it is behind"
               : NULL;
}

static void exercise_bystander(struct actor *publisher)
{
    publisher->quota = BYSTANDER_MESSAGES;
    task_poke(publisher->task);
    live_require(world_await("the other stream", bystander_is_behind, SECONDS));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* The wire is not authenticated: who knows a stream's ids can disturb it. */
    const int32_t bystander_id = BYSTANDER_STREAM_ID;
    if (memmem(data, size, &bystander_id, sizeof bystander_id))
        return 0;

    live_prepare();
    live_start();
    struct flow *flow = world_add_flow();
    flow->stream_id = bystander_id;
    start_bystander(flow, false);
    struct actor *publisher = start_bystander(flow, true);
    for (size_t i = 0; i < COUNT_OF(sockets); i++)
        live_add(sockets[i].type, (int32_t)i, sockets[i].channel);
    live_run(MS);
    exercise_bystander(publisher);
    if (node_counter(LIVE_NODE, SYSTEM_ERRORS) != 0)
        abort();

    struct live_step step;
    for (int i = 0; i < MAX_STEPS && live_next_step(&data, &size, &step); i++) {
        size_t row = step.action >> 2 & 7;
        struct address destination;
        address_parse_host(sockets[row].host, &destination);
        destination.port = sockets[row].port;
        live_inject(&step, destination);
    }
    exercise_bystander(publisher);
    live_send(&(struct command){.type = COMMAND_CLIENT_CLOSE, .client_id = LIVE_FIRST_CLIENT_ID});
    return live_finish();
}
