/* incident.h: streams with one lasting fault, or none, and what `skua why` says of them.
 *
 * A seed chooses the scene: the topology, the rate, the message and term lengths, the distance, and
 * healthy streams beside the victim. The tool's real model and diagnoses then run on a simulated
 * host. Only what it reads from /proc is replaced (tool_machine.c). */
#pragma once

#include "paths/trial.h"

enum topology {
    TOPOLOGY_IPC,
    TOPOLOGY_UNICAST,
    TOPOLOGY_MULTICAST,
    TOPOLOGY_DYNAMIC,
    TOPOLOGY_COUNT
};
enum end { END_SENDING, END_RECEIVING };

/* One stream of a scene. Its clients start once the fault has had its say. */
struct strand {
    enum topology topology;
    struct trial_stream traffic;
    struct flow *flow;
    struct actor *source, *sink; /* Either may be NULL. */
    struct actor *spy;           /* NULL unless the fault adds it. */
    struct delivery deliveries[2];
};

struct fault {
    const char *name;
    unsigned topologies;   /* A bit for each that it can befall. */
    enum end end;          /* Where to ask. */
    const char *causes[2]; /* The right answers; the second may be NULL. */
    /* Either may be NULL. The first is called before the clients start, the second once they run.
     */
    void (*prepare)(struct strand *victim);
    void (*strike)(struct strand *victim);
};

extern const struct fault incident_faults[];
extern const size_t incident_fault_count;

PRINTF_LIKE(2) void incident_add_parameter(struct actor *actor, const char *format, ...);

struct verdict {
    bool is_right;
    char said[96]; /* The first cause that it named, or "nothing". */
};

/* With a fault, the first cause named for the victim must be a right one. With NULL, neither host
 * may name any. False if the world has failed; see machine.failure. */
bool incident_run(uint64_t seed, const struct fault *fault, struct verdict *verdict);
