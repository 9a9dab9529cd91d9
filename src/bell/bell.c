#include "bell/bell.h"

#include "base/text.h"
#include "os/local.h"
#include "os/process.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { MASK_BITS = 64, PATH_CAPACITY = OS_PATH_CAPACITY + 32 };

static void pipe_path(char path[PATH_CAPACITY], const char *directory, int pipe)
{
    if (pipe < BELL_WAITERS)
        snprintf(path, PATH_CAPACITY, "%s/skua-waiter-%d.fifo", directory, pipe);
    else
        snprintf(path, PATH_CAPACITY, "%s/skua-%s.fifo", directory,
                 pipe == BELL_SENDER_PIPE ? "sender" : "conductor");
}

static int make_pipe(const char *directory, int pipe, struct error *err)
{
    char path[PATH_CAPACITY];
    pipe_path(path, directory, pipe);
    int handle = os_doorbell_create(path, err);
    os_close(handle);
    return handle < 0 ? -1 : 0;
}

int bell_create(const char *directory, struct error *err)
{
    char path[PATH_CAPACITY];
    snprintf(path, sizeof path, "%s/" BELL_FILE_NAME, directory);
    struct os_mapping mapping;
    if (make_pipe(directory, BELL_SENDER_PIPE, err) < 0 ||
        make_pipe(directory, BELL_CONDUCTOR_PIPE, err) < 0 ||
        os_file_create(path, sizeof(struct bell_file), err) < 0 ||
        os_file_reserve(path, 0, sizeof(struct bell_file), err) < 0 ||
        os_file_map(path, OS_READ_WRITE, &mapping, err) < 0)
        return -1;
    struct bell_file *file = (void *)mapping.bytes;
    file->magic = BELL_MAGIC;
    file->version = BELL_VERSION;
    os_file_unmap(&mapping);
    return 0;
}

/* Pipes stay in the directory for as long as the driver does, so a handle never goes stale. */
static int open_pipe(struct bell *bell, int pipe, struct error *err)
{
    int known = atomic_load(&bell->pipes[pipe]);
    if (known)
        return known - 1;
    char path[PATH_CAPACITY];
    pipe_path(path, bell->directory, pipe);
    int handle = os_doorbell_open(path, err);
    if (handle < 0 || atomic_compare_exchange_strong(&bell->pipes[pipe], &known, handle + 1))
        return handle;
    os_close(handle);
    return known - 1;
}

int bell_pipe(struct bell *bell, int pipe)
{
    struct error ignored;
    return open_pipe(bell, pipe, &ignored);
}

int bell_attach(struct bell *bell, const char *directory, struct error *err)
{
    char path[PATH_CAPACITY];
    snprintf(path, sizeof path, "%s/" BELL_FILE_NAME, directory);
    if (os_file_map(path, OS_READ_WRITE, &bell->mapping, err) < 0)
        return -1;
    text_copy(bell->directory, sizeof bell->directory, directory, strlen(directory));

    struct bell_file *file = (void *)bell->mapping.bytes;
    int rc = 0;
    if (bell->mapping.length < sizeof *file || file->magic != BELL_MAGIC ||
        file->version != BELL_VERSION)
        rc = error_set(err, 0, "%s is damaged or of another version than %d", path, BELL_VERSION);
    else if (open_pipe(bell, BELL_SENDER_PIPE, err) < 0 ||
             open_pipe(bell, BELL_CONDUCTOR_PIPE, err) < 0)
        rc = -1;
    if (rc < 0)
        bell_detach(bell);
    else
        bell->file = file;
    return rc;
}

void bell_detach(struct bell *bell)
{
    for (int pipe = 0; pipe < BELL_PIPES; pipe++)
        os_close(atomic_load(&bell->pipes[pipe]) - 1);
    os_file_unmap(&bell->mapping);
    memset(bell, 0, sizeof *bell);
}

static void ring_pipe(struct bell *bell, int pipe)
{
    int handle = bell_pipe(bell, pipe);
    if (handle >= 0)
        os_doorbell_ring(handle);
}

void bell_ring_agents(struct bell *bell, uint32_t reasons)
{
    uint32_t answered = atomic_fetch_and(&bell->file->sleepers, ~reasons) & reasons;
    if (answered & BELL_SEND)
        ring_pipe(bell, BELL_SENDER_PIPE);
    if (answered & (BELL_LIMIT | BELL_COMMAND))
        ring_pipe(bell, BELL_CONDUCTOR_PIPE);
}

void bell_wake_waiter(struct bell *bell, int slot)
{
    _Atomic int32_t *is_armed = &bell->file->waiters[slot].is_armed;
    if (atomic_load(is_armed) && atomic_exchange(is_armed, 0))
        ring_pipe(bell, slot);
}

