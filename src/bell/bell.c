#include "bell/bell.h"

#include "os/local.h"
#include "os/process.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { MASK_BITS = 64, PATH_CAPACITY = OS_PATH_CAPACITY + 32 };

static void door_path(char path[PATH_CAPACITY], const struct bell *bell, int door)
{
    if (door < BELL_WAITERS)
        snprintf(path, PATH_CAPACITY, "%s/skua-waiter-%d.sock", bell->directory, door);
    else
        snprintf(path, PATH_CAPACITY, "%s/skua-%s.sock", bell->directory,
                 door == BELL_SENDER_DOOR ? "sender" : "conductor");
}

int bell_create(const char *directory, int64_t page_size, struct error *err)
{
    char path[PATH_CAPACITY];
    snprintf(path, sizeof path, "%s/" BELL_FILE_NAME, directory);
    int64_t length = align_up(sizeof(struct bell_file), page_size);
    if (os_file_create(path, length, err) < 0 || os_file_reserve(path, 0, length, NULL, err) < 0)
        return -1;
    return bell_stamp(directory, err);
}

int bell_stamp(const char *directory, struct error *err)
{
    char path[PATH_CAPACITY];
    snprintf(path, sizeof path, "%s/" BELL_FILE_NAME, directory);
    struct os_mapping mapping;
    if (os_file_map(path, OS_READ_WRITE, &mapping, err) < 0)
        return -1;
    struct bell_file *file = (void *)mapping.bytes;
    file->magic = BELL_MAGIC;
    file->version = BELL_VERSION;
    os_file_unmap(&mapping);
    return 0;
}

static int check_file(const struct os_mapping *mapping, const char *path, struct error *err)
{
    const struct bell_file *file = (const void *)mapping->bytes;
    if (mapping->length < sizeof *file || file->magic != BELL_MAGIC ||
        file->version != BELL_VERSION)
        return error_set(err, 0, "%s is damaged or of another version than %d", path, BELL_VERSION);
    return 0;
}

int bell_attach(struct bell *bell, const char *directory, struct error *err)
{
    char path[PATH_CAPACITY];
    snprintf(path, sizeof path, "%s/" BELL_FILE_NAME, directory);
    /* The path is made absolute, since doorbells are rung by name and the process may change its
     * working directory. */
    if (os_path_absolute(directory, bell->directory, err) < 0 ||
        os_file_map(path, OS_READ_WRITE, &bell->mapping, err) < 0 ||
        check_file(&bell->mapping, path, err) < 0 || (bell->ringer = os_ringer_open(err)) < 0) {
        bell_detach(bell);
        return -1;
    }
    bell->file = (void *)bell->mapping.bytes;
    return 0;
}

void bell_detach(struct bell *bell)
{
    if (bell->file)
        os_close(bell->ringer);
    os_file_unmap(&bell->mapping);
    memset(bell, 0, sizeof *bell);
}

int bell_listen(const struct bell *bell, int door, struct error *err)
{
    char path[PATH_CAPACITY];
    door_path(path, bell, door);
    return os_doorbell_open(path, err);
}

static void ring_door(const struct bell *bell, int door)
{
    char path[PATH_CAPACITY];
    door_path(path, bell, door);
    os_doorbell_ring(bell->ringer, path);
}

void bell_ring_agents(struct bell *bell, uint32_t reasons)
{
    uint32_t answered = atomic_fetch_and(&bell->file->sleepers, ~reasons) & reasons;
    if (answered & BELL_SEND)
        ring_door(bell, BELL_SENDER_DOOR);
    if (answered & (BELL_LIMIT | BELL_COMMAND))
        ring_door(bell, BELL_CONDUCTOR_DOOR);
}

void bell_wake_waiter(struct bell *bell, int slot)
{
    _Atomic int32_t *is_armed = &bell->file->waiters[slot].is_armed;
    if (atomic_load(is_armed) && atomic_exchange(is_armed, 0))
        ring_door(bell, slot);
}

/* Streams share a bucket, and clearing it takes away the bits of all their waiters. So all of those
 * are woken, whichever stream they wait for. */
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
    /* Subscribers are woken before the driver, because their delay is what the application sees. */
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
        atomic_store(&waiter->subscription_id, subscription_id);
        atomic_store(&waiter->stream_id, stream_id);
        atomic_store(&bell->file->has_had_waiters, 1);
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
    /* The slot's poller may be asleep, and nobody would ring for it once the slot is free. */
    bell_wake_waiter(bell, slot);
    char path[PATH_CAPACITY];
    struct error ignored;
    door_path(path, bell, slot);
    os_file_unlink(path, &ignored);
    atomic_compare_exchange_strong(&bell->file->waiters[slot].client_id, &client_id, 0);
}

bool bell_arm_waiter(struct bell *bell, int slot, int64_t client_id)
{
    struct bell_waiter *waiter = &bell->file->waiters[slot];
    if (atomic_load(&waiter->client_id) != client_id)
        return false;
    atomic_store(&waiter->is_armed, 1);
    atomic_fetch_or(bell_bucket(bell->file, atomic_load(&waiter->stream_id)),
                    UINT64_C(1) << slot % MASK_BITS);
    /* Pairs with the fence in bell_received: the caller's next look comes after these stores. */
    atomic_thread_fence(memory_order_seq_cst);
    return true;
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
