#include "driver/conductor/storage.h"

#include "base/text.h"
#include "driver/conductor/report.h"

#define GRAIN (4 * KIB)
#define GROWTH_STEP (2 * MIB) /* Reserved beyond what is wanted, so that tasks are few. */
#define MEASURE_INTERVAL_NS (10 * MILLISECOND_NS)
#define RETRY_INTERVAL_NS (50 * MILLISECOND_NS)
#define DEFER_INTERVAL_NS (2 * MILLISECOND_NS)
#define UNMEASURED INT64_MIN

/* The share of the file system that growing logs leave free for new ones. */
#define HEADROOM_DIVISOR 4

static int64_t terms_length(const struct log_file *file)
{
    return (int64_t)LOG_PARTITIONS * file->term_length;
}

int64_t storage_message_reach(const struct log_geometry *geometry)
{
    int64_t payload = max_i64(geometry->mtu_length - FRAME_HEADER_LENGTH, FRAME_ALIGNMENT);
    int64_t message = log_max_message_length(geometry->term_length);
    return message + (message / payload + 2) * FRAME_HEADER_LENGTH + FRAME_ALIGNMENT;
}

void storage_plan(struct log_file_params *params, int64_t position, int64_t retention)
{
    int64_t window = storage_least_window(params->window);
    int64_t reach = storage_message_reach(&params->geometry);
    params->first =
        (struct extent){align_down(position, GRAIN), align_up(position + window + reach, GRAIN)};
    params->working_length = retention + 2 * window + reach + 4 * GRAIN;
}

void storage_plan_later(struct log_file_params *params)
{
    params->first.to = params->first.from + GRAIN;
}

/* Free bytes that are promised to nobody. */
static int64_t spare_length(struct conductor *c)
{
    struct storage *storage = &c->storage;
    if (storage->measured_ns == UNMEASURED || storage->capacity == 0 ||
        has_elapsed(c, storage->measured_ns, MEASURE_INTERVAL_NS)) {
        struct os_storage measured;
        struct error ignored;
        if (os_storage_describe(c->host.directory, &measured, &ignored) < 0)
            measured = (struct os_storage){INT64_MAX, INT64_MAX};
        storage->capacity = measured.capacity_length;
        storage->free = measured.free_length;
        storage->measured_ns = c->now_ns;
    }
    return storage->free - storage->promised;
}

static int64_t held_length(const struct log_file *file, int64_t to)
{
    return min_i64(to - file->backed.from, terms_length(file));
}

/* A log is promised the rest of its working length, or all that its task is about to take. */
static void promise(struct conductor *c, struct log_file *file, int64_t to)
{
    int64_t due = max_i64(min_i64(file->working_length, terms_length(file)), held_length(file, to));
    int64_t promised = max_i64(0, due - held_length(file, file->backed.to));
    c->storage.promised += promised - file->promised;
    file->promised = promised;
}

static void write_notes(const struct log_file *file)
{
    if (file->notes) {
        counter_set(&file->notes->backed_from, file->backed.from);
        counter_set(&file->notes->backed_to, file->backed.to);
    }
}

void storage_keep_notes(struct log_file *file, struct source_notes *notes)
{
    file->notes = notes;
    write_notes(file);
}

static void warn_of_shortage(struct conductor *c)
{
    const struct storage *storage = &c->storage;
    if (storage->log_length > storage->capacity)
        report_warning(c,
                       "the sparse logs in %s add up to more than its file system holds (%s), so "
                       "busy streams will run with "
                       "smaller windows; enlarge it, or lower term-length",
                       c->host.directory, text_rounded_size(storage->capacity).text);
    else if (c->config->perform_storage_checks &&
             storage->free <= c->config->low_storage_warning_length)
        report_warning(c,
                       "space is running low in %s: less than %s is free "
                       "(aeron.low.file.store.warning.threshold)",
                       c->host.directory,
                       text_rounded_size(c->config->low_storage_warning_length).text);
}

int storage_admit(struct conductor *c, struct log_file *file, const struct log_file_params *params,
                  struct error *err)
{
    bool partial = params->sparse && params->geometry.page_size <= GRAIN;
    if (params->sparse && !c->config->storage_reserve) {
        file->backed = (struct extent){0, WHOLE_LOG};
        file->working_length = 0;
    } else {
        file->reserve = partial ? params->first : (struct extent){0, terms_length(file)};
        file->backed = (struct extent){file->reserve.from, file->reserve.from};
    }

