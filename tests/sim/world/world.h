/* world.h: real drivers and real clients on the simulated machine, and what must hold among them.
 *
 * A node is a host with its driver. A flow is one stream id with its channel. An actor is a client
 * process that publishes or reads one flow. Each session has a ledger of all that was offered,
 * against which readers check every message. */
#pragma once

#include "driver/runtime/driver.h"
#include "machine/machine.h"
#include "shm/cnc.h"
#include "shm/log.h"
#include "shm/system_counters.h"

#include <skua/client.h>

#define DRIVER_DIRECTORY "/dev/shm/aeron"

enum {
    MAX_NODES = 6,
    MAX_FLOWS = 8,
    MAX_ACTORS = 40,
    MAX_SESSIONS = 128,
    MAX_MESSAGES = 4096, /* In one session. */
    MAX_VIEWS = 16,      /* Images that one reader has at a time. */
    MAX_SETTINGS = 48,
    FEW_COUNTERS = 512,
    MAX_COUNTERS = 8192, /* For plans with a crowd. */
    MAX_CROWD = 400,
    MAX_DESTINATIONS = 4,
    MAX_MESSAGE_LENGTH = 8192,
    CHANNEL_CAPACITY = 256,
};

/* ---- Drivers ---- */

enum { WORKER_COUNT = 3, DAEMONS_PER_NODE = 3 };

struct agent {
    struct daemon *daemon;
    enum role role;
    struct task *task; /* NULL if another agent's thread runs it. */
    bool stirred;      /* It has been woken since its last cycle began. */
    bool is_in_cycle;
    bool polls, missed_change; /* It watches shared memory; that has changed since then. */
};

/* What a doomed daemon dies soon after. */
enum doom { DOOM_NONE, DOOM_ANY_CYCLE, DOOM_COMMAND, DOOM_MAIL, DOOM_COMMIT, DOOM_DATAGRAM };

/* A process that does what skuad does. */
struct daemon {
    struct node *node;
    struct process process;
    bool takes_over;
    bool expects_state; /* Starting cold is a failure. */
    bool may_give_up;   /* Not starting at all is none. */
    bool is_serving;
    enum doom doom;

    struct config config;
    struct hooks output; /* Zeroed unless the node prints. */
    struct driver *driver;
    struct agent agents[ROLE_COUNT];
    struct task *worker_tasks[WORKER_COUNT];
    int helpers_running;
};

/* What a position counter held when it was last seen. */
struct watermark {
    int64_t identity, value;
};

struct node {
    struct computer *host;
    struct {
        const char *name;
        char value[32];
    } settings[MAX_SETTINGS];
    int setting_count;
    int64_t agent_latencies_ns[ROLE_COUNT], worker_latency_ns;
    struct capacities capacities;
    /* The driver's own runners, bells and idle strategy take the place of one task for each agent
     * that wakes only when there is something to see. It covers more and costs more. */
    bool uses_runners;
    bool has_lost_journal; /* A driver has warned that it could not be recovered. */
    bool prints;           /* Its drivers write their log to an output, which may block. */

    struct daemon daemons[DAEMONS_PER_NODE];
    struct daemon *daemon; /* The one that was last in charge; it may be dead. */
    bool stopping;
    int64_t take_overs, recoveries;

    struct cnc cnc;
    struct watermark watermarks[MAX_COUNTERS];
    int64_t idle_counters, idle_sockets, idle_mappings; /* As of the first start. */
};

PRINTF_LIKE(3) void node_set(struct node *node, const char *name, const char *format, ...);

/* Gives it a stock driver's window, buffers, batches and wire format. It still finds and repairs
 * gaps as Skua does, so it copes better with loss than a stock driver. */
void node_imitate_stock(struct node *node);

/* Starts a daemon, with --take-over or without. It first runs when the machine does. */
struct daemon *node_launch(struct node *node, bool takes_over);

int node_daemon_count(const struct node *node);

static inline bool node_is_running(const struct node *node)
{
    return node->daemon && node->daemon->process.alive && node->daemon->is_serving;
}

