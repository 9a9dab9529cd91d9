#include "driver/conductor/images/image_storage.h"

#include "driver/conductor/storage/log_file.h"
#include "driver/conductor/storage/storage.h"

static int64_t storage_limit_of(const struct log_file *file)
{
    int64_t usable = storage_usable_position(file);
    return usable == WHOLE_LOG ? INT64_MAX : usable - FRAME_ALIGNMENT;
}

/* The high-water mark at which the log's storage should be looked at again. */
static int64_t storage_trip_of(const struct log_file *file, int64_t hwm, int64_t window)
{
    if (file->backed.to == WHOLE_LOG)
        return INT64_MAX;
    /* While a task runs, the next look is to see whether it has become urgent. */
    if (file->busy)
        return max_i64(hwm, min_i64(storage_overtaken_position(file),
                                    storage_usable_position(file) - window / 2 - file->reach));
    int64_t lead = file->is_on_credit ? (file->backed.to - hwm) / 2 : window + file->reach;
    return max_i64(hwm, file->backed.to - max_i64(lead, 0));
}

void image_provide_storage(struct conductor *c, struct image *image)
{
    if (!image_is_receiving(image))
        return;
    struct log_file *file = image->source.file;
    int64_t window = max_i64(file->window, counter_get(&image->link.wanted_window));
    int64_t complete = counter_get(image->link.position);
    int64_t base = image_slowest_position(image), hwm = counter_get(image->link.high_water_mark);

    /* Readers that have read everything may be waiting for the far end of a long padding frame. */
    int64_t awaited = base == complete && !file->is_on_credit
                          ? min_i64(hwm, base + image->source.log.term_length)
                          : base;
    struct storage_demand demand = {
        .spent = base,
        .front = complete,
        .need = max_i64(base + storage_least_window(file->window) + file->reach,
                        awaited + FRAME_ALIGNMENT)};
    demand.want = max_i64(demand.need, min_i64(hwm, base + window) + window + file->reach);
    demand.urgent = demand.want - window / 2;
    storage_provide(c, file, &demand);
    counter_set(&image->link.reserved_position, storage_reserved_position(file));

    /* While space is short, the storage limit can rise only as readers advance. Nothing signals
     * that, so the image is looked at again soon. */
    if (storage_usable_position(file) < demand.want && base < hwm && !file->busy)
        storage_defer(c, file);

    int64_t limit = storage_limit_of(file), trip = storage_trip_of(file, hwm, window);
    /* The receiver asks for storage only once for each value of `storage_trip`, so it needs a new
     * value even if no storage was due yet. */
    if (limit == counter_get(&image->link.storage_limit) &&
        ((file->busy && file->is_urgent) || trip == counter_get(&image->link.storage_trip)))
        return;
    counter_set(&image->link.storage_trip, trip);
    counter_set(&image->link.storage_limit, limit);
    image_tell(c, image, RECEIVER_STORAGE_GROWN);
}

static void on_storage(struct conductor *c, void *owner, const struct error *err)
{
    struct image *image = owner;
    if (err)
        storage_starve(c, image->source.file, err);
    else
        image_provide_storage(c, image);
}

void image_attach_storage(struct image *image)
{
    struct log_file *file = image->source.file;
    file->callback = on_storage;
    file->owner = image;
    atomic_init(&image->link.storage_limit, storage_limit_of(file));
    atomic_init(&image->link.reserved_position, storage_reserved_position(file));
    atomic_init(&image->link.storage_trip,
                storage_trip_of(file, counter_get(image->link.position), file->window));
}
