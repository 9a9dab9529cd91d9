#include "tour.h"

#include <skua/client.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define EXPECT(condition) expect(condition, #condition)
#define FOREVER (-1)

enum { STREAM = 7, SHORT_FRAME = 64, BATCH = 8, TERM_LENGTH = 64 * 1024 };

struct seen {
    const void *data;
    int32_t stream_id, term_id, term_offset;
    int64_t reserved_value;
};

static void expect(bool holds, const char *text)
{
    if (holds)
        return;
    fprintf(stderr, "not true: %s\n%s\n", text, skua_last_error());
    exit(1);
}

static void note(void *context, const void *data, size_t length, const struct skua_header *header)
{
    (void)length;
    *(struct seen *)context =
        (struct seen){data, skua_header_stream_id(header), skua_header_term_id(header),
                      skua_header_term_offset(header), skua_header_reserved_value(header)};
}

static void *wake(void *subscription)
{
    skua_subscription_wake(subscription);
    return NULL;
}

/* `first` is the first message of the log. */
static bool is_whole_log_in_memory(const void *first)
{
    size_t page_length = (size_t)getpagesize(), length = 3 * (size_t)TERM_LENGTH;
    unsigned char pages[3 * TERM_LENGTH / 4096];
    return mincore((char *)first - 32, length, pages) == 0 &&
           !memchr(pages, 0, length / page_length);
}

static void look_into_messages(struct skua_publication *publication,
                               struct skua_subscription *subscription, struct skua_image *image)
{
    struct iovec messages[BATCH];
    for (int i = 0; i < BATCH; i++)
        messages[i] = (struct iovec){"short", 5};
    EXPECT(skua_publication_offer_reserved(publication, messages, 1, 42) == SHORT_FRAME);
    EXPECT(skua_publication_offer_batch(publication, messages, BATCH, NULL) == BATCH);

    struct seen seen = {0};
    while (skua_image_position(image) < SHORT_FRAME &&
           skua_subscription_wait(subscription, FOREVER) > 0)
        EXPECT(skua_image_bounded_poll(image, note, &seen, SHORT_FRAME, BATCH) <= 1);
    EXPECT(seen.stream_id == STREAM && seen.term_offset == 0 && seen.reserved_value == 42);
    EXPECT(seen.term_id == skua_publication_initial_term_id(publication));
    EXPECT(seen.term_id == skua_image_initial_term_id(image));
    EXPECT(is_whole_log_in_memory(seen.data));

    /* The batch is shorter than a datagram, so it arrives in one piece. */
    EXPECT(skua_subscription_wait(subscription, FOREVER) == 1);
    EXPECT(skua_image_block_poll(image, note, &seen, TERM_LENGTH) == BATCH * SHORT_FRAME);
    EXPECT(seen.term_offset == SHORT_FRAME);
}

static void wait_for_room(struct skua_publication *publication,
                          struct skua_subscription *subscription)
{
    struct seen seen;
    while (skua_publication_position(publication) < 4 * (int64_t)TERM_LENGTH) {
        while (skua_publication_offer(publication, "filler", 6) > 0)
            continue;
        while (skua_publication_wait(publication, 1000000) == 0)
            EXPECT(skua_subscription_block_poll(subscription, note, &seen, TERM_LENGTH) >= 0);
        EXPECT(skua_publication_offer(publication, "filler", 6) > 0);
    }
}

void tour(const char *directory, const char *channel)
{
    struct skua_client_options *options = skua_client_options_new();
    struct skua_client *client = NULL;
    skua_client_options_set_directory(options, directory);
    skua_client_options_set_pre_touch(options, true);
    EXPECT(skua_connect_with(options, &client) == SKUA_OK);
    skua_client_options_free(options);
    EXPECT(strcmp(skua_version(), SKUA_VERSION) == 0);

    struct skua_subscription *subscription = NULL;
    struct skua_publication *publication = NULL;
    pthread_t waker;
    EXPECT(skua_subscription_add(client, channel, STREAM, 0, &subscription) == SKUA_OK);
    pthread_create(&waker, NULL, wake, subscription);
    EXPECT(skua_subscription_wait(subscription, FOREVER) == 0);
    pthread_join(waker, NULL);

    EXPECT(skua_publication_add(client, channel, STREAM, SKUA_EXCLUSIVE, &publication) == SKUA_OK);
    EXPECT(skua_publication_wait(publication, FOREVER) == 1);
    int32_t session_id = skua_publication_session_id(publication);
    struct skua_image *image;
    while (!(image = skua_subscription_retain_image_by_session(subscription, session_id)))
        EXPECT(skua_subscription_wait(subscription, FOREVER) == 1);
    EXPECT(skua_publication_channel_status(publication) == SKUA_CHANNEL_ACTIVE);
    EXPECT(skua_subscription_channel_status(subscription) == SKUA_CHANNEL_ACTIVE);
    EXPECT(skua_image_term_length(image) == TERM_LENGTH && skua_image_mtu_length(image) == 1408);

    look_into_messages(publication, subscription, image);
    wait_for_room(publication, subscription);

    int64_t end = skua_publication_position(publication);
    EXPECT(skua_image_end_of_stream_position(image) == INT64_MAX);
    skua_publication_close(publication);
    for (struct seen seen; !skua_image_is_end_of_stream(image);
         skua_subscription_wait(subscription, 1000000))
        EXPECT(skua_image_poll(image, note, &seen, 1000) >= 0);
    EXPECT(skua_image_end_of_stream_position(image) == end);
    skua_image_release(image);
    skua_client_close(client);
}
