/* estate.h: all that a new process needs of the one before it: the records, the logs mapped, and
 * the sockets if that one was alive to pass them. Gathering it writes nothing to the directory.
 *
 * Threads:   the one that opens the driver.
 * Ownership: owns whatever has not been taken from it. Zeroed memory is an empty estate. */
#pragma once

#include "driver/journal/saved_state.h"
#include "os/file.h"
#include "shm/cnc.h"

enum socket_role {
    SOCKET_SEND_DATA = 0,    /* `id` is the endpoint's, */
    SOCKET_SEND_CONTROL = 1, /* also here, for multicast. */
    SOCKET_TRANSPORT = 2,
    SOCKET_GOSSIP = 3,
};

struct passed_socket {
    int64_t id;
    int32_t role; /* enum socket_role */
    int32_t handle;
};

/* What a live driver hands over. */
struct bequest {
    struct bytes journal;
    ARRAY(struct passed_socket) sockets;
};

/* Frees the arrays, and closes no socket. */
void bequest_free(struct bequest *bequest);

struct estate {
    struct saved_state state;
    struct map logs;       /* struct os_mapping, by source id. */
    struct map sockets;    /* struct passed_socket, by role and id. */
    bool *counter_is_held; /* By counter id, after estate_check. */
};

/* Checks the state in itself and against cnc.dat. */
int estate_check(struct estate *estate, const struct cnc *cnc, struct error *err);

/* Maps each log that the state names and that is not mapped yet. A damaged one is no failure. */
int estate_map_logs(struct estate *estate, const char *directory, struct error *err);
struct os_mapping estate_take_log(struct estate *estate, int64_t id);

void estate_add_socket(struct estate *estate, struct passed_socket socket);
bool estate_has_socket(const struct estate *estate, enum socket_role role, int64_t id);

/* Returns the handle, or a negative value if there is none. */
int estate_take_socket(struct estate *estate, enum socket_role role, int64_t id);

void estate_free(struct estate *estate);
