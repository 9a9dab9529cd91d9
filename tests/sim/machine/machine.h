/* machine.h: the simulated computers on which the simulator's src/os runs: hosts, processes and
 * their threads, on one virtual clock.
 *
 * Each simulated thread is a task with a stack of its own, and exactly one runs at a time, so the
 * product's code may block, be overtaken or be killed inside any call to src/os. All chance comes
 * from one seed. This is the side that the harness sees; kernel.h is the inside. */
#pragma once

#include "bottleneck.h"

#include "base/address.h"
#include "base/bits.h"
#include "base/error.h"
#include "base/random.h"
#include "os/poller.h"

#define US INT64_C(1000)
#define MS (1000 * US)
#define SECONDS (1000 * MS)
#define KIB INT64_C(1024)
#define MIB (1024 * KIB)

enum { MAX_HOSTS = 8, MAX_TASKS = 96 };

/* One direction between two hosts. Rates are fractions of datagrams. */
struct link {
    int64_t delay_ns;
    int64_t jitter_ns; /* What a reordered datagram may be late by. */
    double loss, duplication, reordering;
    double burst_rate; /* Of starting to lose up to `burst_length` in a row. */
    int32_t burst_length, burst_left;
    bool cut;
    int32_t longest_datagram; /* Longer ones vanish, and no ICMP error says so. 0 for no limit. */
    bool is_limit_known;      /* The sender's route shows that limit as its MTU. */
    int64_t last_arrival_ns;
};

/* The kinds of call to src/os that can be made to fail. Sending has its own rates. */
enum call {
    CALL_OPEN_SOCKET,
    CALL_DESCRIBE_SOCKET,
    CALL_CONNECT,
    CALL_RECEIVE,
    CALL_WATCH,
    CALL_LOOK_UP,
    CALL_LIST_INTERFACES,
    CALL_OPEN_HANDLE, /* A poller, a waker or a ringer. */
    CALL_TALK_LOCALLY,
    CALL_START_THREAD,
    CALL_CREATE, /* From here on, the calls are the file system's. */
    CALL_OPEN_FILE,
    CALL_MAP,
    CALL_RESERVE,
    CALL_INSPECT,
    CALL_RENAME,
    CALL_REMOVE,
    CALL_COUNT,
};

struct computer {
    int index;
    int64_t wall_offset_ns;
    struct link links[MAX_HOSTS]; /* From here, by destination. */
    /* What it sends to other hosts waits for its device, and what they send to it for its port,
     * before the link's delay. The device's drops are not reported to the socket. */
    struct bottleneck device, port;
    int64_t sent_length; /* Of all its datagrams, whatever became of them. */

    bool has_offloads;
    int32_t max_buffer_length; /* rmem_max and wmem_max. */
    double send_refusal;       /* Rates of messages that meet a full queue or an ICMP error, */
    double send_failure;       /* a missing route, */
    double offload_refusal;    /* or a device that cannot segment. */
    uint16_t last_port;

    int64_t storage_capacity, storage_used;
    bool storage_full;          /* Some other program has taken the rest. */
    bool has_logs_on_credit;    /* Otherwise every log must have storage ahead of its writers. */
    int64_t storage_ns_per_mib; /* How long making or removing a file blocks. */
    int64_t offered_turn_ns;    /* How long others keep the CPU that a reserving worker offers. */
    int64_t lookup_ns;          /* How long a name look-up blocks. */

    double failure_rates[CALL_COUNT];
    int64_t files_blocked_until_ns, names_blocked_until_ns, output_blocked_until_ns;
    int64_t named_ns;  /* Until then, other hosts find its name at an address where nobody is. */
    int64_t routed_ns; /* Until then, other hosts have no route to it. */
};

struct process {
    struct computer *host;
    int64_t pid;
    bool alive;
    bool is_spared; /* Its calls neither fail nor block by its host's rates and times. */
    /* If positive, it is killed after that many steps: calls to src/os, and basic blocks of tasks
     * that are interruptible. */
    int64_t steps_until_death;
    int64_t heap_blocks, handles, sockets, mappings;
};

struct task {
    struct process *process; /* NULL while the slot is free. */
    char name[24];
    void (*run)(void *argument);
    void *argument;
    int64_t latency_ns; /* It wakes up to this much late. */
    int64_t stalled_until_ns;
    bool interruptible; /* Others may overtake it in any basic block that the build has marked. */
    bool must_not_hang; /* A call that can block without bound is a failure. */

