/* skua/strategy.h: decisions of the driver that a program can make in a way of its own.
 *
 * A strategy is a constant table of functions, with a name by which settings and URIs choose it.
 * An application hands tables to its embedded driver with skua_driver_add_strategy. A shared
 * library lists them in skua_strategies, and is named in the setting skua.strategy.libraries.
 *
 *     static const struct skua_termination_validator by_token = {
 *         .header = SKUA_STRATEGY_HEADER(struct skua_termination_validator,
 *                                        SKUA_STRATEGY_TERMINATION_VALIDATOR, "token"),
 *         .accepts = has_the_token,
 *     };
 *     const struct skua_strategy *const skua_strategies[] = {&by_token.header, NULL};
 *
 * Tables, and the structs that their functions are handed, grow only at the end. A table states its
 * size, so one that was compiled against an older header keeps working.
 *
 * A function may be NULL unless its comment says otherwise. What it is handed is valid during the
 * call. A function that runs on the conductor, the sender or the receiver must not block, since it
 * holds up every stream. A table must stay valid for as long as the process runs. */
#ifndef SKUA_STRATEGY_H
#define SKUA_STRATEGY_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum skua_strategy_kind {
    SKUA_STRATEGY_FLOW_CONTROL,          /* struct skua_flow_control */
    SKUA_STRATEGY_CONGESTION_CONTROL,    /* struct skua_congestion_control */
    SKUA_STRATEGY_IDLE,                  /* struct skua_idle_strategy */
    SKUA_STRATEGY_NAME_RESOLVER,         /* struct skua_name_resolver */
    SKUA_STRATEGY_LOG_FACTORY,           /* struct skua_log_factory */
    SKUA_STRATEGY_TERMINATION_VALIDATOR, /* struct skua_termination_validator */
    SKUA_STRATEGY_THREAD_FACTORY         /* struct skua_thread_factory */
};

/* Room for a strategy's name and a NUL. */
#define SKUA_STRATEGY_NAME_CAPACITY 32

/* The first member of every table. */
struct skua_strategy {
    uint32_t size; /* Of the whole table. */
    enum skua_strategy_kind kind;
    const char *name; /* Letters, digits, '_', '-' and '.'; unique within its kind. */
    void *context;    /* The program's own. The table's functions are handed it. */
};

/* Initialises the `header` of a table of this type, with no context. */
#define SKUA_STRATEGY_HEADER(type, kind, name) \
    {                                          \
        sizeof(type), (kind), (name), NULL     \
    }

/* What a shared library defines: its tables, and then NULL. It need not link with libskua. */
__attribute__((visibility("default"))) extern const struct skua_strategy *const skua_strategies[];

/* ---- Flow control: how far a publication may send. Chosen by fc=. Runs on the sender. ----
 *
 * A receiver's edge is the end of the window that it has granted. Members are the receivers that a
 * publication heeds. While it has none, it follows its fastest receiver. */

struct skua_flow_params {
    void *context;
    int64_t group_tag;      /* From the option g:<tag>, or the settings. */
    int32_t group_min_size; /* From g:/<count>. With fewer members the limit does not move. */
};

struct skua_flow_receiver {
    int64_t id;
    int64_t edge;
    int64_t round_trip_ns; /* Negative from a receiver that does not measure it. */
    int64_t group_tag;     /* What its gtag= says, if `has_group_tag`. */
    bool has_group_tag;
};

struct skua_flow_control {
    struct skua_strategy header;

    /* Whether this receiver may be a member. NULL means that none may. */
    bool (*may_be_member)(const struct skua_flow_params *params,
                          const struct skua_flow_receiver *receiver);

    /* The position up to which the publication may send, given at least one member. They come in
     * order of their edges, lowest first. The answer is held between the lowest edge and the
     * highest, and NULL stands for the lowest. A member that is left far behind loses data. */
    int64_t (*limit)(const struct skua_flow_params *params,
                     const struct skua_flow_receiver *const *members, size_t count);
};

/* ---- Congestion control: the window of one image. Chosen by cc=. Runs on the receiver. ---- */

