/* state.h: what a sealed port knows. It is private to this folder, whose files call one way:
 *
 *   sealed_port.c               the port's functions, and the upkeep that they run now and then
 *   opening.c, sealing.c        the way of a datagram in, and out
 *   handshake.c, groups.c       how keys are agreed with one peer, and given to a multicast group
 *   knocks.c, rights.c          who may begin a handshake, and who may send and receive what
 *   channel.c                   which channel a handshake is for
 *   associations.c, keys.c      the keys, and their use on one datagram */
#pragma once

#include "base/bits.h"
#include "base/list.h"
#include "net/sealed/keys.h"
#include "net/sealed/sealed_port.h"
#include "shm/findings.h"

/* A handshake that has not ended by then is given up. */
#define HANDSHAKE_TIMEOUT_NS (2 * SECOND_NS)

/* Associations are replaced at this age. */
#define RENEWAL_NS (3600 * SECOND_NS)

enum { THROTTLE_SLOTS = 1024, SEALING_BUFFER_LENGTH = 256 * KIB, SEALING_FINDING_KINDS = 4 };

/* Bounds the datagrams that unproven ones can draw: each cause waits its turn, and all share a
 * rate. */
struct throttle {
    int64_t due_ns[THROTTLE_SLOTS];
    int64_t spent_until_ns;
};

struct sealer {
    struct sealer_params params;
    uint8_t token_secret[OS_SECRET_LENGTH]; /* Challenges and cookies are made with it. */
    uint64_t map_seed, port_count;
    int64_t now_ns; /* When the present call of a port began. */
    int64_t upkeep_ns, handshakes_due_ns;
    struct list ports, handshakes;
    size_t association_count, held_length;
    struct throttle knock_throttle, request_throttle;

    uint8_t *sealed_buffer; /* SEALING_BUFFER_LENGTH bytes, in which a batch is sealed. */
    uint8_t *plain_buffer;  /* What one read has brought, opened. */
    ARRAY(struct os_slot) plain_slots;
    ARRAY(struct os_span) plain_spans;
};

struct sealed_port {
    struct port port;
    struct sealer *sealer;
    struct list_node node;
    struct port_channel channel;
    uint16_t bound_port_number; /* It is 0 until channel.c has asked for it. */
    uint64_t serial;
    int64_t finding_due_ns[SEALING_FINDING_KINDS];

    struct map remotes;      /* struct remote, by address. */
    struct map associations; /* struct association, by the id of its opening key. */
    struct map groups;       /* struct group_key, by key id and, at a sender, also by stream. */
    struct map claims;       /* struct claim. */
    struct list remote_list, association_list, group_list, claim_list;
};

/* Two keys, one for each direction, that this port has agreed with one peer at one address. */
struct association {
    struct list_node node;
    const struct trusted_peer *peer;
    struct address address;
    struct address local; /* The address of ours that the peer speaks to, if the socket says so. */
    bool is_confirmed;    /* The peer has shown that it has accepted our key too. */
    int64_t born_ns, heard_ns, used_ns;
    int64_t asked_ns;    /* Since when a notice has waited for its answer; else NEVER_NS. */
    int64_t patience_ns; /* How long that may take, judged by how long the handshake took. */
    struct sealing_key sealing;
    struct opening_key opening;
};

/* An address to which the agent sends, or with which there is an association. */
struct remote {
    struct list_node node;
    struct address address;
    struct association *association; /* The newest confirmed one, on which we send; or NULL. */
    int64_t used_ns;
    int64_t wanted_ns;     /* Since when the agent has been sending in vain; else NEVER_NS. */
    int64_t knock_due_ns;  /* No knock leaves before this. It is 0 if none has left since the last
                              handshake. */
    int64_t busy_until_ns; /* Our handshake with it is under way, so no second one begins. */

    /* What the agent has sent while there was no association; see sealing.c. */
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
