/* link.h: what the workloads need of a client library. link_skua.c binds it to libskua, and
 * bench/stock_client.c to Aeron's C client, so that both run the very same workloads.
 *
 * Threads:   one per link; the library's own housekeeping runs in link_service.
 * Ownership: publications and subscriptions go with their link. */
#pragma once

#include "base/error.h"
#include "harness/message.h"

#include <sys/uio.h>

struct link;
struct link_request;

/* A publication, which is exclusive, or a subscription. */
struct link_stream;

enum link_direction { LINK_PUBLICATION, LINK_SUBSCRIPTION };

#define LINK_POLL_LIMIT 256

struct link *link_open(const char *directory, struct error *err);
void link_close(struct link *link);

/* Call it several times a second. Fails once the client has lost its driver. */
int link_service(struct link *link, struct error *err);

/* Starts an add, or returns NULL. */
struct link_request *link_add(struct link *link, enum link_direction direction, const char *channel,
                              int32_t stream_id, struct error *err);

/* Returns 1 with the stream, 0 while the driver has not answered, or fails. */
int link_add_poll(struct link_request *request, enum link_direction direction,
                  struct link_stream **stream, struct error *err);

bool link_is_connected(struct link_stream *stream, enum link_direction direction);

int64_t link_term_length(struct link_stream *publication);

/* Returns the new position, 0 when it is to be tried again, or -1 when it never will succeed. */
int64_t link_offer(struct link_stream *publication, const uint8_t *data, size_t length);

/* Returns how many messages it took from the front, with the position after them, and otherwise as
 * link_offer. A library that has no batches takes one at a time. */
int link_offer_batch(struct link_stream *publication, const struct iovec *messages, size_t count,
                     int64_t *position);

/* Hands up to LINK_POLL_LIMIT messages to message_accept, and returns how many. */
int link_poll(struct link_stream *subscription, struct message_cursor *reader);
