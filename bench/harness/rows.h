/* rows.h: the scenarios that the benchmark knows. Scripts rely on their names, so those never
 * change. */
#pragma once

#include "harness/job.h"

enum bench_route {
    ROUTE_UDP,
    ROUTE_IPC,
    ROUTE_KERNEL, /* Bare sockets, and no driver. */
};

struct row {
    const char *name;
    const char *summary;
    struct job_plan plan;
    enum bench_route route;
    bool untuned; /* The drivers get no settings but their directory. */
    bool fresh;   /* Needs drivers that have done nothing yet, and leaves them unfit for reuse. */
    bool invokes; /* Each client runs a driver of its own, in INVOKER mode. */
    bool veth;    /* The drivers are in two namespaces, with a veth pair between them. */
    bool no_offload;
    bool multicast;
    int64_t log_length; /* How much of its logs it touches, if that is more than most rows do. */
    int loss_percent;
    /* If this is set, a relay delays the datagrams by so much, and also does the dropping. */
    int64_t round_trip_ns;
};

/* Ends with a zeroed row. */
extern const struct row bench_rows[];

const struct row *row_find(const char *name);
