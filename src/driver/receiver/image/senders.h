/* senders.h: what the images from one remote host have in common, since they share a path.
 * Congestion control divides the path by the number of them that are busy, and those that have to
 * repeat their NAKs draw on one pool.
 *
 * Threads:   receiver only.
 * Ownership: embedded in the set of images. A host has an entry only while it is held. */
#pragma once

#include "base/address.h"
#include "base/map.h"
#include "protocol/repair_share.h"

struct sender_host {
    struct map_key key;
    int32_t hold_count;
    int32_t busy_count; /* Images that are using their whole window. */
    struct repair_pool repairs;
};

struct senders {
    struct map hosts; /* struct sender_host, by the bytes of its address. */
};

/* The entry of the host at `address`, which lasts until senders_release is given it. */
struct sender_host *senders_hold(struct senders *senders, const struct address *address);
void senders_release(struct senders *senders, struct sender_host *host);

/* Counts one more busy image of the host at `address`, until senders_leave is given the result. */
struct sender_host *senders_join(struct senders *senders, const struct address *address);
void senders_leave(struct senders *senders, struct sender_host *host);

/* `host` may be NULL, for an image that is not busy and so counts only itself. */
int32_t senders_busy_count(const struct sender_host *host);
