/* config.h: the driver's settings, from the environment, -D options and properties files.
 *
 * Call config_init, then hand in the sources from lowest to highest precedence (environment, -D
 * options, files), then config_finish, which fills the fields. The table in settings.c names
 * each field's setting, default and range.
 *
 * Threads:   built on one thread; read-only, and so shared freely, once the agents run.
 * Ownership: owns its texts until config_free. A copy by value borrows them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "config/capacities.h"
#include "protocol/congestion_strategy.h"
#include "protocol/flow_strategy.h"

#define CONFIG_MAX_PROPERTIES_LENGTH (1 << 20) /* A whole file. */
#define CONFIG_MAX_VALUE_LENGTH 16384          /* One value. */
#define CONFIG_MAX_SETTINGS 224
#define CONFIG_MAX_INTERCEPTORS 10
#define CONFIG_MAX_SEALED_MTU 65472 /* Sealing adds 32 bytes to a datagram. */
#define CONFIG_NAME_CAPACITY SKUA_STRATEGY_NAME_CAPACITY

enum threading_mode {
    THREADING_DEDICATED,
    THREADING_SHARED_NETWORK,
    THREADING_SHARED,
    THREADING_INVOKER,
};

/* Each mode adds to the one before it. ACCEPT takes sealed datagrams as well as plain ones, SEND
 * also sends only sealed ones, and REQUIRE also takes only sealed ones. */
enum security_mode { SECURITY_OFF, SECURITY_ACCEPT, SECURITY_SEND, SECURITY_REQUIRE };

enum group_semantics { GROUP_INFER, GROUP_TRUE, GROUP_FALSE };
enum interceptor_kind { INTERCEPTOR_LOSS, INTERCEPTOR_FIXED_LOSS, INTERCEPTOR_MULTI_GAP_LOSS };

/* An idle strategy with its arguments parsed. For a plain sleep, min_sleep_ns equals max_sleep_ns.
 */
struct idle_config {
    const char *name; /* As written; ask config_is_set about this field. */
    const char *args;
    char strategy_name[CONFIG_NAME_CAPACITY]; /* As the registry knows it. */
    int64_t spins, yields;
    int64_t min_sleep_ns, max_sleep_ns;
};

/* A range of UDP port numbers. If both are 0, the kernel picks. */
struct port_range {
    int32_t low, high;
};

struct interceptor_config {
    int count;
    enum interceptor_kind kinds[CONFIG_MAX_INTERCEPTORS]; /* In the order written. */
    struct {
        double rate;
        uint64_t seed;
        uint64_t frame_type_mask;
    } loss;
    struct {
        int32_t term_id, term_offset, length;
    } fixed;
    struct {
        int32_t term_id, gap_radix, gap_length, total_gaps;
    } multi_gap;
    const char *names, *loss_args, *fixed_args, *multi_gap_args; /* As written. */
};

/* A share of datagrams to lose, as with the Java driver's debug endpoints. */
struct loss_config {
    const char *rate_text;
    double rate;  /* 0 unless the endpoint's supplier is the debug one. */
    int64_t seed; /* -1 for a different sequence at each start. */
};

enum endpoint_supplier { SUPPLIER_DEFAULT, SUPPLIER_DEBUG };

struct debug_endpoint_config {
    enum endpoint_supplier supplier;
    struct loss_config data, control;
};

/* Receives one line of text, without a line end and free of control characters. */
typedef void config_line_fn(void *context, const char *line);

/* The text that was given for one setting, and where. Private to this folder. */
struct config_entry {
    char *value;
    char *origin;
};

/* No text is NULL: an unset one is empty. A field marked "automatic" holds the stock default
 * when it is not set, and the driver may put a better value in its place. */
struct config {
    /* Directory and files. */
    const char *dir; /* Automatic: empty unless set. */
    bool dir_delete_on_start;
    bool dir_delete_on_shutdown;
    bool dir_warn_if_exists;
    bool dir_allow_foreign_owner;
    bool print_configuration;
    int64_t driver_timeout_ms;
    int64_t conductor_buffer_length; /* Trailer included. */
    int64_t clients_buffer_length;   /* Trailer included. */
    int64_t counters_buffer_length;  /* Automatic. Values only; the metadata is 4 times this. */
    int64_t error_buffer_length;     /* Automatic. */
    int64_t loss_report_length;      /* Automatic. */
    int64_t file_page_size;
    bool sparse;
    bool perform_storage_checks;
    bool storage_reserve;
    int64_t low_storage_warning_length;

