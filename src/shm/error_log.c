#include "shm/error_log.h"

#include "base/bits.h"
#include "base/memory.h"

#include <stdatomic.h>
#include <string.h>

enum { ALIGNMENT = 8, FIRST_SLOT_COUNT = 64 };

struct stored_error {
    _Atomic int32_t length; /* The length of this header and of the text that follows it. */
    _Atomic int32_t count;
    _Atomic int64_t last_ms;
    int64_t first_ms;
};
_Static_assert(offsetof(struct stored_error, last_ms) == 8, "error entry last time");
_Static_assert(sizeof(struct stored_error) == 24, "error entry header size");

enum { HEADER_LENGTH = sizeof(struct stored_error) };

bool error_log_next(const void *buffer, int32_t capacity, int32_t *offset,
                    struct error_log_entry *entry)
{
    if (*offset > capacity - HEADER_LENGTH)
        return false;
    const struct stored_error *stored =
        (const struct stored_error *)((const uint8_t *)buffer + *offset);
    int32_t length = atomic_load_explicit(&stored->length, memory_order_acquire);
    if (length < HEADER_LENGTH || length > capacity - *offset)
        return false;
    *entry = (struct error_log_entry){
        .count = atomic_load_explicit(&stored->count, memory_order_acquire),
        .first_ms = stored->first_ms,
        .last_ms = atomic_load_explicit(&stored->last_ms, memory_order_acquire),
        .text = (const char *)(stored + 1),
        .text_length = length - HEADER_LENGTH,
    };
    *offset += align_up_i32(length, ALIGNMENT);
    return true;
}

/* FNV-1a. */
static uint32_t hash_text(const char *text, int32_t length)
{
    uint32_t hash = 2166136261U;
    for (int32_t i = 0; i < length; i++)
        hash = (hash ^ (uint8_t)text[i]) * 16777619U;
    return hash;
}

/* The slot of the entry with that text, or the empty one where it belongs. */
static int32_t *find_slot(const struct error_log *log, const char *text, int32_t length)
{
    for (uint32_t i = hash_text(text, length);; i++) {
        int32_t *slot = &log->slots[i & (uint32_t)(log->slot_count - 1)];
        int32_t offset = *slot - 1;
        struct error_log_entry entry;
        if (offset < 0 ||
            (error_log_next(log->buffer, log->capacity, &offset, &entry) &&
             entry.text_length == length && memcmp(entry.text, text, (size_t)length) == 0))
            return slot;
    }
}

/* Indexes the entries in a table that is at most half full. Returns false if it is too small. */
static bool try_index(struct error_log *log, int32_t slot_count)
{
    free(log->slots);
    log->slots = memory_new((size_t)slot_count * sizeof *log->slots);
    log->slot_count = slot_count;
    log->entry_count = 0;
    log->end = 0;
    struct error_log_entry entry;
    for (int32_t at = 0; error_log_next(log->buffer, log->capacity, &log->end, &entry);
         at = log->end) {
        if (++log->entry_count > slot_count / 2)
            return false;
        *find_slot(log, entry.text, entry.text_length) = at + 1;
    }
    return true;
}

static void build_index(struct error_log *log, int32_t slot_count)
{
    while (!try_index(log, slot_count))
        slot_count *= 2;
}

void error_log_open(struct error_log *log, void *buffer, int32_t capacity)
{
    *log = (struct error_log){.buffer = buffer, .capacity = capacity};
    build_index(log, FIRST_SLOT_COUNT);
}

void error_log_close(struct error_log *log)
{
    free(log->slots);
    *log = (struct error_log){0};
}

static void append(struct error_log *log, const char *text, int32_t length, int64_t now_ms)
{
    struct stored_error *entry = (struct stored_error *)(log->buffer + log->end);
    log->end += align_up_i32(HEADER_LENGTH + length, ALIGNMENT);
    /* A crash may have left part of a longer entry here. The length word after this entry is
     * cleared, so that those bytes are not taken for a further entry. */
    if (log->end <= log->capacity - HEADER_LENGTH)
        atomic_store(&((struct stored_error *)(log->buffer + log->end))->length, 0);
    memcpy(entry + 1, text, (size_t)length);
    entry->first_ms = now_ms;
    atomic_store_explicit(&entry->last_ms, now_ms, memory_order_relaxed);
    atomic_store_explicit(&entry->count, 1, memory_order_relaxed);
    atomic_store_explicit(&entry->length, HEADER_LENGTH + length, memory_order_release);
}

enum error_log_result error_log_record(struct error_log *log, const char *text, int64_t now_ms)
{
    int32_t length = (int32_t)strnlen(text, (size_t)log->capacity);
    int32_t *slot = find_slot(log, text, length);
    if (*slot != 0) {
        struct stored_error *entry = (struct stored_error *)(log->buffer + *slot - 1);
        atomic_store_explicit(&entry->last_ms, now_ms, memory_order_release);
        if (atomic_load_explicit(&entry->count, memory_order_relaxed) < INT32_MAX)
            atomic_fetch_add(&entry->count, 1);
        return ERROR_LOG_REPEAT;
    }
    if (length > log->capacity - log->end - HEADER_LENGTH)
        return ERROR_LOG_FULL;
    *slot = log->end + 1;
    append(log, text, length, now_ms);
    if (++log->entry_count > log->slot_count / 2)
        build_index(log, log->slot_count * 2);
    return ERROR_LOG_NEW;
}
