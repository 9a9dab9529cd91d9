/* protocol.h: what two drivers say to each other when one takes over from the other.
 *
 *   new -> old   a greeting; the old one stops its agents
 *   old -> new   an offer, then the journal, the list of sockets, the sockets and the lock;
 *                in version 2 also the length (u64) and the bytes of its session keys
 *   new -> old   READY, having checked all of it and written nothing
 *   old -> new   GO: the switch. Before it, any failure or delay resumes the old driver
 *   new -> old   RUNNING; the old one lets go of everything and exits
 *
 * The greeting asks for a version, and the offer has that one or a lower one. Only a driver that
 * seals asks for version 2, so secrets go to no process that would not guard them. Every later
 * release must understand both. */
#pragma once

#include "base/map.h"
#include "config/config.h"
#include "driver/takeover/journal/inherited_state.h"

#define TAKEOVER_SOCKET_NAME "skua-control.sock"

enum { TAKEOVER_MAGIC = 0x61756B53 };
enum takeover_version { TAKEOVER_WITHOUT_KEYS = 1, TAKEOVER_WITH_KEYS = 2 };
enum takeover_word { TAKEOVER_READY = 1, TAKEOVER_GO = 2, TAKEOVER_RUNNING = 3 };

/* The limit for each step during which the streams stand still. It is well below the 5 s after
 * which remote drivers give up. */
#define TAKEOVER_STEP_TIMEOUT_NS SECOND_NS

/* The limit for a step during which one of the two drivers is serving the streams. */
#define TAKEOVER_PATIENCE_NS (8 * SECOND_NS)

/* A serving driver stamps its heartbeat many times a second, so one that is silent for this long is
 * stopped or hung. */
#define TAKEOVER_SILENCE_NS (1500 * MILLISECOND_NS)

struct takeover_greeting {
    uint32_t magic, version;
};

/* Settings that are built into the sockets, and so have to be the same on both sides. */
struct socket_settings {
    char resolver_interface[120];
    uint8_t udp_gro;
    uint8_t spare[7];
};

struct takeover_offer {
    uint32_t magic, version;
    uint64_t journal_length, socket_count;
    struct socket_settings settings;
};

_Static_assert(sizeof(struct takeover_offer) == 152, "read by other releases");
_Static_assert(offsetof(struct takeover_offer, journal_length) == 8, "read by other releases");
_Static_assert(offsetof(struct takeover_offer, socket_count) == 16, "read by other releases");
_Static_assert(offsetof(struct takeover_offer, settings.resolver_interface) == 24,
               "read by other releases");
_Static_assert(offsetof(struct takeover_offer, settings.udp_gro) == 144, "read by other releases");

struct socket_settings takeover_socket_settings(const struct config *config);

/* ---- The new driver's side. ---- */

/* All that the new driver has been handed. It owns the sockets and the lock. */
struct handed_over {
    struct hand_over_payload payload;
    struct socket_settings settings;
    int lock;
};

/* The old driver, as the new one sees it. */
struct predecessor {
    int connection;  /* Negative until predecessor_stop, and after predecessor_release. */
    bool wants_keys; /* The caller of predecessor_stop sets it, if this driver seals. */
};

/* Calls the driver in the directory, which stops its agents and hands everything over. It fails
 * with ECONNREFUSED, ENOENT or EPIPE if that driver is not there or dies, and it gives up on one
 * whose heartbeat in `cnc` stands still. */
int predecessor_stop(struct predecessor *predecessor, const char *directory, const struct cnc *cnc,
                     struct handed_over *handed, struct error *err);

/* Says READY and waits for GO. After a success the old driver never touches the directory again. */
int predecessor_ask_to_go(const struct predecessor *predecessor, struct error *err);

/* Ends the conversation, because the new driver is running or has given up. It does nothing if
 * there is no connection. */
void predecessor_release(struct predecessor *predecessor, bool is_running);

/* ---- The old driver's side. ---- */

/* Reads the greeting, and fails unless the calling process is allowed to take over. It gives the
 * version in which to answer. */
int takeover_greet(int connection, enum takeover_version *version, struct error *err);

/* Sends the offer, and says GO if the other side gets ready in time. */
int takeover_hand_over(int connection, enum takeover_version version, const struct config *config,
                       const struct hand_over_payload *payload, int lock, struct error *err);
int takeover_await_running(int connection, struct error *err);
