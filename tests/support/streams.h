/* streams.h: writers of numbered messages, and readers that check each byte and the order.
 *
 * Ownership: they last until the end of the test, and their handles as long as their clients. */
#pragma once

#include <stdatomic.h>

#include "support/skuad.h"

#define MAX_WRITERS 64

/* Enough messages to go round a log of 64k terms twice. */
#define MANY 1000

struct writer {
    struct skua_publication *publication;
    uint32_t index;
    uint32_t count; /* Offered so far. */
};

struct reader {
    struct skua_subscription *subscription;
    bool allows_gaps; /* Otherwise only a new image may skip messages. */
    int64_t count;    /* From all writers. */
    atomic_int images_gained, images_lost;
    struct {
        uint32_t next, count;
        int image_epoch; /* images_gained when the last message came. */
    } from[MAX_WRITERS];
    const char *fault;
};

struct writer *writer_add(struct skua_client *client, const char *channel, int32_t stream_id,
                          unsigned flags);
struct reader *reader_add(struct skua_client *client, const char *channel, int32_t stream_id);

/* An exclusive publication and a subscription, on the driver's first client. */
struct writer *publish(struct skuad *driver, const char *channel, int32_t stream_id);
struct reader *subscribe(struct skuad *driver, const char *channel, int32_t stream_id);

/* Offers up to `most` messages and returns how many were taken. */
int writer_offer(struct writer *writer, int most);

/* Takes all that is there and returns how many. */
int reader_poll(struct reader *reader);

/* Polls, then says whether the reader has had the writer's latest message. */
bool reader_has_all(struct reader *reader, const struct writer *writer);

/* Whether it has an image of the writer's session. */
bool reader_sees(const struct reader *reader, const struct writer *writer);

/* Its oldest image, once there is one. It stays valid until the client closes. */
struct skua_image *reader_image(const struct reader *reader);

/* The address to which its first socket is bound. It lasts as a text of format() does. */
const char *reader_address(const struct reader *reader);

bool writer_is_connected(const struct writer *writer);

/* Waits until every reader sees the writer, sends `count` messages, and waits until every reader
 * has had each of them. */
#define TRANSFER(writer, count, ...) \
    streams_transfer(writer, count, (struct reader *[]){__VA_ARGS__, NULL}, __FILE__, __LINE__)

void streams_transfer(struct writer *writer, int count, struct reader *const *readers,
                      const char *file, int line);

/* Keeps the stream moving for one step. Returns true, for use in a condition that is awaited. */
bool stream_step(struct writer *writer, struct reader *reader);

/* A stream between two drivers, or within one, with MANY messages already through it. */
struct pair {
    struct writer *writer;
    struct reader *reader;
};

struct pair pair_start(struct skuad *from, struct skuad *to, const char *channel,
                       int32_t stream_id);

#define assert_flows(pair) TRANSFER((pair).writer, MANY, (pair).reader)

void streams_reset(void);