    int64_t due_ns;
    int64_t blocks_left; /* Of its time slice. */
    bool pokeable;
    const int *waits;
    int32_t wait_count;
};

struct datagram {
    struct address source, destination;
    const uint8_t *bytes;
    int32_t length;
};

struct machine {
    int64_t now_ns;
    struct random random;
    struct computer hosts[MAX_HOSTS];
    struct task *running; /* NULL while the harness itself runs. */
    double preemption;    /* The rate of socket and file calls at which other tasks get ahead. */
    int64_t time_slice;   /* The mean number of basic blocks between interruptions; 0 for none. */
    int64_t switches;

    /* Sees each datagram as it is sent, and returns false to lose it. May be NULL. */
    bool (*tap)(const struct datagram *datagram);

    uint64_t digest; /* Of all that has happened; equal between runs of one seed. */
    bool tracing;
    bool failed;
    char failure[1024];
};

extern struct machine machine;

/* Drops whatever the last run left, and starts with perfect hosts and links. */
void machine_reset(uint64_t seed);

/* Runs until the deadline, or returns false at a failure. */
bool machine_run(int64_t deadline_ns);

/* Records the first failure. In a task it does not return. */
PRINTF_LIKE(1) void machine_fail(const char *format, ...);

PRINTF_LIKE(1) void machine_print(const char *format, ...);
#define NOTE(...) (machine.tracing ? machine_print(__VA_ARGS__) : (void)0)

static inline bool chance(double rate)
{
    return rate > 0 && random_fraction(&machine.random) < rate;
}

/* Both ends included. */
static inline int64_t between(int64_t low, int64_t high)
{
    return low + random_below(&machine.random, high - low + 1);
}

#define ONE_OF(type, ...) \
    ((type[]){__VA_ARGS__}[between(0, sizeof((type[]){__VA_ARGS__}) / sizeof(type) - 1)])

/* Host n, counted from 0, has the name "host<n>" and the addresses 10.0.0.<n+1> and fd00::<n+1>. */
struct address host_address(int index, enum address_family family);

void process_start(struct process *process, struct computer *host);

/* SIGKILL: its tasks stop where they are, and its memory, handles and mappings go. In one of its
 * own tasks it does not return. */
void process_kill(struct process *process);

/* The end of an orderly process: a failure if it still holds anything. */
void process_exit(struct process *process);

/* The task ends when `run` returns. */
struct task *task_start(struct process *process, const char *name, void (*run)(void *),
                        void *argument);

/* The running task sleeps until the deadline. */
void task_sleep(int64_t deadline_ns);

/* The same, or until one of the handles has input or, if `pokeable`, task_poke is called. A poke
 * stands for what polling shared memory would find, without the cost of the empty polls. */
void task_wait(const int *handles, int32_t count, int64_t deadline_ns, bool pokeable);
void task_poke(struct task *task);

/* Counts a step of the running process, which may be its last. */
struct process *process_step(void);

/* Keeps a task from running, wherever it is, until then. */
void task_stall(struct task *task, int64_t until_ns);

bool handle_has_input(int handle);

/* Gives the time at which an IP packet that leaves now arrives, or NEVER_NS if it never does. */
int64_t network_carry(struct computer *from, struct computer *to, int32_t length);

/* Adds what each of the host's sockets has dropped for want of room to the count of its port. */
void sockets_add_drops(const struct computer *host, int64_t *by_port_number);

/* Puts a datagram on the network as if from its source, which need not exist. */
void network_inject(const struct datagram *datagram);

/* A file as the harness sees it, without mapping it. */
struct file;
struct file *file_find(const struct computer *host, const char *path);
struct file *file_mapped(const struct process *process, const char *path);
uint8_t *file_bytes(const struct file *file);
int64_t file_length(const struct file *file);
bool file_resisted_removal(const struct file *file);
/* As a client would by a write. False if that is a fault. */
bool file_can_be_touched(struct file *file, int64_t offset, int64_t length);

bool file_has_storage(const struct file *file, int64_t offset, int64_t length);

/* The path of some file on the host whose name has that ending, or NULL. Files whose removal
 * was made to fail are left out. */
const char *file_with_suffix(const struct computer *host, const char *suffix);

/* Makes or replaces a private file of at most a page on the running task's host, as an operator
 * would. */
void file_put(const char *path, const void *bytes, size_t length);