    c->storage.measured_ns = UNMEASURED;
    int64_t spare = spare_length(c);
    int64_t needed = partial ? min_i64(file->working_length, file->length) : file->length;
    if (needed > spare || (c->config->perform_storage_checks && file->length > c->storage.free))
        return error_refuse(
            err, ERROR_STORAGE_SPACE,
            "insufficient usable storage for a log of %s (term-length=%s): %s has %s free of %s, "
            "and %s of that is kept "
            "for running streams; free space, enlarge the file system or lower term-length",
            text_rounded_size(file->length).text, text_size(file->term_length).text,
            c->host.directory, text_rounded_size(c->storage.free).text,
            text_rounded_size(c->storage.capacity).text,
            text_rounded_size(min_i64(c->storage.promised, c->storage.free)).text);

    c->storage.log_length += file->length;
    promise(c, file, file->reserve.to);
    warn_of_shortage(c);
    return 0;
}

void storage_adopt(struct conductor *c, struct log_file *file, struct extent backed)
{
    file->backed = backed;
    c->storage.log_length += file->length;
    promise(c, file, backed.to);
}

void storage_task_ended(struct conductor *c, struct log_file *file, int64_t backed_to)
{
    if (backed_to > file->backed.to) {
        file->starving = false;
        file->backed.to =
            backed_to - file->backed.from >= terms_length(file) ? WHOLE_LOG : backed_to;
        write_notes(file);
    }
    promise(c, file, file->backed.to);
    c->storage.measured_ns = UNMEASURED;
}

void storage_release(struct conductor *c, struct log_file *file)
{
    if (list_holds(&c->storage.starved, &file->starved_node))
        list_remove(&c->storage.starved, &file->starved_node);
    c->storage.promised -= file->promised;
    c->storage.log_length -= file->length;
    c->storage.measured_ns = UNMEASURED;
}

static void move_storage(struct conductor *c, struct log_file *file, int64_t spent, int64_t to)
{
    struct extent punch = {file->backed.from,
                           clamp_i64(align_down(spent, GRAIN), file->backed.from, file->backed.to)};
    file->backed.from = punch.to;
    write_notes(file);
    promise(c, file, to);
    log_file_move_storage(c, file, punch, to);
}

int64_t storage_provide(struct conductor *c, struct log_file *file,
                        const struct storage_demand *demand)
{
    const struct extent backed = file->backed;
    if (backed.to >= demand->want || file->busy ||
        (file->starving && list_holds(&c->storage.starved, &file->starved_node)))
        return backed.to;

    int64_t to =
        min_i64(align_up(demand->want + GROWTH_STEP, GRAIN), backed.from + terms_length(file));
    int64_t unpromised = to - backed.to - file->promised;
    int64_t spare = spare_length(c);
    if (!file->starving && spare - unpromised >= c->storage.capacity / HEADROOM_DIVISOR)
        move_storage(c, file, backed.from, to);
    else if (backed.to < demand->need)
        move_storage(
            c, file, demand->spent,
            align_up(max_i64(demand->need, demand->spent + file->working_length - 2 * GRAIN),
                     GRAIN));
    return backed.to;
}

void storage_defer(struct conductor *c, struct log_file *file)
{
    struct storage *storage = &c->storage;
    if (list_holds(&storage->starved, &file->starved_node))
        return;
    int64_t due_ns = c->now_ns + (file->starving ? RETRY_INTERVAL_NS : DEFER_INTERVAL_NS);
    storage->retry_ns = storage->starved.count > 0 ? min_i64(storage->retry_ns, due_ns) : due_ns;
    list_append(&storage->starved, &file->starved_node);
}

void storage_starve(struct conductor *c, struct log_file *file, const struct error *err)
{
    if (!file->starving)
        report_failure(c, err->code,
                       "a stream is held back until there is storage for it: %s; free space in "
                       "that file system",
                       err->text);
    file->starving = true;
    storage_defer(c, file);
}

int storage_retry(struct conductor *c)
{
    if (c->storage.starved.count == 0 || c->now_ns < c->storage.retry_ns)
        return 0;
    /* Those that are deferred again join at the back, and set the next time. */
    c->storage.retry_ns = NEVER_NS;
    for (size_t count = c->storage.starved.count; count > 0; count--) {
        struct log_file *file = LIST_POP(&c->storage.starved, struct log_file, starved_node);
        if (file->callback)
            file->callback(c, file->owner, NULL);
    }
    return 1;
}
