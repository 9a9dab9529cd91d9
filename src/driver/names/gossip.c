#include "driver/names/gossip.h"

#include "config/config.h"
#include "config/host_port.h"
#include "driver/names/gossip_cache.h"
#include "driver/names/interfaces.h"
#include "net/net.h"
#include "os/names.h"
#include "os/socket.h"
#include "shm/system_counters.h"
#include "wire/data.h"
#include "wire/resolution.h"

enum { MAX_DATAGRAMS_PER_POLL = 256 };

struct bootstrap {
    struct gossip *gossip;
    struct host_port at;
    struct address address; /* ADDRESS_NONE while unresolved. */
    int32_t counter_id;
    bool is_resolving;
};

struct gossip {
    const struct resolver_params *params;
    const struct config *config;
    struct name_counters *counters;
    struct net *net;
    struct port *port;
    struct gossip_cache cache;
    ARRAY(struct bootstrap) bootstraps; /* Look-ups point into it, so it must not grow later. */
    int32_t neighbors_counter_id, cache_counter_id;
    int64_t announce_due_ns, share_due_ns, bootstrap_due_ns;
    int64_t now_ns;                 /* When the present poll began. */
    struct address_text answer;     /* The latest that `resolve` has given. */
    uint8_t datagram[WIRE_MTU_MAX]; /* The datagram that is being put together for sending. */
};

static void report(const struct gossip *gossip, const struct error *err)
{
    gossip->params->on_error(gossip->params->context, err);
}

static const char *resolve(void *state, const char *name, const char **failure)
{
    (void)failure;
    struct gossip *gossip = state;
    struct address address;
    /* A numeric host means itself, whatever name another driver may have announced. */
    if (address_parse_host(name, &address) || !gossip_cache_find(&gossip->cache, name, &address))
        return name;
    gossip->answer = address_host_text(&address);
    return gossip->answer.text;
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
            !gossip_cache_has_neighbor(&gossip->cache, &bootstrap->address)) {
            bootstrap->is_resolving = true;
            lookups_start(gossip->params->lookups, bootstrap->at.host,
                          (struct resolution){.host = resolve(gossip, bootstrap->at.host, NULL)},
                          on_bootstrap_resolved, bootstrap);
        }
    }
}

/* A neighbour that is written wrongly is reported and stays unresolved. The driver starts anyway,
 * since the other neighbours may be enough. */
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

static bool read_datagram(struct gossip *gossip, const struct os_slot *slot, int64_t now_ns)
{
    const uint8_t *bytes = slot->spans->base;
    size_t length = (size_t)slot->length;
    if (slot->truncated || wire_type_of(bytes, length) != WIRE_RES)
        return false;
    size_t offset = WIRE_RES_HEADER_LENGTH;
    struct wire_res_entry entry;
    enum wire_res_result result;
    while ((result = wire_res_next(bytes, length, &offset, &entry)) == WIRE_RES_ENTRY)
        gossip_cache_learn(&gossip->cache, &entry, &slot->source, now_ns);
    return result == WIRE_RES_END;
}

static int receive(struct gossip *gossip, int64_t now_ns)
{
    int count = 0;
    for (; count < MAX_DATAGRAMS_PER_POLL; count++) {
        struct port_received received = port_receive(gossip->port, 1);
        if (received.count == 0 && !received.is_full)
            break;
        if (received.count > 0 && !read_datagram(gossip, received.slots, now_ns))
            counter_add_shared(name_counter(gossip->counters, SYSTEM_INVALID_PACKETS), 1);
    }
    return count;
}

/* ---- Telling. ---- */

static void send_to(struct gossip *gossip, const struct address *peer, size_t length)
{
    struct os_span span = {gossip->datagram, length};
    struct os_train train = {.destination = peer, .spans = &span, .span_count = 1};
    struct port_sent sent = port_send(gossip->port, &train, 1, gossip->now_ns);
    if (sent.stop == OS_SEND_FAILED) {
        struct error err;
        error_record(&err, ERROR_GENERIC, sent.os_errno,
                     "Failed to send resolution frames to neighbor %s from %s",
                     address_text(peer).text, address_text(&gossip->cache.local).text);
        report(gossip, &err);
    } else if (sent.stop != OS_SEND_COMPLETE) {
        counter_add_shared(name_counter(gossip->counters, SYSTEM_SHORT_SENDS), 1);
    }
}

