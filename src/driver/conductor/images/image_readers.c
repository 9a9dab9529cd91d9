#include "driver/conductor/images/image_readers.h"

#include "driver/conductor/core/staging.h"
#include "driver/conductor/sources/matching.h"
#include "driver/conductor/sources/readers.h"

/* Stops the receiver from moving its window until it has been told of the reader that is joining;
 * see `joins_begun` in driver/links.h. */
static void hold_window(struct image *image)
{
    atomic_fetch_add(&image->link.joins_begun, 1);
    atomic_thread_fence(memory_order_seq_cst);
}

/* If an image's only reader were simply left out, its window would stay where it is, and hold up
 * the sender for good. So an evicted reader is replaced by one that keeps up with rcv-pos. */
static bool has_stand_in(const struct reader *reader)
{
    return reader->record.is_evicted && !reader_counts(reader);
}

static void tell_of_position(struct conductor *c, struct image *image, _Atomic int64_t *position,
                             enum receiver_mail_kind kind)
{
    tell_receiver(
        c, (struct receiver_mail){.kind = kind, .image = &image->link, .position = position});
}

static void tell_of_reader(struct conductor *c, struct image *image, const struct reader *reader,
                           enum receiver_mail_kind kind)
{
    tell_of_position(c, image, has_stand_in(reader) ? image->link.position : reader->position,
                     kind);
}

/* The image must still be receiving. */
static void admit(struct conductor *c, struct image *image, struct reader *reader)
{
    hold_window(image);
    reader_activate(c, reader, image_slowest_position(image));
    tell_of_reader(c, image, reader, RECEIVER_ADD_READER);
}

static void dismiss(struct conductor *c, struct image *image, const struct reader *reader)
{
    if (image_is_receiving(image))
        tell_of_reader(c, image, reader, RECEIVER_REMOVE_READER);
}

static void let_rest(struct conductor *c, struct image *image, const struct reader *reader)
{
    tell_of_position(c, image, reader->position, RECEIVER_REMOVE_READER);
    if (has_stand_in(reader)) {
        hold_window(image);
        tell_of_reader(c, image, reader, RECEIVER_ADD_READER);
    }
}

void image_join(struct conductor *c, struct image *image, const struct subscription *subscription)
{
    uint8_t state = image->record.source.state;
    if (state == SOURCE_LINGERING || (state == SOURCE_DRAINING && image_is_drained(image)))
        return;
    struct reader *reader = reader_create(c, &image->source, subscription);
    if (reader)
        admit(c, image, reader);
}

void image_restore_reader(struct conductor *c, struct image *image,
                          const struct reader_record *record)
{
    const struct reader *reader = reader_attach(c, &image->source, record);
    if ((!reader_counts(reader) && !has_stand_in(reader)) || !image_is_receiving(image))
        return;
    hold_window(image);
    tell_of_reader(c, image, reader, RECEIVER_ADD_READER);
}

void image_drop_reader(struct conductor *c, struct image *image, struct reader *reader)
{
    if (reader_counts(reader) || has_stand_in(reader))
        dismiss(c, image, reader);
    reader_drop(c, reader);
}

void image_check_untethered(struct conductor *c, struct image *image)
{
    int64_t lag_position =
        readers_lag_position(readers_spread(&image->source).fastest, image->record.source.window);
    LIST_EACH (struct reader, reader, &image->source.readers, source_node) {
        switch (reader_check_untethered(c, reader, lag_position)) {
        case READER_STAYS:
            break;
        case READER_HAS_BEGUN_TO_REST:
            let_rest(c, image, reader);
            break;
        case READER_MUST_RETURN:
            admit(c, image, reader);
            break;
        case READER_MUST_GO:
            image_drop_reader(c, image, reader);
            break;
        }
    }
}
