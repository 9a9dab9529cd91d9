/* peer.c: the libskua end of LibraryTest.java. It writes or checks the sequence of Messages.java.
 *
 *   interop_peer shared|exclusive|read|die|tour DIRECTORY CHANNEL STREAM COUNT */
#include "tour.h"

#include <skua/client.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_LENGTH = 8192,
    FRAME_PAYLOAD = 1376,
    RUN_LENGTH = 64,
    SHAPES = 5,
    IDLE_US = 200,
    BATCH = 10
};

struct stream {
    struct skua_client *client;
    const char *channel;
    int32_t id;
    uint32_t next, count;
};

static void check(int64_t result)
{
    if (result >= 0)
        return;
    fprintf(stderr, "%s\n", skua_last_error());
    exit(1);
}

static uint32_t scramble(uint32_t value)
{
    return (value * 0x9E3779B1U) >> 8;
}

static size_t message_fill(uint32_t sequence, uint8_t *bytes)
{
    uint32_t noise = scramble(sequence);
    uint32_t lengths[SHAPES] = {0, 32, 1 + noise % FRAME_PAYLOAD, FRAME_PAYLOAD,
                                FRAME_PAYLOAD + 1 + noise % (MAX_LENGTH - FRAME_PAYLOAD)};
    uint32_t shape = sequence / RUN_LENGTH % (SHAPES + 1);
    uint32_t length = lengths[shape == SHAPES ? noise % SHAPES : shape];
    for (uint32_t i = 0; i < length; i++)
        bytes[i] = (uint8_t)(scramble(noise + i) >> 16);
    return length;
}

/* Takes turns with the three ways to send. */
static int64_t offer(struct skua_publication *publication, uint32_t sequence)
{
    uint8_t bytes[MAX_LENGTH];
    size_t length = message_fill(sequence, bytes);
    if (sequence % 3 == 0) {
        struct iovec parts[] = {{bytes, length / 3}, {bytes + length / 3, length - length / 3}};
        return skua_publication_offerv(publication, parts, 2);
    }
    if (sequence % 3 == 1 || length > skua_publication_max_claim_length(publication))
        return skua_publication_offer(publication, bytes, length);

    void *claim = NULL;
    int64_t result = skua_publication_claim(publication, length, &claim);
    if (result >= 0) {
        memcpy(claim, bytes, length);
        skua_publication_commit(publication, claim);
    }
    return result;
}

/* Returns how many messages it has sent. */
static int offer_batch(struct skua_publication *publication, const struct stream *stream)
{
    static uint8_t bytes[BATCH][MAX_LENGTH];
    struct iovec messages[BATCH];
    uint32_t count = 0;
    for (; count < BATCH && stream->next + count < stream->count; count++)
        messages[count] =
            (struct iovec){bytes[count], message_fill(stream->next + count, bytes[count])};
    return skua_publication_offer_batch(publication, messages, count, NULL);
}

static void write_all(struct stream *stream, unsigned flags)
{
    struct skua_publication *publication = NULL;
    check(skua_publication_add(stream->client, stream->channel, stream->id, flags, &publication));
    while (stream->next < stream->count) {
        bool batches = stream->next % 7 == 0;
        int64_t result =
            batches ? offer_batch(publication, stream) : offer(publication, stream->next);
        if (result == SKUA_NOT_CONNECTED || result == SKUA_BACK_PRESSURED) {
            check(skua_publication_wait(publication, -1));
            continue;
        }
        check(result);
        stream->next += batches ? (uint32_t)result : 1;
    }
}

static void exit_at_once(int number)
{
    (void)number;
    _exit(0);
}

/* Ends in the middle of a batch, on a message that cannot be read. */
static void die_in_batch(const struct stream *stream)
{
    struct skua_publication *publication = NULL;
    check(skua_publication_add(stream->client, stream->channel, stream->id, 0, &publication));
    check(skua_publication_wait(publication, -1));
    static uint8_t wrong[4000];
    void *unreadable = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct iovec messages[] = {{wrong, 1}, {wrong, sizeof wrong}, {unreadable, 1}, {wrong, 1}};
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = exit_at_once}, NULL);
    check(skua_publication_offer_batch(publication, messages, 4, NULL));
    exit(1);
}

static void compare(void *context, const void *data, size_t length,
                    const struct skua_header *header)
{
    (void)header;
    struct stream *stream = context;
    uint8_t expected[MAX_LENGTH];
    if (length != message_fill(stream->next, expected) || memcmp(data, expected, length) != 0) {
        fprintf(stderr, "message %u, of %zu bytes, is wrong\n", stream->next, length);
        exit(1);
    }
    stream->next++;
}

static void read_all(struct stream *stream)
{
    struct skua_subscription *subscription = NULL;
    check(skua_subscription_add(stream->client, stream->channel, stream->id, 0, &subscription));
    while (stream->next < stream->count) {
        int delivered = skua_subscription_poll(subscription, compare, stream, RUN_LENGTH);
        check(delivered);
        if (delivered == 0)
            usleep(IDLE_US);
    }
}

int main(int argc, char **argv)
{
    if (argc != 6) {
        fputs("usage: interop_peer shared|exclusive|read|die|tour DIRECTORY CHANNEL STREAM COUNT\n",
              stderr);
        return 2;
    }
    if (strcmp(argv[1], "tour") == 0) {
        tour(argv[2], argv[3]);
        return 0;
    }
    struct stream stream = {.channel = argv[3],
                            .id = (int32_t)strtol(argv[4], NULL, 10),
                            .count = (uint32_t)strtoul(argv[5], NULL, 10)};
    check(skua_connect(argv[2], &stream.client));
    if (strcmp(argv[1], "read") == 0)
        read_all(&stream);
    else if (strcmp(argv[1], "die") == 0)
        die_in_batch(&stream);
    else
        write_all(&stream, strcmp(argv[1], "exclusive") == 0 ? SKUA_EXCLUSIVE : 0);
    skua_client_close(stream.client);
    return 0;
}
