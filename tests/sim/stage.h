/* stage.h: what tests need to stage one situation in the simulator's world. */
#pragma once

#include "world/world.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#include <stdio.h>
#include <stdlib.h>

#define FULL_LENGTH 1376 /* A message that fills a datagram. */

/* A call that returns false when the world has failed. */
#define must(call)                           \
    do {                                     \
        if (!(call))                         \
            fail_msg("%s", machine.failure); \
    } while (0)

/* An argument names the one test to run, with its trace. */
static inline void choose_test(int argc, char **argv)
{
    if (argc > 1) {
        cmocka_set_test_filter(argv[1]);
        machine.tracing = true;
    }
}

static inline void start_world(uint64_t seed, int node_count, int64_t round_trip_ns)
{
    world_reset(seed, node_count);
    EACH_NODE (node) {
        for (int to = 0; to < node_count; to++)
            node->host->links[to].delay_ns = round_trip_ns / 2;
    }
    must(world_start_drivers());
}

static inline struct actor *add_actor(int node, struct flow *flow, bool publishes,
                                      const char *channel)
{
    struct actor *actor = actor_new(&world.nodes[node], flow, publishes);
    snprintf(actor->channel, sizeof actor->channel, "%s", channel);
    actor->steady = true;
    actor->min_length = actor->max_length = FULL_LENGTH;
    actor_start(actor);
    return actor;
}

static inline void run_for(int64_t duration_ns)
{
    must(machine_run(machine.now_ns + duration_ns));
}

static inline void offer(struct actor *publisher, int32_t count, int64_t interval_ns)
{
    publisher->quota = count;
    publisher->burst = interval_ns > 0 ? 1 : count;
    publisher->pace_ns = interval_ns;
    task_poke(publisher->task);
}