/* Whether its driver runs, and none of the agents is in the middle of a cycle. */
bool node_is_between_cycles(const struct node *node);

/* Begins an orderly close; the process exits when that is done. */
void node_stop(struct node *node);

/* Something in the node's shared memory has changed: wakes whoever would be polling it. */
void node_stir(struct node *node);

/* SIGSTOP now and SIGCONT then. */
void node_stall(struct node *node, int64_t until_ns);

int64_t node_counter(const struct node *node, enum system_counter counter);

/* In the daemon's first task: runs the agents and workers until the driver is told to stop. */
void daemon_serve(struct daemon *daemon);

/* ---- Invariants of a driver (audit.c) ---- */

/* Views the cnc.dat that the running process has mapped, whether or not it still has that name. */
const struct file *audit_view_cnc(struct cnc *cnc);

void audit_start(struct node *node, bool is_cold);
void audit_positions(struct node *node);

/* NULL if the driver holds no more than it did at its start; else what it does hold. */
const char *audit_leftover(const struct node *node);

/* Prints the counters of every stream. */
void audit_print(const struct node *node);

/* ---- Streams ---- */

struct flow {
    int32_t stream_id;
    bool reliable;
    /* Nothing in the plan lets a reader fall out of the stream, so an image may end only once all
     * of it has been delivered. */
    bool lossless;
    bool stays_connected; /* It is lossless, and has readers that stay. */
    bool self_connecting; /* Its local readers alone make a publication connected. */
};

enum message_state { MESSAGE_CLAIMED, MESSAGE_COMMITTED, MESSAGE_VOID };

struct message {
    int64_t start_position, end_position;
    int64_t offered_ns;
    int32_t length;
    enum message_state state;
};

struct session {
    const struct flow *flow;
    int32_t id;
    bool revoked;
    int32_t count;
    struct message *messages; /* By position. */
};

struct session *session_of(const struct flow *flow, int32_t id);

/* The bytes of a session's message number `index`. */
const uint8_t *session_payload(const struct session *session, int32_t index);

/* The bytes from which all payloads are cut. */
const uint8_t *session_payload_source(size_t *length);

/* ---- Clients ---- */

enum departure {
    DEPART_CLOSE,
    DEPART_DIE,
    DEPART_DIE_IN_CALL,    /* Inside one of its next calls to src/os. */
    DEPART_DIE_IN_COMMAND, /* With room claimed in the command ring. */
    DEPART_DIE_IN_CLAIM,   /* Publishers only, as are the rest. */
    DEPART_DIE_BEFORE_HEADER,
    DEPART_REVOKE,
};

/* A log as the harness sees it. */
struct log_probe {
    struct file *file; /* NULL if its name was gone already. */
    struct log log;
};

/* One image of one reader. */
struct view {
    struct skua_image *image; /* NULL while the slot is free. */
    struct session *session;
    int32_t next; /* The first message of the ledger that it has not passed. */
    int64_t join_position;
    int64_t last_offered_ns; /* Of the last message delivered. */
    struct log_probe probe;
    bool is_local;                                 /* It reads a publication's own log. */
    int32_t receiver_position_id, receiver_hwm_id; /* Otherwise, the image's counters. */
};

struct bystander {
    struct skua_publication *publication;
    struct skua_subscription *subscription;
    bool was_connected;
};

/* Idle streams that an actor has on its channel. */
struct crowd {
    int32_t size; /* Part of the script. */
    int32_t added_count, ready_count;
    struct bystander *members;
};

struct actor {
    /* The script. The harness may change pace, quota and departure while it runs. */
    struct node *node;
    struct flow *flow;
    bool publishes;
    char channel[CHANNEL_CAPACITY];
    char destinations[MAX_DESTINATIONS][CHANNEL_CAPACITY];
    int destination_count;
    /* For response channels: the reader whose subscription, or else image, the channel names. */
    const struct actor *correlate;
    bool exclusive, spies, untethered;
    bool anchor; /* A reader that comes before its flow's other readers, and stays. */
    int64_t start_ns, depart_ns;
    enum departure departure;
    int64_t pace_ns;                /* The longest pause after a burst. */
    int32_t burst;                  /* The most messages offered or polled at a time. */
    int32_t quota;                  /* Messages still to offer. */
    int32_t min_length, max_length; /* Of messages. */
    bool renews_destination;        /* Once: removes its last destination and adds it again. */
    bool rejects_image;             /* Once. */
    bool steady;                    /* Whole bursts of plain offers, at exactly the pace. */
    struct crowd crowd;

