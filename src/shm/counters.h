/* counters.h: the counters in cnc.dat: their layout, their values and how to read them.
 * counter_pool.h allocates them, and system_counters.h lists the driver's own.
 *
 * Threads:   any. Each value has one writer, unless all of its writers use counter_add_shared.
 * Ownership: a view of two sections of cnc.dat. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { COUNTER_KEY_CAPACITY = 112, COUNTER_LABEL_CAPACITY = 380 };
enum { COUNTER_NONE = -1 };     /* In place of a counter id. */
enum { COUNTER_NO_OWNER = -1 }; /* The owner id of system and static counters. */
enum counter_state { COUNTER_UNUSED = 0, COUNTER_ALLOCATED = 1, COUNTER_RECLAIMED = -1 };

enum counter_type {
    COUNTER_TYPE_SYSTEM = 0,
    COUNTER_TYPE_PUBLISHER_LIMIT = 1,
    COUNTER_TYPE_SENDER_POSITION = 2,
    COUNTER_TYPE_RECEIVER_HWM = 3,
    COUNTER_TYPE_SUBSCRIBER_POSITION = 4,
    COUNTER_TYPE_RECEIVER_POSITION = 5,
    COUNTER_TYPE_SEND_CHANNEL = 6,
    COUNTER_TYPE_RECEIVE_CHANNEL = 7,
    COUNTER_TYPE_SENDER_LIMIT = 9,
    COUNTER_TYPE_PER_IMAGE = 10,
    COUNTER_TYPE_CLIENT_HEARTBEAT = 11,
    COUNTER_TYPE_PUBLISHER_POSITION = 12,
    COUNTER_TYPE_SENDER_BACK_PRESSURE = 13,
    COUNTER_TYPE_LOCAL_ADDRESS = 14,
    COUNTER_TYPE_RESOLVER_NEIGHBORS = 15,
    COUNTER_TYPE_RESOLVER_CACHE_ENTRIES = 16,
    COUNTER_TYPE_FLOW_CONTROL_RECEIVERS = 17,
    COUNTER_TYPE_DESTINATIONS = 18,
    COUNTER_TYPE_NAKS_RECEIVED = 19,
    COUNTER_TYPE_NAKS_SENT = 20,
    COUNTER_TYPE_BOOTSTRAP_NEIGHBOR = 21,
    COUNTER_TYPE_SEALING = 980,       /* Skua's own; see driver/runtime/sealing_counters.h. */
    COUNTER_TYPE_DROPPED_LINES = 990, /* Skua's own. Applications' types start at 1000. */
    COUNTER_TYPE_NAME_TABLE_ENTRY = 2001,
};

/* Values of the channel and local address counters. */
enum channel_status {
    CHANNEL_STATUS_ERRORED = -1,
    CHANNEL_STATUS_INITIALISING = 0,
    CHANNEL_STATUS_ACTIVE = 1,
    CHANNEL_STATUS_CLOSING = 2,
};

struct counter_metadata {
    _Atomic int32_t state;
    int32_t type_id;
    int64_t reuse_time_ms;
    uint8_t key[COUNTER_KEY_CAPACITY];
    _Atomic int32_t label_length;
    char label[COUNTER_LABEL_CAPACITY];
};
_Static_assert(offsetof(struct counter_metadata, key) == 16, "counter key");
_Static_assert(offsetof(struct counter_metadata, label) == 132, "counter label");
_Static_assert(sizeof(struct counter_metadata) == 512, "counter metadata size");

struct counter_record {
    _Atomic int64_t value;
    _Atomic int64_t registration_id;
    _Atomic int64_t owner_id;
    _Atomic int64_t reference_id;
    uint8_t unused_32[96];
};
_Static_assert(offsetof(struct counter_record, reference_id) == 24, "counter reference id");
_Static_assert(sizeof(struct counter_record) == 128, "counter record size");

