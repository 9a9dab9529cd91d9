/* peers.h: what the sender reports about a network publication's receivers. The list is kept so
 * that a new process goes on waiting for the same ones.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/publications/publication.h"

struct known_peer {
    struct durable durable;
    struct peer_record record;
    struct list_node node;
};

/* These two take the sender's mail about a receiver. `silence_ns` is 0 unless it timed out. */
void peers_on_change(struct conductor *c, struct publication *publication,
                     const struct peer_identity *peer, int64_t silence_ns);
void peers_on_gone(struct conductor *c, struct publication *publication, int64_t receiver_id,
                   int64_t silence_ns);
void peers_remove_all(struct conductor *c, struct publication *publication);
void peer_restore(struct conductor *c, const struct peer_record *record);

void peers_on_connected(struct conductor *c, struct publication *publication, bool connected);

/* Logs a receiver's error frame, and passes it on to the publishers. */
void peers_on_error(struct conductor *c, const struct publication *publication,
                    const struct peer_error *error, const char *text);