/* Clearing the bucket takes away the bits of every stream in it, so all of them are woken. */
void bell_ring_waiters(struct bell *bell, int32_t stream_id)
{
    struct bell_file *file = bell->file;
    _Atomic uint64_t *bucket = bell_bucket(file, stream_id);
    for (uint64_t mask = atomic_exchange(bucket, 0); mask; mask &= mask - 1)
        for (int slot = __builtin_ctzll(mask); slot < BELL_WAITERS; slot += MASK_BITS)
            if (bell_bucket(file, atomic_load(&file->waiters[slot].stream_id)) == bucket)
                bell_wake_waiter(bell, slot);
}

struct bell_cord bell_cord(struct bell *bell, int32_t stream_id, bool is_ipc)
{
    static const _Atomic uint32_t no_sleepers;
    static const _Atomic uint64_t no_waiters;
    return (struct bell_cord){
        .sleepers = bell->file ? &bell->file->sleepers : &no_sleepers,
        .bucket = bell->file ? bell_bucket(bell->file, stream_id) : &no_waiters,
        .bell = bell,
        .reasons = is_ipc ? BELL_LIMIT : BELL_LIMIT | BELL_SEND,
        .stream_id = stream_id,
    };
}

void bell_answer_pull(const struct bell_cord *cord)
{
    /* Subscribers first: they are what somebody is timing. */
    if (bell_has_waiters(cord->bell, cord->stream_id))
        bell_ring_waiters(cord->bell, cord->stream_id);
    bell_ring(cord->bell, cord->reasons);
}

void bell_wake_subscription(struct bell *bell, int32_t stream_id, int64_t subscription_id)
{
    struct bell_file *file = bell->file;
    for (uint64_t mask = atomic_load(bell_bucket(file, stream_id)); mask; mask &= mask - 1)
        for (int slot = __builtin_ctzll(mask); slot < BELL_WAITERS; slot += MASK_BITS)
            if (atomic_load(&file->waiters[slot].subscription_id) == subscription_id)
                bell_wake_waiter(bell, slot);
}

void bell_register(struct bell *bell, int64_t client_id)
{
    if (bell->file)
        atomic_store(&bell->file->clients[(uint64_t)client_id % BELL_CLIENTS], client_id);
}

bool bell_is_registered(const struct bell *bell, int64_t client_id)
{
    return bell->file &&
           atomic_load(&bell->file->clients[(uint64_t)client_id % BELL_CLIENTS]) == client_id;
}

int bell_add_waiter(struct bell *bell, int64_t client_id, int64_t subscription_id,
                    int32_t stream_id, struct error *err)
{
    for (int slot = 0; slot < BELL_WAITERS; slot++) {
        struct bell_waiter *waiter = &bell->file->waiters[slot];
        int64_t free_id = 0;
        if (!atomic_compare_exchange_strong(&waiter->client_id, &free_id, client_id))
            continue;
        if (make_pipe(bell->directory, slot, err) < 0 || open_pipe(bell, slot, err) < 0) {
            bell_remove_waiter(bell, slot, client_id);
            return -1;
        }
        atomic_store(&waiter->subscription_id, subscription_id);
        atomic_store(&waiter->stream_id, stream_id);
        return slot;
    }
    return error_set(err, EBUSY, "%d subscriptions wait on this driver already; close some",
                     BELL_WAITERS);
}

void bell_remove_waiter(struct bell *bell, int slot, int64_t client_id)
{
    /* The driver may have given away the slot of a client that timed out. */
    if (atomic_load(&bell->file->waiters[slot].client_id) != client_id)
        return;
    /* Its poller may be asleep, and nobody would ring for it any more. */
    bell_wake_waiter(bell, slot);
    atomic_compare_exchange_strong(&bell->file->waiters[slot].client_id, &client_id, 0);
}

void bell_arm_waiter(struct bell *bell, int slot)
{
    struct bell_waiter *waiter = &bell->file->waiters[slot];
    os_doorbell_drain(bell_pipe(bell, slot));
    atomic_store(&waiter->is_armed, 1);
    atomic_fetch_or(bell_bucket(bell->file, atomic_load(&waiter->stream_id)),
                    UINT64_C(1) << slot % MASK_BITS);
    /* Pairs with the fence in bell_received: the caller's next look comes after these stores. */
    atomic_thread_fence(memory_order_seq_cst);
}

void bell_disarm_waiter(struct bell *bell, int slot)
{
    atomic_store(&bell->file->waiters[slot].is_armed, 0);
}

void bell_forget_client(struct bell *bell, int64_t client_id)
{
    for (int slot = 0; slot < BELL_WAITERS; slot++)
        bell_remove_waiter(bell, slot, client_id);
}
