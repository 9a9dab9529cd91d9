/* client_label.h: what a client says of itself in the label of its heartbeat counter.
 *
 * The label is "client-heartbeat: id=7", to which the client adds " name=N version=V ...". The name
 * may hold anything, those words too. Pure functions. */
#pragma once

#include <stdint.h>

/* The texts are sanitised, and empty if the label lacks them. */
struct client_label {
    char name[104], version[32];
    int64_t pid; /* -1 unless the client says, which a stock one does not. */
};

struct client_label client_label_parse(const char *label);
