/* inherited_state.h: all that a new process needs of the one before it: the records, the logs
 * mapped, and the sockets if that one was alive to pass them. Gathering it writes nothing to the
 * directory.
 *
 * Threads:   the one that opens the driver.
 * Ownership: owns whatever has not been taken from it. Zeroed memory holds nothing. */
#pragma once

#include "driver/takeover/journal/saved_state.h"
#include "os/file.h"
#include "shm/cnc.h"

enum socket_role {
    SOCKET_SEND_DATA = 0,    /* The socket's id is its endpoint's. */
    SOCKET_SEND_CONTROL = 1, /* The same id. Only a multicast endpoint has this second socket. */
    SOCKET_TRANSPORT = 2,
    SOCKET_GOSSIP = 3,
};

struct passed_socket {
    int64_t id;
    int32_t role; /* enum socket_role */
    int32_t handle;
};

/* What a live driver hands over. */
struct hand_over_payload {
    struct bytes journal;
    ARRAY(struct passed_socket) sockets;
    struct bytes session_keys; /* See net/sealed/keyring.h. */
};

/* Frees the arrays, wipes the keys, and closes no socket. */
void hand_over_payload_free(struct hand_over_payload *payload);

struct inherited_state {
    struct saved_state state;
    struct map logs;           /* struct os_mapping, by source id. */
    struct map sockets;        /* struct passed_socket, by role and id. */
    struct bytes session_keys; /* Empty unless a running driver that seals has passed them. */
    bool *counter_is_held;     /* Indexed by counter id: whether a record holds it. inherited_check
                                  fills it. */
};

/* Checks the state in itself and against cnc.dat. */
int inherited_check(struct inherited_state *inherited, const struct cnc *cnc, struct error *err);

/* Maps each log that the state names and that is not mapped yet. A log that is missing or truncated
 * is no failure: only its own stream will be closed. */
int inherited_map_logs(struct inherited_state *inherited, const char *directory, struct error *err);
struct os_mapping inherited_take_log(struct inherited_state *inherited, int64_t id);

void inherited_add_socket(struct inherited_state *inherited, struct passed_socket socket);
bool inherited_has_socket(const struct inherited_state *inherited, enum socket_role role,
                          int64_t id);

/* Returns the handle, or a negative value if there is none. */
int inherited_take_socket(struct inherited_state *inherited, enum socket_role role, int64_t id);

void inherited_free(struct inherited_state *inherited);
