/* request.h: one command of a client, with what it waits for.
 *
 * A handler that lacks something slow (an address, a log file, a socket that is still closing)
 * asks for it here and returns REQUEST_WAIT, having changed nothing. It is run again from the
 * start when that arrives. So no resource is ever half made, and the command itself is all that
 * the journal has to keep of one that waits.
 *
 * Threads: conductor only. */
#pragma once

#include "config/channel.h"
#include "driver/conductor/storage/log_file.h"
#include "shm/commands.h"

/* Handlers and their helpers return 0 on success, REQUEST_WAIT if they wait, or a negative value
 * with the error for the reply in `err`. */
#define REQUEST_WAIT 1

enum request_name { NAME_ENDPOINT, NAME_CONTROL, NAME_INTERFACE, NAME_COUNT };

struct request_lookup {
    struct request *request;
    struct name_lookup *pending;
    bool done;
    struct address address;
    struct error *failure;
};

struct request {
    struct durable durable;
    struct request_record record;
    char *payload;
    struct command command; /* Points into the payload. */
    /* The command's URI with a terminating NUL, once request_channel has succeeded. */
    char *uri;
    struct channel *channel; /* The parsed form of that URI, from the same moment. */

    struct conductor *conductor;
    struct request_lane *lane; /* NULL unless it has had to wait. */
    struct list_node node;
    struct request_lookup lookups[NAME_COUNT];
    struct log_file *log;
    struct error *log_failure;
    bool awaits_close;
    int64_t close_deadline_ns; /* 0 until it first meets a closing socket. */
};

/* Copies the command, because a client could change the ring between a check and a use. */
struct request *request_new(struct conductor *c, int32_t type, const void *payload, size_t length);

/* Fills in `command` from the payload, which has that length. */
int request_decode(struct request *request, size_t length, struct error *err);

/* Puts the request at the back of its client's lane, and in the journal. */
void request_enqueue(struct conductor *c, struct request *request, size_t length);

/* Sets the request's lane aside until what its handler has asked for arrives. */
void request_park(struct conductor *c, struct request *request);

/* Restores a command that was waiting in the previous process. */
void request_attach(struct conductor *c, const struct request_record *record, const char *payload,
                    size_t length);
void request_free(struct conductor *c, struct request *request);

/* ---- For handlers. ---- */

/* Returns the command's channel, or NULL if it is invalid, and sets `uri`. The URI is parsed only
 * once, however often the handler runs. */
const struct channel *request_channel(struct request *request, enum channel_side side,
                                      struct error *err);

/* Gives the address and port number of `at`. Returns REQUEST_WAIT while its name is being looked
 * up. */
int request_address(struct request *request, enum request_name which, const struct host_port *at,
                    struct address *address, struct error *err);

/* Has a worker create `log`, and returns REQUEST_WAIT until it is there. A handler that keeps the
 * file sets the field to NULL. */
int request_log(struct request *request, const struct log_file_params *params, struct error *err);

/* Call it when a socket could not be opened. Returns REQUEST_WAIT if a socket that is still closing
 * may be the cause, and otherwise a negative value. */
int request_await_close(struct request *request, struct error *err);
