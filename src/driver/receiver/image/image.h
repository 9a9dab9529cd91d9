/* image.h: the receiver's side of one session: the stream from one sender, and its life cycle.
 *
 * An image is made of parts, each of which sees only its own state and the parts below it:
 *
 *   window    how much the sender may send       repair    NAKs, skipped gaps, the round trip
 *   cleaning  zeroes the log's last lap          feedback  sends control frames on the paths
 *   rebuild   puts the stream into the log       paths     where the stream comes from
 *
 * Five files tie the parts together, and take the whole image. image.c has the conductor's commands
 * and the timer, arrivals.c has the frames, and recovery.c has parity. Those three call progress.c.
 * status.c, which sends status messages, lies below them all.
 *
 * Threads:   receiver only.
 * Ownership: its endpoint's. It borrows the link, with the log and the counters.
 * Restart:   starts from the rcv-pos counter and the positions of its readers. */
#pragma once

#include "base/sweep.h"
#include "driver/map_ahead.h"
#include "driver/receiver/image/cleaning.h"
#include "driver/receiver/image/repair.h"
#include "driver/receiver/image/senders.h"
#include "driver/receiver/image/window.h"
#include "protocol/parity_decoder.h"

/* What all of the receiver's images share. Each cycle finds in it those that have work. */
struct image_set {
    struct receiver_agent *agent;
    struct deadlines timers;
    struct sweep watched;  /* Images whose readers may soon earn the sender more window. */
    struct list with_gaps; /* Images whose gaps have changed in this cycle. */
    struct losses losses;
    struct senders senders;
    struct map_ahead_turn map_ahead_turn;
    int64_t last_data_ns; /* When an image last stored data. */
};

struct receiver_image {
    struct image_link *link;
    struct receiver_agent *agent;
    struct image_set *set;
    struct rebuild rebuild;
    struct cleaning cleaning;
    struct map_ahead map_ahead;
    struct window window;
    struct paths paths;
    int64_t published_position; /* What rcv-pos was last set to. */
    int64_t heard_ns;           /* When the sender last showed that it is alive. */
    int64_t overrun_ns;         /* When it last sent something beyond the window, or 0. */
    int64_t setup_ns;           /* When it last sent a SETUP, or 0. */
    int64_t storage_asked;      /* The storage_trip at which the conductor was last asked. */
    int64_t outgrown_position;  /* The storage limit that the window was last found to exceed. */
    int64_t received_length;    /* All the bytes that it has stored, repairs and duplicates too. */
    /* Its sender's entry in senders.h while the image is busy; else NULL. */
    struct sender_host *sender_host;
    uint32_t features; /* The WIRE_FEATURE bits that both ends have agreed on. */
    bool is_at_end;    /* Every source has said where the stream ends. */
    bool has_ended;
    char *rejection; /* A subscriber's reason for rejecting the image; else NULL. */

    struct sweep_item watch;
    struct list_node gaps_node;
    struct repair repair;
    bool can_use_parity;
    struct parity_decoder *parity; /* NULL until the first parity arrives. */
    struct feedback feedback;

    struct deadline timer;
    int64_t tick_ns; /* When the next periodic status message is due. */
    bool announces_response;
    int32_t response_session_id;

    struct receiver_endpoint *endpoint;
    struct list_node node;
    struct session *session; /* NULL once another image has taken its place. */
};

void image_set_init(struct image_set *set, struct receiver_agent *agent);

/* Frees the set, once every image has been closed. */
void image_set_free(struct image_set *set);

/* Makes an image, and leaves it in the link's agent_state. */
void image_open(struct image_set *set, struct image_link *link);
void image_close(struct receiver_image *image);

/* Each of these carries out one kind of the conductor's mail, where it is described. */
void image_add_path(struct receiver_image *image, struct receiver_transport *transport,
                    const struct address *source);
void image_drop_transport(struct receiver_image *image, const struct receiver_transport *transport);
void image_add_reader(struct receiver_image *image, _Atomic int64_t *position);
void image_remove_reader(struct receiver_image *image, const _Atomic int64_t *position);
void image_abandon(struct receiver_image *image);
void image_reject(struct receiver_image *image, const char *reason);
void image_announce_response(struct receiver_image *image, bool is_on, int32_t session_id);
void image_on_storage(struct receiver_image *image);

void image_on_timer(struct receiver_image *image);

/* Makes the image's one timer fire no later than `due_ns`. */
static inline void image_wake_by(struct receiver_image *image, int64_t due_ns)
{
    deadlines_hasten(&image->set->timers, &image->timer, due_ns);
}
