#include "driver/conductor/storage/storage.h"

#include "driver/conductor/core/report.h"
#include "driver/conductor/storage/space.h"
#include "os/process.h"

#include <errno.h>

/* A growing log reserves up to this much more than it wants, so that it needs few tasks. */
#define GROWTH_STEP (2 * MIB)
/* Logs take turns with a worker, so one task reserves at most this much beyond what is needed. */
#define LONGEST_GROWTH (4 * MIB)
#define PROMISED_RAMP 4 /* A log with a promise reserves this many times what it has carried. */
/* When space is short, a log without a promise reserves this far ahead. */
#define SLIDING_STEP (32 * KIB)
/* The shared reserve covers at most this much of one log's window. */
#define MOST_SHARED_WINDOW (4 * MIB)
#define WATCH_INTERVAL_NS (10 * MILLISECOND_NS)
#define RETRY_INTERVAL_NS (50 * MILLISECOND_NS)
#define DEFER_INTERVAL_NS (2 * MILLISECOND_NS)

/* Storage comes in the kernel's pages, which are 64 KiB long on some machines. */
static int64_t page_length(void)
{
    return (int64_t)os_page_length();
}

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
    int64_t page = page_length();
    params->first = (struct storage_extent){align_down(position, page),
                                            align_up(position + window + reach, page)};
    params->working_length = retention + 2 * window + reach + 4 * page;
}

void storage_plan_later(struct log_file_params *params)
{
    params->first.to = params->first.from + page_length();
}

/* ---- Promises. ---- */

static int64_t held_length(const struct log_file *file, int64_t to)
{
    return min_i64(to - file->backed.from, terms_length(file));
}

static int64_t working_length(const struct log_file *file)
{
    return min_i64(file->working_length, terms_length(file));
}

/* A log is promised the rest of its working length, or all that its task is about to take. */
static void promise(struct conductor *c, struct log_file *file, int64_t to)
{
    int64_t due = max_i64(file->has_promise ? working_length(file) : 0, held_length(file, to));
    int64_t promised = max_i64(0, due - held_length(file, file->backed.to));
    c->storage.promised += promised - file->promised;
    if (file->is_image)
        c->storage.image_length += due - file->due;
    file->promised = promised;
    file->due = due;
}

static void give_promise(struct conductor *c, struct log_file *file)
{
    c->storage.unpromised_count[file->is_image] -= !file->has_promise;
    file->has_promise = true;
}

static void set_share(struct conductor *c, struct log_file *file, int64_t share)
{
    c->storage.shared_length += share - file->share;
    file->share = share;
}

/* ---- Credit. ---- */

static int64_t exposure(const struct log_file *file)
{
    return file->window + file->reach;
}

static void set_credit(struct conductor *c, struct log_file *file, bool has_credit)
{
    if (has_credit == file->is_on_credit)
        return;
    file->is_on_credit = has_credit;
    if (!has_credit) {
        list_remove(&c->storage.on_credit, &file->credit_node);
        return;
    }
    list_append(&c->storage.on_credit, &file->credit_node);
    c->storage.most_exposure = max_i64(c->storage.most_exposure, exposure(file));
}

static void review_credit(struct conductor *c, struct log_file *file)
{
    set_credit(c, file,
               !file->is_covered && file->backed.to != WHOLE_LOG &&
                   space_allows_credit(c, file->is_image, exposure(file)));
}

int64_t storage_usable_position(const struct log_file *file)
{
    if (!file->is_on_credit)
        return file->backed.to;
    /* Positions that are three terms apart share the same bytes of the file, and a task may be
     * giving back those at `punch.from`. So writers must stay within three terms of it, and the
     * third term is left for publishers that overshoot their limit. */
    return max_i64(file->backed.to, file->punch.from + 2 * (int64_t)file->term_length);
}

static void watch_credit(struct conductor *c)
{
    struct storage *storage = &c->storage;
    storage->watch_ns = c->now_ns + WATCH_INTERVAL_NS;
    space_forget_measurement(c);
    if (space_allows_credit(c, true, storage->most_exposure))
        return;
    /* Logs that keep their credit go to the back of the list, so each is reviewed once. */
    for (size_t count = storage->on_credit.count; count > 0 && storage->on_credit.count > 0;
         count--) {
        struct log_file *file = LIST_FIRST_OF(&storage->on_credit, struct log_file, credit_node);
        set_credit(c, file, false);
        review_credit(c, file);
        if (!file->is_on_credit && file->positions && file->callback)
            file->callback(c, file->owner, NULL);
    }
}

