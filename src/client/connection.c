#include "client/connection.h"

#include "client/failure.h"
#include "os/clock.h"
#include "os/thread.h"
#include "shm/system_counters.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define CONNECT_RETRY_NS (2 * MILLISECOND_NS)

struct queued_command {
    struct list_node node;
    int32_t type, length;
    uint8_t payload[];
};

static int check_heartbeat(const struct cnc *cnc, int64_t timeout_ms, struct error *err)
{
    int64_t heartbeat_ms = cnc_heartbeat_ms(cnc);
    if (heartbeat_ms == CNC_HEARTBEAT_CLOSED)
        return error_set(err, 0, "it has shut down");
    if (heartbeat_ms <= 0)
        return error_set(err, 0, "it has not finished starting");
    int64_t age_ms = os_epoch_ms() - heartbeat_ms;
    if (age_ms > timeout_ms)
        return error_set(err, 0, "its last sign of life was %" PRId64 " s ago", age_ms / 1000);
    return 0;
}

/* SKUA_ERROR_NO_DRIVER is worth another try; SKUA_ERROR_SYSTEM is not. */
static int try_open(struct connection *connection, const struct skua_client_options *options)
{
    struct error err;
    char path[OS_PATH_CAPACITY + sizeof CNC_FILE_NAME];
    snprintf(path, sizeof path, "%s/" CNC_FILE_NAME, options->directory);
    struct os_mapping *mapping = &connection->mapping;
    if (os_file_map(path, OS_READ_WRITE, mapping, &err) < 0) {
        if (err.os_errno != ENOENT && err.os_errno != ENODATA)
            return failure(SKUA_ERROR_SYSTEM, "%s", err.text);
        error_record(&err, ERROR_GENERIC, 0, "there is no " CNC_FILE_NAME);
    } else {
        int rc = cnc_attach(&connection->cnc, mapping->bytes, (int64_t)mapping->length, &err);
        if (rc == 0 && check_heartbeat(&connection->cnc, options->driver_timeout_ms, &err) == 0)
            return SKUA_OK;
        os_file_unmap(mapping);
        if (rc < 0)
            return failure(SKUA_ERROR_SYSTEM, "cannot use %s: %s", options->directory, err.text);
    }
    return failure(SKUA_ERROR_NO_DRIVER,
                   "no driver is running in %s: %s\n"
                   "start skuad, or set AERON_DIR to the directory of a running driver",
                   options->directory, err.text);
}

int connection_open(struct connection *connection, const struct skua_client_options *options)
{
    *connection = (struct connection){0};
    int64_t deadline_ns = os_monotonic_ns() + options->connect_timeout_ms * MILLISECOND_NS;
    int rc;
    while ((rc = try_open(connection, options)) == SKUA_ERROR_NO_DRIVER &&
           os_monotonic_ns() < deadline_ns) {
        if (!options->on_wait || options->on_wait(options->wait_context) <= 0)
            os_sleep_ns(CONNECT_RETRY_NS);
    }
    if (rc != SKUA_OK)
        return rc;
    connection->client_id = cnc_next_correlation_id(&connection->cnc);
    /* A failure here does no harm. A stock driver has no bell, and Skua polls for the work of any
     * client that has not registered with its own. */
    struct error ignored;
    if (bell_attach(&connection->bell, options->directory, &ignored) == 0)
        bell_register(&connection->bell, connection->client_id);
    return SKUA_OK;
}

void connection_close(struct connection *connection)
{
    for (struct queued_command *queued;
         (queued = LIST_POP(&connection->backlog, struct queued_command, node));)
        free(queued);
    bell_detach(&connection->bell);
    os_file_unmap(&connection->mapping);
}

int connection_send(struct connection *connection, struct command *command)
{
    command->client_id = connection->client_id;
    int64_t length = command_encode(command, NULL, 0);
    int32_t max_length = ring_max_payload_length(&connection->cnc.ring);
    if (length > max_length)
        return failure(SKUA_ERROR_USAGE,
                       "'%s' would be %" PRId64 " bytes long; the driver takes %d",
                       command_name((int32_t)command->type), length, max_length);
    struct queued_command *queued = malloc(sizeof *queued + (size_t)length);
    if (!queued)
        return failure_of_memory();
    queued->type = (int32_t)command->type;
    queued->length = (int32_t)length;
    command_encode(command, queued->payload, queued->length);
    list_append(&connection->backlog, &queued->node);
    connection_flush(connection);
    return SKUA_OK;
}

int connection_flush(struct connection *connection)
{
    int count = 0;
    struct queued_command *queued;
    while ((queued = LIST_FIRST_OF(&connection->backlog, struct queued_command, node)) &&
           ring_write(&connection->cnc.ring, queued->type, queued->payload, queued->length)) {
        list_pop(&connection->backlog);
        free(queued);
        count++;
    }
    if (count > 0)
        bell_ring(&connection->bell, BELL_COMMAND);
    return count;
}

bool connection_has_protocol_1(const struct connection *connection)
{
    const struct counters *counters = &connection->cnc.counters;
    int32_t id = SYSTEM_CONTROL_PROTOCOL_VERSION;
    return counters_is(counters, id, COUNTER_TYPE_SYSTEM, id) &&
           counter_get(counters_value(counters, id)) >= CONTROL_PROTOCOL_VERSION;
}

static int send_terminate(struct connection *connection, const void *token, size_t token_length)
{
    struct command command = {
        .type = COMMAND_TERMINATE_DRIVER,
        .correlation_id = cnc_next_correlation_id(&connection->cnc),
        .token = {token, (int32_t)min_size(token_length, INT32_MAX)},
    };
    int rc = connection_send(connection, &command);
    if (rc == SKUA_OK && connection->backlog.count > 0)
        return failure(SKUA_ERROR_BUSY, "the driver's command ring is full; try again");
    return rc;
}

int skua_terminate_driver(const char *directory, const void *token, size_t token_length)
{
    struct skua_client_options options;
    client_options_init(&options);
    options.connect_timeout_ms = 0;
    struct connection connection;
    int rc = skua_client_options_set_directory(&options, directory);
    if (rc < 0 || (rc = client_options_resolve(&options)) < 0 ||
        (rc = connection_open(&connection, &options)) < 0)
        return rc;
    rc = send_terminate(&connection, token, token_length);
    connection_close(&connection);
    return rc;
}