    struct process process;
    struct task *task;
    struct skua_client *client;
    struct cnc cnc;
    struct skua_destination *destination; /* The one added last. */
    int destinations_added;
    bool ready;
    bool has_missed_image; /* It subscribes again, as an application would. */
    int64_t ready_ns;
    int64_t next_burst_ns;

    struct skua_publication *publication;
    struct session *session;
    struct log_probe probe;
    bool was_connected;

    struct skua_subscription *subscription;
    bool closing;
    struct view views[MAX_VIEWS];
    int64_t delivered, images_lost;
    int64_t worst_delay_ns; /* From offer to delivery. */
};

/* The caller fills in the rest of the script and then calls actor_start. */
struct actor *actor_new(struct node *node, struct flow *flow, bool publishes);
void actor_start(struct actor *actor);

/* Has it leave in that way as soon as it can. */
void actor_dismiss(struct actor *actor, enum departure departure);

/* In the actor's own task: SIGKILL. */
void actor_die(struct actor *actor);

/* The counters that it is connected to; NULL if a cold start has replaced them. */
const struct counters *actor_counters(const struct actor *actor);

void log_probe_open(struct log_probe *probe, const struct node *node, const char *folder,
                    int64_t id);

/* Each role adds its handle, learns of the answer (as skua_publication_ready does), does one burst
 * of work and says whether it changed shared memory, and closes its handle. */
int publisher_add(struct actor *actor);
int publisher_ready(struct actor *actor);
bool publisher_step(struct actor *actor);
void publisher_depart(struct actor *actor);

/* Once it has connected, a publication of a flow that stays connected must never say otherwise. */
void publisher_check_connected(const struct actor *actor,
                               const struct skua_publication *publication, bool *was_connected);

/* Returns 1 once the whole crowd is added, 0 meanwhile, or a failure. */
int crowd_gather(struct actor *actor);
void crowd_check(struct actor *actor);

int reader_add(struct actor *actor);
bool reader_step(struct actor *actor);

/* The first committed message that the view is owed and has not had, or NULL. */
const struct message *view_owed(const struct view *view);

/* ---- All of it ---- */

struct world {
    struct node nodes[MAX_NODES];
    struct flow flows[MAX_FLOWS];
    struct actor actors[MAX_ACTORS];
    struct session sessions[MAX_SESSIONS];
    int node_count, flow_count, actor_count, session_count;

    int64_t longest_nap_ns; /* Of an agent that must poll. */
    int64_t driver_timeout_ms;
    bool clients_may_time_out;
    bool errors_expected;  /* The error log may get entries, and adds may be refused. */
    bool calls_may_fail;   /* In the drivers, and in clients that may time out. */
    bool garbage_expected; /* Something other than a driver sends datagrams. */
};

extern struct world world;

/* NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared. */
#define EACH_NODE(name) \
    for (struct node *name = world.nodes; name < world.nodes + world.node_count; name++)
#define EACH_ACTOR(name) \
    for (struct actor *name = world.actors; name < world.actors + world.actor_count; name++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Resets the machine too. The nodes have small buffers and terms, and have not started. */
void world_reset(uint64_t seed, int node_count);

struct flow *world_add_flow(void);

/* Runs until `complaint` gives NULL. If the budget ends first, the last complaint is a failure. */
bool world_await(const char *goal, const char *(*complaint)(void), int64_t budget_ns);

bool world_start_drivers(void);

/* Closes every client, waits for the drivers to release all that they had, and stops them. */
bool world_wind_down(int64_t budget_ns);

/* Stops the drivers under their clients, and then closes those. */
bool world_shut_down(void);

/* A text that lasts until the next call. */
PRINTF_LIKE(1) const char *phrase(const char *format, ...);
