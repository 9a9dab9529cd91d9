#include "driver/names/names.h"

#include "config/config.h"
#include "driver/names/gossip.h"
#include "driver/names/name_table.h"
#include "os/socket.h"
#include "shm/system_counters.h"

#include <assert.h>

struct names {
    struct name_counters counters;
    struct lookups lookups;
    const struct skua_name_resolver *resolver;
    struct resolver_params resolver_params;
    void *resolver_state;
    int64_t poll_due_ns;
};

/* ---- Choosing the resolver. ---- */

/* It leaves every name to the system. */
static const struct skua_name_resolver default_resolver = {.header = RESOLVER_HEADER("default")};

int names_register_resolvers(struct registry *registry, struct error *err)
{
    const struct skua_strategy *const built_in[] = {
        &default_resolver.header, &gossip_resolver.header, &name_table_resolver.header};
    for (size_t i = 0; i < COUNT_OF(built_in); i++) {
        const struct skua_strategy *header = built_in[i];
        if (!registry_find(registry, header->kind, header->name, strlen(header->name)) &&
            registry_add(registry, header, err) < 0)
            return -1;
    }
    return 0;
}

static const struct skua_name_resolver *chosen_resolver(const struct config *config)
{
    const char *name = config->resolver_strategy_name;
    const struct skua_strategy *found =
        registry_find(&config->strategies, SKUA_STRATEGY_NAME_RESOLVER, name, strlen(name));
    assert(found);
    return (const void *)found;
}

bool names_need_socket(const struct config *config)
{
    return chosen_resolver(config) == &gossip_resolver;
}

int names_bind(const struct config *config, struct error *err)
{
    return gossip_bind(config, err);
}

/* ---- Opening and closing. ---- */

static int open_resolver(struct names *names, const struct names_params *params, struct error *err)
{
    const struct config *config = params->config;
    int socket = params->adopts_socket ? params->socket : -1;
    if (socket >= 0 && !names_need_socket(config)) {
        os_socket_close(socket);
        socket = -1;
    }
    names->resolver_params =
        (struct resolver_params){.shown = {.context = chosen_resolver(config)->header.context,
                                           .args = config->resolver_args},
                                 .err = err,
                                 .config = config,
                                 .counters = &names->counters,
                                 .lookups = &names->lookups,
                                 .trace = params->trace,
                                 .sealing = {.security = params->security,
                                             .keyring = params->keyring,
                                             .role = CHANNEL_GOSSIP,
                                             .findings = params->findings},
                                 .on_error = params->on_error,
                                 .context = params->context,
                                 .socket = socket};
    if (socket < 0 && names_need_socket(config) &&
        (names->resolver_params.socket = names_bind(config, err)) < 0)
        return -1;
    const struct skua_name_resolver *resolver = names->resolver = chosen_resolver(config);
    size_t state_size = STRATEGY_MEMBER(resolver, state_size);
    names->resolver_state = state_size ? memory_new(state_size) : NULL;
    names->lookups.look_up = STRATEGY_MEMBER(resolver, look_up);
    names->lookups.look_up_params = names->resolver_params.shown;
    if (!STRATEGY_MEMBER(resolver, open))
        return 0;
    const char *problem = resolver->open(names->resolver_state, &names->resolver_params.shown);
    if (problem && problem != err->text)
        error_record(err, ERROR_GENERIC, 0, "the name resolver %s cannot start: %s",
                     resolver->header.name, problem);
    return problem ? -1 : 0;
}

int names_open(struct names **names, const struct names_params *params, int64_t now_ns,
               struct error *err)
{
    struct names *opened = NEW(struct names);
    opened->counters.pool = params->counters;
    opened->lookups = (struct lookups){
        .workers = params->workers,
        .trace = params->trace,
        .longest_time = name_counter(&opened->counters, SYSTEM_RESOLVER_MAX_TIME),
        .slow_count = name_counter(&opened->counters, SYSTEM_RESOLVER_OVER_THRESHOLD),
        .slow_ns = params->config->resolver_threshold_ns,
    };
    if (params->adopts_counters)
        name_counters_inherit(&opened->counters);
    if (open_resolver(opened, params, err) < 0) {
        names_close(opened);
        return -1;
    }
    if (opened->counters.lacks) {
        error_append(err, "\nThe name resolver runs without some of its counters.");
        params->on_error(params->context, err);
    }
    name_counters_settle(&opened->counters);
    opened->poll_due_ns = STRATEGY_MEMBER(opened->resolver, poll) ? now_ns : NEVER_NS;
    *names = opened;
    return 0;
}

void names_close(struct names *names)
{
    if (!names)
        return;
    lookups_close(&names->lookups);
    if (names->resolver && STRATEGY_MEMBER(names->resolver, close))
        names->resolver->close(names->resolver_state);
    if (names->resolver_params.socket >= 0)
        os_socket_close(names->resolver_params.socket);
    name_counters_close(&names->counters);
    free(names->resolver_state);
    free(names);
}

/* ---- Running. ---- */

struct name_lookup *names_resolve(struct names *names, const char *host, name_callback *callback,
                                  void *context)
{
    struct resolution resolution = {.host = host, .failure = "The name resolver does not know it."};
    if (STRATEGY_MEMBER(names->resolver, resolve))
        resolution.host =
            names->resolver->resolve(names->resolver_state, host, &resolution.failure);
    return lookups_start(&names->lookups, host, resolution, callback, context);
}

void names_cancel(struct names *names, struct name_lookup *lookup)
{
    (void)names;
    lookups_cancel(lookup);
}

int names_do_work(struct names *names, int64_t now_ns)
{
    int work = 0;
    if (now_ns >= names->poll_due_ns) {
        names->poll_due_ns = saturating_add(
            now_ns, max_i64(STRATEGY_MEMBER(names->resolver, poll_interval_ns), MILLISECOND_NS));
        work += names->resolver->poll(names->resolver_state, now_ns) > 0;
    }
    return names->lookups.answered.count ? work + lookups_do_work(&names->lookups) : work;
}

int64_t names_next_deadline(const struct names *names)
{
    return names->lookups.answered.count ? 0 : names->poll_due_ns;
}

int names_socket(const struct names *names)
{
    return names->resolver_params.socket;
}

bool names_owns_counter(const struct names *names, int32_t counter_id)
{
    ARRAY_EACH (const int32_t, id, &names->counters.owned)
        if (*id == counter_id)
            return true;
    return false;
}
