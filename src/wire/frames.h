/* frames.h: the byte layouts and constants of every UDP frame.
 *
 * Everything is little-endian, as the host is. A datagram may lie at any address, so copy a frame
 * out of it and validate the copy; wire/data.h and wire/control.h do both. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define WIRE_VERSION 0
#define WIRE_ALIGNMENT 32
#define WIRE_DATA_HEADER_LENGTH 32
#define WIRE_MTU_MAX 65504
#define WIRE_TERM_LENGTH_MIN (64 * 1024)
#define WIRE_TERM_LENGTH_MAX (1024 * 1024 * 1024)
#define WIRE_ERR_TEXT_MAX 1023

/* The names are Aeron's. NAK asks for a range again, SM is a receiver's status message, ERR is a
 * receiver's rejection, RTTM measures the round trip, RES carries names and addresses, and
 * RSP_SETUP ties a response stream to its requests. */
enum wire_type {
    WIRE_PAD = 0x00,
    WIRE_DATA = 0x01,
    WIRE_NAK = 0x02,
    WIRE_SM = 0x03,
    WIRE_ERR = 0x04,
    WIRE_SETUP = 0x05,
    WIRE_RTTM = 0x06,
    WIRE_RES = 0x07,
    WIRE_RSP_SETUP = 0x0B,
    WIRE_SLICE = 0x4B53, /* Skua's own; sent only to a receiver that accepted it. */
};

#define WIRE_DATA_BEGIN 0x80U
#define WIRE_DATA_END 0x40U
#define WIRE_DATA_UNFRAGMENTED (WIRE_DATA_BEGIN | WIRE_DATA_END)
#define WIRE_DATA_EOS 0x20U     /* The end of the stream. Only a heartbeat carries it. */
#define WIRE_DATA_REVOKED 0x10U /* With EOS: the publisher has abandoned what was not received. */
#define WIRE_SETUP_SEND_RESPONSE 0x80U
#define WIRE_SETUP_GROUP 0x40U
#define WIRE_SM_SEND_SETUP 0x80U
#define WIRE_SM_EOS 0x40U
#define WIRE_ERR_HAS_GROUP_TAG 0x08U
#define WIRE_RTTM_REQUEST 0x80U

/* A slice for a group also reaches drivers that never agreed to it, and some of those count a frame
 * of an unknown type as invalid. So it has the type of an RSP_SETUP, which every receiver ignores,
 * and these flags, which a true RSP_SETUP does not have. */
#define WIRE_GROUP_SLICE_FLAGS 0x13U

/* Several 64-bit fields are only 4-byte aligned, and no frame has padding at its end. */
#pragma pack(push, 4)

struct wire_header {
    int32_t frame_length; /* Header included, alignment bytes excluded. */
    uint8_t version;
    uint8_t flags;
    uint16_t type;
};

/* DATA, PAD and heartbeat. A SLICE has the same header: its frame_length is the datagram's length,
 * its term_offset is where the bytes after the header belong, and its reserved_value is 0. */
struct wire_data {
    struct wire_header header;
    int32_t term_offset;
    int32_t session_id, stream_id;
    int32_t term_id;
    int64_t reserved_value;
};

struct wire_setup {
    struct wire_header header;
    int32_t term_offset;
    int32_t session_id, stream_id;
    int32_t initial_term_id, active_term_id;
    int32_t term_length, mtu, ttl;
};

struct wire_sm {
    struct wire_header header;
    int32_t session_id, stream_id;
    int32_t term_id, term_offset;
    int32_t window;
    int64_t receiver_id;
    /* A group tag follows when frame_length is exactly WIRE_SM_TAGGED_LENGTH. */
};
#define WIRE_SM_TAGGED_LENGTH 44

struct wire_nak {
    struct wire_header header;
    int32_t session_id, stream_id;
    int32_t term_id, term_offset, length;
};

