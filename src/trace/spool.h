/* spool.h: carries lines of text to a thread that writes them, so that no agent waits for output.
 *
 * A line that finds the spool full, or that cannot be written, is dropped and counted. A line that
 * gives the count follows when the output moves again.
 *
 * Threads:   any may post, without a lock. One opens, flushes and closes.
 * Ownership: owns its thread, which it leaves behind if that is stuck at the close. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

struct os_cpus;
struct spool;

/* A line's kind is passed on to `write`. The spool's own lines have this kind, and callers may use
 * it or higher ones. */
enum { SPOOL_LINE = 1 };

/* How long a close waits for a file or a pipe to take what is left. */
#define SPOOL_PATIENCE_NS INT64_C(1000000000)

/* The functions run on the spool's thread. `context` must last until `on_end`. */
struct spool_params {
    int32_t capacity;           /* A power of two, and at least eight times the longest line. */
    const struct os_cpus *cpus; /* May be NULL. */
    void (*on_start)(void *context);                              /* May be NULL. */
    bool (*write)(void *context, int32_t kind, const char *line); /* False if it failed. */
    void (*on_end)(void *context);
    void *context;
};

/* NULL on failure, and then none of the functions is called. */
struct spool *spool_open(const struct spool_params *params, struct error *err);

void spool_post(struct spool *spool, int32_t kind, const char *line);

/* 0 for NULL. */
int64_t spool_dropped_count(const struct spool *spool);

/* Waits until all that has been posted is written. NULL is ignored. */
void spool_flush(const struct spool *spool);

/* Writes what is left, and waits for at most `patience_ns`, which may be NEVER_NS. After that no
 * further line is begun. NULL is ignored. */
void spool_close(struct spool *spool, int64_t patience_ns);
