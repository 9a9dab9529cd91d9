/* image.h: the receiver's side of one stream from one sender: what it admits, when it ends, and
 * its one timer. Its parts are in rebuild.h, cleaning.h, paths.h, window.h and repair.h.
 *
 * Threads:   receiver only.
 * Ownership: its endpoint's. It borrows the link, with the log and the counters.
 * Restart:   starts from the rcv-pos counter and the positions of its subscribers. */
#pragma once

#include "driver/receiver/cleaning.h"
#include "driver/receiver/paths.h"
#include "driver/receiver/rebuild.h"
#include "driver/receiver/repair.h"
#include "driver/receiver/window.h"
#include "protocol/rtt.h"
#include "wire/control.h"

struct session;

struct image {
    struct image_link *link;
    struct rebuild rebuild;
    struct cleaning cleaning;
    struct window window;
    struct paths paths;
    int64_t published_position; /* What rcv-pos was last set to. */
    int64_t heard_ns;
    int64_t storage_asked; /* The trip position that the conductor was last told of. */
    bool takes_slices;
    bool is_at_end; /* Every source has said where the stream ends. */
    bool has_ended;
    bool is_silent; /* Sends nothing any more. */
    char *rejection;

    struct sweep_item watch;
    struct list_node gaps_node;
    struct repair repair;
    struct rtt rtt;

    struct deadline timer;
    int64_t tick_ns; /* When the next periodic status message is due. */
    bool announces_response;
    int32_t response_session_id;

    struct receiver_endpoint *endpoint;
    struct list_node node;
    struct session *session; /* NULL once another image has taken its place. */
};

void image_open(struct receiver *receiver, struct image_link *link);
void image_close(struct receiver *receiver, struct image *image);

/* Ends it because nobody subscribes any more, and tells the sender. */
void image_abandon(struct receiver *receiver, struct image *image);
void image_reject(struct receiver *receiver, struct image *image, const char *reason);
void image_announce_response(struct receiver *receiver, struct image *image, bool is_on,
                             int32_t session_id);
void image_drop_transport(struct receiver *receiver, struct image *image,
                          const struct transport *transport);
void image_on_storage(struct receiver *receiver, struct image *image);
void image_on_timer(struct receiver *receiver, struct image *image);

/* Makes the timer fire no later than `due_ns`. */
static inline void image_wake_by(struct receiver *receiver, struct image *image, int64_t due_ns)
{
    deadlines_hasten(&receiver->image_timers, &image->timer, due_ns);
}

static inline int64_t image_storage_limit(const struct image *image)
{
    /* Acquire: the storage was reserved before the limit rose. */
    return atomic_load_explicit(&image->link->storage_limit, memory_order_acquire);
}

/* Whether stream bytes may be stored, as far as they travel. Counts them if not. */
bool image_admits(struct receiver *receiver, struct image *image, const struct origin *origin,
                  int64_t start, int64_t end);

/* Publishes what admitted and copied bytes complete. */
void image_commit(struct receiver *receiver, struct image *image, struct arrival arrival);

/* Follows up any change to the rebuild: counters, storage, window and the end of the stream. */
void image_on_progress(struct receiver *receiver, struct image *image);

void image_on_heartbeat(struct receiver *receiver, struct image *image, const struct origin *origin,
                        const struct wire_data *heartbeat);
void image_on_setup(struct receiver *receiver, struct image *image, const struct origin *origin);
