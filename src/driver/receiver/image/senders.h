/* senders.h: counts, for each remote host, the images that are using their whole window. Streams
 * between the same two hosts share a path, and congestion control divides it by this count.
 *
 * Threads:   receiver only.
 * Ownership: embedded in the set of images. A host has an entry only while its count is not 0. */
#pragma once

#include "base/address.h"
#include "base/map.h"

struct sender_host;

struct senders {
    struct map hosts; /* struct sender_host, by the bytes of its address. */
};

/* Counts one more busy image of the host at `address`, until senders_leave is given the result. */
struct sender_host *senders_join(struct senders *senders, const struct address *address);
void senders_leave(struct senders *senders, struct sender_host *host);

/* `host` may be NULL, for an image that is not busy and so counts only itself. */
int32_t senders_busy_count(const struct sender_host *host);
