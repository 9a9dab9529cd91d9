#include "session.h"

#include "common/interrupt.h"
#include "common/timing.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

/* Long enough for a driver that was started just before, on the same command line. */
#define CONNECT_TIMEOUT_MS 2000

#define ALERT_SPAN_NS (2 * MILLISECOND_NS)

/* Signals and time-outs are noticed between waits. */
#define LONGEST_WAIT_NS (50 * MILLISECOND_NS)

static void note_rejection(void *context, const struct skua_publication_error *error)
{
    struct tool_session *session = context;
    if (session->rejected)
        return;
    error_record(&session->rejection, ERROR_IMAGE_REJECTED, 0,
                 "the receiver at %s rejected the stream: %s", error->source, error->text);
    session->rejected = true;
}

/* Failures are not reported from here, since the call that meets one reports it. */
static void ignore_error(void *context, enum skua_result result, const char *text)
{
    (void)context, (void)result, (void)text;
}

enum status session_fail(const struct tool_session *session, int64_t result)
{
    struct error err;
    error_record(&err, ERROR_GENERIC, 0, "%s", skua_last_error());
    bool no_driver = result == SKUA_ERROR_NO_DRIVER || result == SKUA_ERROR_CLOSED;
    return cli_fail(session->call, no_driver ? STATUS_NO_DRIVER : STATUS_FAILED, &err);
}

enum status session_open(struct tool_session *session, const struct invocation *call)
{
    *session = (struct tool_session){.call = call};
    struct skua_client_options *options = skua_client_options_new();
    if (!options)
        abort();
    char name[32];
    snprintf(name, sizeof name, "skua-%s", call->command->name);
    if (!getenv("AERON_CLIENT_NAME"))
        skua_client_options_set_name(options, name);
    skua_client_options_set_connect_timeout_ms(options, CONNECT_TIMEOUT_MS);
    skua_client_options_on_error(options, ignore_error, NULL);
    skua_client_options_on_publication_error(options, note_rejection, session);
    int rc = skua_client_options_set_directory(options, call->dir);
    if (rc == 0)
        rc = skua_connect_with(options, &session->client);
    skua_client_options_free(options);
    if (rc < 0)
        return session_fail(session, rc);
    session->busy_ns = timing_now_ns();
    interrupt_catch_signals();
    return STATUS_OK;
}

enum status session_close(struct tool_session *session, enum status status)
{
    skua_client_close(session->client);
    session->client = NULL;
    return status;
}

enum status session_check(const struct tool_session *session)
{
    if (session->rejected)
        return cli_fail(session->call, STATUS_FAILED, &session->rejection);
    int rc = skua_client_status(session->client);
    return rc < 0 ? session_fail(session, rc) : STATUS_OK;
}

int64_t session_idle(struct tool_session *session, int64_t work_count)
{
    int64_t now_ns = timing_now_ns();
    if (work_count > 0) {
        session->busy_ns = now_ns;
        return 0;
    }
    if (now_ns - session->busy_ns < ALERT_SPAN_NS)
        sched_yield();
    else
        timing_sleep(MILLISECOND_NS);
    return now_ns - session->busy_ns;
}

int64_t session_await_message(struct tool_session *session, struct skua_subscription *subscription)
{
    int64_t idle_ns = timing_now_ns() - session->busy_ns;
    skua_subscription_wait(subscription, LONGEST_WAIT_NS);
    return idle_ns;
}

int32_t session_stream_id(const struct invocation *call, const char *text)
{
    return (int32_t)cli_number(call, "STREAM_ID", text, INT32_MIN, INT32_MAX);
}
