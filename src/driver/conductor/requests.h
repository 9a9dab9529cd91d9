/* requests.h: takes commands from the ring, and keeps each client's in order while some wait.
 *
 * A handler that lacks something slow (an address, a log file, a port that is still closing) asks
 * for it and returns REQUEST_WAIT, having changed nothing. It is run again from the start when that
 * arrives. So no resource is ever half made, and a waiting command is all the state there is to
 * keep.
 *
 * Threads: conductor only. */
#pragma once

#include "config/channel.h"
#include "driver/conductor/log_file.h"
#include "shm/commands.h"

/* Handlers and their helpers return 0, this, or a negative value with the error for the reply. */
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
    char *uri;              /* The command's channel, terminated; after request_channel. */

    struct conductor *conductor;
    struct lane *lane; /* NULL unless it has had to wait. */
    struct list_node node;
    struct request_lookup lookups[NAME_COUNT];
    struct log_file *log;
    struct error *log_failure;
    bool awaits_close;
    int64_t close_deadline_ns; /* 0 until it first meets a closing socket. */
};

/* Runs commands that can go on, then new ones, committing each. */
int requests_do_work(struct conductor *c);
int64_t requests_next_deadline(const struct conductor *c);

/* Pads over the claim of a client that died while writing a command. */
void requests_tick(struct conductor *c);

/* Restores a waiting command. */
void request_attach(struct conductor *c, const struct request_record *record, const char *payload,
                    size_t length);
void request_free(struct conductor *c, struct request *request);

/* ---- For handlers. ---- */

/* Parses the command's channel, and sets `uri`. */
int request_channel(struct request *request, enum channel_side side, struct channel *channel,
                    struct error *err);

/* The address of `at`, with its port. */
int request_address(struct request *request, enum request_name which, const struct host_port *at,
                    struct address *address, struct error *err);

/* Has `log` created. A handler that keeps it sets the field to NULL. */
int request_log(struct request *request, const struct log_file_params *params, struct error *err);

/* For a failure to open a socket: waits if one that is closing may be the cause. */
int request_await_close(struct request *request, struct error *err);
void requests_socket_closed(struct conductor *c);