/* The driver's settings that bear on congestion control. A strategy may ignore them. */
struct skua_congestion_settings {
    int64_t initial_rtt_ns; /* The round trip to assume until one is measured. */
    bool measures_rtt;      /* Whether to measure the round trip continually. */
    bool is_tcp_friendly;   /* Whether to grow at least as fast as TCP Reno would. */
};

/* What stays the same for the life of an image. */
struct skua_congestion_params {
    const struct skua_congestion_settings *settings;
    int32_t max_window_length;
    int32_t mtu_length;
    void *context;
    int32_t buffer_length; /* How much may wait in this host to be read. */
    bool is_sender_stock;  /* The sender is not Skua, or has its extension turned off. */
};

/* What the receiver knows at the time of a call. */
struct skua_congestion_sample {
    int64_t now_ns;
    int64_t rtt_ns;            /* Smoothed, and 0 while it is unknown. */
    int64_t received_position; /* The end of the furthest data so far. Two samples give a rate. */
    int64_t latest_rtt_ns;     /* The last measurement, or 0. */
    int64_t received_length;   /* All bytes that have been stored since the start, repairs too. */
    int64_t lost_length;       /* All bytes that were found missing since the start. */
    int32_t busy_stream_count; /* The busy images from the sender's host, with this one. */
};

struct skua_congestion_decision {
    /* It is held between one MTU and the greatest window, where it also starts. */
    int32_t window_length;

    /* How far subscribers must advance before that is worth a status message. It is held to at most
     * a quarter of the window, where it also starts. */
    int32_t report_length;

    /* The window is the data that may be on its way: it counts from what has arrived and not from
     * the slowest subscriber, so a gap does not close it. Arrivals then earn status messages too.
     */
    bool counts_arrivals;
    bool is_busy; /* The stream uses its window, and so counts in `busy_stream_count`. */
    int64_t pace_bytes_per_second; /* The rate that a Skua sender should keep below; 0 for any. */
};

typedef void skua_congestion_event(void *state, const struct skua_congestion_params *params,
                                   const struct skua_congestion_sample *sample,
                                   struct skua_congestion_decision *decision);

struct skua_congestion_control {
    struct skua_strategy header;
    size_t state_length; /* Each image gets this many bytes, which start as zeroes. */

    /* The names of two counters that each image gets, for its round trip and its window. Either
     * both are NULL or neither is. */
    const char *rtt_counter_name, *window_counter_name;

    /* Each may change the decision. A take-over starts every image afresh. */
    skua_congestion_event *on_start, *on_loss, *on_status_message;

    /* How long after one measurement of the round trip the next is due, or INT64_MAX for never. */
    int64_t (*rtt_interval_ns)(const void *state, const struct skua_congestion_params *params,
                               int64_t latest_rtt_ns);

    /* Called for each measurement of the round trip. */
    skua_congestion_event *on_round_trip;
};

/* ---- Idling: what a thread does between two cycles. Chosen by an idle.strategy setting. ---- */

struct skua_idle_params {
    void *context;
    const char *args; /* The setting's .init.args, which lasts as long as the driver. */
    const char *role; /* The thread's, as skua_driver_on_thread_start names it. */
};

/* What the cycle that has just ended did. Times are of CLOCK_MONOTONIC. */
struct skua_idle_cycle {
    int64_t began_ns;
    unsigned busy_roles;          /* A bit for each agent that found work, so 0 if none did. */
    int64_t sent_ns, received_ns; /* When this thread last sent and received stream data. */
};

struct skua_idle_strategy {
    struct skua_strategy header;
    size_t state_size; /* Each thread gets this many bytes, which start as zeroes. */

    /* Required. It is called after every cycle, busy or not, and nothing wakes it if it sleeps. It
     * returns how many nanoseconds of its wait the cycle-time counters should leave out. */
    int64_t (*idle)(void *state, const struct skua_idle_cycle *cycle);

