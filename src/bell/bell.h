/* bell.h: how Skua's driver and clients wake each other, through files that stock clients ignore.
 *
 * Whoever goes to sleep first says so in skua-bell.dat, and then waits on a doorbell: a socket of
 * its own in the driver's directory, known by a number that is called its door. The sleepers are
 * the sender, the conductor, and waiters, which are subscriptions whose poller sleeps.
 *
 * Whoever has work for them makes it visible, loads a word of the file, and rings the doorbell only
 * if that word shows a sleeper. For speed there is no fence between the store and the load, so the
 * load can miss a sleeper that has only just said so. An agent therefore looks for work again after
 * a short first nap, and the conductor does the same for waiters (bell_wake_subscription).
 *
 * Threads:   any, in any process. In a zeroed struct bell, ringing does nothing.
 * Ownership: owns its mapping and the socket from which it rings; each doorbell is its sleeper's.
 * Restart:   shared state; a new driver attaches to the same files. */
#pragma once

#include "base/bits.h"
#include "base/error.h"
#include "os/file.h"

#include <stdalign.h>
#include <stdatomic.h>

#define BELL_FILE_NAME "skua-bell.dat"

enum { BELL_MAGIC = 0x6C6C6542, BELL_VERSION = 1 };
enum { BELL_CLIENTS = 4096, BELL_BUCKETS = 1024, BELL_WAITERS = 1024 };

/* What a sleeping agent wants to be woken for. */
enum bell_reason {
    BELL_SEND = 1,    /* The sender: data on a UDP publication. */
    BELL_LIMIT = 2,   /* The conductor: data on any publication, whose limit will have to move. */
    BELL_COMMAND = 4, /* The conductor: a command. */
};

/* Doors 0 to BELL_WAITERS - 1 are the waiters'. */
enum { BELL_SENDER_DOOR = BELL_WAITERS, BELL_CONDUCTOR_DOOR };

struct bell_waiter {
    _Atomic int64_t client_id; /* 0 while the slot is free. */
    _Atomic int64_t subscription_id;
    _Atomic int32_t stream_id;
    _Atomic int32_t is_armed;
    int64_t spare;
};

struct bell_file {
    uint32_t magic, version;
    _Atomic uint32_t has_had_waiters;
    alignas(CACHE_LINE) _Atomic uint32_t sleepers; /* Bits of enum bell_reason. */

    /* Bit b: some waiter whose slot is b modulo 64 may be armed for a stream of this bucket. */
    alignas(CACHE_LINE) _Atomic uint64_t buckets[BELL_BUCKETS];

    /* The ids of clients that ring, each at the index of its id modulo BELL_CLIENTS. If an id is
     * overwritten, the driver polls for that client as for a stock one, so none needs removing. */
    _Atomic int64_t clients[BELL_CLIENTS];
    struct bell_waiter waiters[BELL_WAITERS];
};
_Static_assert(offsetof(struct bell_file, sleepers) == 128, "bell sleepers");
_Static_assert(offsetof(struct bell_file, buckets) == 256, "bell buckets");
_Static_assert(offsetof(struct bell_file, clients) == 8448, "bell clients");
_Static_assert(offsetof(struct bell_file, waiters) == 41216, "bell waiters");
_Static_assert(sizeof(struct bell_waiter) == 32, "bell waiter size");

struct bell {
    struct bell_file *file; /* NULL with a stock driver. */
    struct os_mapping mapping;
    char directory[OS_PATH_CAPACITY];
    int ringer; /* Open while there is a file. */
};

/* Makes the file, for bell_attach to open. */
int bell_create(const char *directory, int64_t page_size, struct error *err);

/* Writes the header of a file that has its length, and keeps the rest. */
int bell_stamp(const char *directory, struct error *err);

/* `bell` is zeroed, and stays so on failure, as when the driver is not Skua. */
int bell_attach(struct bell *bell, const char *directory, struct error *err);
void bell_detach(struct bell *bell);

/* Opens a doorbell, in place of any earlier sleeper's at that door, and returns its handle. */
int bell_listen(const struct bell *bell, int door, struct error *err);

/* ---- Producers. ---- */

void bell_ring_agents(struct bell *bell, uint32_t reasons);
void bell_ring_waiters(struct bell *bell, int32_t stream_id);

