/* control.h: encodes, decodes and validates the frames that travel alone: SETUP, SM, NAK, ERR, RTTM
 * and RSP_SETUP, with Skua's trailer.
 *
 * Threads:   any; these are pure functions.
 * Ownership: allocates nothing; a decoded ERR points into its datagram.
 *
 * A decoder is given a datagram whose wire_type_of is its type, and returns false for an invalid
 * one. An encoder takes flags and fields from its argument, fills in the rest of the common header,
 * and returns the datagram's length. */
#pragma once

#include "wire/frames.h"

#include <stdbool.h>

/* WIRE_CONTROL_CAPACITY is room for any encoded frame except an ERR or a refusal. Those carry a
 * text, and have capacities of their own. */
#define WIRE_CONTROL_CAPACITY 72
#define WIRE_ERR_CAPACITY (sizeof(struct wire_err) + WIRE_ERR_TEXT_MAX)

#define WIRE_REFUSAL_CAPACITY (WIRE_CONTROL_CAPACITY + WIRE_REFUSAL_TEXT_MAX)

/* What a trailer says. All zero for a stock peer; a malformed trailer counts as none. */
struct wire_extension {
    bool present;
    uint32_t features;     /* WIRE_FEATURE_ bits. */
    int64_t round_trip_ns; /* SM only; 0 when unknown. Travels in microseconds, rounded up. */
    int64_t pace_bytes_per_second; /* SM only; 0 for no limit. Travels in KiB, rounded up. */
    uint32_t loss_per_million;     /* SM only. */
};

struct wire_setup_message {
    struct wire_setup frame;
    struct wire_extension extension;
};

struct wire_sm_message {
    struct wire_sm frame;
    bool has_group_tag;
    int64_t group_tag;
    struct wire_extension extension;
};

struct wire_err_message {
    struct wire_err frame;
    const char *text; /* frame.text_length untrusted bytes, with no terminator. */
};

/* Why a Skua receiver makes no image of a stream whose SETUP had the trailer. It travels as an RTTM
 * answer, which a stock sender would discard. */
struct wire_refusal {
    int32_t session_id, stream_id;
    const char *text; /* Untrusted, with no terminator. Cut to WIRE_REFUSAL_TEXT_MAX. */
    size_t text_length;
};

/* False for types that no driver should send us; those count as invalid packets. A known type that
 * is meant for the other side is ignored without a count. */
bool wire_type_is_known(int type);

bool wire_setup_decode(const uint8_t *bytes, size_t length, struct wire_setup_message *setup);
bool wire_sm_decode(const uint8_t *bytes, size_t length, struct wire_sm_message *sm);
bool wire_nak_decode(const uint8_t *bytes, size_t length, struct wire_nak *nak);
bool wire_err_decode(const uint8_t *bytes, size_t length, struct wire_err_message *err);
bool wire_rttm_decode(const uint8_t *bytes, size_t length, struct wire_rttm *rttm);
bool wire_rsp_setup_decode(const uint8_t *bytes, size_t length, struct wire_rsp_setup *rsp_setup);

/* Returns false for an RTTM that is no refusal. */
bool wire_refusal_decode(const uint8_t *bytes, size_t length, struct wire_refusal *refusal);

/* The checks that need the term length of the stream that a decoded frame names. */
bool wire_sm_fits(const struct wire_sm *sm, int32_t term_length);
bool wire_nak_fits(const struct wire_nak *nak, int32_t term_length);

size_t wire_setup_encode(uint8_t out[WIRE_CONTROL_CAPACITY],
                         const struct wire_setup_message *setup);
size_t wire_sm_encode(uint8_t out[WIRE_CONTROL_CAPACITY], const struct wire_sm_message *sm);
size_t wire_nak_encode(uint8_t out[WIRE_CONTROL_CAPACITY], const struct wire_nak *nak);
size_t wire_rttm_encode(uint8_t out[WIRE_CONTROL_CAPACITY], const struct wire_rttm *rttm);
size_t wire_rsp_setup_encode(uint8_t out[WIRE_CONTROL_CAPACITY],
                             const struct wire_rsp_setup *rsp_setup);
size_t wire_refusal_encode(uint8_t out[WIRE_REFUSAL_CAPACITY], const struct wire_refusal *refusal);
/* A text above WIRE_ERR_TEXT_MAX is cut. */
size_t wire_err_encode(uint8_t out[WIRE_ERR_CAPACITY], const struct wire_err_message *err);
