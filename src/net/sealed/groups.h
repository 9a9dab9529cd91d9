/* groups.h: the keys of multicast streams. A sender seals each stream once, under a random key that
 * it gives, over their associations, to the members that ask for it and have the right.
 *
 * A key that is due for renewal gets an heir: a new random secret, whose id is one higher. For a
 * second the sender shows that id in prompts, which are datagrams without a frame, so that members
 * have the heir before the stream moves to it. A key that is dropped is replaced without notice, by
 * one with a random id. */
#pragma once

#include "net/sealed/rights.h"

struct group_key {
    struct list_node node;
    uint64_t key_id;
    struct stream_ids ids;
    int64_t used_ns;

    /* At the sender. */
    struct sealing_key sealing;
    int64_t born_ns, renewal_ns;
    ARRAY(const struct peer_key *) holders; /* Those to whom it has been granted. */

    /* At a member. */
    struct opening_key opening;
    const struct peer_key *sender; /* NULL at the sender itself. */
    struct address source;         /* The sender's, as its association has it. */
    int64_t expiry_ns;             /* NEVER_NS until its heir has come. */
};

/* `source` is as for sealed_source_key. */
static inline struct group_key *group_find(const struct sealed_port *port, uint64_t key_id,
                                           const struct address *source)
{
    return map_get(&port->groups, sealed_source_key(key_id, source));
}

/* The caller makes the sealing or the opening key. `sender` and `source` are NULL at the sender. */
struct group_key *group_add(struct sealed_port *port, uint64_t key_id, struct stream_ids ids,
                            const struct peer_key *sender, const struct address *source);
void group_drop(struct sealed_port *port, struct group_key *group);

/* The current key of a stream is the one under which its sender seals, and at a member the newest.
 */
bool group_is_current(const struct sealed_port *port, const struct group_key *group);
void group_make_current(struct sealed_port *port, struct group_key *group);

/* At a sender: the key of a stream, which is made at its first use. */
struct sealing_key *group_sealing_key(struct sealed_port *port, struct stream_ids ids);
void group_on_request(struct sealed_port *port, struct association *member,
                      const struct sealed_notice *request);

/* At a member: asks for a key, by way of a handshake if there is no association that answers. */
void group_ask(struct sealed_port *port, struct sealed_route route, uint64_t key_id);
void group_on_grant(struct sealed_port *port, const struct association *sender,
                    const struct sealed_notice *grant);

/* Renews keys, and forgets those that are idle or replaced. */
void groups_tend(struct sealed_port *port);
