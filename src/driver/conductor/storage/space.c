#include "driver/conductor/storage/space.h"

#include "base/text.h"
#include "driver/conductor/core/report.h"

#define MEASURE_INTERVAL_NS (10 * MILLISECOND_NS)

/* The share of the file system that growing logs leave free for new ones. */
#define HEADROOM_DIVISOR 4

/* Credit ends while this much is still free. It has to outlast whatever fills the file system
 * between two measurements, which are 50 ms apart when the conductor sleeps. */
#define CREDIT_FLOOR_DIVISOR 8
#define MOST_CREDIT_FLOOR (256 * MIB)

#define SHARED_RESERVE_DIVISOR 8

int64_t space_spare(struct conductor *c)
{
    struct storage *storage = &c->storage;
    if (!storage->is_measured || has_elapsed(c, storage->measured_ns, MEASURE_INTERVAL_NS)) {
        struct os_storage measured;
        struct error ignored;
        /* This is read before the measurement, so that storage which a worker takes in between
         * counts twice rather than not at all. */
        storage->measured_taken = atomic_load(&storage->being_taken);
        if (capacity_measure(&storage->cgroup, c->params.directory, c->now_ns, &measured,
                             &ignored) < 0)
            measured = (struct os_storage){.capacity_length = INT64_MAX, .free_length = INT64_MAX};
        storage->capacity = measured.capacity_length;
        storage->free = measured.free_length;
        storage->has_huge_pages = measured.huge_page_length > 0;
        storage->measured_ns = c->now_ns;
        storage->is_measured = true;
    }
    return storage->free - max_i64(storage->promised - storage->measured_taken, 0);
}

void space_forget_measurement(struct conductor *c)
{
    c->storage.is_measured = false;
}

bool space_allows_growth(struct conductor *c, int64_t length)
{
    int64_t spare = space_spare(c);
    return spare - max_i64(length, 0) >= c->storage.capacity / HEADROOM_DIVISOR;
}

bool space_allows_credit(struct conductor *c, bool is_image, int64_t exposure)
{
    int64_t spare = space_spare(c);
    int64_t floor = min_i64(c->storage.capacity / CREDIT_FLOOR_DIVISOR, MOST_CREDIT_FLOOR);
    return spare - exposure >= (is_image ? floor + floor / 2 : floor);
}

/* Images must leave as much free as they hold themselves, up to the headroom. So the first image
 * may have all there is, and no number of them can crowd out local clients. */
static int64_t kept_from_images(const struct storage *storage)
{
    return min_i64(storage->image_length, storage->capacity / HEADROOM_DIVISOR);
}

bool space_allows_need(struct conductor *c, bool is_image, int64_t length)
{
    int64_t spare = space_spare(c);
    return spare - length >= (is_image ? kept_from_images(&c->storage) : 0);
}

bool space_allows_share(struct conductor *c, bool is_image, int64_t length)
{
    space_spare(c);
    int64_t reserve = min_i64(c->config->capacities.shared_reserve_length,
                              c->storage.capacity / SHARED_RESERVE_DIVISOR);
    return c->storage.shared_length + length <= (is_image ? reserve / 2 : reserve);
}

int space_refuse(struct conductor *c, int64_t log_length, int32_t term_length, struct error *err)
{
    const struct storage *storage = &c->storage;
    return error_refuse(
        err, ERROR_STORAGE_SPACE,
        "insufficient usable storage for a log of %s (term-length=%s): %s has %s free of %s, "
        "and %s of that is kept for running streams; free space, %s or lower term-length",
        text_rounded_size(log_length).text, text_size(term_length).text, c->params.directory,
        text_rounded_size(storage->free).text, text_rounded_size(storage->capacity).text,
        text_rounded_size(min_i64(storage->promised, storage->free)).text,
        capacity_is_memory_limit(&storage->cgroup) ? "raise the memory limit of the driver's cgroup"
                                                   : "enlarge the file system");
}

void space_warn_of_shortage(struct conductor *c)
{
    const struct storage *storage = &c->storage;
    if (storage->log_length > storage->capacity)
        report_warning(c,
                       "the sparse logs in %s add up to more than its file system holds (%s), so "
                       "if all get busy they will run with smaller windows; enlarge it, or lower "
                       "term-length",
                       c->params.directory, text_rounded_size(storage->capacity).text);
    else if (c->config->perform_storage_checks &&
             storage->free <= c->config->low_storage_warning_length)
        report_warning(c,
                       "space is running low in %s: less than %s is free "
                       "(aeron.low.file.store.warning.threshold)",
                       c->params.directory,
                       text_rounded_size(c->config->low_storage_warning_length).text);
}