/* ---- Coming and going. ---- */

static void write_positions(const struct log_file *file)
{
    if (file->positions) {
        counter_set(&file->positions->punched_mark, file->punch.from + 1);
        counter_set(&file->positions->backed_from, file->backed.from);
        counter_set(&file->positions->backed_to, file->backed.to);
    }
}

void storage_keep_positions(struct log_file *file, struct durable_positions *positions)
{
    file->positions = positions;
    /* The previous process may have died before its worker gave storage back. That storage would
     * leak, and in an image it would show data of an earlier lap, so it is given back now. */
    int64_t mark = file->is_adopted ? counter_get(&positions->punched_mark) : 0;
    if (mark > 0 && mark <= file->backed.from && file->backed.to != WHOLE_LOG) {
        file->punch.from =
            clamp_i64(file->backed.to - terms_length(file), mark - 1, file->backed.from);
        log_file_move_storage(file->conductor, file, file->backed.to);
    }
    write_positions(file);
}

static void start_run(struct log_file *file)
{
    file->start_position = file->backed.from;
    file->punch = (struct storage_extent){file->backed.from, file->backed.from};
    atomic_init(&file->floor.position, file->backed.from);
}

static void seek_share(struct conductor *c, struct log_file *file)
{
    int64_t share = min_i64(file->window, MOST_SHARED_WINDOW) + file->reach;
    if (!space_allows_share(c, file->is_image, share))
        return;
    set_share(c, file, share);
    file->has_promise = true;
    /* A window this short is reserved whole before the publisher is told that it is connected. */
    file->is_covered = file->window == storage_least_window(file->window);
}

/* Decides how a sparse log starts, and returns how much must be free for it. */
static int64_t plan_start(struct conductor *c, struct log_file *file, struct storage_extent first)
{
    seek_share(c, file);
    file->has_promise |= !space_allows_credit(c, file->is_image, exposure(file));
    file->reserve =
        file->has_promise ? first : (struct storage_extent){first.from, first.from + page_length()};
    return file->has_promise ? min_i64(file->working_length, file->length) : 0;
}

int storage_admit(struct conductor *c, struct log_file *file, const struct log_file_params *params,
                  struct error *err)
{
    space_forget_measurement(c);
    space_spare(c);
    int64_t needed = file->length;
    /* A log that lies in another folder is no part of this file system's account. */
    bool is_here = !file->placed_path;
    /* hugetlbfs sets aside every page of a file as soon as it is mapped. */
    if (is_here && (!params->sparse || c->storage.has_huge_pages)) {
        file->reserve = (struct storage_extent){0, terms_length(file)};
        file->has_promise = file->is_covered = true;
    } else if (is_here && c->config->storage_reserve) {
        needed = plan_start(c, file, params->first);
        file->backed = (struct storage_extent){file->reserve.from, file->reserve.from};
    } else {
        needed = 0;
        file->backed = (struct storage_extent){0, WHOLE_LOG};
        file->has_promise = true;
        /* Its storage is not tracked, so it is left out of the images' total. */
        file->is_image = false;
    }

    if ((needed > 0 && !space_allows_need(c, file->is_image, needed)) ||
        (is_here && c->config->perform_storage_checks && file->length > c->storage.free)) {
        set_share(c, file, 0);
        return space_refuse(c, file->length, file->term_length, err);
    }
    start_run(file);
    c->storage.unpromised_count[file->is_image] += !file->has_promise;
    c->storage.log_length += file->length;
    promise(c, file, max_i64(file->reserve.to, file->backed.to));
    review_credit(c, file);
    space_warn_of_shortage(c);
    return 0;
}

