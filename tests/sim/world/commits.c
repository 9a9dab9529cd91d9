/* Nothing that a client can observe may be done before its transaction's commit, unless a recovery
 * would do it again. So just before each write to the journal, this looks at the directory as a
 * recovery would if the driver died now, and finds whatever has run ahead of the journal. */
#include "world/world.h"

#include "driver/takeover/journal/inherited_state.h"
#include "driver/takeover/journal/journal.h"
#include "driver/takeover/journal/layout.h"

#define JOURNAL_PATH DRIVER_DIRECTORY "/" JOURNAL_FILE_NAME

/* A longer journal is read only now and then, or its cost would grow with its square. */
#define ALWAYS_READ_LENGTH (4.0 * KIB)

/* Whether a recovery would come to remove the handle: for a command that it still finds, or because
 * the client is marked as closed. */
static bool may_be_removed(const struct node *node, const struct saved_state *state,
                           const struct handle_record *handle)
{
    const struct saved_record *client = saved_state_find(state, RECORD_CLIENT, handle->client_id);
    if (counter_get(counters_value(&node->cnc.counters, client->client.counter_id)) == 0 ||
        ring_head(&node->cnc.ring) < ring_tail(&node->cnc.ring))
        return true;
    ARRAY_EACH (struct saved_record *const, each, &state->records) {
        if ((*each)->kind == RECORD_REQUEST)
            return true;
    }
    return false;
}

static bool would_be_closed(const struct node *node, const struct saved_state *state, int64_t id)
{
    ARRAY_EACH (struct saved_record *const, each, &state->records) {
        const struct handle_record *handle = &(*each)->handle;
        if ((*each)->kind == RECORD_HANDLE && handle->publication_id == id &&
            !may_be_removed(node, state, handle))
            return false;
    }
    return true;
}

static const char *early_change_of_log(const struct node *node, const struct saved_state *state,
                                       const struct saved_record *record)
{
    bool is_image = record->kind == RECORD_IMAGE;
    struct log_probe probe;
    log_probe_open(&probe, node, log_folder(is_image), record->id);
    if (!probe.file)
        return "deleted";
    /* An image's end is the sender's word, and the sender repeats it. */
    if (is_image || record->source.state != SOURCE_ACTIVE || record->source.revoked)
        return NULL;
    const struct publication_record *publication = &record->publication;
    if (log_is_connected(&probe.log) && record->source.endpoint_id != NO_ENDPOINT &&
        !publication->send.spies_simulate_connection && !publication->was_connected)
        return "connected";
    bool is_ended = log_is_revoked(&probe.log) || log_end_of_stream(&probe.log) != INT64_MAX;
    return is_ended && !would_be_closed(node, state, record->id) ? "ended" : NULL;
}

static bool is_active_image(const struct saved_record *record)
{
    return record->kind == RECORD_IMAGE && record->source.state == SOURCE_ACTIVE;
}

/* Records of one kind lie together, so the look ends with the images. */
static void check_is_only_image(const struct saved_state *state, struct saved_record *const *image)
{
    const struct source_record *source = &(*image)->source;
    struct saved_record *const *end = state->records.items + state->records.count;
    for (image++; image < end && (*image)->kind == RECORD_IMAGE; image++) {
        const struct source_record *other = &(*image)->source;
        if (is_active_image(*image) && other->endpoint_id == source->endpoint_id &&
            other->geometry.stream_id == source->geometry.stream_id &&
            other->geometry.session_id == source->geometry.session_id)
            machine_fail("has two live images of session %d", source->geometry.session_id);
    }
}

static void compare_with_journal(const struct node *node, const struct file *journal)
{
    struct inherited_state inherited = {0};
    struct error err;
    if (saved_state_parse(&inherited.state, file_bytes(journal), (size_t)file_length(journal),
                          &err) < 0 ||
        inherited_check(&inherited, &node->cnc, &err) < 0)
        machine_fail("could not be recovered if it died now: %s", err.text);
    ARRAY_EACH (struct saved_record *const, each, &inherited.state.records) {
        const struct saved_record *record = *each;
        if (is_active_image(record))
            check_is_only_image(&inherited.state, each);
        bool has_log = record->kind == RECORD_IMAGE || record->kind == RECORD_PUBLICATION;
        const char *change = has_log ? early_change_of_log(node, &inherited.state, record) : NULL;
        if (change)
            machine_fail("has %s the log of stream %d before the commit", change,
                         record->source.geometry.stream_id);
    }
    inherited_free(&inherited);
}

static void audit_commit(size_t journal_length)
{
    struct task *task = machine.running;
    const struct node *node = &world.nodes[task->process->host->index];
    struct daemon *daemon = node->daemon;
    if (!node_is_running(node) || task->process != &daemon->process)
        return;

    const struct file *journal = file_find(node->host, JOURNAL_PATH);
    if (journal && !file_resisted_removal(journal) &&
        chance(ALWAYS_READ_LENGTH / (double)(journal_length + 1))) {
        bool was_interruptible = task->interruptible;
        task->interruptible = false;
        compare_with_journal(node, journal);
        task->interruptible = was_interruptible;
    }
    if (daemon->doom == DOOM_COMMIT && chance(0.5)) {
        daemon->doom = DOOM_NONE;
        daemon->process.steps_until_death = ONE_OF(int64_t, 1, between(2, 600));
        process_step();
    }
}

/* A commit makes no system call, so the linker leads the conductor's calls of it through here. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names. */
__typeof__(journal_commit) __real_journal_commit, __wrap_journal_commit;

int __wrap_journal_commit(struct journal *journal, const struct journal_effects *effects,
                          struct error *err)
{
    audit_commit(journal->file.length);
    return __real_journal_commit(journal, effects, err);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
