/* sealed_port.h: the port that encrypts and authenticates. docs/sealing.md describes the protocol,
 * and state.h says how the files of this folder share the work.
 *
 * The agent above it sends and receives plain datagrams, and sees only those that a listed peer has
 * the right to send.
 *
 * Threads:   the one that owns the net.
 * Ownership: a sealer is what all the sealed ports of one net share. Close them before it.
 * Restart:   a take-over passes the keys on (keyring.h). After a crash, hands are shaken again. */
#pragma once

#include "net/port.h"
#include "security/security.h"

struct finding_table;
struct keyring;
struct sealer;

enum channel_role { CHANNEL_GOSSIP, CHANNEL_SENDER, CHANNEL_RECEIVER };

struct sealer_params {
    struct security *security;
    struct keyring *keyring;        /* May be NULL, and then no key passes in a take-over. */
    enum channel_role role;         /* That of all its ports. */
    struct finding_table *findings; /* The agent's. May be NULL. */
    int64_t claim_timeout_ns;       /* A claim ends after this much silence; see rights.h. */
    uint32_t epoch_datagrams;       /* The datagrams of one epoch; 0 stands for RFC 9001's limit. */
    int32_t key_lifetime_s;         /* Secrets are replaced at this age; 0 stands for an hour. */
};

/* What a port is for, which decides what its peers may do. Zeroed memory stands for gossip. */
struct port_channel {
    enum channel_role role;
    int64_t endpoint_id; /* For findings. */
    int64_t socket_id;   /* Names the port within its role, so that a successor finds its keys. */
    int socket;
    bool listens;         /* Peers name this socket, so its own port number is the channel's. */
    uint16_t port_number; /* The channel's, unless it listens. With 0 it is each destination's. */
    bool is_response;     /* A sender each of whose streams belongs to one peer. */
    struct address group; /* On multicast, the group to which this end sends; else ADDRESS_NONE. */
};

/* One read of the port below brings at most `read_length` bytes. */
struct sealer *sealer_open(const struct sealer_params *params, size_t read_length);

/* NULL is ignored. */
void sealer_close(struct sealer *sealer);

/* Runs TLS for a short turn, and does what has fallen due. Call it once in each cycle that begins
 * at or after the deadline, which any call of a port may bring forward. */
void sealer_tend(struct sealer *sealer, int64_t now_ns);
int64_t sealer_next_deadline(const struct sealer *sealer);

/* Returns `inner` itself if `sealer` is NULL. */
struct port *sealed_port_wrap(struct port *inner, struct sealer *sealer,
                              const struct port_channel *channel);

/* The name of the peer that sends a stream to this port, or that a receiver id belongs to. It is ""
 * without sealing, and while that is not known. `port` may be one that wraps the sealed one. */
const char *sealed_port_stream_peer(struct port *port, int32_t session_id, int32_t stream_id);
const char *sealed_port_receiver_peer(struct port *port, int64_t receiver_id);

/* A number that stands for the peer that sends a stream to this port, also in a successor. It is 0
 * where sealed_port_stream_peer gives "". */
uint64_t sealed_port_stream_peer_tag(struct port *port, int32_t session_id, int32_t stream_id);

/* Gives a stream's claim to the peer with that tag, as if it had just been heard from `source`. It
 * does nothing if the stream is claimed already, or if that peer is no longer listed. */
void sealed_port_expect_stream(struct port *port, int32_t session_id, int32_t stream_id,
                               uint64_t peer_tag, const struct address *source);

/* Keeps a response stream for the peer with that tag, until this is called with 0. */
void sealed_port_reserve_stream(struct port *port, int32_t session_id, int32_t stream_id,
                                uint64_t peer_tag);
