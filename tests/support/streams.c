#include "support/streams.h"

#include "support/expect.h"
#include "support/message.h"

static struct writer all_writers[MAX_WRITERS];
static struct reader all_readers[64];
static uint32_t writer_count, reader_count;

void streams_reset(void)
{
    writer_count = 0;
    reader_count = 0;
}

struct writer *writer_add(struct skua_client *client, const char *channel, int32_t stream_id,
                          unsigned flags)
{
    assert_true(writer_count < MAX_WRITERS);
    struct writer *writer = &all_writers[writer_count];
    *writer = (struct writer){.index = writer_count++};
    assert_ok(skua_publication_add(client, channel, stream_id, flags, &writer->publication));
    return writer;
}

static void on_image_gained(void *context, struct skua_image *image)
{
    (void)image;
    ((struct reader *)context)->images_gained++;
}

static void on_image_lost(void *context, struct skua_image *image)
{
    (void)image;
    ((struct reader *)context)->images_lost++;
}

struct reader *reader_add(struct skua_client *client, const char *channel, int32_t stream_id)
{
    assert_true(reader_count < COUNT_OF(all_readers));
    struct reader *reader = &all_readers[reader_count++];
    memset(reader, 0, sizeof *reader);

    struct skua_subscription_options *options = skua_subscription_options_new();
    skua_subscription_options_on_image(options, on_image_gained, on_image_lost, reader);
    int result =
        skua_subscription_add_with(client, channel, stream_id, 0, options, &reader->subscription);
    skua_subscription_options_free(options);
    assert_ok(result);
    return reader;
}

struct writer *publish(struct skuad *driver, const char *channel, int32_t stream_id)
{
    return writer_add(driver->client, channel, stream_id, SKUA_EXCLUSIVE);
}

struct reader *subscribe(struct skuad *driver, const char *channel, int32_t stream_id)
{
    return reader_add(driver->client, channel, stream_id);
}

int writer_offer(struct writer *writer, int most)
{
    uint8_t message[MESSAGE_CAPACITY];

    for (int taken = 0; taken < most; taken++) {
        size_t length = message_make((uint64_t)writer->index << 32 | writer->count, message);
        int64_t result = skua_publication_offer(writer->publication, message, length);
        if (result == SKUA_BACK_PRESSURED || result == SKUA_NOT_CONNECTED)
            return taken;
        assert_ok(result);
        writer->count++;
    }
    return most;
}

/* Only notes a fault: failing the test would jump out of the library's poll. */
static void on_message(void *context, const void *data, size_t length,
                       const struct skua_header *header)
{
    struct reader *reader = context;
    uint64_t number = 0;
    (void)header;

    if (!message_check(data, length, &number) || number >> 32 >= MAX_WRITERS) {
        reader->fault = "a message is damaged";
        return;
    }
    size_t index = number >> 32;
    uint32_t sequence = (uint32_t)number;
    bool may_skip = reader->allows_gaps || reader->from[index].count == 0 ||
                    reader->from[index].image_epoch != reader->images_gained;
    if (sequence < reader->from[index].next)
        reader->fault = "a message came twice or late";
    if (sequence > reader->from[index].next && !may_skip)
        reader->fault = "a message is missing";
    reader->from[index].next = sequence + 1;
    reader->from[index].count++;
    reader->from[index].image_epoch = reader->images_gained;
    reader->count++;
}

int reader_poll(struct reader *reader)
{
    int count = skua_subscription_poll(reader->subscription, on_message, reader, 10000);
    assert_ok(count);
    if (reader->fault)
        FAIL("%s on %s", reader->fault, skua_subscription_channel(reader->subscription));
    return count;
}

bool reader_has_all(struct reader *reader, const struct writer *writer)
{
    reader_poll(reader);
    return reader->from[writer->index].next == writer->count;
}

bool reader_sees(const struct reader *reader, const struct writer *writer)
{
    bool found = false;
    for (int i = 0; !found; i++) {
        struct skua_image *image = skua_subscription_retain_image(reader->subscription, i);
        if (!image)
            break;
        found = skua_image_session_id(image) == skua_publication_session_id(writer->publication);
        skua_image_release(image);
    }
    return found;
}

struct skua_image *reader_image(const struct reader *reader)
{
    struct skua_image *image = NULL;
    AWAIT((image = skua_subscription_retain_image(reader->subscription, 0)) != NULL);
    return image;
}

const char *reader_address(const struct reader *reader)
{
    char address[SKUA_ADDRESS_CAPACITY];
    AWAIT(skua_subscription_local_address(reader->subscription, 0, address) == 1);
    return format("%s", address);
}

bool writer_is_connected(const struct writer *writer)
{
    return skua_publication_is_connected(writer->publication);
}

bool stream_step(struct writer *writer, struct reader *reader)
{
    writer_offer(writer, 20);
    reader_poll(reader);
    return true;
}

void streams_transfer(struct writer *writer, int count, struct reader *const *readers,
                      const char *file, int line)
{
    int64_t deadline_ns = monotonic_ns() + AWAIT_NS;
    uint32_t end = writer->count + (uint32_t)count;
    uint32_t had[8] = {0};

    for (size_t i = 0; readers[i]; i++) {
        while (!reader_sees(readers[i], writer))
            await_pause(deadline_ns, format("an image for reader %zu", i), file, line);
        had[i] = readers[i]->from[writer->index].count;
    }
    for (bool is_done = false; !is_done;) {
        int work = writer_offer(writer, (int)(end - writer->count));
        is_done = true;
        for (size_t i = 0; readers[i]; i++) {
            work += reader_poll(readers[i]);
            is_done &= readers[i]->from[writer->index].next == end;
        }
        if (work > 0)
            deadline_ns = monotonic_ns() + AWAIT_NS;
        else if (!is_done)
            await_pause(deadline_ns, writer->count < end ? "room to offer" : "delivery", file,
                        line);
    }
    for (size_t i = 0; readers[i]; i++)
        _assert_in_range(readers[i]->from[writer->index].count - had[i], (uint32_t)count, end, file,
                         line);
}

struct pair pair_start(struct skuad *from, struct skuad *to, const char *channel, int32_t stream_id)
{
    struct pair pair = {.reader = subscribe(to, channel, stream_id)};
    pair.writer = publish(from, channel, stream_id);
    assert_flows(pair);
    return pair;
}