    /* Publications. */
    int64_t term_length;     /* Automatic. */
    int64_t ipc_term_length; /* Automatic. */
    int64_t mtu_length;
    int64_t ipc_mtu_length;
    int64_t publication_window_length;     /* 0: half a term. */
    int64_t ipc_publication_window_length; /* 0: half a term. */
    int64_t publication_linger_ns;
    int64_t publication_connection_timeout_ns;
    int64_t publication_unblock_timeout_ns;
    int64_t reserved_session_id_low;
    int64_t reserved_session_id_high;
    bool spies_simulate_connection;

    /* Subscriptions. */
    int64_t receiver_window_length; /* Automatic. */
    int64_t status_message_timeout_ns;
    int64_t image_liveness_timeout_ns;
    bool reliable;
    bool rejoin;
    bool tether;
    int64_t untethered_window_limit_timeout_ns;
    int64_t untethered_linger_timeout_ns; /* Unless set, the same as the field above. */
    int64_t untethered_resting_timeout_ns;
    enum group_semantics receiver_group;
    int64_t receiver_group_tag; /* Status messages carry it only if it is set. */
    int64_t stream_session_limit;

    /* Loss recovery, flow control and congestion control. */
    int64_t nak_unicast_delay_ns;    /* Automatic. */
    int64_t nak_unicast_retry_ratio; /* Automatic. */
    int64_t nak_multicast_max_backoff_ns;
    int64_t nak_multicast_group_size;
    int64_t retransmit_delay_ns;
    int64_t retransmit_linger_ns; /* Automatic. */
    int64_t max_resend;
    const struct skua_flow_control *unicast_flow;
    const struct skua_flow_control *multicast_flow;
    int64_t flow_receiver_timeout_ns;
    int64_t flow_group_tag;
    int64_t flow_group_min_size;
    int64_t unicast_retransmit_windows;
    int64_t multicast_retransmit_windows;
    const struct skua_congestion_control
        *congestion; /* Overrides `cc`. NULL lets each URI choose. */
    struct skua_congestion_settings congestion_settings;

    /* Sockets. */
    int64_t socket_rcvbuf_length; /* Automatic. 0: the kernel's default. */
    int64_t socket_sndbuf_length; /* Automatic. 0: the kernel's default. */
    int64_t multicast_ttl;
    struct port_range sender_port_range;
    struct port_range receiver_port_range;
    int64_t send_to_status_poll_ratio;
    bool connect_send_sockets;
    int64_t receiver_io_vector_capacity; /* Automatic. */
    int64_t sender_io_vector_capacity;   /* Automatic. */
    int64_t max_messages_per_send;       /* Automatic. */
    bool udp_gso;
    bool udp_gro;
    bool wire_extensions;
    bool sends_parity;

    /* Clients and housekeeping. */
    int64_t client_liveness_timeout_ns;
    int64_t timer_interval_ns;
    int64_t counter_reuse_timeout_ns;
    const struct skua_termination_validator *termination;
    const char *termination_args;
    int64_t conductor_cycle_threshold_ns;
    int64_t sender_cycle_threshold_ns;
    int64_t receiver_cycle_threshold_ns;
    int64_t resolver_threshold_ns;

    /* Sealing. */
    const char *security_key, *security_peers; /* The paths of two files. */
    const char *security_plain_endpoints;      /* See config_lists_as_plain. */
    const char *socket_layer;                  /* It is only checked. */
    bool security_openssl_only;
    enum security_mode security_mode; /* Unless it is set, a key makes it SECURITY_REQUIRE. */

    /* Limits. */
    int64_t limit_clients;
    int64_t limit_streams;      /* Publications and subscriptions together. */
    int64_t limit_destinations; /* On one endpoint. */
    int64_t limit_images;
    int64_t limit_image_bytes; /* The sum of all images' log lengths. */

    /* Names. */
    /* As the registry knows it. It is "driver" also when only the interface is set. */
    char resolver_strategy_name[CONFIG_NAME_CAPACITY];
    const char *resolver_args;
    int64_t reresolution_interval_ns; /* 0: never. */
    const char *resolver_name;
    const char *resolver_interface;
    const char *resolver_bootstrap_neighbors; /* host:port, comma-separated. */
    int64_t resolver_neighbor_timeout_ns;
    int64_t resolver_self_interval_ns;
    int64_t resolver_neighbor_interval_ns;
    int64_t resolver_bootstrap_interval_ns;

