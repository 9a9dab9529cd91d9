#include "driver/names/gossip.h"

#include "config/config.h"
#include "config/host_port.h"
#include "driver/names/interfaces.h"
#include "os/names.h"
#include "os/socket.h"
#include "shm/system_counters.h"
#include "trace/trace.h"
#include "wire/data.h"
#include "wire/resolution.h"

enum { MAX_DATAGRAMS_PER_POLL = 256 };

struct cached_name {
    char *name;
    struct address address; /* With the port of that driver's gossip socket. */
    int64_t heard_ns;
};

struct neighbor {
    struct address address;
    int64_t heard_ns;
};

struct bootstrap {
    struct gossip *gossip;
    struct host_port at;
    struct address address; /* ADDRESS_NONE while unresolved. */
    int32_t counter_id;
    bool is_resolving;
};

struct gossip {
    struct names *names;
    const struct names_params *params;
    const struct config *config;
    struct name_counters *counters;
    int socket;
    struct address local;
    ARRAY(struct cached_name) cache;
    ARRAY(struct neighbor) neighbors;
    ARRAY(struct bootstrap) bootstraps; /* Never grows after opening: look-ups point into it. */
    int32_t neighbors_counter_id, cache_counter_id;
    int64_t announce_due_ns, share_due_ns, bootstrap_due_ns;
    uint8_t datagram[WIRE_MTU_MAX];
};

static void report(const struct gossip *gossip, const struct error *err)
{
    gossip->params->on_error(gossip->params->context, err);
}

static struct neighbor *find_neighbor(const struct gossip *gossip, const struct address *address)
{
    ARRAY_EACH (struct neighbor, neighbor, &gossip->neighbors)
        if (address_equal(&neighbor->address, address))
            return neighbor;
    return NULL;
}

static struct cached_name *find_name(const struct gossip *gossip, const char *name, int family)
{
    ARRAY_EACH (struct cached_name, cached, &gossip->cache)
        if (cached->address.family == family && strcmp(cached->name, name) == 0)
            return cached;
    return NULL;
}

bool gossip_find(const struct gossip *gossip, const char *name, struct address *address)
{
    const struct cached_name *cached = find_name(gossip, name, ADDRESS_IPV4);
    if (!cached)
        cached = find_name(gossip, name, ADDRESS_IPV6);
    if (!cached && strcmp(name, gossip->config->resolver_name) != 0)
        return false;
    *address = cached ? cached->address : gossip->local;
    address->port = 0;
    return true;
}

/* ---- Bootstrap neighbours. ---- */

static void label_bootstrap(const struct bootstrap *bootstrap, struct counter_params *params)
{
    counter_params_label(params, "Bootstrap neighbor: name=%s resolved=%s", bootstrap->at.text,
                         address_text(&bootstrap->address).text);
}

static void on_bootstrap_resolved(void *context, const struct address *address,
                                  const struct error *err)
{
    struct bootstrap *bootstrap = context;
    struct gossip *gossip = bootstrap->gossip;
    bootstrap->is_resolving = false;
    if (!address) {
        report(gossip, err);
        return;
    }
    if (address_same_host(address, &bootstrap->address))
        return;
    bootstrap->address = *address;
    bootstrap->address.port = bootstrap->at.port;
    struct counter_params params = {0};
    label_bootstrap(bootstrap, &params);
    if (bootstrap->counter_id != NAME_COUNTER_LACKING)
        counters_set_label(&gossip->counters->pool->counters, bootstrap->counter_id, params.label);
    gossip->announce_due_ns = INT64_MIN;
}

static void resolve_bootstraps(struct gossip *gossip)
{
    ARRAY_EACH (struct bootstrap, bootstrap, &gossip->bootstraps) {
        if (bootstrap->at.set && !bootstrap->at.literal && !bootstrap->is_resolving &&
            !find_neighbor(gossip, &bootstrap->address)) {
            bootstrap->is_resolving = true;
            names_resolve(gossip->names, bootstrap->at.host, on_bootstrap_resolved, bootstrap);
        }
    }
}

