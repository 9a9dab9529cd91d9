/* names.h: turns host names into addresses without ever making the conductor wait.
 *
 * A name goes to the resolver that the settings choose (resolver_strategy.h), which either knows
 * the address or says what to ask the system for (lookups.h).
 *
 * Threads:   conductor only.
 * Ownership: owns its counters and the resolver's socket.
 * Restart:   a successor adopts the counters and the socket, and learns the rest again. */
#pragma once

#include "driver/names/lookups.h"

struct config;
struct counter_pool;
struct keyring;
struct registry;
struct trace;
struct workers;

struct names_params {
    const struct config *config;
    struct counter_pool *counters; /* With the system counters in place. */
    struct workers *workers;
    struct trace *trace;
    struct security *security;                                /* NULL unless gossip is sealed. */
    struct keyring *keyring;                                  /* Likewise. */
    struct finding_table *findings;                           /* May be NULL. */
    void (*on_error)(void *context, const struct error *err); /* For the error log. */
    void *context;

    /* After a take-over: use the resolver's counters that are already in cnc.dat, and free those
     * that the settings no longer call for. */
    bool adopts_counters;
    bool adopts_socket; /* `socket` is the old driver's gossip socket, and now belongs here. */
    int socket;
};

struct names;

/* Adds the built-in resolvers that the registry does not have yet. Call it before any function
 * below. */
int names_register_resolvers(struct registry *registry, struct error *err);

/* Whether the chosen resolver has a socket. If so, names_bind opens one for names_open to adopt,
 * and returns its handle or a negative value. That may block. */
bool names_need_socket(const struct config *config);
int names_bind(const struct config *config, struct error *err);

/* Fails if the resolver's socket cannot be opened or counters have run out. Neither is a failure
 * for a successor that adopts the socket and the counters. */
int names_open(struct names **names, const struct names_params *params, int64_t now_ns,
               struct error *err);

/* Drops unanswered look-ups without calling back. The counters stay allocated. */
void names_close(struct names *names);

/* Calls back once, from a later names_do_work or workers_poll. Numeric hosts work too. The result
 * is only for passing to names_cancel, and is valid until the callback runs. */
struct name_lookup *names_resolve(struct names *names, const char *host, name_callback *callback,
                                  void *context);

/* The callback will not be called. */
void names_cancel(struct names *names, struct name_lookup *lookup);

/* Call in every conductor cycle; it costs two comparisons when nothing is due. */
int names_do_work(struct names *names, int64_t now_ns);
int64_t names_next_deadline(const struct names *names);

/* For a take-over: the resolver's socket or -1, and whether a counter is the resolver's. */
int names_socket(const struct names *names);
bool names_owns_counter(const struct names *names, int32_t counter_id);
