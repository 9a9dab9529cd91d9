/* paths.h: the transports by which an image's frames arrive, and so by which its replies leave.
 * Only the image of a multi-destination subscription has more than one path.
 *
 * Threads:   receiver only.
 * Ownership: embedded in its image.
 * Restart:   the conductor is told of each path, and adds it again. The local address is learned
 *            anew from the next datagram. */
#pragma once

#include "driver/receiver/endpoint.h"

struct stream_end {
    int64_t position;
    bool is_revoked;
};

struct path {
    struct receiver_transport *transport;
    int64_t heard_ns;
    struct address source; /* Learned once, so that a stray datagram cannot divert the replies. */
    struct address local;  /* The address that the source last sent to; see struct origin. */
    bool has_ended;        /* The source has announced `end`. */
    struct stream_end end;
};

struct paths {
    ARRAY(struct path) all;
    int32_t published_count; /* The count of active sources that the log shows. */
};

enum path_change { PATH_UNCHANGED, PATH_ADDED, PATH_HAS_NEW_LOCAL_ADDRESS };

/* Adds a path, unless its transport has one already. Either way it counts as just heard from. */
void paths_add(struct paths *paths, const struct origin *origin, int64_t now_ns);

/* Returns false if the transport had no path. */
bool paths_remove(struct paths *paths, const struct receiver_transport *transport);
void paths_free(struct paths *paths);

/* Marks the path of a datagram as active, and adds it if it is new. */
enum path_change paths_hear(struct paths *paths, const struct origin *origin, int64_t now_ns);

/* Counts the paths that have been heard from within `timeout_ns`. */
int32_t paths_active_count(const struct paths *paths, int64_t now_ns, int64_t timeout_ns);

/* Notes the end that the source on one path has announced. */
void paths_end(struct paths *paths, const struct receiver_transport *transport,
               struct stream_end end);

/* Returns true if the stream has ended on every path. It then ends at the furthest of their ends.
 */
bool paths_agree_on_end(const struct paths *paths, struct stream_end *end);