/* A neighbour that is written wrongly is reported and stays unresolved; the others may do. */
static int add_bootstrap(struct gossip *gossip, const char *text, size_t length, struct error *err)
{
    struct bootstrap bootstrap = {.gossip = gossip};
    if (host_port_parse(text, length, &bootstrap.at, err) < 0) {
        error_append(err, "\nCheck aeron.driver.resolver.bootstrap.neighbor.");
        report(gossip, err);
        bootstrap.at = (struct host_port){0};
        memcpy(bootstrap.at.text, text, min_size(length, sizeof bootstrap.at.text - 1));
    }
    if (bootstrap.at.literal)
        bootstrap.address = bootstrap.at.address;

    struct counter_params params = {.type_id = COUNTER_TYPE_BOOTSTRAP_NEIGHBOR};
    int32_t index = (int32_t)gossip->bootstraps.count;
    memcpy(params.key.bytes, &index, sizeof index);
    label_bootstrap(&bootstrap, &params);
    bootstrap.counter_id = name_counters_claim(gossip->counters, &params, err);
    if (bootstrap.counter_id < 0)
        return -1;
    ARRAY_PUSH(&gossip->bootstraps, bootstrap);
    return 0;
}

/* ---- Listening. ---- */

static void learn_name(struct gossip *gossip, const char *name, const struct neighbor *owner)
{
    struct cached_name *cached = find_name(gossip, name, owner->address.family);
    if (!cached && gossip->cache.count < GOSSIP_MAX_NAMES) {
        struct cached_name fresh = {memory_text(name, strlen(name)), owner->address,
                                    owner->heard_ns};
        ARRAY_PUSH(&gossip->cache, fresh);
    } else if (cached && cached->heard_ns <= owner->heard_ns) {
        /* Older hearsay would bring back an address that the driver has left. */
        cached->address = owner->address;
        cached->heard_ns = owner->heard_ns;
    }
}

/* Sending to any other address would fail every second, or reach more than one driver. */
static bool can_be_neighbor(const struct gossip *gossip, const struct address *address)
{
    return address->family == gossip->local.family && address->port != 0 &&
           !address_is_wildcard(address) && !address_is_multicast(address);
}

static void learn(struct gossip *gossip, const struct wire_res_entry *entry,
                  const struct address *source, int64_t now_ns)
{
    char name[WIRE_RES_NAME_MAX + 1] = {0};
    memcpy(name, entry->name, min_size(entry->name_length, WIRE_RES_NAME_MAX));
    int64_t age_ns = max_i32(entry->age_ms, 0) * MILLISECOND_NS;
    struct neighbor heard = {
        .address = {.family = entry->is_ipv6 ? ADDRESS_IPV6 : ADDRESS_IPV4, .port = entry->port},
        .heard_ns = now_ns - age_ns,
    };
    memcpy(heard.address.bytes, entry->address, sizeof heard.address.bytes);
    if (entry->is_self && address_is_wildcard(&heard.address))
        heard.address = *source;
    bool is_own =
        entry->port == gossip->local.port && strcmp(name, gossip->config->resolver_name) == 0;
    if (is_own || age_ns >= gossip->config->resolver_neighbor_timeout_ns)
        return;

    learn_name(gossip, name, &heard);
    if (!can_be_neighbor(gossip, &heard.address))
        return;
    struct neighbor *neighbor = find_neighbor(gossip, &heard.address);
    if (!neighbor && gossip->neighbors.count < GOSSIP_MAX_NEIGHBORS) {
        ARRAY_PUSH(&gossip->neighbors, heard);
        TRACE(gossip->params->trace, TRACE_NAME_RESOLUTION_NEIGHBOR_ADDED, "%s",
              address_text(&heard.address).text);
    } else if (neighbor && entry->is_self) {
        neighbor->heard_ns = heard.heard_ns;
    }
}

static bool read_datagram(struct gossip *gossip, const struct os_slot *slot, int64_t now_ns)
{
    size_t length = (size_t)slot->length;
    trace_frame(gossip->params->trace, TRACE_FRAME_IN, &slot->source, gossip->datagram, length);
    if (slot->truncated || wire_type_of(gossip->datagram, length) != WIRE_RES)
        return false;
    size_t offset = WIRE_RES_HEADER_LENGTH;
    struct wire_res_entry entry;
    enum wire_res_result result;
    while ((result = wire_res_next(gossip->datagram, length, &offset, &entry)) == WIRE_RES_ENTRY)
        learn(gossip, &entry, &slot->source, now_ns);
    return result == WIRE_RES_END;
}

static int receive(struct gossip *gossip, int64_t now_ns)
{
    struct os_span span = {gossip->datagram, sizeof gossip->datagram};
    struct os_slot slot = {.spans = &span, .span_count = 1};
    int count = 0;
    for (; count < MAX_DATAGRAMS_PER_POLL && os_socket_receive(gossip->socket, &slot, 1) > 0;
         count++)
        if (!read_datagram(gossip, &slot, now_ns))
            counter_add_shared(name_counter(gossip->counters, SYSTEM_INVALID_PACKETS), 1);
    return count;
}

