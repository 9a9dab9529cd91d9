/* rights.h: decides which plain datagrams may pass between a sealed port and a peer.
 *
 * The peers file says which streams a peer may publish and subscribe to. Beyond that, a peer has a
 * claim on each stream that it sends, and on each receiver id that it uses, for as long as it keeps
 * doing so. No other peer can then speak for that stream or receiver. */
#pragma once

#include "net/sealed/state.h"

struct stream_ids {
    int32_t session_id, stream_id;
};

struct claim {
    struct list_node node;
    struct map_key key;
    const struct trusted_peer *peer; /* NULL for a stream that comes in plain text. */
    struct address source;
    int64_t heard_ns;
    uint64_t maker_tag; /* It counts toward that peer's share, unless the agent has reserved it. */
    uint64_t reserved_tag; /* Unless it is 0, only the peer with this tag may have the claim. */
};

/* Reads the ids of a datagram's first frame. Returns false if it names no stream. */
bool stream_ids_of(const void *bytes, size_t length, struct stream_ids *ids);

static inline struct map_key stream_key(struct stream_ids ids)
{
    return map_key(map_pair(ids.session_id, ids.stream_id), 1);
}

static inline struct map_key receiver_key(int64_t receiver_id)
{
    return map_key(receiver_id, 2);
}

/* Whether the peers file lets the peer at that address take part in the stream. */
bool rights_are_listed(const struct sealed_port *port, const struct trusted_peer *peer,
                       const struct address *address, struct stream_ids ids);

/* The same, if the stream is not reserved for another peer. A refusal is counted and noted. */
bool rights_allow(struct sealed_port *port, const struct trusted_peer *peer,
                  const struct address *address, struct stream_ids ids);

/* Whether a datagram that the peer has sealed may go to the agent. */
bool rights_admit(struct sealed_port *port, const struct trusted_peer *peer,
                  const struct address *source, const uint8_t *bytes, size_t length);

/* Remembers where a multicast stream in plain text comes from, so that its feedback can be sealed.
 */
void claims_note_plain(struct sealed_port *port, const struct address *source, const uint8_t *bytes,
                       size_t length);

/* Makes a claim that a predecessor had. `peer` is NULL for a stream in plain text. */
void claims_restore(struct sealed_port *port, struct map_key key, const struct trusted_peer *peer,
                    const struct address *source);

/* Keeps a stream for the peer with that tag, however long it is silent. A tag of 0 ends that. */
void claims_reserve(struct sealed_port *port, struct stream_ids ids, uint64_t peer_tag);

/* Leaves only the reservations, each without a pointer into the peers file. */
void claims_forget_peers(struct sealed_port *port);

/* Forgets the claims that have not been renewed since that time. With NEVER_NS it forgets all. */
void claims_expire(struct sealed_port *port, int64_t oldest_ns);