    /* Threads. A CPU of -1 is unpinned. */
    enum threading_mode threading_mode;
    struct idle_config conductor_idle;
    struct idle_config sender_idle;
    struct idle_config receiver_idle;
    struct idle_config shared_network_idle;
    struct idle_config shared_idle;
    int64_t conductor_cpu;
    int64_t sender_cpu;
    int64_t receiver_cpu;
    int64_t worker_cpu;
    /* If set, the four CPUs above are indexes into those that this process may use. */
    bool cpuset_affinity;

    /* Strategies of one's own. A factory of NULL is the driver's own way. */
    const char *strategy_libraries;
    const struct skua_log_factory *log_factory;
    const char *log_factory_args;
    const struct skua_thread_factory *thread_factory;
    const char *thread_factory_args;

    /* Diagnostics. */
    struct interceptor_config interceptors;
    struct debug_endpoint_config debug_send, debug_receive;
    const char *event_log; /* Names, comma-separated, as written. */
    const char *event_log_disable;
    const char *event_log_filename;
    int64_t event_log_max_length; /* 0: unlimited. */

    /* No setting changes these. */
    struct capacities capacities;
    struct registry strategies; /* A strategy must be added before a setting can name it. */

    /* For a config that is only compared and never run, so that its libraries need not be loaded.
     */
    bool accepts_unknown_strategies;

    /* Private to this folder. */
    config_line_fn *warn;
    void *warn_context;
    struct config_entry entries[CONFIG_MAX_SETTINGS];
};

/* Fills every field with its default. `warn` may be NULL. */
void config_init(struct config *config, config_line_fn *warn, void *warn_context);
void config_free(struct config *config);

/* Gives one setting, by its property name or its variable's name. A later call replaces an
 * earlier one, and an empty value unsets. `origin` ends the phrase "set in ...". An unknown name
 * is a warning; values are judged by config_finish. */
int config_set(struct config *config, const char *name, const char *value, const char *origin,
               struct error *err);

/* Fails for a name that is neither a setting nor one of the clients', Archive's or Cluster's. */
int config_check_name(const char *name, struct error *err);

/* Whether the stock drivers have a strategy of this kind that goes by this name. */
bool config_is_stock_strategy_name(enum skua_strategy_kind kind, const char *name);

/* `environment` is a NULL-terminated array of NAME=value, like `environ`. */
int config_read_environment(struct config *config, char *const *environment, struct error *err);

/* `definition` is what follows -D: name=value. */
int config_define(struct config *config, const char *definition, struct error *err);

/* The file that a command-line argument names (a path or file:// URL), or NULL for another URL. */
const char *config_properties_path(const char *argument, struct error *err);

/* `text` is the content of the file at `path`, which serves only in messages. */
int config_read_properties(struct config *config, const char *text, size_t length, const char *path,
                           struct error *err);

/* Parses what was given into the fields and checks them against each other. It may be called
 * again after more has been given, and then overwrites any field that was assigned directly. */
int config_finish(struct config *config, struct error *err);

/* These take the address of a field of `config`: config_is_set(c, &c->term_length). */

bool config_is_set(const struct config *config, const void *field);
const char *config_name(const struct config *config, const void *field);

/* The text that was given for the field, or "". It can be asked before config_finish. */
const char *config_given_text(const struct config *config, const void *field);

/* Where the field was set, such as "driver.properties, line 7", or NULL if it was not. */
const char *config_origin(const struct config *config, const void *field);

/* Records "<name>=<value> (set in <origin>): <the formatted text>". */
PRINTF_LIKE(4)
void config_blame(const struct config *config, const void *field, struct error *err,
                  const char *format, ...);

/* A failure that is the fault of one setting. Yields a negative int, like error_set. */
#define config_refuse(config, field, err, ...) (config_blame(config, field, err, __VA_ARGS__), -1)

/* One setting's value as text, for the caller to free, or NULL if the driver has no such setting.
 * If `is_finished`, it is the value in force; otherwise it is what was given, or the default. */
char *config_value(const struct config *config, const char *name, bool is_finished);

/* Lists the value in force of every setting, and where it was set. */
void config_print(const struct config *config, config_line_fn *print, void *context);

/* Lists every setting with its default and meaning, for --help. */
void config_print_help(config_line_fn *print, void *context);

struct address;

/* Whether skua.security.plain.endpoints has that address and port. */
bool config_lists_as_plain(const struct config *config, const struct address *address);
