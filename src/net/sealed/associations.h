/* associations.h: a sealed port's remotes and associations, which state.h defines, and the sending
 * of the port's own datagrams, as opposed to its agent's. */
#pragma once

#include "net/sealed/state.h"

/* Returns NULL if there is none. */
struct remote *remote_find(const struct sealed_port *port, const struct address *address);
struct remote *remote_find_or_add(struct sealed_port *port, const struct address *address);
void remote_drop_held(struct sealed_port *port, struct remote *remote);
void remote_remove(struct sealed_port *port, struct remote *remote);

/* The listed key with that fingerprint, if it is trusted at that address; otherwise NULL. */
const struct peer_key *association_trusted_key(const struct sealed_port *port,
                                               const struct fingerprint *fingerprint,
                                               const struct address *address);

/* The caller makes its two keys, of which the opening one has `key_id`. Returns NULL if the sealer
 * has too many associations. */
struct association *association_add(struct sealed_port *port, const struct peer_key *key,
                                    struct sealed_route route, uint64_t key_id);

static inline struct association *association_find(const struct sealed_port *port, uint64_t key_id)
{
    return map_get(&port->associations, map_key((int64_t)key_id, 0));
}

/* Notes that the peer has accepted the association. The port sends to its address on it from now
 * on. */
void association_confirm(struct sealed_port *port, struct association *association);
void association_remove(struct sealed_port *port, struct association *association);

/* Seals and sends a notice. */
void association_tell(struct sealed_port *port, struct association *association,
                      const struct sealed_notice *notice);

/* Sends one datagram as it is. On a multicast channel it travels through the group, whoever it is
 * for. A failure is ignored, since whatever matters is sent again. */
void sealed_port_emit(struct sealed_port *port, struct sealed_route route, const void *bytes,
                      size_t length);

/* Notes one of the FINDING_SEALING kinds for `skua why`. `text` may be NULL. */
void sealed_port_note(struct sealed_port *port, enum finding_kind kind,
                      const struct address *address, int32_t stream_id, const char *text);