struct wire_err {
    struct wire_header header;
    int32_t session_id, stream_id;
    int64_t receiver_id;
    int64_t group_tag; /* Valid only with WIRE_ERR_HAS_GROUP_TAG. */
    int32_t error_code;
    int32_t text_length; /* The text follows, with no terminator. */
};

struct wire_rttm {
    struct wire_header header;
    int32_t session_id, stream_id;
    int64_t echo_timestamp_ns;
    int64_t reception_delta_ns;
    int64_t receiver_id;
};

struct wire_rsp_setup {
    struct wire_header header;
    int32_t session_id, stream_id; /* Of the request stream. */
    int32_t response_session_id;
};

/* Skua's trailer, after the frame_length bytes of a SETUP, SM or RTTM, where stock drivers do not
 * look. A later version may only append to it. See docs/wire-extension.md. */
#define WIRE_TRAILER_MAGIC 0x61756B53U /* "Skua" */
#define WIRE_TRAILER_VERSION 2
#define WIRE_TRAILER_FIRST_LENGTH 16 /* Version 1 ends before `pace_kib_per_second`. */
#define WIRE_TRAILER_TYPE 0xFFFF

/* The bits of the feature mask. A SETUP offers some, and each SM accepts some of those. */
#define WIRE_FEATURE_SLICES 0x1U
#define WIRE_FEATURE_REFUSAL 0x2U /* Marks an RTTM as a refusal notice; never negotiated. */
#define WIRE_FEATURE_PARITY 0x4U  /* A receiver that can use parity says so without an offer. */
#define WIRE_FEATURE_GROUP_SLICES 0x8U /* A receiver in a group says this without an offer too. */
#define WIRE_REFUSAL_TEXT_MAX 256

struct wire_trailer {
    uint32_t magic;
    uint8_t length; /* Of the whole trailer. */
    uint8_t version;
    uint16_t type;     /* WIRE_TRAILER_TYPE, where a dissector that expects another frame stops. */
    uint32_t features; /* Offered in a SETUP, accepted in an SM. */
    uint32_t round_trip_us;       /* In an SM, the receiver's smoothed round trip; 0 if unknown. */
    uint32_t pace_kib_per_second; /* In an SM, the rate to send at; 0 for no limit. */
    uint32_t loss_per_million;    /* In an SM, the share of bytes lost, before parity mends any. */
};

#pragma pack(pop)

_Static_assert(sizeof(struct wire_header) == 8, "common header size");
_Static_assert(offsetof(struct wire_header, type) == 6, "frame type");
_Static_assert(offsetof(struct wire_data, session_id) == 12, "DATA session id");
_Static_assert(offsetof(struct wire_data, reserved_value) == 24, "DATA reserved value");
_Static_assert(sizeof(struct wire_data) == WIRE_DATA_HEADER_LENGTH, "DATA header size");
_Static_assert(offsetof(struct wire_setup, initial_term_id) == 20, "SETUP initial term id");
_Static_assert(sizeof(struct wire_setup) == 40, "SETUP frame size");
_Static_assert(offsetof(struct wire_sm, receiver_id) == 28, "SM receiver id");
_Static_assert(sizeof(struct wire_sm) == 36, "SM frame size");
_Static_assert(offsetof(struct wire_nak, term_id) == 16, "NAK term id");
_Static_assert(sizeof(struct wire_nak) == 28, "NAK frame size");
_Static_assert(offsetof(struct wire_err, error_code) == 32, "ERR code");
_Static_assert(sizeof(struct wire_err) == 40, "ERR frame size");
_Static_assert(offsetof(struct wire_rttm, receiver_id) == 32, "RTTM receiver id");
_Static_assert(sizeof(struct wire_rttm) == 40, "RTTM frame size");
_Static_assert(sizeof(struct wire_rsp_setup) == 20, "RSP_SETUP frame size");
_Static_assert(sizeof(struct wire_trailer) == 24, "trailer size");
