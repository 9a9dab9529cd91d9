/* resolution.h: RES frames, in which drivers gossip their names and addresses.
 *
 * Threads:   any; these are pure functions.
 * Ownership: allocates nothing; a decoded entry's name points into its datagram. */
#pragma once

#include "wire/frames.h"

#include <stdbool.h>

#define WIRE_RES_HEADER_LENGTH 8
#define WIRE_RES_NAME_MAX 512

struct wire_res_entry {
    bool is_ipv6;
    bool is_self; /* Describes its sender; an all-zero address then means the datagram's source. */
    uint16_t port;
    int32_t age_ms;
    uint8_t address[16]; /* Network order; IPv4 uses the first four bytes, and the rest are 0. */
    const char *name;    /* Untrusted bytes, with no terminator. */
    size_t name_length;
};

enum wire_res_result { WIRE_RES_ENTRY, WIRE_RES_END, WIRE_RES_INVALID };

/* Reads the entry at *offset of a datagram whose wire_type_of is WIRE_RES, and moves *offset past
 * it. Start with WIRE_RES_HEADER_LENGTH. */
enum wire_res_result wire_res_next(const uint8_t *bytes, size_t length, size_t *offset,
                                   struct wire_res_entry *entry);

/* Adds an entry to the datagram of *length bytes (0 starts a new one) and keeps its header right.
 * False, with nothing changed, if the entry does not fit or its name is too long. */
bool wire_res_append(uint8_t *out, size_t capacity, size_t *length,
                     const struct wire_res_entry *entry);
