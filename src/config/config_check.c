/* Checks the settings against each other. */
#include "base/bits.h"
#include "config/config_private.h"
#include "config/host_port.h"
#include "protocol/galois.h"

#define MAX_BOOTSTRAP_NEIGHBORS 20

#define warn_of(config, field, ...) setting_warn(config, config_setting(config, field), __VA_ARGS__)

/* Checks that one duration exceeds another, and blames whichever of the two the user has set. */
static int check_longer(const struct config *config, const int64_t *longer_ns,
                        const int64_t *shorter_ns, struct error *err)
{
    if (*longer_ns > *shorter_ns)
        return 0;
    if (config_is_set(config, longer_ns))
        return config_refuse(config, longer_ns, err, "must be longer than %s, which is %s",
                             config_name(config, shorter_ns), text_duration(*shorter_ns).text);
    return config_refuse(config, shorter_ns, err, "must be shorter than %s, which is %s",
                         config_name(config, longer_ns), text_duration(*longer_ns).text);
}

static int check_timeouts(const struct config *config, struct error *err)
{
    const int64_t *const above_timer[] = {
        &config->client_liveness_timeout_ns,
        &config->untethered_window_limit_timeout_ns,
        &config->untethered_linger_timeout_ns,
        &config->untethered_resting_timeout_ns,
    };
    int64_t retry_ns = 0;

    for (size_t i = 0; i < COUNT_OF(above_timer); i++) {
        if (check_longer(config, above_timer[i], &config->timer_interval_ns, err) < 0)
            return -1;
    }
    if (__builtin_mul_overflow(config->nak_unicast_delay_ns, config->nak_unicast_retry_ratio,
                               &retry_ns))
        return config_refuse(config, &config->nak_unicast_retry_ratio, err,
                             "this times %s is too long a time; lower one of them",
                             config_name(config, &config->nak_unicast_delay_ns));
    return check_longer(config, &config->publication_unblock_timeout_ns,
                        &config->client_liveness_timeout_ns, err);
}

static int check_cnc_length(const struct config *config, struct error *err)
{
    const struct {
        const int64_t *field;
        int64_t length;
    } parts[] = {
        {&config->conductor_buffer_length, config->conductor_buffer_length},
        {&config->clients_buffer_length, config->clients_buffer_length},
        {&config->counters_buffer_length, 5 * config->counters_buffer_length},
        {&config->error_buffer_length, config->error_buffer_length},
    };
    int64_t total = CACHE_LINE; /* The file's header. */
    size_t largest = 0;

    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        total += parts[i].length;
        if (parts[i].length > parts[largest].length)
            largest = i;
    }
    total = align_up(total, config->file_page_size);
    if (total > INT32_MAX)
        return config_refuse(config, parts[largest].field, err,
                             "cnc.dat would take %s, and clients need it to be under 2 GiB",
                             text_rounded_size(total).text);
    return 0;
}

/* Linux doubles the socket buffer that it is asked for, and the stock driver starts if the doubled
 * one is long enough. So that case gets only a warning. */
static int check_fits_buffer(const struct config *config, const int64_t *length,
                             const int64_t *buffer_length, struct error *err)
{
    if (!config_is_set(config, buffer_length) || *buffer_length == 0 || *length <= *buffer_length)
        return 0;
    if (*length > 2 * *buffer_length)
        return config_refuse(config, buffer_length, err, "must be at least %s, which is %s",
                             config_name(config, length), text_size(*length).text);
    warn_of(config, buffer_length, "this is less than %s, %s, so UDP channels may be refused",
            config_name(config, length), text_size(*length).text);
    return 0;
}

static int check_sockets(const struct config *config, struct error *err)
{
    const int64_t *window = &config->receiver_window_length;

    if (check_fits_buffer(config, &config->mtu_length, &config->socket_sndbuf_length, err) < 0)
        return -1;
    if (!config_is_set(config, window))
        return 0;
    if (*window < config->mtu_length)
        warn_of(config, window, "a sender whose mtu is larger, as %s is, will be refused",
                config_name(config, &config->mtu_length));
    return check_fits_buffer(config, window, &config->socket_rcvbuf_length, err);
}

static int check_resolver(const struct config *config, struct error *err)
{
    const char *resolver = config->resolver_strategy_name;
    bool is_default = strcmp(resolver, "default") == 0;
    bool is_table = strcmp(resolver, "csv_table") == 0;
    int neighbors = 0;
    for (struct chars rest = chars_of(config->resolver_bootstrap_neighbors); rest.length > 0;
         neighbors++)
        chars_cut(&rest, ',');

    if (neighbors > MAX_BOOTSTRAP_NEIGHBORS)
        return config_refuse(config, &config->resolver_bootstrap_neighbors, err, "name at most %d",
                             MAX_BOOTSTRAP_NEIGHBORS);
    if (config->resolver_interface[0] != '\0' && config->resolver_name[0] == '\0')
        return config_refuse(config, &config->resolver_interface, err, "set %s as well",
                             config_name(config, &config->resolver_name));
    if (is_table && config->resolver_args[0] == '\0')
        return config_refuse(config, resolver, err, "give the table in %s",
                             config_name(config, &config->resolver_args));
    if (neighbors > 0 && is_default)
        warn_of(config, &config->resolver_bootstrap_neighbors, "this has no effect without %s",
                config_name(config, &config->resolver_interface));
    if (config->resolver_interface[0] != '\0' && is_table)
        warn_of(config, &config->resolver_interface, "this has no effect while %s is csv_table",
                config_name(config, resolver));
    if (config->resolver_args[0] != '\0' && (is_default || strcmp(resolver, "driver") == 0))
        warn_of(config, &config->resolver_args, "this has no effect unless %s is csv_table",
                config_name(config, resolver));
    return 0;
}

