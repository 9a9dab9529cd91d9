/* names.h: turns host names into addresses without ever making the conductor wait.
 *
 * A name is tried against the gossip cache, the driver's own name, the csv_table, and last the
 * system's resolver, on a worker.
 *
 * Threads:   conductor only.
 * Ownership: owns its counters and the gossip socket.
 * Restart:   the cache is soft; the counters and the socket can be adopted. */
#pragma once

#include "base/address.h"
#include "base/error.h"

struct config;
struct counter_pool;
struct trace;
struct workers;

struct names_params {
    const struct config *config;
    struct counter_pool *counters; /* With the system counters in place. */
    struct workers *workers;
    struct trace *trace;
    void (*on_error)(void *context, const struct error *err); /* For the error log. */
    void *context;

    /* After a take-over: use the resolver's counters that are already in cnc.dat, and free those
     * that the settings no longer call for. */
    bool adopts_counters;
    bool adopts_socket; /* `socket` is the old driver's gossip socket, and now belongs here. */
    int socket;
};

struct names;
struct name_lookup;

/* Fails if the gossip socket cannot be opened or counters have run out, unless it adopts them. */
int names_open(struct names **names, const struct names_params *params, int64_t now_ns,
               struct error *err);

/* Drops unanswered look-ups without calling back. The counters stay allocated. */
void names_close(struct names *names);

/* Exactly one of `address` (port 0) and `err` is given, for the length of the call. The error has
 * ERROR_UNKNOWN_HOST, and its text has "unknown host" and "Unable to resolve host". */
typedef void name_callback(void *context, const struct address *address, const struct error *err);

/* Calls back once, from a later names_do_work or workers_poll. Numeric hosts work too. The result
 * serves only for names_cancel, until the callback. */
struct name_lookup *names_resolve(struct names *names, const char *host, name_callback *callback,
                                  void *context);

/* The callback will not be called. */
void names_cancel(struct names *names, struct name_lookup *lookup);

/* Call in every conductor cycle; it costs two comparisons when nothing is due. */
int names_do_work(struct names *names, int64_t now_ns);
int64_t names_next_deadline(const struct names *names);

/* For a take-over: the gossip socket or -1, and whether a counter is the resolver's. */
int names_socket(const struct names *names);
bool names_owns_counter(const struct names *names, int32_t counter_id);