    /* `open` runs once, on the thread that starts the driver. The other two run on the thread that
     * idles, which ends and starts again if a take-over is abandoned. */
    void (*open)(void *state, const struct skua_idle_params *params);
    void (*on_thread_start)(void *state);
    void (*on_thread_end)(void *state);
};

/* ---- Name resolution. Chosen by aeron.name.resolver.supplier. ----
 *
 * A name goes to `resolve`, its answer to `look_up`, and that answer to the system's resolver. An
 * answer that is a numeric address ends this early. */

struct skua_resolver_params {
    void *context;
    const char *args; /* aeron.name.resolver.init.args */
};

#define SKUA_HOST_CAPACITY 256

struct skua_name_resolver {
    struct skua_strategy header;
    size_t state_size; /* The resolver gets this many bytes, which start as zeroes. */

    /* Runs on the conductor. It returns the host that `name` stands for, which may be `name` and
     * must last until the next call. Or it returns NULL, and may point `failure` at a constant
     * sentence that says why the name has no address. */
    const char *(*resolve)(void *state, const char *name, const char **failure);

    /* Runs on a worker, and may block. Several calls may run at once, and one that hangs may
     * outlast the driver, which is why it gets no state. `host` holds the name, and may be
     * overwritten with another. It returns false if the name has no address. */
    bool (*look_up)(const struct skua_resolver_params *params, char host[SKUA_HOST_CAPACITY]);

    /* `open` returns NULL, or a text that says why the driver cannot start. `params` outlives the
     * state. `close` is called after a failed `open` too. */
    const char *(*open)(void *state, const struct skua_resolver_params *params);
    void (*close)(void *state);

    /* Runs on the conductor every `poll_interval_ns`, but at most every millisecond. It returns how
     * much it did. */
    int (*poll)(void *state, int64_t now_ns);
    int64_t poll_interval_ns;
};

/* ---- Where and how log files are made. Chosen by skua.log.factory. ----
 *
 * The driver itself creates, maps and deletes each file, so a factory cannot hand it a wrong one.
 */

struct skua_log_request {
    void *context;
    const char *args; /* skua.log.factory.args */
    int64_t id;       /* The registration id of the publication or the image. */
    int64_t length;   /* Of the file. */
    int32_t stream_id;
    int32_t term_length;
    bool is_image;
};

struct skua_log_factory {
    struct skua_strategy header;

    /* Runs on the conductor. It returns NULL for the driver's directory, or the absolute path of
     * another folder, which clients must reach by the same path. A log there takes all of its
     * storage at once, and the driver's directory gets a link to it. */
    const char *(*choose_folder)(const struct skua_log_request *request);

    /* Runs on a worker, before anybody else sees the log, and may block. It may apply madvise,
     * mbind or mlock to the mapping, but must not write to it. It returns NULL, or a constant text
     * that says why the stream is refused. */
    const char *(*prepare)(const struct skua_log_request *request, void *mapping);
};

/* ---- Whether a client may stop the driver. Chosen by aeron.driver.termination.validator. ---- */

struct skua_termination_request {
    void *context;
    const char *args;  /* skua.termination.validator.args */
    const void *token; /* What the client sent, which need not end in a NUL. */
    size_t token_length;
};

struct skua_termination_validator {
    struct skua_strategy header;

    /* Runs on the conductor. NULL refuses every request. */
    bool (*accepts)(const struct skua_termination_request *request);
};

/* ---- How the threads of agents and workers are started. Chosen by skua.thread.factory. ---- */

struct skua_thread_request {
    void *context;
    const char *args; /* skua.thread.factory.args */
    const char *role; /* As skua_driver_on_thread_start names it. */

    /* The arguments for pthread_create. The attributes may be changed. */
    pthread_t *thread;
    pthread_attr_t *attributes;
    void *(*run)(void *argument);
    void *argument;
};

struct skua_thread_factory {
    struct skua_strategy header;

    /* It starts a joinable thread that calls `run` once, and returns 0 or an errno. It is called
     * with the signal mask that the thread should inherit. Workers are started by the conductor. */
    int (*start)(const struct skua_thread_request *request);
};

#ifdef __cplusplus
}
#endif

#endif