/* A thread that runs several agents is pinned to the CPU of the first, so the others' settings do
 * nothing. */
static void warn_of_unused_cpus(const struct config *config)
{
    enum threading_mode mode = config->threading_mode;
    const int64_t *first =
        mode == THREADING_SHARED_NETWORK ? &config->sender_cpu : &config->conductor_cpu;
    const int64_t *const cpus[] = {&config->sender_cpu, &config->receiver_cpu};

    for (size_t i = 0; i < COUNT_OF(cpus) && mode != THREADING_DEDICATED; i++) {
        if (*cpus[i] >= 0 && cpus[i] != first)
            warn_of(config, cpus[i], "this has no effect in the mode %s; see %s",
                    choice_name(threading_choices, (int)mode).text, config_name(config, first));
    }
}

static int check_security(const struct config *config, struct error *err)
{
    if (config->security_mode != SECURITY_OFF && !config->security_key[0])
        return config_refuse(
            config, &config->security_key, err,
            "sealing needs a key; make one with `skua key FILE`, and name it here");
    if (config->security_mode != SECURITY_OFF && !config->security_peers[0])
        return config_refuse(config, &config->security_peers, err,
                             "sealing needs a list of the drivers to trust; name its file here");
    if (config->security_mode != SECURITY_OFF && config->mtu_length > CONFIG_MAX_SEALED_MTU)
        return config_refuse(config, &config->mtu_length, err,
                             "this leaves no room for sealing; the most is %d",
                             CONFIG_MAX_SEALED_MTU);
    if (config->security_mode != SECURITY_REQUIRE && config->security_key[0])
        warn_of(config, &config->security_mode,
                "plain text is still accepted, so anyone can forge it; only require is secure");
    return 0;
}

/* The value `sealed` exists for the sake of drivers that would ignore the settings of sealing. They
 * know this setting, take the value for a plug-in that they cannot load, and so do not start. */
static int check_socket_layer(const struct config *config, struct error *err)
{
    struct chars layer = chars_trim(chars_of(config->socket_layer));
    if (choice_find(socket_layer_choices, layer))
        return 0;
    if (!chars_is_any_case(layer, "sealed"))
        return config_refuse(config, &config->socket_layer, err,
                             "Skua cannot load Aeron's plug-ins; give default or sealed");
    if (config->security_mode < SECURITY_SEND)
        return config_refuse(config, &config->socket_layer, err,
                             "this driver would send plain text; give it skua.security.key and "
                             "skua.security.peers in the mode send or require, or remove this");
    return 0;
}

/* Takes the next entry from a list of plain endpoints, and is empty at the end of the list. */
static struct chars take_plain_endpoint(const char **rest)
{
    static const char separators[] = " \t,;";
    *rest += strspn(*rest, separators);
    struct chars entry = {*rest, strcspn(*rest, separators)};
    *rest += entry.length;
    return entry;
}

static int check_plain_endpoints(const struct config *config, struct error *err)
{
    const char *rest = config->security_plain_endpoints;
    struct host_port listed;
    for (struct chars entry; (entry = take_plain_endpoint(&rest)).length > 0;) {
        if (host_port_read(entry, &listed) || !listed.literal)
            return config_refuse(config, &config->security_plain_endpoints, err,
                                 "%.*s is not a numeric address with a port, as in 10.0.0.7:4000 "
                                 "or [fd00::7]:4000; a name will not do, since the network could "
                                 "change what it stands for",
                                 CHARS_QUOTE(entry));
    }
    return 0;
}

bool config_lists_as_plain(const struct config *config, const struct address *address)
{
    const char *rest = config->security_plain_endpoints;
    struct host_port listed;
    for (struct chars entry; (entry = take_plain_endpoint(&rest)).length > 0;) {
        if (!host_port_read(entry, &listed) && address_equal(&listed.address, address))
            return true;
    }
    return false;
}

static int check_parity(const struct config *config, struct error *err)
{
    if (config->sends_parity && !galois_is_available())
        return config_refuse(config, &config->sends_parity, err,
                             "this driver was built without ISA-L; use one that has it");
    if (config->sends_parity && !config->wire_extensions)
        return config_refuse(config, &config->sends_parity, err, "parity needs %s, which is off",
                             config_name(config, &config->wire_extensions));
    return 0;
}

int config_check(const struct config *config, struct error *err)
{
    if (check_timeouts(config, err) < 0 || check_cnc_length(config, err) < 0 ||
        check_sockets(config, err) < 0 || check_resolver(config, err) < 0 ||
        check_parity(config, err) < 0 || check_security(config, err) < 0 ||
        check_socket_layer(config, err) < 0 || check_plain_endpoints(config, err) < 0)
        return -1;
    warn_of_unused_cpus(config);
    if (config->reserved_session_id_low > config->reserved_session_id_high)
        warn_of(config, &config->reserved_session_id_low,
                "no session id is reserved, because %s is lower",
                config_name(config, &config->reserved_session_id_high));
    return 0;
}
