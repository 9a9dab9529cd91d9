/* groups.h: the keys of multicast streams. A sender seals each stream once, under a random key that
 * it gives, over their associations, to the members that ask for it and have the right. */
#pragma once

#include "net/sealed/rights.h"

struct group_key {
    struct list_node node;
    struct map_key key;
    uint64_t key_id;
    struct stream_ids ids;
    int64_t used_ns;

    struct sealing_key sealing; /* At the sender. */

    /* At a member. */
    struct opening_key opening;
    const struct trusted_peer *peer;
    struct address source; /* The sender's, as its association has it. */
};

/* A member names the `source` too, so that no sender can take the place of another's key. A sender
 * gives NULL. */
struct group_key *group_find(const struct sealed_port *port, uint64_t key_id,
                             const struct address *source);

/* At a sender: the key of a stream, which is made at its first use and again when it is worn. */
struct sealing_key *group_sealing_key(struct sealed_port *port, struct stream_ids ids);
void group_on_request(struct sealed_port *port, struct association *member,
                      const struct sealed_notice *request);

/* At a member: asks for a key, by way of a handshake if there is no association that answers. */
void group_ask(struct sealed_port *port, struct sealed_route route, uint64_t key_id);
void group_on_grant(struct sealed_port *port, const struct association *sender,
                    const struct sealed_notice *grant);

/* Forgets the keys that have not been used since that time. */
void groups_expire(struct sealed_port *port, int64_t oldest_ns);
