/* security.h: what one driver needs in order to seal: its key, its peers and its mode. The sealed
 * ports of all its agents share this. docs/security.md describes the whole.
 *
 * Threads:   constant once it is open, except for the counts, to which any agent adds.
 * Ownership: owns the key and the list. */
#pragma once

#include "config/config.h"
#include "security/peers.h"

#include <stdatomic.h>

enum security_count {
    SECURITY_HANDSHAKES,        /* Handshakes that ended in an association. */
    SECURITY_FAILED_HANDSHAKES, /* Those that TLS refused, or that were given up. */
    SECURITY_UNKNOWN_KEYS,      /* Handshake datagrams from a key that is not listed. */
    SECURITY_BAD_DATAGRAMS,     /* Sealed datagrams that were malformed or failed their tag. */
    SECURITY_REPLAYS,           /* Sealed datagrams that had come before, or were too old. */
    SECURITY_DENIALS, /* Datagrams, in either direction, for which a peer lacks the right. */
    SECURITY_PLAIN_DATAGRAMS, /* Datagrams that came in plain text, accepted or not. */
    SECURITY_COUNT_LIMIT
};

struct security {
    enum security_mode mode; /* It is never SECURITY_OFF. */
    struct os_identity *identity;
    struct fingerprint fingerprint;
    struct peer_list peers;
    _Atomic int64_t counts[SECURITY_COUNT_LIMIT];
};

/* Checks and reads the key and the peers file that the settings name, neither of which may lie in
 * the driver's `directory`. With SECURITY_OFF it succeeds, and leaves NULL in `security`. */
int security_open(struct security **security, const struct config *config, const char *directory,
                  struct error *err);

/* NULL is ignored. */
void security_close(struct security *security);

static inline void security_add_count(struct security *security, enum security_count count)
{
    atomic_fetch_add_explicit(&security->counts[count], 1, memory_order_relaxed);
}
