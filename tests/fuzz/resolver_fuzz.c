/* Gossip into a live resolver, while publications look up the names that it may have learnt. Bit 2
 * of a step's action adds one for the name "peer" first. */
#include "live_driver.h"

enum { MAX_STEPS = 32, LOOK_UP = 4 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    live_prepare();
    node_set(LIVE_NODE, "aeron.driver.resolver.name", "self");
    node_set(LIVE_NODE, "aeron.driver.resolver.interface", "10.0.0.1:8050");
    node_set(LIVE_NODE, "aeron.driver.resolver.bootstrap.neighbor", "10.0.0.2:8050");
    live_start();
    struct address resolver = host_address(0, ADDRESS_IPV4);
    resolver.port = 8050;

    struct live_step step;
    for (int i = 0; i < MAX_STEPS && live_next_step(&data, &size, &step); i++) {
        if (step.action & LOOK_UP)
            live_add(COMMAND_ADD_PUBLICATION, i, "aeron:udp?endpoint=peer:4000");
        live_inject(&step, resolver);
    }
    /* Long enough to pass on what it has heard. */
    live_run(2100 * MS);
    return live_finish();
}
