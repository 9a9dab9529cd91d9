/* repair.h: turns a publication's NAKs into repairs.
 *
 * Threads:   sender only.
 * Ownership: embedded in its publication.
 * Restart:   soft state. Receivers ask again. */
#pragma once

#include "config/config.h"
#include "driver/links.h"
#include "driver/sender/pack.h"
#include "protocol/black_hole.h"
#include "protocol/retransmit.h"

struct send_repair {
    struct retransmit retransmit; /* The ranges that are to be sent again. */
    struct black_hole black_hole;
    int64_t retention; /* How far behind the sender's position the log is still intact. */
    int64_t nak_heard_ns;
};

void send_repair_init(struct send_repair *repair, const struct publication_link *link,
                      bool is_group, const struct config *config);

/* Whether the log still holds the bytes at `position`. The conductor cleans those that it does not.
 */
static inline bool send_repair_can_reach(const struct send_repair *repair, int64_t position,
                                         int64_t sender_position)
{
    return position >= 0 && position >= sender_position - repair->retention;
}

/* Widens a range that has been sent to the whole frames that it touches. A receiver that has lost
 * slices asks for any bytes, and a group is repaired with whole frames alone. */
void send_repair_widen(const struct send_repair *repair, const struct log *log,
                       int64_t sender_position, int64_t *start_position, int64_t *end_position);

/* The range is not empty, has been sent, and lies within one term. */
enum retransmit_verdict send_repair_on_nak(struct send_repair *repair, int64_t start_position,
                                           int64_t end_position, int64_t now_ns);

/* What one call has added of one range. */
struct repair_step {
    bool is_first; /* These are the first bytes of the range to be sent. */
    bool is_last;  /* If this is false, the batch is full and the range is not done. */
    bool suspects_black_hole;
    int64_t start_position, end_position; /* Of the whole range. */
};

/* Adds the next range that is due to the batch. Returns false if none is due. */
bool send_repair_add_next(struct send_repair *repair, struct send_batch *batch,
                          const struct pack_source *source, int64_t sender_position, int64_t now_ns,
                          struct repair_step *step);