/* The three layouts of a key. Texts are cut to fit and have no terminator. */
struct counter_stream_key {
    int64_t registration_id;
    int32_t session_id, stream_id;
    int32_t channel_length;
    char channel[92];
};
struct counter_channel_key {
    int32_t channel_length;
    char channel[108];
};
struct counter_address_key {
    int32_t status_counter_id;
    int32_t address_length;
    char address[104];
};
_Static_assert(offsetof(struct counter_stream_key, channel) == 20, "stream key channel");
_Static_assert(sizeof(struct counter_stream_key) == COUNTER_KEY_CAPACITY, "stream key size");
_Static_assert(sizeof(struct counter_channel_key) == COUNTER_KEY_CAPACITY, "channel key size");
_Static_assert(sizeof(struct counter_address_key) == COUNTER_KEY_CAPACITY, "address key size");

struct counters {
    struct counter_metadata *metadata;
    struct counter_record *records;
    int32_t capacity; /* Ids run from 0 to capacity - 1. */
};

/* ---- Values. ---- */

static inline bool counters_has_id(const struct counters *counters, int32_t id)
{
    return id >= 0 && id < counters->capacity;
}

/* `id` must be in range. */
static inline _Atomic int64_t *counters_value(const struct counters *counters, int32_t id)
{
    return &counters->records[id].value;
}

static inline int64_t counter_get(const _Atomic int64_t *counter)
{
    return atomic_load_explicit(counter, memory_order_acquire);
}

static inline void counter_set(_Atomic int64_t *counter, int64_t value)
{
    atomic_store_explicit(counter, value, memory_order_release);
}

/* For a counter's only writer: no locked instruction. */
static inline void counter_add(_Atomic int64_t *counter, int64_t amount)
{
    uint64_t value = (uint64_t)atomic_load_explicit(counter, memory_order_relaxed);
    counter_set(counter, (int64_t)(value + (uint64_t)amount));
}

/* For a counter with several writers. Returns the value before. */
static inline int64_t counter_add_shared(_Atomic int64_t *counter, int64_t amount)
{
    return atomic_fetch_add_explicit(counter, amount, memory_order_acq_rel);
}

/* For a counter's only writer: raises it to `value` if it is lower. */
static inline void counter_max(_Atomic int64_t *counter, int64_t value)
{
    if (atomic_load_explicit(counter, memory_order_relaxed) < value)
        counter_set(counter, value);
}

/* ---- Reading. Any id may be given. ---- */

/* COUNTER_UNUSED for an id out of range. No id above an unused one is in use. */
static inline enum counter_state counters_state(const struct counters *counters, int32_t id)
{
    if (!counters_has_id(counters, id))
        return COUNTER_UNUSED;
    int32_t state = atomic_load_explicit(&counters->metadata[id].state, memory_order_acquire);
    return state == COUNTER_UNUSED || state == COUNTER_ALLOCATED ? state : COUNTER_RECLAIMED;
}

union counter_key {
    uint8_t bytes[COUNTER_KEY_CAPACITY];
    struct counter_stream_key stream;
    struct counter_channel_key channel;
    struct counter_address_key address;
    int64_t client_id;
};

/* A private copy of one counter. The lengths inside its key come from shared memory and have not
 * been checked. */
struct counter_info {
    int32_t id, type_id;
    int64_t value, registration_id, owner_id, reference_id;
    union counter_key key;
    char label[COUNTER_LABEL_CAPACITY + 1]; /* Terminated, but not sanitised. */
};

/* Returns false unless the counter is allocated. */
bool counters_read(const struct counters *counters, int32_t id, struct counter_info *info);

/* Reads the first allocated counter from `id` on. Returns false if there is none:
 *     for (int32_t id = 0; counters_next(counters, id, &info); id = info.id + 1) */
bool counters_next(const struct counters *counters, int32_t id, struct counter_info *info);

/* Whether the counter is allocated with that type and registration id. */
bool counters_is(const struct counters *counters, int32_t id, int32_t type_id,
                 int64_t registration_id);

/* The first counter for which counters_is holds, or COUNTER_NONE. Takes linear time. */
int32_t counters_find(const struct counters *counters, int32_t type_id, int64_t registration_id);

/* ---- Labels, for whoever owns the counter. Texts are cut to fit. ---- */

void counters_set_label(const struct counters *counters, int32_t id, const char *label);
void counters_append_label(const struct counters *counters, int32_t id, const char *text);
