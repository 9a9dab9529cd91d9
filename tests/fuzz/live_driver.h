/* live_driver.h: a whole driver on the simulated machine, so that no address or path in an input
 * can reach the real one. The fuzzer writes to its command ring as clients would.
 *
 * Any failure of the simulator's own checks aborts. Set SKUA_FUZZ_TRACE to watch an input run. */
#pragma once

#include "shm/commands.h"
#include "world/world.h"

#include <stdio.h>
#include <stdlib.h>

#define LIVE_NODE (&world.nodes[0])

/* Far above the ids that the driver draws during one input. */
enum { LIVE_FIRST_CLIENT_ID = 900, LIVE_FIRST_ID = 1000 };

static inline void live_require(bool holds)
{
    if (holds)
        return;
    fprintf(stderr, "FAILED: %s\n", machine.failure);
    abort();
}

/* More settings may follow, and then live_start. */
static inline void live_prepare(void)
{
    world_reset(1, 1);
    machine.tracing = getenv("SKUA_FUZZ_TRACE") != NULL;
    world.errors_expected = true;
    world.garbage_expected = true;
    world.longest_nap_ns = 100 * MS;
    LIVE_NODE->host->storage_capacity = 64 * MIB;
    node_set(LIVE_NODE, "aeron.timer.interval", "100ms");
    node_set(LIVE_NODE, "aeron.client.liveness.timeout", "3s");
    node_set(LIVE_NODE, "aeron.image.liveness.timeout", "1s");
    node_set(LIVE_NODE, "aeron.publication.linger.timeout", "100ms");
}

static inline void live_start(void)
{
    live_require(world_start_drivers());
}

static inline void live_run(int64_t duration_ns)
{
    node_stir(LIVE_NODE);
    live_require(machine_run(machine.now_ns + duration_ns));
}

/* False if the ring is full. */
static inline bool live_send(const struct command *command)
{
    uint8_t payload[8192];
    int64_t length = command_encode(command, payload, sizeof payload);
    return length <= (int64_t)sizeof payload &&
           ring_write(&LIVE_NODE->cnc.ring, (int32_t)command->type, payload, (int32_t)length);
}

/* For the first client; `number` makes the correlation id, and is the stream id. */
static inline void live_add(enum command_type type, int32_t number, const char *channel)
{
    live_send(&(struct command){.type = type,
                                .client_id = LIVE_FIRST_CLIENT_ID,
                                .correlation_id = LIVE_FIRST_ID + number,
                                .stream_id = number,
                                .channel = field_of(channel)});
}

/* A step is an action byte, a 16-bit length and that many bytes. */
struct live_step {
    uint8_t action;
    const uint8_t *bytes;
    size_t length;
};

static inline bool live_next_step(const uint8_t **data, size_t *size, struct live_step *step)
{
    if (*size < 3)
        return false;
    const uint8_t *at = *data;
    *step = (struct live_step){at[0], at + 3, min_size((size_t)(at[1] | at[2] << 8), *size - 3)};
    *data += 3 + step->length;
    *size -= 3 + step->length;
    return true;
}

/* From one of four other hosts, as the low two bits of the action say. Its top three bits say how
 * much time passes afterwards, from 0.1 ms to 1.6 s. */
static inline void live_inject(const struct live_step *step, struct address destination)
{
    struct datagram datagram = {.source = host_address(1 + (step->action & 3), destination.family),
                                .destination = destination,
                                .bytes = step->bytes,
                                .length = (int32_t)step->length};
    datagram.source.port = 8050;
    network_inject(&datagram);
    live_run(100 * US << 2 * (step->action >> 5));
}

/* Lets the fuzzer's clients time out. All that the input caused must then be released. */
static inline int live_finish(void)
{
    live_require(world_wind_down(60 * SECONDS));
    return 0;
}
