#include "driver/conductor/publications/limits.h"

#include "bell/bell.h"
#include "driver/conductor/publications/endings.h"
#include "driver/conductor/publications/positions.h"
#include "driver/conductor/sources/readers.h"
#include "driver/conductor/sources/sources.h"
#include "driver/conductor/storage/log_file.h"
#include "driver/conductor/storage/storage.h"

#define LEAST_CLEANING (64 * KIB)
#define IPC_TRIP_DIVISOR 8 /* An IPC limit moves in steps of this share of the window. */

/* A tap that keeps up has copied a message long before this. */
#define TAP_GRACE_NS (10 * MILLISECOND_NS)

/* What IPC logs keep for a tap can fill the file system, and then no stream would ever move again.
 * So while any log lacks storage, one that stands still keeps nothing. */
static int64_t kept_length(const struct conductor *c, struct publication *publication, int64_t base)
{
    if (base != publication->still_position) {
        publication->still_position = base;
        publication->still_ns = c->now_ns;
    }
    bool gives_up = publication_is_ipc(publication) && c->storage.starved.count > 0 &&
                    has_elapsed(c, publication->still_ns, TAP_GRACE_NS);
    return gives_up ? 0 : publication_retention(publication->source.record);
}

/* Zeroes a part of what lies behind `base`, the slowest consumer. Returns true if more is left to
 * zero. */
static bool clean(struct conductor *c, struct publication *publication, int64_t base)
{
    const struct source *source = &publication->source;
    int64_t position = counter_get(&source->positions->clean_position);
    int64_t target = align_down(base - kept_length(c, publication, base), FRAME_ALIGNMENT);
    /* In a log that is on credit, padding can skip pages that have no storage. Zeroing them would
     * take storage for them. */
    target = min_i64(target, source->file->backed.to);
    int64_t least = min_i64(LEAST_CLEANING, source->log.term_length / 8);
    if (target - position < least)
        return false;
    int64_t end = min_i64(target, position + c->config->capacities.cleaning_length);
    /* The fence keeps this store ahead of the zeroes, even of those that bypass the cache. */
    counter_set(&source->positions->cleaning_position, end);
    atomic_thread_fence(memory_order_seq_cst);
    position = log_clean(&source->log, position, end);
    counter_set(&source->positions->clean_position, position);
    c->work++;
    return target - position >= least;
}

/* Asks for storage, and returns the highest limit from which the longest message still fits in what
 * the log may use. */
static int64_t storage_ceiling(struct conductor *c, struct publication *publication, int64_t base)
{
    const struct source *source = &publication->source;
    struct log_file *file = source->file;
    if (file->backed.to == WHOLE_LOG)
        return INT64_MAX;
    struct storage_demand demand = {.spent = counter_get(&source->positions->clean_position),
                                    .front = publication->position,
                                    .need = base + storage_least_window(file->window) + file->reach,
                                    .want = base + file->window + file->reach,
                                    .urgent = base + file->window / 2 + file->reach};
    storage_provide(c, file, &demand);
    return storage_usable_position(file) - file->reach;
}

static void lower_limit(struct publication *publication, int64_t limit)
{
    if (limit < publication->limit)
        publication_set_limit(publication, limit);
    publication->trip_limit = 0;
}

static void raise_limit(struct conductor *c, struct publication *publication, int64_t base)
{
    const struct source *source = &publication->source;
    int64_t wanted = base + source->record->window;
    int64_t ceiling =
        counter_get(&source->positions->clean_position) + 2 * (int64_t)source->log.term_length;
    int64_t usable = storage_ceiling(c, publication, base);
    /* The usable storage shrinks when the log's credit ends, and the limit must follow it down. */
    if (usable < publication->limit)
        lower_limit(publication, max_i64(usable, publication->position));
    int64_t limit = min_i64(wanted, min_i64(ceiling, usable));
    bool held_short = limit < wanted || publication->position >= publication->limit;
    if (limit <= publication->limit || (limit <= publication->trip_limit && !held_short))
        return;
    /* A publisher with room to spare is not waiting for the new limit. Raising it then does not
     * count as work, which would keep the conductor awake. */
    if (publication->limit - publication->position < source->record->window / 2)
        c->work++;
    publication_set_limit(publication, limit);
    if (publication_is_ipc(publication))
        publication->trip_limit = limit + source->record->window / IPC_TRIP_DIVISOR;
}

static void set_backlogged(struct conductor *c, struct publication *publication, bool backlogged)
{
    c->backlog_count += (size_t)backlogged - (size_t)publication->backlogged;
    publication->backlogged = backlogged;
}

static void wake_readers(const struct conductor *c, const struct publication *publication)
{
    struct bell *bell = c->params.context->bell;
    int32_t stream_id = publication->source.log.stream_id;
    if (!bell_has_waiters(bell, stream_id))
        return;
    LIST_EACH (struct reader, reader, &publication->source.readers, source_node) {
        if (counter_get(reader->position) < publication->position)
            bell_wake_subscription(bell, stream_id, reader->subscription->record.registration_id);
    }
}

static bool is_connected(const struct publication *publication)
{
    if (publication->record.source.state == SOURCE_LINGERING && publication->record.source.revoked)
        return false;
    bool readers_suffice =
        publication_is_ipc(publication) || publication->record.send.spies_simulate_connection;
    return publication->has_receivers || publication->awaits_reader ||
           (readers_suffice && readers_spread(&publication->source).count > 0);
}

/* Publishers are told at once that they are not connected. They are told that they are connected
 * only when they also have room to write; see limits_refresh. */
