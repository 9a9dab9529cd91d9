/* Asking the driver for a session id. */
#include "client/request.h"
#include "os/clock.h"

struct session_request {
    struct client_handle handle;
    int32_t session_id;
};

static int accept_session_id(struct client_handle *handle, const struct event *reply)
{
    ((struct session_request *)handle)->session_id = reply->session_id;
    return SKUA_OK;
}

static const struct handle_kind session_kind = {
    .size = sizeof(struct session_request),
    .accept = accept_session_id,
};

int skua_client_next_session_id(struct skua_client *client, int32_t stream_id, int32_t *session_id)
{
    /* An older driver cannot be asked, and a clash of random ids is unlikely. */
    if (!connection_has_protocol_1(&client->connection)) {
        *session_id = (int32_t)os_random_seed();
        return skua_client_status(client);
    }
    struct client_request request = {
        .command = {.type = COMMAND_NEXT_SESSION_ID, .stream_id = stream_id},
        .reply_type = EVENT_NEXT_SESSION_ID,
    };
    struct client_handle *handle;
    int rc = handle_new(client, &session_kind, "", 0, 0, &handle);
    if (rc < 0 || (rc = handle_request(handle, &request)) < 0)
        return rc;
    *session_id = ((struct session_request *)handle)->session_id;
    handle_close(handle);
    return SKUA_OK;
}
