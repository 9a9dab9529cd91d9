/* window.h: follows an image's slowest subscriber, and grants the sender credit by status message.
 *
 * Subscribers signal nothing, so their positions must be polled. That is done only while enough
 * data lies before them for its consumption to be worth a status message.
 *
 * Threads:   receiver only; the positions are written by clients, and are not trusted.
 * Ownership: embedded in its image; borrows the counters.
 * Restart:   admits and grants nothing until every subscriber has been added again. */
#pragma once

#include "driver/receiver/state.h"
#include "protocol/congestion.h"

struct image;

struct window {
    bool is_settled;           /* The subscribers' positions have been read at least once. */
    bool is_report_due;        /* At the image's next timer. */
    int64_t consumed_position; /* No subscriber, present or future, is behind this. */
    int64_t reported_position;
    int64_t granted_position; /* The edge in the last status message. */
    struct congestion congestion;
    ARRAY(_Atomic int64_t *) readers;
    int64_t joins_taken;

    /* A sender that stays at the previous edge has probably missed the last status message. */
    int64_t previous_granted_position;
    int64_t repeat_ns;
    int32_t repeats_left;
};

void window_init(struct receiver *receiver, struct image *image);
void window_free(struct receiver *receiver, struct image *image);

void window_add_reader(struct receiver *receiver, struct image *image, _Atomic int64_t *position);
void window_remove_reader(struct receiver *receiver, struct image *image,
                          const _Atomic int64_t *position);

/* Reads the subscribers' positions, and sends nothing. */
void window_refresh(struct image *image);

/* Nothing beyond this position may be stored. */
int64_t window_bound(const struct image *image);

/* Sends a status message: now, or after the messages and datagrams of this cycle. */
void window_report(struct receiver *receiver, struct image *image);
void window_report_soon(struct receiver *receiver, struct image *image);

/* One visit by the sweep. Returns 1 if it sent a status message. */
int window_watch(struct receiver *receiver, struct image *image);

void window_on_progress(struct receiver *receiver, struct image *image);
void window_on_loss(struct receiver *receiver, struct image *image);
void window_on_storage(struct receiver *receiver, struct image *image);
void window_on_timer(struct receiver *receiver, struct image *image);
