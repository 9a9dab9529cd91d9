/* security.h: what one driver needs in order to seal: its key, its peers and its mode. The sealed
 * ports of all its agents share this. docs/security.md describes the whole.
 *
 * Threads:   any agent adds to the counts, and follows the editions of the list. All else is for
 *            the thread that opens it, or is constant.
 * Ownership: owns the key. An edition lasts for as long as anyone holds it or an earlier one. */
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

/* One reading of the peers file. Its list never changes, so agents share it without a lock, and
 * each moves on to the next edition between two batches of datagrams. */
struct peers_edition {
    struct peer_list list;
    struct peers_edition *_Atomic next; /* NULL in the newest. */
    _Atomic int32_t holder_count;       /* The edition before it counts as one. */
};

struct security {
    enum security_mode mode; /* It is never SECURITY_OFF. */
    struct os_identity *identity;
    struct fingerprint fingerprint;
    struct peers_edition *peers; /* The newest. */
    _Atomic int64_t counts[SECURITY_COUNT_LIMIT];
};

/* Checks and reads the key and the peers file that the settings name, neither of which may lie in
 * the driver's `directory`. With SECURITY_OFF it succeeds, and leaves NULL in `security`. */
int security_open(struct security **security, const struct config *config, const char *directory,
                  struct error *err);

/* Checks and reads the peers file again, as a new edition. A failure changes nothing. */
int security_reload_peers(struct security *security, const struct config *config,
                          const char *directory, struct error *err);

/* Makes `list`, which it takes over, the newest edition. */
void security_set_peers(struct security *security, struct peer_list list);

/* The first returns the edition that it is given. The second ignores NULL. */
struct peers_edition *peers_edition_hold(struct peers_edition *edition);
void peers_edition_release(struct peers_edition *edition);

/* NULL is ignored. */
void security_close(struct security *security);

static inline void security_add_count(struct security *security, enum security_count count)
{
    atomic_fetch_add_explicit(&security->counts[count], 1, memory_order_relaxed);
}
