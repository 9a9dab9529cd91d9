/* peers.h: the list of the drivers that this one trusts, and what each of them may do. A line of
 * its file is a name, one or more fingerprints, and any rights and addresses:
 *
 *     pricer  sha256:41d0...  sha256:77ab...  publish=10-19@4000  subscribe=20,21  at=10.0.0.7
 *
 * Threads:   constant once it has been read, so any.
 * Ownership: owns its peers. Zeroed memory is an empty list. */
#pragma once

#include "base/address.h"
#include "base/array.h"
#include "base/map.h"
#include "os/crypto.h"

enum { PEER_NAME_CAPACITY = 64 };

struct fingerprint {
    uint8_t bytes[OS_FINGERPRINT_LENGTH];
};

/* What the peer does with a stream: it publishes to this driver, or subscribes from it. */
enum peer_action { PEER_PUBLISH, PEER_SUBSCRIBE };

struct peer_right {
    enum peer_action action;
    int32_t first_stream_id, last_stream_id;
    uint16_t port_number; /* The channel's; 0 for any. */
};

struct peer_subnet {
    struct address address;
    int prefix_bits;
};

struct trusted_peer {
    char name[PEER_NAME_CAPACITY];
    uint64_t tag; /* A digest of the name, which the journal stores. It is never 0. */
    int line;     /* In the file. It is 0 for the peer of peer_list_add_self. */
    ARRAY(struct peer_right) rights;   /* A peer with none may do everything. */
    ARRAY(struct peer_subnet) subnets; /* Those of `at`; see peer_list_allows_at. */
};

struct peer_key {
    struct fingerprint fingerprint;
    const struct trusted_peer *peer;
};

struct peer_list {
    ARRAY(struct trusted_peer *) peers;
    struct map keys; /* struct peer_key, by hint. */
};

/* The start of a fingerprint, by which a datagram says whose key vouches for it. */
static inline uint64_t fingerprint_hint(const struct fingerprint *fingerprint)
{
    uint64_t hint;
    memcpy(&hint, fingerprint->bytes, sizeof hint);
    return hint;
}

/* "sha256:" and 64 hexadecimal digits. It is returned by value. */
struct fingerprint_text {
    char text[sizeof "sha256:" + 2 * (size_t)OS_FINGERPRINT_LENGTH];
};
struct fingerprint_text fingerprint_text(const struct fingerprint *fingerprint);

/* `text` is the content of the file at `path`, which serves only in errors. These name the line. */
int peer_list_parse(struct peer_list *list, const char *text, size_t length, const char *path,
                    struct error *err);

/* Trusts the driver's own key with everything, under the name "self", unless a line lists it. */
void peer_list_add_self(struct peer_list *list, const struct fingerprint *own);
void peer_list_free(struct peer_list *list);

/* NULL if no listed key has that hint. */
static inline const struct peer_key *peer_list_find(const struct peer_list *list, uint64_t hint)
{
    return map_get(&list->keys, map_key((int64_t)hint, 0));
}

/* A peer whose line has addresses may be only at those. Any other may be wherever no line puts a
 * peer, so that the network cannot hand it what is sent to one of those addresses. */
bool peer_list_allows_at(const struct peer_list *list, const struct trusted_peer *peer,
                         const struct address *address);

bool peer_may(const struct trusted_peer *peer, enum peer_action action, int32_t stream_id,
              uint16_t port_number);

/* Whether there is any stream on that channel for which peer_may holds. */
bool peer_may_any(const struct trusted_peer *peer, enum peer_action action, uint16_t port_number);
