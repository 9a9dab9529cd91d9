#include "driver/names/lookups.h"

#include "base/memory.h"
#include "driver/workers.h"
#include "os/clock.h"
#include "os/names.h"
#include "shm/counters.h"
#include "trace/trace.h"

#include <stdio.h>

struct name_lookup {
    struct list_node node;
    struct list *list; /* The list that holds it. */
    name_callback *callback;
    void *context;
    char *name;
    struct address address; /* The answer, or ADDRESS_NONE for a failure. */
    const char *failure;    /* Why the resolver has failed it, if that is what happened. */
};

/* One question to the system, shared by all who ask for that host meanwhile: a name that hangs ties
 * up one thread, however often it is tried. */
struct name_query {
    struct job job;
    struct list_node node;
    struct lookups *lookups; /* NULL after lookups_close. */
    struct list waiting;     /* Of struct name_lookup. */
    char *host;
    bool (*look_up)(const struct skua_resolver_params *params, char host[SKUA_HOST_CAPACITY]);
    void *context;
    char *args; /* A copy, since a query that hangs outlives the settings. */
    /* Only the worker touches these, until the job finishes. */
    struct address address;
    struct error err;
    int64_t duration_ns;
};

static void free_lookup(struct name_lookup *lookup)
{
    free(lookup->name);
    free(lookup);
}

static void drop_all(struct list *list)
{
    for (struct name_lookup *lookup; (lookup = LIST_POP(list, struct name_lookup, node));)
        free_lookup(lookup);
}

static void call_back(struct lookups *lookups, struct name_lookup *lookup, const char *failure)
{
    bool is_found = lookup->address.family != ADDRESS_NONE;
    TRACE(lookups->trace, TRACE_NAME_RESOLUTION_RESOLVE, "name=%s address=%s", lookup->name,
          is_found ? address_host_text(&lookup->address).text : "none");
    if (is_found) {
        lookup->callback(lookup->context, &lookup->address, NULL);
    } else {
        struct error err;
        error_record(
            &err, ERROR_UNKNOWN_HOST, 0,
            "Unable to resolve host %s (unknown host); check the name, or use an address\n%s",
            lookup->name, failure);
        lookup->callback(lookup->context, NULL, &err);
    }
    free_lookup(lookup);
}

/* ---- Asking the system. ---- */

static int ask(struct name_query *query)
{
    if (!query->look_up)
        return os_host_lookup(query->host, &query->address, &query->err);
    char host[SKUA_HOST_CAPACITY];
    snprintf(host, sizeof host, "%s", query->host);
    if (!query->look_up(&(struct skua_resolver_params){query->context, query->args}, host))
        return error_set(&query->err, 0, "The name resolver does not know it.");
    host[sizeof host - 1] = '\0';
    if (address_parse_host(host, &query->address))
        return 0;
    return os_host_lookup(host, &query->address, &query->err);
}

static void run_query(struct job *job)
{
    struct name_query *query = CONTAINER_OF(job, struct name_query, job);
    int64_t start_ns = os_monotonic_ns();
    if (ask(query) < 0)
        query->address = (struct address){0};
    query->duration_ns = os_monotonic_ns() - start_ns;
}

static void free_query(struct job *job)
{
    struct name_query *query = CONTAINER_OF(job, struct name_query, job);
    free(query->host);
    free(query->args);
    free(query);
}

static void record_duration(struct lookups *lookups, int64_t duration_ns)
{
    counter_max(lookups->longest_time, duration_ns);
    if (duration_ns > lookups->slow_ns)
        counter_add(lookups->slow_count, 1);
}

static void finish_query(struct job *job)
{
    struct name_query *query = CONTAINER_OF(job, struct name_query, job);
    struct lookups *lookups = query->lookups;
    if (lookups) {
        list_remove(&lookups->queries, &query->node);
        record_duration(lookups, query->duration_ns);
        TRACE(lookups->trace, TRACE_NAME_RESOLUTION_LOOKUP, "name=%s duration=%lldns", query->host,
              (long long)query->duration_ns);
        struct name_lookup *lookup;
        while ((lookup = LIST_POP(&query->waiting, struct name_lookup, node))) {
            lookup->address = query->address;
            call_back(lookups, lookup, query->err.text);
        }
    }
    free_query(job);
}

static struct name_query *query_for(struct lookups *lookups, const char *host)
{
    LIST_EACH (struct name_query, running, &lookups->queries, node)
        if (strcmp(running->host, host) == 0)
            return running;
    struct name_query *query = NEW(struct name_query);
    query->job = (struct job){
        .kind = JOB_MAY_HANG, .run = run_query, .finish = finish_query, .abandon = free_query};
    query->lookups = lookups;
    query->host = memory_text(host, strlen(host));
    query->look_up = lookups->look_up;
    query->context = lookups->look_up_params.context;
    query->args = memory_text(lookups->look_up_params.args, strlen(lookups->look_up_params.args));
    list_append(&lookups->queries, &query->node);
    workers_submit(lookups->workers, &query->job);
    return query;
}

/* ---- The interface. ---- */

struct name_lookup *lookups_start(struct lookups *lookups, const char *name,
                                  struct resolution resolution, name_callback *callback,
                                  void *context)
{
    int64_t start_ns = os_monotonic_ns();
    struct name_lookup *lookup = NEW(struct name_lookup);
    *lookup = (struct name_lookup){.callback = callback,
                                   .context = context,
                                   .name = memory_text(name, strlen(name)),
                                   .failure = resolution.failure ? resolution.failure : ""};
    if (!resolution.host || address_parse_host(resolution.host, &lookup->address)) {
        lookup->list = &lookups->answered;
        record_duration(lookups, os_monotonic_ns() - start_ns);
    } else {
        lookup->list = &query_for(lookups, resolution.host)->waiting;
    }
    list_append(lookup->list, &lookup->node);
    return lookup;
}

void lookups_cancel(struct name_lookup *lookup)
{
    list_remove(lookup->list, &lookup->node);
    free_lookup(lookup);
}

int lookups_do_work(struct lookups *lookups)
{
    int work = 0;
    /* Look-ups that the callbacks start wait for the next cycle. */
    for (size_t due = lookups->answered.count; due > 0 && lookups->answered.count; due--, work++) {
        struct name_lookup *lookup = LIST_POP(&lookups->answered, struct name_lookup, node);
        call_back(lookups, lookup, lookup->failure);
    }
    return work;
}

void lookups_close(struct lookups *lookups)
{
    drop_all(&lookups->answered);
    LIST_EACH (struct name_query, query, &lookups->queries, node) {
        drop_all(&query->waiting);
        query->lookups = NULL;
    }
}
