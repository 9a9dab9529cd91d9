/* paths.h: the transports by which an image's frames arrive, and so by which its replies leave.
 * Only a multi-destination subscription has more than one.
 *
 * Threads:   receiver only.
 * Ownership: embedded in its image.
 * Restart:   the conductor is told of each path, and adds it again. The local address is
 *            learned anew from the next datagram. */
#pragma once

#include "driver/receiver/state.h"

struct image;

struct stream_end {
    int64_t position;
    bool is_revoked;
};

struct path {
    struct transport *transport;
    int64_t heard_ns;
    struct address source; /* Learned once, so that a stray datagram cannot divert the replies. */
    struct address local;  /* Where that source last sent to; see struct origin. */
    bool has_ended;
    struct stream_end end;
};

struct paths {
    ARRAY(struct path) all;
    int32_t published_count;
};

struct path *paths_add(struct receiver *receiver, struct image *image, struct transport *transport,
                       const struct address *source);
void paths_remove(struct receiver *receiver, struct image *image,
                  const struct transport *transport);
void paths_free(struct paths *paths);

/* Marks the path of a datagram as active, and learns it if it is new. */
struct path *paths_hear(struct receiver *receiver, struct image *image,
                        const struct origin *origin);

/* Sends a control frame on each active path, and returns on how many. */
int paths_send(struct receiver *receiver, const struct image *image, const void *frame,
               size_t length);

/* Brings the log's count of active sources up to date. */
void paths_publish_count(struct receiver *receiver, struct image *image);

/* True if the stream has ended on every path; it then ends at the furthest of them. */
bool paths_agree_on_end(const struct paths *paths, struct stream_end *end);