static void expire(struct gossip *gossip, int64_t now_ns)
{
    int64_t timeout_ns = gossip->config->resolver_neighbor_timeout_ns;
    for (size_t i = gossip->cache.count; i-- > 0;) {
        struct cached_name *cached = &gossip->cache.items[i];
        if (now_ns - cached->heard_ns >= timeout_ns) {
            free(cached->name);
            ARRAY_SWAP_REMOVE(&gossip->cache, cached);
        }
    }
    for (size_t i = gossip->neighbors.count; i-- > 0;) {
        struct neighbor *neighbor = &gossip->neighbors.items[i];
        if (now_ns - neighbor->heard_ns >= timeout_ns) {
            TRACE(gossip->params->trace, TRACE_NAME_RESOLUTION_NEIGHBOR_REMOVED, "%s",
                  address_text(&neighbor->address).text);
            ARRAY_SWAP_REMOVE(&gossip->neighbors, neighbor);
        }
    }
}

/* ---- Telling. ---- */

static void send_to(struct gossip *gossip, const struct address *peer, size_t length)
{
    trace_frame(gossip->params->trace, TRACE_FRAME_OUT, peer, gossip->datagram, length);
    struct os_send_result sent = os_socket_send_one(gossip->socket, peer, gossip->datagram, length);
    if (sent.stop == OS_SEND_FAILED) {
        struct error err;
        error_record(&err, ERROR_GENERIC, sent.os_errno,
                     "Failed to send resolution frames to neighbor %s from %s",
                     address_text(peer).text, address_text(&gossip->local).text);
        report(gossip, &err);
    } else if (sent.stop != OS_SEND_COMPLETE) {
        counter_add_shared(name_counter(gossip->counters, SYSTEM_SHORT_SENDS), 1);
    }
}

static void send_to_neighbors(struct gossip *gossip, size_t length)
{
    ARRAY_EACH (const struct neighbor, neighbor, &gossip->neighbors)
        send_to(gossip, &neighbor->address, length);
}

static struct wire_res_entry entry_of(const char *name, const struct address *address)
{
    struct wire_res_entry entry = {.is_ipv6 = address->family == ADDRESS_IPV6,
                                   .port = address->port,
                                   .name = name,
                                   .name_length = strlen(name)};
    memcpy(entry.address, address->bytes, sizeof entry.address);
    return entry;
}

static void announce(struct gossip *gossip)
{
    struct wire_res_entry self = entry_of(gossip->config->resolver_name, &gossip->local);
    self.is_self = true;
    size_t length = 0;
    if (!wire_res_append(gossip->datagram, sizeof gossip->datagram, &length, &self))
        return;
    ARRAY_EACH (const struct bootstrap, bootstrap, &gossip->bootstraps)
        if (bootstrap->address.family && !find_neighbor(gossip, &bootstrap->address))
            send_to(gossip, &bootstrap->address, length);
    send_to_neighbors(gossip, length);
}

static void share_cache(struct gossip *gossip, int64_t now_ns)
{
    size_t mtu = (size_t)gossip->config->mtu_length;
    size_t length = 0;
    ARRAY_EACH (const struct cached_name, cached, &gossip->cache) {
        struct wire_res_entry entry = entry_of(cached->name, &cached->address);
        /* Rounded up, so that passing a name round cannot keep it young. */
        entry.age_ms =
            (int32_t)min_i64((now_ns - cached->heard_ns) / MILLISECOND_NS + 1, INT32_MAX);
        if (!wire_res_append(gossip->datagram, mtu, &length, &entry) && length > 0) {
            send_to_neighbors(gossip, length);
            length = 0;
            wire_res_append(gossip->datagram, mtu, &length, &entry);
        }
    }
    if (length > 0)
        send_to_neighbors(gossip, length);
}

static void update_counters(const struct gossip *gossip)
{
    struct name_counters *counters = gossip->counters;
    counter_set(name_counter(counters, gossip->neighbors_counter_id),
                (int64_t)gossip->neighbors.count);
    counter_set(name_counter(counters, gossip->cache_counter_id), (int64_t)gossip->cache.count);
    ARRAY_EACH (const struct bootstrap, bootstrap, &gossip->bootstraps)
        counter_set(name_counter(counters, bootstrap->counter_id),
                    find_neighbor(gossip, &bootstrap->address) != NULL);
}