void storage_adopt(struct conductor *c, struct log_file *file, struct storage_extent backed)
{
    file->is_adopted = true;
    file->backed = backed;
    start_run(file);
    int64_t held = held_length(file, backed.to);
    if (backed.to != WHOLE_LOG && held < working_length(file) + MOST_SHARED_WINDOW)
        seek_share(c, file);
    file->has_promise |= held >= storage_least_window(file->window) + file->reach;
    file->is_covered |= held >= exposure(file);
    c->storage.unpromised_count[file->is_image] += !file->has_promise;
    c->storage.log_length += file->length;
    promise(c, file, backed.to);
    review_credit(c, file);
}

void storage_task_ended(struct conductor *c, struct log_file *file, bool has_succeeded)
{
    /* After a failure `punch` stays as it is, so that the next task gives that storage back. */
    if (has_succeeded)
        file->punch.from = file->punch.to;
    int64_t backed_to = has_succeeded ? file->reserve.to : file->backed.to;
    if (backed_to > file->backed.to) {
        file->starving = false;
        file->backed.to =
            backed_to - file->backed.from >= terms_length(file) ? WHOLE_LOG : backed_to;
    }
    write_positions(file);
    if (file->backed.to == WHOLE_LOG) {
        set_credit(c, file, false);
        set_share(c, file, 0);
        give_promise(c, file);
    }
    promise(c, file, file->backed.to);
    space_forget_measurement(c);
}

void storage_release(struct conductor *c, struct log_file *file)
{
    if (list_holds(&c->storage.starved, &file->starved_node))
        list_remove(&c->storage.starved, &file->starved_node);
    set_credit(c, file, false);
    set_share(c, file, 0);
    c->storage.unpromised_count[file->is_image] -= !file->has_promise;
    c->storage.promised -= file->promised;
    c->storage.image_length -= file->is_image ? file->due : 0;
    c->storage.log_length -= file->length;
    space_forget_measurement(c);
}

/* ---- Providing. ---- */

/* Where `backed` will start once the storage before `spent` has been given back. */
static int64_t unspent_position(const struct log_file *file, int64_t spent)
{
    return clamp_i64(align_down(spent, page_length()), file->backed.from, file->backed.to);
}

static void move_storage(struct conductor *c, struct log_file *file, struct storage_extent run)
{
    file->punch.to = run.from;
    file->backed.from = run.from;
    write_positions(file);
    promise(c, file, run.to);
    log_file_move_storage(c, file, run.to);
}

static int64_t carried_length(const struct log_file *file, const struct storage_demand *demand)
{
    return clamp_i64(demand->front - file->start_position, 0, terms_length(file));
}

static void review_promise(struct conductor *c, struct log_file *file,
                           const struct storage_demand *demand)
{
    bool has_earned = carried_length(file, demand) >= working_length(file);
    if (has_earned)
        set_share(c, file, 0);
    if (file->has_promise)
        return;
    int64_t rest = max_i64(working_length(file) - file->due, 0);
    /* When credit has ended, either every log without a promise gets one or none does. If only some
     * took the remaining space, the others would wait for good. If none does, the storage that they
     * give back may free enough for credit to resume. */
    int64_t for_all = rest * c->storage.unpromised_count[file->is_image];
    if (file->is_on_credit ? !has_earned || !space_allows_growth(c, rest)
                           : rest > 0 && !space_allows_need(c, file->is_image, for_all))
        return;
    give_promise(c, file);
    promise(c, file, file->busy ? file->reserve.to : file->backed.to);
}

/* The log has neither credit nor a promise, so its limit stays within what little it holds. */
static void hold_back(struct conductor *c, struct log_file *file)
{
    struct error err;
    error_record(&err, ERROR_STORAGE_SPACE, ENOSPC, "%s is nearly full%s", c->params.directory,
                 capacity_is_memory_limit(&c->storage.cgroup)
                     ? ", given the memory limit of the driver's cgroup"
                     : "");
    storage_starve(c, file, &err);
    file->is_held_back = true;
}

/* The position up to which storage is needed now. It includes the length word at the front, which
 * readers look at. */
static int64_t needed_position(const struct log_file *file, const struct storage_demand *demand)
{
    int64_t touched = demand->front + FRAME_ALIGNMENT;
    return file->has_promise ? max_i64(demand->need, touched) : touched;
}

/* Reserves in proportion to what the stream has carried, if there is plenty of room. Returns false
 * if there is not. */
