/* skua pong: answers skua ping. */
#include "commands.h"
#include "common/interrupt.h"
#include "common/timing.h"
#include "echo.h"
#include "session.h"

#include <sched.h>
#include <stdio.h>

/* For this long after a ping, the loop does not sleep, since a sleep would be measured as part of
 * the next round trip. */
#define ALERT_SPAN_NS (2 * SECOND_NS)

static enum skua_action answer(void *publication, const void *data, size_t length,
                               const struct skua_header *header)
{
    (void)header;
    /* If the answer has no subscriber, the ping is dropped, and `skua ping` reports that. */
    return skua_publication_offer(publication, data, length) == SKUA_BACK_PRESSURED ? SKUA_ABORT
                                                                                    : SKUA_CONTINUE;
}

static enum status serve(struct tool_session *session, int32_t stream_id)
{
    char **channels = session->call->argv;
    struct skua_subscription *subscription;
    struct skua_publication *publication;
    int rc = skua_subscription_add(session->client, channels[0], stream_id, 0, &subscription);
    if (rc >= 0)
        rc = skua_publication_add(session->client, channels[1], stream_id + 1, SKUA_EXCLUSIVE,
                                  &publication);
    if (rc < 0)
        return session_fail(session, rc);
    printf("Answering pings on %s.\n", channels[0]);
    fflush(stdout);

    enum status status = STATUS_OK;
    while (status == STATUS_OK && !interrupt_has_come()) {
        int count = skua_subscription_controlled_poll(subscription, answer, publication, 64);
        if (count < 0)
            return session_fail(session, count);
        if (count > 0)
            session_idle(session, count);
        else if (timing_now_ns() - session->busy_ns > ALERT_SPAN_NS)
            session_await_message(session, subscription);
        sched_yield();
        status = session_check(session);
    }
    return status;
}

static enum status run(struct invocation *call)
{
    int64_t stream_id = ECHO_DEFAULT_STREAM_ID;
    const struct cli_option options[] = {echo_stream_option(&stream_id), {0}};
    cli_parse(call, options);
    struct tool_session session;
    enum status status = session_open(&session, call);
    if (status == STATUS_OK)
        status = serve(&session, (int32_t)stream_id);
    return session_close(&session, status);
}

const struct cli_command pong_command = {
    .name = "pong",
    .summary = "Answer skua ping",
    .operands = ECHO_OPERANDS,
    .min_operands = 2,
    .max_operands = 2,
    .description = "Sends each message from PING_CHANNEL back on PONG_CHANNEL, until it is\n"
                   "interrupted. Give skua ping the same two channels. It keeps a CPU busy\n"
                   "while pings come.",
    .example = "skua pong 'aeron:udp?endpoint=far:40123' 'aeron:udp?endpoint=near:40124'",
    .takes_dir = true,
    .run = run,
};
