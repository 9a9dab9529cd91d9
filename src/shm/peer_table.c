#include "shm/peer_table.h"

#include "base/random.h"
#include "shm/slot.h"

#define SLOTS_TRIED 32
#define SLOT_LENGTH (sizeof(struct slot) + sizeof(struct peer_status))
/* An entry stays current for this long after its renewal was due. An agent on a busy host can be
 * that late, and its peers should not vanish from the tools meanwhile. */
#define LEAST_LIFE_NS (3 * SECOND_NS)

static const uint32_t header[2] = {PEERS_MAGIC, PEERS_VERSION};

/* A stream takes at least four counters, so there is a slot for each that could exist. */
int64_t peer_tables_length(int32_t counter_capacity)
{
    return 2 * (int64_t)SLOT_LENGTH * max_i64(counter_capacity / 4, 128);
}

void peer_tables_init(void *bytes)
{
    memcpy(bytes, header, sizeof header);
}

bool peer_tables_attach(struct peer_tables *tables, void *bytes, size_t length)
{
    *tables = (struct peer_tables){0};
    if (length < PEERS_HEADER_LENGTH + 2 * SLOT_LENGTH || memcmp(bytes, header, sizeof header) != 0)
        return false;
    size_t count = (length - PEERS_HEADER_LENGTH) / SLOT_LENGTH / 2;
    uint8_t *slots = (uint8_t *)bytes + PEERS_HEADER_LENGTH;
    tables->receivers = (struct peer_table){slots, count};
    tables->sources = (struct peer_table){slots + count * SLOT_LENGTH, count};
    return true;
}

/* Returns the peer's slot, or else one that had gone stale before `now_ns`, or else NULL. */
static struct slot *find(const struct peer_table *table, int64_t subject_id, int64_t peer_id,
                         int64_t now_ns)
{
    uint64_t hash = random_mix(random_mix((uint64_t)subject_id) + (uint64_t)peer_id);
    struct slot *vacant = NULL;
    for (size_t step = 0; step < min_size(SLOTS_TRIED, table->count); step++) {
        struct peer_status held;
        struct slot *slot = slot_at(table->slots, (hash + step) % table->count, sizeof held);
        slot_peek(slot, &held, offsetof(struct peer_status, heard_ns));
        if (held.subject_id == subject_id && held.peer_id == peer_id)
            return slot;
        if (!vacant && held.stale_ns < now_ns)
            vacant = slot;
    }
    return vacant;
}

void peer_table_note(const struct peer_table *table, struct peer_status *peer, int64_t now_ns,
                     int64_t interval_ns)
{
    struct slot *slot = find(table, peer->subject_id, peer->peer_id, now_ns);
    peer->stale_ns = saturating_add(saturating_add(now_ns, interval_ns), LEAST_LIFE_NS);
    if (slot)
        slot_write(slot, peer, sizeof *peer);
}

void peer_table_forget(const struct peer_table *table, int64_t subject_id, int64_t peer_id)
{
    struct slot *slot = find(table, subject_id, peer_id, INT64_MIN);
    if (slot)
        slot_write(slot, &(struct peer_status){0}, sizeof(struct peer_status));
}

bool peer_table_read(const struct peer_table *table, size_t index, int64_t now_ns,
                     struct peer_status *peer)
{
    if (!slot_read(slot_at(table->slots, index, sizeof *peer), peer, sizeof *peer))
        return false;
    peer->name[sizeof peer->name - 1] = '\0';
    return peer->stale_ns != 0 && now_ns <= peer->stale_ns;
}
