/* protocol.h: what two drivers say to each other when one takes over from the other.
 *
 *   new -> old   a greeting; the old one stops its agents
 *   old -> new   an offer, then the journal, the list of sockets, the sockets and the lock
 *   new -> old   READY, having checked all of it and written nothing
 *   old -> new   GO: the switch. Before it, any failure or delay resumes the old driver
 *   new -> old   RUNNING; the old one lets go of everything and exits
 *
 * Every later release must understand this version. */
#pragma once

#include "base/map.h"
#include "config/config.h"
#include "driver/takeover/journal/inherited_state.h"

#define TAKEOVER_SOCKET_NAME "skua-control.sock"

enum { TAKEOVER_MAGIC = 0x61756B53, TAKEOVER_VERSION = 1 };
enum takeover_word { TAKEOVER_READY = 1, TAKEOVER_GO = 2, TAKEOVER_RUNNING = 3 };

/* For each step while the streams stand still: well inside what peers put up with. */
#define TAKEOVER_STEP_TIMEOUT_NS SECOND_NS

/* For the steps during which one of the two is serving. */
#define TAKEOVER_PATIENCE_NS (8 * SECOND_NS)

/* A driver that is serving stamps its heartbeat many times a second. */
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
_Static_assert(sizeof(struct passed_socket) == 16, "read by other releases");

struct socket_settings takeover_socket_settings(const struct config *config);

/* What the new driver gets. It owns the handles. */
struct legacy {
    struct hand_over_payload payload;
    struct socket_settings settings;
    int lock;
};

/* The old driver, as the new one sees it. A test can put one in the same process behind this. */
struct predecessor {
    /* Stops it. Fails with ECONNREFUSED, ENOENT or EPIPE if it is not there, or dies. */
    int (*stop)(void *context, struct legacy *legacy, struct error *err);

    /* Success means that it will never touch the directory again. */
    int (*ask_to_go)(void *context, struct error *err);

    /* Always the last call: the new driver is running, or has given up. */
    void (*finish)(void *context, bool is_running);
    void *context;
};

/* ---- Over the directory's Unix socket. ---- */

struct takeover_client {
    const char *directory;
    int connection;
    const struct cnc *cnc; /* If it is given, a driver whose heartbeat stops is not waited for. */
};

struct predecessor takeover_connect(struct takeover_client *client, const char *directory);

/* The old side: reads the greeting of a process that is allowed to take over. */
int takeover_greet(int connection, struct error *err);

/* Sends the offer, and says GO if the other side gets ready in time. */
int takeover_hand_over(int connection, const struct config *config,
                       const struct hand_over_payload *payload, int lock, struct error *err);
int takeover_await_running(int connection, struct error *err);
