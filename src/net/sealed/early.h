/* early.h: datagrams that reach a member of a group ahead of their key. A sender that has crashed
 * or revoked a member goes on under a new key at once. Its members keep what they cannot open while
 * they ask for that key, and so lose nothing. */
#pragma once

#include "net/sealed/state.h"

/* A member keeps datagrams for this long after the first under a key. */
#define EARLY_HOLD_NS (2 * SECOND_NS)

struct early_datagrams {
    struct list_node node;
    struct map_key key;
    int64_t first_ns, last_ns;
    struct bytes bytes; /* Each datagram follows its length. */
};

/* Keeps a datagram if there is room, and if it comes from the address of an associated peer. */
void early_keep(struct sealed_port *port, const struct address *source, uint64_t key_id,
                const uint8_t *datagram, size_t length);

/* Moves any datagrams under that key to the port's `released` list. Whoever takes them from there
 * frees them. */
void early_release(struct sealed_port *port, const struct address *source, uint64_t key_id);

/* Walks the datagrams, from a cursor of 0 until it returns false. */
bool early_next(const struct early_datagrams *early, size_t *cursor, struct os_span *datagram);
void early_free(struct sealed_port *port, struct early_datagrams *early);

/* Drops what has waited for too long. */
void early_tend(struct sealed_port *port);
void early_forget_all(struct sealed_port *port);
