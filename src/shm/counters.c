#include "shm/counters.h"

#include "base/bits.h"

#include <string.h>

static int32_t label_length_of(const struct counter_metadata *metadata)
{
    int32_t length = atomic_load_explicit(&metadata->label_length, memory_order_acquire);
    return (int32_t)clamp_i64(length, 0, COUNTER_LABEL_CAPACITY);
}

bool counters_read(const struct counters *counters, int32_t id, struct counter_info *info)
{
    if (counters_state(counters, id) != COUNTER_ALLOCATED)
        return false;
    const struct counter_metadata *metadata = &counters->metadata[id];
    const struct counter_record *record = &counters->records[id];
    info->id = id;
    info->type_id = metadata->type_id;
    memcpy(info->key.bytes, metadata->key, COUNTER_KEY_CAPACITY);
    int32_t label_length = label_length_of(metadata);
    memcpy(info->label, metadata->label, (size_t)label_length);
    info->label[label_length] = '\0';
    info->value = counter_get(&record->value);
    info->registration_id = counter_get(&record->registration_id);
    info->owner_id = counter_get(&record->owner_id);
    info->reference_id = counter_get(&record->reference_id);
    /* The counter may have been freed during the copy, which zeroes its key. So the state is
     * checked once more. */
    return counters_state(counters, id) == COUNTER_ALLOCATED;
}

bool counters_next(const struct counters *counters, int32_t id, struct counter_info *info)
{
    for (; counters_state(counters, id) != COUNTER_UNUSED; id++) {
        if (counters_read(counters, id, info))
            return true;
    }
    return false;
}

bool counters_is(const struct counters *counters, int32_t id, int32_t type_id,
                 int64_t registration_id)
{
    return counters_state(counters, id) == COUNTER_ALLOCATED &&
           counters->metadata[id].type_id == type_id &&
           counter_get(&counters->records[id].registration_id) == registration_id;
}

int32_t counters_find(const struct counters *counters, int32_t type_id, int64_t registration_id)
{
    for (int32_t id = 0; counters_state(counters, id) != COUNTER_UNUSED; id++) {
        if (counters_is(counters, id, type_id, registration_id))
            return id;
    }
    return COUNTER_NONE;
}

static void write_label(struct counter_metadata *metadata, int32_t offset, const char *text)
{
    size_t length = strnlen(text, (size_t)(COUNTER_LABEL_CAPACITY - offset));
    memcpy(metadata->label + offset, text, length);
    atomic_store_explicit(&metadata->label_length, offset + (int32_t)length, memory_order_release);
}

void counters_set_label(const struct counters *counters, int32_t id, const char *label)
{
    if (counters_has_id(counters, id))
        write_label(&counters->metadata[id], 0, label);
}

void counters_append_label(const struct counters *counters, int32_t id, const char *text)
{
    if (counters_has_id(counters, id))
        write_label(&counters->metadata[id], label_length_of(&counters->metadata[id]), text);
}
