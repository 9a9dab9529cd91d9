/* figures.h: turns what a row has measured into named figures. */
#pragma once

#include "harness/rows.h"

struct figure {
    const char *name;   /* The figure's name in JSON, on which scripts rely. */
    const char *before; /* In the table: the words around the value. */
    const char *after;
    double value;
};

struct figures {
    struct figure items[12];
    size_t count;
};

/* What the clients found, and what the rig saw from outside. */
struct readings {
    const struct row *row;
    const struct bench_job *job;
    int64_t retransmitted_length, relayed_length;
    double idle_cpu_percent;
    int64_t memory_length; /* 0 if it was not measured. */
    int64_t undisturbed_gap_ns;
};

void figures_collect(struct figures *figures, const struct readings *readings);
