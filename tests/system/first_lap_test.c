/* A new log's pages are brought in ahead of its stream. */
#include "support/system.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define BLOCK_LENGTH ((uintptr_t)64 * KIB) /* What the kernel maps on one read fault. */
#define MESSAGE_LENGTH 480

static uint8_t *page_of(const uint8_t *address)
{
    return (uint8_t *)address - (uintptr_t)address % (uintptr_t)getpagesize();
}

/* A page of a tmpfs that is merely reserved does not count. */
static bool is_brought_in(const uint8_t *address)
{
    unsigned char flags = 0;
    assert_int_equal(mincore(page_of(address), 1, &flags), 0);
    return flags & 1;
}

static bool is_mapped_here(const uint8_t *address)
{
    uint64_t entry = 0;
    int fd = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    off_t offset = (off_t)((uintptr_t)address / (uintptr_t)getpagesize() * sizeof entry);
    assert_int_equal(pread(fd, &entry, sizeof entry, offset), sizeof entry);
    close(fd);
    return entry >> 63;
}

/* Where the latest message lies in the publisher's log, and in the subscriber's. */
struct stream {
    struct skua_publication *publication;
    struct skua_subscription *subscription;
    uint8_t *sent;
    const uint8_t *received;
};

static void note_place(void *stream, const void *data, size_t length,
                       const struct skua_header *header)
{
    (void)length, (void)header;
    ((struct stream *)stream)->received = data;
}

static void pass_message(struct stream *stream)
{
    void *data = NULL;
    AWAIT(skua_publication_claim(stream->publication, MESSAGE_LENGTH, &data) > 0);
    skua_publication_commit(stream->publication, data);
    stream->sent = data;
    AWAIT(skua_subscription_poll(stream->subscription, note_place, stream, 1) == 1);
}

static struct stream start_stream(struct skuad *driver)
{
    struct reader *reader = subscribe(driver, UDP, 1);
    struct writer *writer = publish(driver, UDP "|term-length=1m", 1);
    AWAIT(reader_sees(reader, writer));
    return (struct stream){writer->publication, reader->subscription, NULL, NULL};
}

static bool is_block_ahead_brought_in(struct stream *stream)
{
    pass_message(stream);
    return is_brought_in(stream->sent + BLOCK_LENGTH) &&
           is_brought_in(stream->received + BLOCK_LENGTH);
}

static void both_logs_are_brought_in_a_little_ahead(void)
{
    struct stream stream = start_stream(SKUAD(NULL));
    for (int count = 0; !is_block_ahead_brought_in(&stream); count++)
        assert_true(count < 1000);
    assert_false(is_brought_in(stream.sent + 3 * BLOCK_LENGTH));
    assert_false(is_brought_in(stream.received + 3 * BLOCK_LENGTH));
}

static bool has_mapped_ahead(const struct stream *stream)
{
    return is_mapped_here(page_of(stream->sent + MESSAGE_LENGTH) + 2 * (size_t)getpagesize());
}

static void a_publisher_maps_many_pages_with_one_fault(void)
{
    struct stream stream = start_stream(SKUAD(NULL));
    int count = 0;
    do {
        pass_message(&stream);
        assert_true(count++ < 1000);
    } while (!has_mapped_ahead(&stream));
}

static void nothing_is_brought_in_that_is_not_reserved(void)
{
    struct stream stream = start_stream(SKUAD("skua.storage.reserve=false"));
    for (int count = 0; count < 100; count++) {
        pass_message(&stream);
        assert_false(is_brought_in(stream.sent + BLOCK_LENGTH));
        assert_false(is_brought_in(stream.received + BLOCK_LENGTH));
    }
}

SYSTEM_MAIN(TEST(both_logs_are_brought_in_a_little_ahead),
            TEST(a_publisher_maps_many_pages_with_one_fault),
            TEST(nothing_is_brought_in_that_is_not_reserved))
