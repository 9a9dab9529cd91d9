#include "driver/names/names.h"

#include "config/config.h"
#include "driver/names/gossip.h"
#include "driver/names/name_table.h"
#include "driver/workers.h"
#include "os/clock.h"
#include "os/names.h"
#include "os/socket.h"
#include "shm/system_counters.h"
#include "trace/trace.h"

struct name_lookup {
    struct list_node node;
    struct list *list; /* The one that holds it. */
    name_callback *callback;
    void *context;
    char *name;
    struct address address; /* Of an answer that needed no worker; ADDRESS_NONE for a failure. */
};

/* One question to the system, shared by all who ask for that host meanwhile: a name that hangs ties
 * up one thread, however often it is tried. */
struct query {
    struct job job;
    struct list_node node;
    struct names *names; /* NULL once that is closed. */
    struct list lookups;
    char *host;
    /* The worker's, until the job finishes. */
    struct address address;
    struct error err;
    int64_t duration_ns;
};

struct names {
    struct names_params params;
    struct name_counters counters;
    struct name_table table;
    struct gossip *gossip;
    int64_t gossip_due_ns;
    struct list answered; /* Look-ups whose callbacks are due. */
    struct list queries;
};

static void free_lookup(struct name_lookup *lookup)
{
    free(lookup->name);
    free(lookup);
}

static void drop_all(struct list *lookups)
{
    for (struct name_lookup *lookup; (lookup = LIST_POP(lookups, struct name_lookup, node));)
        free_lookup(lookup);
}

static void call_back(struct names *names, struct name_lookup *lookup, const char *failure)
{
    bool is_found = lookup->address.family != ADDRESS_NONE;
    TRACE(names->params.trace, TRACE_NAME_RESOLUTION_RESOLVE, "name=%s address=%s", lookup->name,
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

static void run_query(struct job *job)
{
    struct query *query = CONTAINER_OF(job, struct query, job);
    int64_t start_ns = os_monotonic_ns();
    if (os_host_lookup(query->host, &query->address, &query->err) < 0)
        query->address = (struct address){0};
    query->duration_ns = os_monotonic_ns() - start_ns;
}

static void free_query(struct job *job)
{
    struct query *query = CONTAINER_OF(job, struct query, job);
    free(query->host);
    free(query);
}

static void record_duration(struct names *names, int64_t duration_ns)
{
    counter_max(name_counter(&names->counters, SYSTEM_RESOLVER_MAX_TIME), duration_ns);
    if (duration_ns > names->params.config->resolver_threshold_ns)
        counter_add(name_counter(&names->counters, SYSTEM_RESOLVER_OVER_THRESHOLD), 1);
}

static void finish_query(struct job *job)
{
    struct query *query = CONTAINER_OF(job, struct query, job);
    struct names *names = query->names;
    if (names) {
        list_remove(&names->queries, &query->node);
        record_duration(names, query->duration_ns);
        TRACE(names->params.trace, TRACE_NAME_RESOLUTION_LOOKUP, "name=%s duration=%lldns",
              query->host, (long long)query->duration_ns);
        struct name_lookup *lookup;
        while ((lookup = LIST_POP(&query->lookups, struct name_lookup, node))) {
            lookup->address = query->address;
            call_back(names, lookup, query->err.text);
        }
    }
    free_query(job);
}

static struct query *query_for(struct names *names, const char *host)
{
    LIST_EACH (struct query, running, &names->queries, node)
        if (strcmp(running->host, host) == 0)
            return running;
    struct query *query = NEW(struct query);
    query->job = (struct job){.run = run_query, .finish = finish_query, .abandon = free_query};
    query->names = names;
    query->host = memory_text(host, strlen(host));
    list_append(&names->queries, &query->node);
    workers_submit(names->params.workers, &query->job);
    return query;
}

/* ---- The interface. ---- */

struct name_lookup *names_resolve(struct names *names, const char *host, name_callback *callback,
                                  void *context)
{
    int64_t start_ns = os_monotonic_ns();
    struct name_lookup *lookup = NEW(struct name_lookup);
    lookup->callback = callback;
    lookup->context = context;
    lookup->name = memory_text(host, strlen(host));

    const char *target = name_table_redirect(&names->table, host);
    if (!target || address_parse_host(target, &lookup->address) ||
        (names->gossip && gossip_find(names->gossip, target, &lookup->address))) {
        lookup->list = &names->answered;
        record_duration(names, os_monotonic_ns() - start_ns);
    } else {
        lookup->list = &query_for(names, target)->lookups;
    }
    list_append(lookup->list, &lookup->node);
    return lookup;
}

void names_cancel(struct names *names, struct name_lookup *lookup)
{
    (void)names;
    list_remove(lookup->list, &lookup->node);
    free_lookup(lookup);
}

int names_do_work(struct names *names, int64_t now_ns)
{
    int work = 0;
    if (now_ns >= names->gossip_due_ns && names->gossip) {
        names->gossip_due_ns = now_ns + GOSSIP_POLL_INTERVAL_NS;
        work += gossip_poll(names->gossip, now_ns);
    }
    /* Look-ups that the callbacks start wait for the next cycle. */
    for (size_t due = names->answered.count; due > 0 && names->answered.count; due--, work++)
        call_back(names, LIST_POP(&names->answered, struct name_lookup, node),
                  "Its row in the csv_table resolver is switched to fail.");
    return work;
}

int64_t names_next_deadline(const struct names *names)
{
    return names->answered.count ? 0 : names->gossip_due_ns;
}

int names_open(struct names **names, const struct names_params *params, int64_t now_ns,
               struct error *err)
{
    const struct config *config = params->config;
    struct names *opened = NEW(struct names);
    opened->params = *params;
    opened->counters.pool = params->counters;
    if (params->adopts_counters)
        name_counters_inherit(&opened->counters);

    int rc = 0;
    if (config->resolver == RESOLVER_DRIVER)
        rc = gossip_open(&opened->gossip, opened, &opened->params, &opened->counters, err);
    else if (params->adopts_socket && params->socket >= 0)
        os_socket_close(params->socket);
    if (config->resolver == RESOLVER_CSV_TABLE)
        rc = name_table_open(&opened->table, config->resolver_args, &opened->counters, err);
    if (rc < 0) {
        names_close(opened);
        return -1;
    }
    if (opened->counters.lacks) {
        error_append(err, "\nThe name resolver runs without some of its counters.");
        params->on_error(params->context, err);
    }
    name_counters_settle(&opened->counters);
    opened->gossip_due_ns = opened->gossip ? now_ns : NEVER_NS;
    *names = opened;
    return 0;
}

void names_close(struct names *names)
{
    if (!names)
        return;
    drop_all(&names->answered);
    LIST_EACH (struct query, query, &names->queries, node) {
        drop_all(&query->lookups);
        query->names = NULL;
    }
    gossip_close(names->gossip);
    name_table_close(&names->table);
    name_counters_close(&names->counters);
    free(names);
}

int names_socket(const struct names *names)
{
    return names->gossip ? gossip_socket(names->gossip) : -1;
}

bool names_owns_counter(const struct names *names, int32_t counter_id)
{
    ARRAY_EACH (const int32_t, id, &names->counters.owned)
        if (*id == counter_id)
            return true;
    return false;
}
