/* state.h: what a sealed port knows. It is private to this folder, whose files call one way:
 *
 *   sealed_port.c               the port's functions
 *   keyring.c, reload.c         how the keys pass to a successor, and to a new peers file
 *   saved.c                     the form in which they do so
 *   upkeep.c                    what falls due with time: pings, renewals and expiry
 *   opening.c, handshake.c      the way of a datagram in, and how keys are agreed with one peer
 *   sealing.c                   the way of a datagram out
 *   groups.c, early.c           the keys of multicast streams, and datagrams that wait for one
 *   knocks.c, rights.c          who may begin a handshake, and who may send and receive what
 *   channel.c                   which channel a handshake is for
 *   associations.c, keys.c      the keys, and their use on one datagram
 *   shares.c                    how much of a table one peer may take */
#pragma once

#include "base/bits.h"
#include "base/list.h"
#include "net/sealed/keys.h"
#include "net/sealed/sealed_port.h"
#include "net/sealed/shares.h"
#include "shm/findings.h"

/* A handshake is given up when the other end has left it waiting for this long. Time that it spends
 * in our own queue does not count, or an overloaded agent would drop each one half done. */
#define HANDSHAKE_TIMEOUT_NS (2 * SECOND_NS)

/* Keys and remotes are forgotten once they have been idle for this long. */
#define IDLE_TIMEOUT_NS (10 * SECOND_NS)

/* An association on which we have sent is pinged after this much silence, and replaced if that goes
 * unanswered. So a peer that has restarted is found even if it has no reason to knock. */
#define PING_SILENCE_NS (500 * MILLISECOND_NS)

enum { THROTTLE_SLOTS = 1024, SEALING_BUFFER_LENGTH = 256 * KIB, SEALING_FINDING_KINDS = 4 };

/* What a member of a group may do on the word of a datagram that it cannot open, and so cannot tell
 * from a forged one. Each port has a budget of its own for each, so that a flood on one group holds
 * up no other. */
enum throttled { THROTTLED_KNOCK, THROTTLED_KEY_REQUEST, THROTTLED_HANDSHAKE, THROTTLED_KINDS };

struct sealer {
    struct sealer_params params;
    struct peers_edition *peers; /* The one into which the keys and claims of its ports point. */
    uint8_t token_secret[OS_SECRET_LENGTH]; /* Challenges and cookies are made with it. */
    uint64_t map_seed, port_count;
    int64_t now_ns;    /* When the present send, receive or upkeep began. */
    int64_t upkeep_ns; /* When upkeep is next due; NEVER_NS while no port needs any. */
    int64_t handshakes_due_ns;
    struct list ports, handshakes;
    struct list tls_queue;  /* The handshakes whose next flight waits for TLS. */
    int64_t tls_waiting_ns; /* Since when that queue has waited for its turn. */
    struct shares association_shares;
    size_t held_length, early_length; /* Of all the datagrams that wait to be sealed, and opened. */
    int64_t cause_due_ns[THROTTLE_SLOTS]; /* See throttle_allows. */

    uint8_t *sealed_buffer; /* SEALING_BUFFER_LENGTH bytes, in which a batch is sealed. */
    uint8_t *plain_buffer;  /* What one read has brought, opened. */
    ARRAY(struct os_slot) plain_slots;
    ARRAY(struct os_span) plain_spans;
    ARRAY(uint8_t *) early_buffers; /* The early datagrams that the same read has opened. */
};

struct sealed_port {
    struct port port;
    struct sealer *sealer;
    struct list_node node;
    struct port_channel channel;
    uint16_t bound_port_number; /* It is 0 until channel.c has asked for it. */
    uint64_t serial;
    int64_t spent_until_ns[THROTTLED_KINDS]; /* When each budget will be whole again. */
    int64_t finding_due_ns[SEALING_FINDING_KINDS];

    struct map remotes;      /* struct remote, by address. */
    struct map associations; /* struct association, by the id of its opening key. */
    struct map groups;       /* struct group_key, by key id. */
    struct map streams;      /* The newest struct group_key that each stream has begun to use. */
    struct map early;        /* struct early_datagrams, by key id. */
    struct map claims;       /* struct claim. */
    struct list remote_list, association_list, group_list, early_list, claim_list;
    struct shares group_shares, claim_shares;
    struct list released; /* The struct early_datagrams whose keys have just come. */
};

/* Two keys, one for each direction, that this port has agreed with one peer at one address. */
struct association {
    struct list_node node;
    const struct peer_key *key; /* The one that the peer has proved to have. */
    struct address address;
    struct address local; /* The address of ours that the peer speaks to, if the socket says so. */
    bool is_confirmed;    /* The peer has shown that it has accepted our key too. */
    int64_t heard_ns, used_ns;
    int64_t renewal_ns;  /* From then on we try to replace it. */
    int64_t expiry_ns;   /* Then it ends, replaced or not. As a rule this is NEVER_NS. */
    int64_t asked_ns;    /* Since when a notice has waited for its answer; else NEVER_NS. */
    int64_t patience_ns; /* How long that may take, judged by how long the handshake took. */
    struct sealing_key sealing;
    struct opening_key opening;
};

/* An address to which the agent sends, or with which there is an association. */
struct remote {
    struct list_node node;
    struct address address;
    struct address local;            /* The one from which the agent last tried to send to it. */
    struct association *association; /* The newest confirmed one, on which we send; or NULL. */
    int64_t used_ns;
    int64_t wanted_ns;     /* Since when the agent has been sending in vain; else NEVER_NS. */
    int64_t knock_due_ns;  /* No knock leaves before this. It is 0 if none has left since the last
                              handshake. */
    int64_t busy_until_ns; /* Our handshake with it is under way or found no place, so none begins
                              before this. */

    /* What the agent has sent while no association was known to work; see sealing.c. */
    struct bytes held;
    int64_t held_ns;
};

/* Where a datagram comes from or goes to. */
struct sealed_route {
    const struct address *remote;
    const struct address *local; /* NULL, or ADDRESS_NONE, if it is not known. */
};

static inline bool sealed_port_is_multicast(const struct sealed_port *port)
{
    return port->channel.group.family != ADDRESS_NONE;
}

static inline void sealed_port_count(const struct sealed_port *port, enum security_count count)
{
    security_add_count(port->sealer->params.security, count);
}

/* NULL unless the whole fingerprint is that of a listed key. */
static inline const struct peer_key *sealed_port_listed_key(const struct sealed_port *port,
                                                            const struct fingerprint *fingerprint)
{
    const struct peer_key *key =
        peer_list_find(&port->sealer->peers->list, fingerprint_hint(fingerprint));
    return key && memcmp(&key->fingerprint, fingerprint, sizeof *fingerprint) == 0 ? key : NULL;
}

/* When a secret that is made now is due to be replaced. Its random id brings that forward by up to
 * a sixteenth, so that the secrets of thousands of streams do not all fall due together. */
static inline int64_t sealer_renewal_ns(const struct sealer *sealer, uint64_t key_id)
{
    int64_t lifetime_ns = sealer->params.key_lifetime_s * SECOND_NS;
    return sealer->now_ns + lifetime_ns - (int64_t)(key_id % (uint64_t)(lifetime_ns / 16));
}

/* The map key for a group's key id or stream. A member names the `source` too, so that no sender
 * can take the place of another. A sender gives NULL. */
static inline struct map_key sealed_source_key(uint64_t id, const struct address *source)
{
    return map_key((int64_t)id, source ? map_key_of_bytes(source, sizeof *source).a : 0);
}