static void send_to_neighbors(struct gossip *gossip, size_t length)
{
    ARRAY_EACH (const struct neighbor, neighbor, &gossip->cache.neighbors)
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
    struct wire_res_entry self = entry_of(gossip->config->resolver_name, &gossip->cache.local);
    self.is_self = true;
    size_t length = 0;
    if (!wire_res_append(gossip->datagram, sizeof gossip->datagram, &length, &self))
        return;
    ARRAY_EACH (const struct bootstrap, bootstrap, &gossip->bootstraps)
        if (bootstrap->address.family &&
            !gossip_cache_has_neighbor(&gossip->cache, &bootstrap->address))
            send_to(gossip, &bootstrap->address, length);
    send_to_neighbors(gossip, length);
}

static void share_cache(struct gossip *gossip, int64_t now_ns)
{
    size_t mtu = (size_t)gossip->config->mtu_length;
    size_t length = 0;
    ARRAY_EACH (const struct cached_name, cached, &gossip->cache.names) {
        struct wire_res_entry entry = entry_of(cached->name, &cached->address);
        /* The age is rounded up, so that drivers which pass a name to and fro cannot keep it alive.
         */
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
                (int64_t)gossip->cache.neighbors.count);
    counter_set(name_counter(counters, gossip->cache_counter_id),
                (int64_t)gossip->cache.names.count);
    ARRAY_EACH (const struct bootstrap, bootstrap, &gossip->bootstraps)
        counter_set(name_counter(counters, bootstrap->counter_id),
                    gossip_cache_has_neighbor(&gossip->cache, &bootstrap->address));
}

static bool is_due(int64_t *due_ns, int64_t interval_ns, int64_t now_ns)
{
    if (now_ns < *due_ns)
        return false;
    *due_ns = saturating_add(now_ns, interval_ns);
    return true;
}

static int poll_gossip(void *state, int64_t now_ns)
{
    struct gossip *gossip = state;
    const struct config *config = gossip->config;
    gossip->now_ns = now_ns;
    int work = receive(gossip, now_ns);
    net_tend(gossip->net, now_ns);
    gossip_cache_expire(&gossip->cache, now_ns);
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
                         address_text(&gossip->cache.local).text);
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

static const char *open_gossip(void *state, const struct skua_resolver_params *shown)
{
    const struct resolver_params *params = resolver_params_of(shown);
    struct error *err = params->err;
    struct gossip *gossip = state;
    struct os_socket_info info;
    if (os_socket_describe(params->socket, &info, err) < 0)
        return err->text;
    gossip->params = params;
    gossip->config = params->config;
    gossip->counters = params->counters;
    gossip->cache =
        (struct gossip_cache){.own_name = params->config->resolver_name,
                              .local = info.local,
                              .timeout_ns = params->config->resolver_neighbor_timeout_ns,
                              .trace = params->trace};
    gossip->net = net_open(&(struct net_params){.slot_count = 1,
                                                .slot_length = WIRE_MTU_MAX,
                                                .trace = params->trace,
                                                .sealing = params->sealing});
    gossip->port = net_open_port(gossip->net, params->socket, params->socket,
                                 &(struct port_channel){.role = CHANNEL_GOSSIP});
    return claim_counters(gossip, err) < 0 ? err->text : NULL;
}

static void close_gossip(void *state)
{
    struct gossip *gossip = state;
    port_close(gossip->port);
    net_close(gossip->net);
    gossip_cache_free(&gossip->cache);
    ARRAY_FREE(&gossip->bootstraps);
}

const struct skua_name_resolver gossip_resolver = {
    .header = RESOLVER_HEADER("driver"),
    .state_size = sizeof(struct gossip),
    .resolve = resolve,
    .open = open_gossip,
    .close = close_gossip,
    .poll = poll_gossip,
    .poll_interval_ns = GOSSIP_POLL_INTERVAL_NS,
};
