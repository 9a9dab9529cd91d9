/* Streams numbered messages over UDP from one thread to another, through a running driver (Skua's
 * or Aeron's). It shows a wildcard port, writing in place with claims, and the end of a stream. */
#include <skua/client.h>

#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { STREAM_ID = 1002, MESSAGE_COUNT = 100000 };

static void check(int64_t result)
{
    if (result < 0)
        errx(1, "%s", skua_last_error());
}

static void *publish(void *publication)
{
    for (int64_t number = 0; number < MESSAGE_COUNT;) {
        void *data;
        int64_t result = skua_publication_claim(publication, sizeof number, &data);
        if (result == SKUA_NOT_CONNECTED || result == SKUA_BACK_PRESSURED) {
            sched_yield();
            continue;
        }
        check(result);
        memcpy(data, &number, sizeof number);
        skua_publication_commit(publication, data);
        number++;
    }
    /* The driver still delivers what has been committed, and then ends the stream. */
    skua_publication_close(publication);
    return NULL;
}

static void on_message(void *context, const void *data, size_t length,
                       const struct skua_header *header)
{
    int64_t *expected = context;
    if (length != sizeof *expected || memcmp(data, expected, length) != 0)
        errx(1, "a wrong message ends at position %" PRId64, skua_header_position(header));
    ++*expected;
}

/* The client's own thread calls this, hence the atomic. */
static void on_image_gone(void *ended, struct skua_image *image)
{
    printf("the stream from %s %s\n", skua_image_source(image),
           skua_image_is_end_of_stream(image) ? "has ended" : "was cut off");
    *(atomic_bool *)ended = true;
}

int main(void)
{
    struct skua_client *client;
    check(skua_connect(NULL, &client));

    atomic_bool ended = false;
    struct skua_subscription *subscription;
    struct skua_subscription_options *options = skua_subscription_options_new();
    if (!options)
        errx(1, "%s", skua_last_error());
    skua_subscription_options_on_image(options, NULL, on_image_gone, &ended);
    check(skua_subscription_add_with(client, "aeron:udp?endpoint=127.0.0.1:0", STREAM_ID, 0,
                                     options, &subscription));
    skua_subscription_options_free(options);

    char address[SKUA_ADDRESS_CAPACITY];
    while (skua_subscription_local_address(subscription, 0, address) == 0)
        check(skua_client_status(client));
    char channel[128];
    snprintf(channel, sizeof channel, "aeron:udp?endpoint=%s|term-length=1m", address);
    struct skua_publication *publication;
    check(skua_publication_add(client, channel, STREAM_ID, SKUA_EXCLUSIVE, &publication));
    pthread_t publisher;
    if (pthread_create(&publisher, NULL, publish, publication) != 0)
        errx(1, "cannot start a thread");

    int64_t received = 0;
    while (!ended) {
        check(skua_subscription_wait(subscription, 100000000));
        check(skua_subscription_poll(subscription, on_message, &received, 256));
    }
    printf("received %" PRId64 " of %d messages\n", received, MESSAGE_COUNT);
    pthread_join(publisher, NULL);
    skua_client_close(client);
    return received == MESSAGE_COUNT ? 0 : 1;
}