static bool grow(struct conductor *c, struct log_file *file, const struct storage_demand *demand)
{
    int64_t ahead = carried_length(file, demand) * (file->has_promise ? PROMISED_RAMP : 1);
    int64_t wanted = file->is_covered
                         ? demand->want
                         : min_i64(demand->want, demand->front + max_i64(ahead, file->share));
    wanted = max_i64(wanted, needed_position(file, demand));
    if (file->backed.to >= wanted)
        return file->is_on_credit ? storage_usable_position(file) >= demand->want
                                  : file->has_promise;

    int64_t to = min_i64(align_up(wanted + min_i64(ahead / 2, GROWTH_STEP), page_length()),
                         file->backed.from + terms_length(file));
    int64_t needed = align_up(needed_position(file, demand), page_length());
    to = min_i64(to, max_i64(file->backed.to, needed) + LONGEST_GROWTH);
    if (file->starving || !space_allows_growth(c, to - file->backed.to - file->promised))
        return false;
    move_storage(c, file, (struct storage_extent){file->backed.from, to});
    return true;
}

/* Gives back what is spent, and reserves no more than the stream needs to keep moving. */
static void slide(struct conductor *c, struct log_file *file, const struct storage_demand *demand)
{
    struct storage_extent run = {unspent_position(file, demand->spent), file->backed.to};
    int64_t needed = needed_position(file, demand);
    if (run.to < needed) {
        int64_t ample = file->has_promise
                            ? demand->spent + file->working_length - 2 * page_length()
                            : needed + min_i64(carried_length(file, demand), SLIDING_STEP);
        run.to = align_up(max_i64(needed, ample), page_length());
    } else if (run.from == file->punch.from || (file->has_promise && !file->is_on_credit) ||
               (file->is_on_credit && storage_usable_position(file) >= demand->want)) {
        /* The first test is of `punch`, not of `backed`: after a failed task, storage that counts
         * as given back is still there, and holds a log on credit back until it has really gone. */
        return;
    }

    /* One frame from a remote sender can claim that a whole term has gone by. So an image must ask
     * before it takes more than is due to it. A promise allows the reach of one message beyond the
     * working length, since padding may be that long. */
    int64_t extra = run.to - run.from - file->due - (file->has_promise ? file->reach : 0);
    if (file->is_image && extra > 0 &&
        !(file->is_on_credit ? space_allows_credit(c, true, extra)
                             : space_allows_need(c, true, extra)))
        hold_back(c, file);
    else
        move_storage(c, file, run);
}

static void start_task(struct conductor *c, struct log_file *file,
                       const struct storage_demand *demand)
{
    bool may_move = file->has_promise || file->is_on_credit;
    if (file->is_held_back && may_move && file->backed.to >= demand->front)
        file->is_held_back = file->starving = false;
    if (!grow(c, file, demand))
        slide(c, file, demand);
    if (!may_move && !file->busy)
        hold_back(c, file);
}

void storage_provide(struct conductor *c, struct log_file *file,
                     const struct storage_demand *demand)
{
    if (file->backed.to == WHOLE_LOG)
        return;
    file->is_covered |= file->has_promise && file->backed.to >= demand->want;
    review_credit(c, file);
    review_promise(c, file, demand);
    if (!file->busy && !(file->starving && list_holds(&c->storage.starved, &file->starved_node)))
        start_task(c, file, demand);
    if (demand->front > storage_overtaken_position(file) ||
        storage_usable_position(file) < demand->urgent)
        log_file_hurry(c, file);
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
    if (c->storage.on_credit.count > 0 && c->now_ns >= c->storage.watch_ns)
        watch_credit(c);
    if (c->storage.starved.count == 0 || c->now_ns < c->storage.retry_ns)
        return 0;
    /* A file that is deferred again goes to the back of the list, and sets the time of the next
     * retry. */
    c->storage.retry_ns = NEVER_NS;
    for (size_t count = c->storage.starved.count; count > 0; count--) {
        struct log_file *file = LIST_POP(&c->storage.starved, struct log_file, starved_node);
        if (file->callback)
            file->callback(c, file->owner, NULL);
    }
    return 1;
}
