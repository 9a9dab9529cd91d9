/* repair.h: what an image does about loss: NAKs, or padding if it is unreliable; the loss report;
 * and the round-trip measurements that pace the NAKs.
 *
 * Threads:   receiver only.
 * Ownership: embedded in its image.
 * Restart:   soft state. */
#pragma once

#include "driver/receiver/paths.h"
#include "protocol/nak.h"
#include "wire/frames.h"

struct repair {
    struct nak nak;
    int64_t overrun_position;  /* Unreliable: where a sender out of reach is; else 0. */
    int64_t unstored_position; /* The furthest datagram that was dropped for want of storage. */
    struct loss_entry loss_entry;
};

void repair_init(struct receiver *receiver, struct image *image);

/* Has repair_poll called once this cycle's datagrams are in. */
void repair_soon(struct receiver *receiver, struct image *image);

/* Does what is due, and sets the image's timer for the rest. */
void repair_poll(struct receiver *receiver, struct image *image);

/* A frame at `position` lay beyond what the image can store. */
void repair_on_overrun(struct receiver *receiver, struct image *image, int64_t position);

void repair_on_rttm(struct receiver *receiver, struct image *image, const struct wire_rttm *rttm);