static bool is_due(int64_t *due_ns, int64_t interval_ns, int64_t now_ns)
{
    if (now_ns < *due_ns)
        return false;
    *due_ns = saturating_add(now_ns, interval_ns);
    return true;
}

int gossip_poll(struct gossip *gossip, int64_t now_ns)
{
    const struct config *config = gossip->config;
    int work = receive(gossip, now_ns);
    expire(gossip, now_ns);
    if (is_due(&gossip->bootstrap_due_ns, config->resolver_bootstrap_interval_ns, now_ns))
        resolve_bootstraps(gossip);
    if (is_due(&gossip->announce_due_ns, config->resolver_self_interval_ns, now_ns))
        announce(gossip);
    if (is_due(&gossip->share_due_ns, config->resolver_neighbor_interval_ns, now_ns))
        share_cache(gossip, now_ns);
    update_counters(gossip);
    return work;
}

/* ---- Opening and closing. ---- */

/* This happens at start-up, when a look-up that blocks holds up nobody. */
static int choose_local(const struct config *config, struct address *local, struct error *err)
{
    struct interface_spec spec;
    const char *text = config->resolver_interface[0] ? config->resolver_interface : "0.0.0.0:0";
    if (interface_spec_parse(text, strlen(text), &spec, err) < 0)
        return -1;
    struct interface_query query = {.family = ADDRESS_IPV4, .name = spec.name};
    if (spec.at.literal)
        query.address = spec.at.address;
    else if (!spec.name[0] && os_host_lookup(spec.at.host, &query.address, err) < 0)
        return -1;
    query.address.port = spec.at.port;
    query.prefix = spec.prefix_bits >= 0 ? spec.prefix_bits : 8 * address_length(&query.address);
    struct interface_choice choice = {query.address, 0};
    if ((spec.name[0] || spec.prefix_bits >= 0) && interface_choose(&query, &choice, err) < 0)
        return -1;
    *local = choice.address;
    return 0;
}

int gossip_bind(const struct config *config, struct error *err)
{
    struct os_socket_params params = {0};
    struct os_socket_info info;
    int socket =
        choose_local(config, &params.bind, err) < 0 ? -1 : os_socket_open(&params, &info, err);
    if (socket < 0)
        error_append(err, "\nCheck aeron.driver.resolver.interface.");
    return socket;
}

static int claim_counters(struct gossip *gossip, struct error *err)
{
    struct counter_params params = {.type_id = COUNTER_TYPE_RESOLVER_NEIGHBORS};
    counter_params_label(&params, "Resolver neighbors: bound %s",
                         address_text(&gossip->local).text);
    gossip->neighbors_counter_id = name_counters_claim(gossip->counters, &params, err);
    params.type_id = COUNTER_TYPE_RESOLVER_CACHE_ENTRIES;
    counter_params_label(&params, "Resolver cache entries: name=%s", gossip->config->resolver_name);
    gossip->cache_counter_id = name_counters_claim(gossip->counters, &params, err);
    if (gossip->neighbors_counter_id < 0 || gossip->cache_counter_id < 0)
        return -1;

    for (const char *list = gossip->config->resolver_bootstrap_neighbors;
         *(list += strspn(list, ", \t")); list += strcspn(list, ", \t"))
        if (add_bootstrap(gossip, list, strcspn(list, ", \t"), err) < 0)
            return -1;
    return 0;
}

int gossip_open(struct gossip **gossip, struct names *names, const struct names_params *params,
                struct name_counters *counters, struct error *err)
{
    struct gossip *opened = NEW(struct gossip);
    opened->names = names;
    opened->params = params;
    opened->config = params->config;
    opened->counters = counters;
    opened->socket = params->adopts_socket ? params->socket : gossip_bind(params->config, err);
    struct os_socket_info info = {0};
    int rc = opened->socket < 0 ? -1 : os_socket_describe(opened->socket, &info, err);
    opened->local = info.local;
    if (rc < 0 || claim_counters(opened, err) < 0) {
        gossip_close(opened);
        return -1;
    }
    *gossip = opened;
    return 0;
}

void gossip_close(struct gossip *gossip)
{
    if (!gossip)
        return;
    if (gossip->socket >= 0)
        os_socket_close(gossip->socket);
    ARRAY_EACH (struct cached_name, cached, &gossip->cache)
        free(cached->name);
    ARRAY_FREE(&gossip->cache);
    ARRAY_FREE(&gossip->neighbors);
    ARRAY_FREE(&gossip->bootstraps);
    free(gossip);
}

int gossip_socket(const struct gossip *gossip)
{
    return gossip->socket;
}