static void check_connection(struct publication *publication)
{
    const struct log *log = &publication->source.log;
    publication->connected = is_connected(publication);
    if (!publication->connected && log_is_connected(log))
        log_set_connected(log, false);
}

/* Returns the position of the slowest consumer. Consumers are read before publishers, so that none
 * is seen to be ahead of them. */
static int64_t survey(struct conductor *c, struct publication *publication)
{
    struct reader_spread spread = readers_spread(&publication->source);
    int64_t front = publication_front_position(publication);
    if (!publication_observe(publication)) {
        publication_cut_off_damaged(c, publication, "its tail is corrupt");
        check_connection(publication);
    }

    if (publication_is_ipc(publication) && spread.count > 0) {
        counter_max(
            &publication->source.positions->consumed_position,
            align_down(publication_plausible(publication, spread.fastest), FRAME_ALIGNMENT));
        return publication_plausible(publication, spread.slowest);
    }
    if (publication->record.send.spies_simulate_connection) {
        int64_t spy_position =
            spread.count > 0 ? publication_plausible(publication, spread.fastest) : NO_SPY;
        if (spy_position != counter_get(&publication->link.spy_position))
            counter_set(&publication->link.spy_position, spy_position);
    }
    return publication_plausible(publication, min_i64(front, spread.slowest));
}

/* Whether nobody can write to the publication and nobody waits for it, so that there is nothing to
 * watch. */
static bool is_dormant(const struct publication *publication)
{
    return publication->settled && !publication->connected &&
           publication->source.readers.count == 0;
}

/* Once the consumers have all that was published, no message is waiting for this thread. */
static void map_ahead_in_pause(struct conductor *c, struct publication *publication, int64_t base)
{
    struct log_file *file = publication->source.file;
    if (base >= publication->position && base > file->start_position)
        map_ahead_step(&file->map_ahead, &publication->source.log, base,
                       storage_reserved_position(file), &c->map_ahead_turn, c->now_ns);
}

static void update(struct conductor *c, struct publication *publication)
{
    const struct source_record *record = &publication->record.source;
    int64_t base = record->state == SOURCE_LINGERING ? 0 : survey(c, publication);
    if (record->state == SOURCE_LINGERING) {
        publication->settled = true;
        set_backlogged(c, publication, false);
        return;
    }

    /* A rejection drops every reader at once. Some may not have heard of it and still be reading,
     * so nothing is zeroed meanwhile. */
    bool unclean = !publication->record.rejected && clean(c, publication, base);
    if (record->state == SOURCE_DRAINING)
        publication_signal_end_if_sent(c, publication);
    else if (publication->connected)
        raise_limit(c, publication, base);
    else
        lower_limit(publication, publication_front_position(publication));
    wake_readers(c, publication);
    map_ahead_in_pause(c, publication, base);

    bool has_consumers = publication->connected || publication->source.readers.count > 0;
    set_backlogged(c, publication, unclean || (has_consumers && base < publication->position));
    publication->settled = !publication->backlogged;
    if (!publication->sweep_item.place && !is_dormant(publication))
        sweep_touch(&c->publication_sweep, &publication->sweep_item, c->now_ns);
}

/* Returns 1 if the stream has moved, so that the sweep goes on visiting it in every cycle. */
static int visit(void *context, struct sweep_item *item, int64_t now_ns)
{
    (void)now_ns;
    struct conductor *c = context;
    struct publication *publication = CONTAINER_OF(item, struct publication, sweep_item);
    if (is_dormant(publication)) {
        sweep_remove(&c->publication_sweep, item);
        return 0;
    }
    if (publication->settled &&
        log_publisher_position(&publication->source.log) == publication->position)
        return 0;
    int64_t position = publication->position, limit = publication->limit;
    update(c, publication);
    return publication->position != position || publication->limit != limit;
}

int limits_do_work(struct conductor *c)
{
    c->work = 0;
    sweep_run(&c->publication_sweep, c->now_ns, visit, c);
    return c->work;
}

/* Whether the publisher has no room to write until a worker has reserved storage. If the worker
 * fails, the publisher is told that it is connected, and meets back pressure. */
static bool awaits_storage(const struct publication *publication)
{
    const struct log_file *file = publication->source.file;
    return publication->limit <= publication->position && file->busy && !file->starving;
}

/* The order of the steps gives publishers two guarantees: one that finds itself connected also
 * finds room, and one that is disconnected does not take the lack of room for back pressure. */
void limits_refresh(struct conductor *c, struct publication *publication)
{
    const struct log *log = &publication->source.log;
    check_connection(publication);
    update(c, publication);
    if (publication->connected && !log_is_connected(log) && !awaits_storage(publication))
        log_set_connected(log, true);
}

static void on_storage(struct conductor *c, void *owner, const struct error *err)
{
    struct publication *publication = owner;
    if (err)
        storage_starve(c, publication->source.file, err);
    limits_refresh(c, publication);
}

void limits_attach(struct conductor *c, struct publication *publication)
{
    const int32_t *ids = publication->record.counter_ids;
    publication->position_counter = counter_of(c, ids[PUBLICATION_POSITION]);
    publication->limit_counter = counter_of(c, ids[PUBLICATION_LIMIT]);
    publication->position = counter_get(publication->position_counter);
    publication->limit = counter_get(publication->limit_counter);
    publication->highest_limit = max_i64(publication->limit, publication->position);
    publication->source.file->callback = on_storage;
    publication->source.file->owner = publication;
    sweep_touch(&c->publication_sweep, &publication->sweep_item, c->now_ns);
}

void limits_detach(struct conductor *c, struct publication *publication)
{
    set_backlogged(c, publication, false);
    sweep_remove(&c->publication_sweep, &publication->sweep_item);
}
