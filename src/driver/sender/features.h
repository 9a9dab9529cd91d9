/* features.h: the features of the wire extension that a publication and its receiver agree on.
 *
 * The sender offers a mask of WIRE_FEATURE_ bits in each SETUP, and a Skua receiver answers with
 * those that it accepts in each status message (docs/wire-extension.md). What is accepted here is
 * the word of one receiver; a group's slices are agreed in group_slices.h.
 *
 * Threads:   sender only.
 * Ownership: embedded in its publication.
 * Restart:   soft state. The next status message brings the agreement back. */
#pragma once

#include "wire/frames.h"

#include <stdbool.h>

struct send_features {
    /* The features whose acceptance counts. Parity is not one, as it needs no agreement. */
    uint32_t possible;
    uint32_t offered;  /* What this process offers in its SETUP frames, and may use for new data. */
    uint32_t accepted; /* The part of what is possible that the receiver has accepted. */
    bool has_receiver_id;
    int64_t receiver_id; /* Of the latest status message. */
};

/* Forgets the agreement, because the datagrams may now reach another receiver. */
static inline void features_reset(struct send_features *features)
{
    features->accepted = 0;
}

/* Notes which receiver a status message came from. If the last one came from another receiver, this
 * forgets the agreement and returns false. */
static inline bool features_on_receiver(struct send_features *features, int64_t receiver_id)
{
    bool is_same = !features->has_receiver_id || features->receiver_id == receiver_id;
    features->has_receiver_id = true;
    features->receiver_id = receiver_id;
    if (!is_same)
        features_reset(features);
    return is_same;
}

/* An acceptance counts even for a feature that this process has not offered. Its predecessor may
 * have, and the receiver may then need that feature for a repair. */
static inline void features_on_status(struct send_features *features, int64_t receiver_id,
                                      uint32_t accepted)
{
    if (features_on_receiver(features, receiver_id))
        features->accepted = accepted & features->possible;
}

static inline uint32_t features_agreed(const struct send_features *features)
{
    return features->offered & features->accepted;
}
