/* format.h: the bytes of sealed datagrams and of handshakes, version 1. docs/sealing.md describes
 * them. Integers are little-endian. */
#pragma once

#include "os/crypto.h"

/* This byte stands where a plain frame has its version, so a plain driver drops a sealed datagram
 * as invalid.
 */
#define SEALED_VERSION 0x53

enum sealed_kind {
    SEALED_FRAME = 1,  /* A plain datagram, under an association's key. */
    SEALED_GROUP = 2,  /* A plain datagram, under the key of a multicast stream. */
    SEALED_NOTICE = 3, /* A struct sealed_notice, under an association's key. */
    SEALED_KNOCK = 4,  /* These three are not encrypted, and end with a pass. */
    SEALED_COOKIE = 5,
    SEALED_PIECE = 6,
};

/* In a knock, a cookie and a piece, `key_id` is the first 8 bytes of the sender's fingerprint. In a
 * piece, `epoch` is the number of its flight, and `counter` has the flight's length in its high
 * half and the piece's offset in the low one. */
struct sealed_header {
    uint32_t counter;
    uint8_t version, kind;
    uint16_t epoch;
    uint64_t key_id;
};

enum {
    SEALED_OVERHEAD = sizeof(struct sealed_header) + OS_TAG_LENGTH,
    SEALED_TOKEN_LENGTH = 16, /* Of a challenge, a cookie and a pass. */
    SEALED_PIECE_LENGTH = 1024,
    SEALED_FLIGHT_LENGTH = 4 * SEALED_PIECE_LENGTH,
};

struct sealed_token {
    uint8_t bytes[SEALED_TOKEN_LENGTH];
};

/* A knock, whose cookie is zero, or the answer to one. */
struct sealed_greeting {
    struct sealed_header header;
    struct sealed_token challenge, cookie, pass;
};

/* The channel for which an initiator shakes hands. A port number that it does not name is 0. */
struct sealed_channel {
    uint8_t role; /* Its own: 0 for gossip, 1 for a sender and 2 for a receiver. */
    uint8_t is_multicast;
    uint16_t endpoint_port, control_port; /* The receiver's, and that of a sender that listens. */
    uint16_t group_digest;                /* Of the address of the data group. */
};

/* Up to SEALED_PIECE_LENGTH bytes of a TLS flight follow, and then the pass. */
struct sealed_piece {
    struct sealed_header header;
    struct sealed_token cookie;
    uint64_t handshake_id;
    struct sealed_channel channel;
};

enum sealed_notice_type {
    NOTICE_PING = 1,        /* Asks for a pong. */
    NOTICE_PONG = 2,        /* Shows that the association works. */
    NOTICE_KEY_REQUEST = 3, /* Asks for the group key `key_id`. A refusal is a pong. */
    NOTICE_KEY_GRANT = 4,   /* Gives a group key, which is valid from `epoch` and `counter` on. */
};

struct sealed_notice {
    uint16_t type, epoch;
    uint32_t counter;
    uint64_t key_id;
    int32_t session_id, stream_id;
    uint8_t secret[OS_SECRET_LENGTH];
};

/* What TLS exports for each direction, the initiator's first. */
struct sealed_secret {
    uint8_t bytes[OS_SECRET_LENGTH];
    uint64_t key_id;
};

_Static_assert(sizeof(struct sealed_header) == 16, "read by other drivers");
_Static_assert(sizeof(struct sealed_greeting) == 64, "read by other drivers");
_Static_assert(sizeof(struct sealed_piece) == 48, "read by other drivers");
_Static_assert(sizeof(struct sealed_notice) == 56, "read by other drivers");
_Static_assert(sizeof(struct sealed_secret) == 40, "read by other drivers");
