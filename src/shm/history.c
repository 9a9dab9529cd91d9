#include "shm/history.h"

#include "base/random.h"
#include "shm/slot.h"

#include <stdlib.h>

#define ACCOUNTS_TRIED 32
#define ACCOUNT_KEY_LENGTH offsetof(struct skip_account, last_ms)
#define LEAST_LENGTH (64 * KIB)

static const struct {
    const char *name;
    bool is_routine;
} kinds[HISTORY_KIND_CAPACITY] = {
    [HISTORY_STARTED] = {"started", false},
    [HISTORY_TOOK_OVER] = {"took-over", false},
    [HISTORY_RECOVERED] = {"recovered", false},
    [HISTORY_STOPPED] = {"stopped", false},
    [HISTORY_CLIENT_CONNECTED] = {"client-connected", true},
    [HISTORY_CLIENT_CLOSED] = {"client-closed", true},
    [HISTORY_CLIENT_TIMED_OUT] = {"client-timed-out", false},
    [HISTORY_IMAGE_OPENED] = {"image-opened", true},
    [HISTORY_IMAGE_CLOSED] = {"image-closed", true},
    [HISTORY_IMAGE_TIMED_OUT] = {"image-timed-out", false},
    [HISTORY_RECEIVER_JOINED] = {"receiver-joined", true},
    [HISTORY_RECEIVER_LEFT] = {"receiver-left", true},
    [HISTORY_RECEIVER_TIMED_OUT] = {"receiver-timed-out", false},
    [HISTORY_MEMBER_TIMED_OUT] = {"member-timed-out", false},
    [HISTORY_SKIPPED] = {"skipped", false},
    [HISTORY_CUT_OFF] = {"cut-off", false},
    [HISTORY_EVICTED] = {"evicted", false},
    [HISTORY_TRACE_ON] = {"trace-on", false},
    [HISTORY_TRACE_OFF] = {"trace-off", false},
};

static const struct {
    const char *name, *text;
} reasons[HISTORY_REASON_CAPACITY] = {
    [REASON_SILENCE] = {"silence", "nothing came from the sender until the image timed out"},
    [REASON_OVERRUN] = {"overrun", "the sender went on without this receiver"},
    [REASON_REJECTED] = {"rejected", "a subscriber rejected the image"},
    [REASON_BAD_LOG] = {"bad-log", "the image's log was truncated"},
    [REASON_UNRELIABLE] = {"unreliable", "gaps are not repaired with reliable=false"},
    [REASON_UNTETHERED] = {"untethered", "a subscriber with tether=false was cut off"},
    [REASON_END_OF_STREAM] = {"end-of-stream", "the stream has ended"},
    [REASON_REVOKED] = {"revoked", "the publisher revoked the stream"},
    [REASON_UNSUBSCRIBED] = {"unsubscribed", "its last subscriber has gone"},
    [REASON_CRASH] = {"crash", "the driver before it died, and was not recovered"},
};

const char *history_kind_name(int32_t kind)
{
    return (uint32_t)kind < COUNT_OF(kinds) && kinds[kind].name ? kinds[kind].name : "unknown";
}

bool history_reason_is_known(int32_t reason)
{
    return (uint32_t)reason < COUNT_OF(reasons) && reasons[reason].name;
}

const char *history_reason_name(int32_t reason)
{
    return history_reason_is_known(reason) ? reasons[reason].name : reason ? "unknown" : NULL;
}

const char *history_reason_text(int32_t reason)
{
    return history_reason_is_known(reason) ? reasons[reason].text
                                           : "of something unknown to this release";
}

int64_t history_length(int32_t counter_capacity)
{
    return max_i64((int64_t)counter_capacity * 32, LEAST_LENGTH);
}

void history_init(void *bytes)
{
    struct history_header *header = bytes;
    header->magic = HISTORY_MAGIC;
    header->version = HISTORY_VERSION;
}

bool history_attach(struct history *history, void *bytes, size_t length)
{
    struct history_header *header = bytes;
    *history = (struct history){0};
    if (length < LEAST_LENGTH || header->magic != HISTORY_MAGIC ||
        header->version != HISTORY_VERSION)
        return false;
    size_t quarter = (length - sizeof *header) / 32 * 8;
    uint8_t *rest = (uint8_t *)(header + 1);
    *history = (struct history){
        .header = header,
        .rings = {rest, rest + quarter},
        .accounts = rest + 2 * quarter,
        .ring_capacity = quarter / (sizeof(struct slot) + sizeof(struct history_entry)),
        .account_capacity = 2 * quarter / (sizeof(struct slot) + sizeof(struct skip_account)),
    };
    return true;
}

