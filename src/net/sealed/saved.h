/* saved.h: the keys of one port, in the form in which they pass to a successor. This is part of
 * version 2 of the hand-over, and is never written to a file.
 *
 * A saved port is a struct saved_port, and then the records that it counts, in that order. Times
 * are relative to the moment of saving, and integers are little-endian. */
#pragma once

#include "net/sealed/rights.h"

struct saved_port {
    int64_t socket_id;
    uint16_t role; /* enum channel_role */
    uint16_t bound_port_number;
    uint32_t association_count, sending_group_count, holder_count, member_group_count, claim_count;
    struct fingerprint own; /* The key with which the predecessor proved itself. */
};

struct saved_association {
    struct fingerprint peer;
    struct address address, local;
    int64_t heard_ns, used_ns, renewal_ns, expiry_ns; /* NEVER_NS stays what it is. */
    int64_t patience_ns;
    uint32_t is_confirmed, is_current; /* The current one is that on which the port sends. */
    struct saved_sealing_key sealing;
    struct saved_opening_key opening;
};

/* The key of a multicast stream that this port sends. A key's record comes before its heir's. */
struct saved_sending_group {
    struct stream_ids ids;
    int64_t born_ns, renewal_ns;
    uint32_t is_current, spare;
    struct saved_sealing_key sealing;
};

/* A peer to which a sending group's key has been granted. */
struct saved_holder {
    uint64_t key_id;
    struct fingerprint peer;
};

struct saved_member_group {
    struct fingerprint sender;
    struct address source;
    struct stream_ids ids;
    int64_t expiry_ns;
    uint32_t is_current, spare;
    struct saved_opening_key opening;
};

struct saved_claim {
    struct map_key key; /* See stream_key and receiver_key. */
    uint64_t peer_tag;  /* 0 for a stream in plain text. */
    struct address source;
};

_Static_assert(sizeof(struct saved_port) == 64, "read by other releases");
_Static_assert(sizeof(struct saved_association) == 2384, "read by other releases");
_Static_assert(sizeof(struct saved_sending_group) == 80, "read by other releases");
_Static_assert(sizeof(struct saved_holder) == 40, "read by other releases");
_Static_assert(sizeof(struct saved_member_group) == 2288, "read by other releases");
_Static_assert(sizeof(struct saved_claim) == 48, "read by other releases");

/* What saved_port_write would begin with. */
struct saved_port saved_port_of(const struct sealed_port *port);

/* The length of the whole, with its records. It is a multiple of 8. */
uint64_t saved_port_length(const struct saved_port *saved);

/* `saved` is what saved_port_of has just given, and the room for its records follows it. */
void saved_port_write(const struct sealed_port *port, struct saved_port *saved);

/* Gives a new port whatever of this the driver's own peers file allows. */
void saved_port_restore(struct sealed_port *port, const struct saved_port *saved);
