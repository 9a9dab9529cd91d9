/* checks.h: whether this host can give a driver what its settings ask for. Changes nothing.
 *
 * Threads: the main one. */
#pragma once

#include "base/array.h"
#include "config/config.h"

enum verdict {
    VERDICT_OK,
    VERDICT_WARNING, /* The driver starts, but is slower or less safe than it could be. */
    VERDICT_ERROR,   /* It does not start, or cannot carry a stream. */
};

struct remark {
    const char *topic; /* Scripts rely on these words, so they never change. */
    enum verdict verdict;
    char text[1024];
    char remedy[1024]; /* A shell command, or a setting; may be empty. */
};

struct checkup {
    struct config config;
    const char *directory;
    /* The length of the cnc.dat that an earlier driver has left in the directory. */
    int64_t left_length;
    ARRAY(struct remark) remarks;
};

/* The remark is valid until the next is added. */
PRINTF_LIKE(4)
struct remark *checkup_note(struct checkup *checkup, const char *topic, enum verdict verdict,
                            const char *format, ...);

/* The config must be finished. */
void checkup_run(struct checkup *checkup);