/* ---- Entries. ---- */

/* Clients can write the file, so no number that is read from it is taken to be in range. */
static void increase(_Atomic int64_t *total, int64_t amount)
{
    atomic_store(total, saturating_add(atomic_load(total), amount));
}

static void store(const struct history *history, const struct history_entry *entry)
{
    struct history_header *header = history->header;
    int ring = (uint32_t)entry->kind < COUNT_OF(kinds) && kinds[entry->kind].is_routine;
    size_t index = (size_t)atomic_load(&header->ring_counts[ring]) % history->ring_capacity;
    slot_write(slot_at(history->rings[ring], index, sizeof *entry), entry, sizeof *entry);
    atomic_store(&header->last_serial, entry->serial);
    increase(&header->ring_counts[ring], 1);
}

void history_add(const struct history *history, struct history_entry *entry)
{
    if (!history->header)
        return;
    entry->serial = saturating_add(atomic_load(&history->header->last_serial), 1);
    store(history, entry);
    increase(&history->header->kind_counts[entry->kind], 1);
}

void history_inherit(const struct history *history, const history_entries *entries)
{
    for (size_t i = 0; history->header && i < entries->count; i++)
        store(history, &entries->items[i]);
}

static int compare_serials(const void *left, const void *right)
{
    const struct history_entry *a = left, *b = right;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

int64_t history_read(const struct history *history, int64_t serial, history_entries *entries)
{
    /* Later entries wait for the next call, or one might be seen before its predecessor. */
    int64_t last = history->header ? atomic_load(&history->header->last_serial) : 0;
    size_t start = entries->count;
    for (size_t i = 0; last > serial && i < 2 * history->ring_capacity; i++) {
        struct history_entry entry;
        if (!slot_read(slot_at(history->rings[i % 2], i / 2, sizeof entry), &entry, sizeof entry) ||
            entry.serial <= serial || entry.serial > last)
            continue;
        entry.channel[sizeof entry.channel - 1] = entry.text[sizeof entry.text - 1] = '\0';
        ARRAY_PUSH(entries, entry);
    }
    if (entries->count > start)
        qsort(entries->items + start, entries->count - start, sizeof *entries->items,
              compare_serials);
    return last;
}

/* ---- Accounts. ---- */

/* Finds the account's slot and returns true, or else finds the one that it should take. */
static bool locate(const struct history *history, const struct skip_account *account,
                   struct slot **found)
{
    uint64_t hash =
        random_mix(random_mix((uint64_t)account->endpoint_id) ^
                   (uint64_t)(uint32_t)account->stream_id << 32 ^ (uint32_t)account->session_id);
    int64_t oldest_ms = INT64_MAX;
    for (size_t step = 0; step < ACCOUNTS_TRIED; step++) {
        struct skip_account held;
        struct slot *slot =
            slot_at(history->accounts, (hash + step) % history->account_capacity, sizeof held);
        slot_peek(slot, &held, offsetof(struct skip_account, first_ms));
        if (memcmp(&held, account, ACCOUNT_KEY_LENGTH) == 0) {
            *found = slot;
            return true;
        }
        /* An account that has skipped nothing yet makes way before any that has. */
        int64_t age_ms = held.length > 0 ? held.last_ms : held.last_ms / 2;
        if (step == 0 || age_ms < oldest_ms) {
            oldest_ms = age_ms;
            *found = slot;
        }
    }
    return false;
}

bool history_find_account(const struct history *history, struct skip_account *account)
{
    struct slot *slot = NULL;
    if (!history->header || !locate(history, account, &slot))
        return false;
    slot_peek(slot, account, sizeof *account);
    return true;
}

void history_charge(const struct history *history, struct skip_account *account, int64_t length,
                    int64_t now_ms)
{
    if (!history->header || (uint32_t)account->reason >= HISTORY_REASON_CAPACITY)
        return;
    if (account->length == 0)
        account->first_ms = account->last_ms = now_ms;
    if (length > 0) {
        account->last_ms = now_ms;
        account->length = saturating_add(account->length, length);
        account->count = saturating_add(account->count, 1);
    }
    struct slot *slot = NULL;
    locate(history, account, &slot);
    slot_write(slot, account, sizeof *account);
    increase(&history->header->skipped_lengths[account->reason], length);
}

bool history_read_account(const struct history *history, size_t index, struct skip_account *account)
{
    if (!slot_read(slot_at(history->accounts, index, sizeof *account), account, sizeof *account))
        return false;
    account->channel[sizeof account->channel - 1] = '\0';
    return account->length > 0;
}