static inline _Atomic uint64_t *bell_bucket(struct bell_file *file, int32_t stream_id)
{
    return &file->buckets[(uint32_t)stream_id % BELL_BUCKETS];
}

static inline bool bell_has_waiters(const struct bell *bell, int32_t stream_id)
{
    return bell && bell->file &&
           UNLIKELY(atomic_load_explicit(bell_bucket(bell->file, stream_id), memory_order_relaxed));
}

/* Wakes the agents that sleep for one of `reasons`. */
static inline void bell_ring(struct bell *bell, uint32_t reasons)
{
    /* This keeps the compiler, but not the processor, from loading before the caller's store. */
    atomic_signal_fence(memory_order_seq_cst);
    if (bell->file &&
        UNLIKELY(atomic_load_explicit(&bell->file->sleepers, memory_order_relaxed) & reasons))
        bell_ring_agents(bell, reasons);
}

/* A *cord* is all that a publisher needs in order to check for sleepers after each frame, and to
 * *pull* it is to make that check. The publisher keeps its cord beside the other fields that an
 * offer reads, so that the check touches no further cache line of its own. */
struct bell_cord {
    const _Atomic uint32_t *sleepers;
    const _Atomic uint64_t *bucket;
    struct bell *bell;
    uint32_t reasons;
    int32_t stream_id;
};

struct bell_cord bell_cord(struct bell *bell, int32_t stream_id, bool is_ipc);
__attribute__((cold)) void bell_answer_pull(const struct bell_cord *cord);

/* A publisher calls this after it has committed a frame, to wake whoever sleeps for that. */
static inline void bell_pull(const struct bell_cord *cord)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (UNLIKELY((atomic_load_explicit(cord->sleepers, memory_order_relaxed) & cord->reasons) |
                 atomic_load_explicit(cord->bucket, memory_order_relaxed)))
        bell_answer_pull(cord);
}

/* The receiver calls this after it has made frames of an image visible. It does so once for each
 * batch, so it can afford a fence, and never misses a waiter. `bell` may be NULL. */
static inline void bell_received(struct bell *bell, int32_t stream_id)
{
    atomic_thread_fence(memory_order_seq_cst);
    if (bell_has_waiters(bell, stream_id))
        bell_ring_waiters(bell, stream_id);
}

/* The conductor calls this for a subscription that is behind a local publisher. That publisher may
 * be a stock one, which never rings, or may have missed the waiter. Ask bell_has_waiters first. */
void bell_wake_subscription(struct bell *bell, int32_t stream_id, int64_t subscription_id);

/* ---- Clients. ---- */

/* Tells the driver that this client rings, and need not be polled for. Call it before any command.
 */
void bell_register(struct bell *bell, int64_t client_id);
bool bell_is_registered(const struct bell *bell, int64_t client_id);

/* Takes a slot and returns it, or a negative value. The slot is also the door to listen at. */
int bell_add_waiter(struct bell *bell, int64_t client_id, int64_t subscription_id,
                    int32_t stream_id, struct error *err);
void bell_remove_waiter(struct bell *bell, int slot, int64_t client_id);

/* Asks for one ring. Drain the doorbell before, and look for messages once more after. False if the
 * driver has taken the slot away from this client. */
bool bell_arm_waiter(struct bell *bell, int slot, int64_t client_id);
void bell_disarm_waiter(struct bell *bell, int slot);

/* Rings the slot if it is armed. */
void bell_wake_waiter(struct bell *bell, int slot);

/* ---- The driver. ---- */

/* Frees the slots of a client that has gone. */
void bell_forget_client(struct bell *bell, int64_t client_id);

static inline bool bell_has_had_waiters(const struct bell *bell)
{
    return atomic_load_explicit(&bell->file->has_had_waiters, memory_order_relaxed);
}

static inline void bell_raise(struct bell *bell, uint32_t reasons)
{
    atomic_fetch_or(&bell->file->sleepers, reasons);
}

static inline void bell_lower(struct bell *bell, uint32_t reasons)
{
    atomic_fetch_and(&bell->file->sleepers, ~reasons);
}

/* The reasons that are still raised. Whoever rings for a reason lowers it. */
static inline uint32_t bell_raised(const struct bell *bell)
{
    return atomic_load_explicit(&bell->file->sleepers, memory_order_acquire);
}
