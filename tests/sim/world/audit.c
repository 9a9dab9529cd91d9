/* What must hold of a driver, as seen from its cnc.dat and from the machine. */
#include "world/world.h"

#include "driver/runtime/sealing_counters.h"

#include <stdio.h>

#define EACH_COUNTER(id, counters) /* NOLINT(bugprone-macro-parentheses) */                 \
    for (int32_t id = SYSTEM_COUNTER_COUNT; counters_state(counters, id) != COUNTER_UNUSED; \
         (id)++)                                                                            \
        if (counters_state(counters, id) == COUNTER_ALLOCATED)

/* A driver that seals makes one set of counters for that after its start, and keeps it. */
static int64_t count_counters(const struct node *node, int32_t *last_id)
{
    int64_t count = 0, sealing_count = 0;
    EACH_COUNTER (id, &node->cnc.counters) {
        if (node->cnc.counters.metadata[id].type_id == COUNTER_TYPE_SEALING &&
            ++sealing_count <= SECURITY_COUNT_LIMIT)
            continue;
        *last_id = id;
        count++;
    }
    return count;
}

int64_t node_counter(const struct node *node, enum system_counter counter)
{
    return counter_get(counters_value(&node->cnc.counters, (int32_t)counter));
}

const struct file *audit_view_cnc(struct cnc *cnc)
{
    struct error err;
    const struct file *file =
        file_mapped(machine.running->process, DRIVER_DIRECTORY "/" CNC_FILE_NAME);
    if (cnc_attach(cnc, file_bytes(file), file_length(file), &err) != 0)
        machine_fail("%s", err.text);
    return file;
}

void audit_start(struct node *node, bool is_cold)
{
    const struct file *file = audit_view_cnc(&node->cnc);
    if (!file_has_storage(file, 0, file_length(file)))
        machine_fail("cnc.dat lacks storage");
    if (is_cold)
        memset(node->watermarks, 0, sizeof node->watermarks);
    if (node->idle_mappings > 0)
        return;
    int32_t last_id;
    node->idle_counters = count_counters(node, &last_id);
    node->idle_sockets = node->daemon->process.sockets;
    node->idle_mappings = node->daemon->process.mappings;
}

static bool is_position(int32_t type_id)
{
    return type_id == COUNTER_TYPE_SENDER_POSITION || type_id == COUNTER_TYPE_RECEIVER_HWM ||
           type_id == COUNTER_TYPE_SUBSCRIBER_POSITION ||
           type_id == COUNTER_TYPE_RECEIVER_POSITION || type_id == COUNTER_TYPE_PUBLISHER_POSITION;
}

void audit_positions(struct node *node)
{
    const struct counters *counters = &node->cnc.counters;
    for (int32_t id = SYSTEM_COUNTER_COUNT; counters_state(counters, id) != COUNTER_UNUSED; id++) {
        const struct counter_record *record = &counters->records[id];
        const struct counter_metadata *metadata = &counters->metadata[id];
        /* A reader that joins again may be given the same counter, which starts from zero. */
        if (counters_state(counters, id) != COUNTER_ALLOCATED || !is_position(metadata->type_id)) {
            node->watermarks[id] = (struct watermark){0};
            continue;
        }
        uint64_t identity = ((uint64_t)record->registration_id << 32) +
                            ((uint64_t)record->reference_id << 8) + (uint64_t)metadata->type_id;
        struct watermark now = {(int64_t)identity, record->value};
        struct watermark *before = &node->watermarks[id];
        if (now.identity == before->identity && now.value < before->value)
            machine_fail("a position fell from %ld to %ld: %.*s", before->value, now.value,
                         metadata->label_length, metadata->label);
        *before = now;
    }
    /* Nothing on the simulated network alters a datagram, so a driver wrote the bad one. */
    if (!world.garbage_expected && node_counter(node, SYSTEM_INVALID_PACKETS) != 0)
        machine_fail("got an invalid datagram");
}

const char *audit_leftover(const struct node *node)
{
    int index = node->host->index;
    int32_t id = 0;
    if (count_counters(node, &id) != node->idle_counters) {
        const struct counter_metadata *metadata = &node->cnc.counters.metadata[id];
        return phrase("host%d has the counter \"%.*s\"", index, metadata->label_length,
                      metadata->label);
    }
    const char *log = file_with_suffix(node->host, ".logbuffer");
    if (log)
        return phrase("host%d has %s", index, log);
    if (node->daemon->process.sockets != node->idle_sockets)
        return phrase("host%d has %ld sockets", index, node->daemon->process.sockets);
    /* A driver that started on a full file system runs without the files that only tools read, and
     * so has fewer mappings than the first one had. */
    if (node->daemon->process.mappings > node->idle_mappings)
        return phrase("host%d has %ld mappings", index, node->daemon->process.mappings);
    return NULL;
}

void audit_print(const struct node *node)
{
    struct counter_info info;
    for (int32_t id = 0; node_is_running(node) && counters_next(&node->cnc.counters, id, &info);
         id = info.id + 1) {
        if (info.value != 0 || info.type_id != COUNTER_TYPE_SYSTEM)
            printf("host%d %14ld %s\n", node->host->index, info.value, info.label);
    }
}
