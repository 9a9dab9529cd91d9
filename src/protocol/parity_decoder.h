/* parity_decoder.h: recovers lost bytes of a stream from parity, and measures the loss.
 *
 * It keeps its own copy of the latest bytes that have arrived, because a received log is not an
 * exact copy of what was sent. It keeps the parities whose windows still have gaps. What it
 * recovers must match the checksums of the parities that gave it, or it is not handed out.
 *
 * Threads:   receiver only.
 * Ownership: an image makes one when its first parity arrives.
 * Restart:   soft state. A gap from before it was made is left to a NAK. */
#pragma once

#include "protocol/gaps.h"
#include "protocol/parity_solver.h"

#define PARITY_HOLES_MAX 48

struct parity_decoder;

/* It knows no bytes before `position`. */
struct parity_decoder *parity_decoder_new(int64_t position, int64_t now_ns);

/* NULL is ignored. */
void parity_decoder_free(struct parity_decoder *decoder);

/* Notes bytes that have arrived. `span` exceeds `length` if they end with the header of padding. */
void parity_decoder_on_data(struct parity_decoder *decoder, int64_t position, const uint8_t *bytes,
                            int32_t length, int32_t span);

struct parity {
    struct parity_window window;
    uint32_t checksum;
    const uint8_t *sum;
};

/* Takes a parity, whose window `gaps` has heard of. Stores the ranges that are now recovered, each
 * of which begins where a gap does, and returns how many. */
int32_t parity_decoder_on_parity(struct parity_decoder *decoder, const struct parity *parity,
                                 const struct gaps *gaps, int64_t now_ns,
                                 struct parity_range recovered[PARITY_HOLES_MAX]);

/* Points at the first bytes of a recovered range, and stores how many lie there in one piece. */
const uint8_t *parity_decoder_bytes(const struct parity_decoder *decoder, struct parity_range range,
                                    size_t *length);

/* The share of recent bytes that did not arrive in their turn. */
uint32_t parity_decoder_loss_per_million(const struct parity_decoder *decoder);

/* How long a new gap should wait for parity before its first NAK. `round_trip_ns` may be 0. */
int64_t parity_decoder_wait_ns(const struct parity_decoder *decoder, int64_t round_trip_ns);
