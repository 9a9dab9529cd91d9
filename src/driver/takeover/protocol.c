#include "driver/takeover/protocol.h"

#include "base/text.h"
#include "driver/names/names.h"
#include "driver/runtime/directory.h"
#include "os/clock.h"
#include "os/local.h"
#include "os/poller.h"
#include "os/process.h"

#include <errno.h>
#include <inttypes.h>

#define MAX_SOCKETS (1 << 20)
#define LOOK_INTERVAL_NS (50 * MILLISECOND_NS)

struct socket_settings takeover_socket_settings(const struct config *config)
{
    struct socket_settings settings = {.udp_gro = config->udp_gro};
    if (names_need_socket(config))
        text_copy(settings.resolver_interface, sizeof settings.resolver_interface,
                  config->resolver_interface, strlen(config->resolver_interface));
    return settings;
}

static int say(int connection, enum takeover_word word, struct error *err)
{
    return os_local_send(connection, &(uint32_t){word}, sizeof(uint32_t), TAKEOVER_STEP_TIMEOUT_NS,
                         err);
}

static int expect(int connection, enum takeover_word word, int64_t timeout_ns, struct error *err)
{
    uint32_t heard;
    if (os_local_receive(connection, &heard, sizeof heard, timeout_ns, err) < 0)
        return -1;
    return heard == word
               ? 0
               : error_set(err, EPROTO, "the other driver said %u where %d was due", heard, word);
}

static int check_peer(int connection, struct error *err)
{
    struct os_peer peer;
    if (os_local_peer(connection, &peer, err) < 0)
        return -1;
    if (peer.uid != 0 && peer.uid != os_uid())
        return error_set(
            err, EPERM,
            "user %u may not take over a driver of user %u; only the same user or root may",
            peer.uid, os_uid());
    return 0;
}

/* ---- The old side. ---- */

int takeover_greet(int connection, struct error *err)
{
    struct takeover_greeting greeting;
    if (check_peer(connection, err) < 0 ||
        os_local_receive(connection, &greeting, sizeof greeting, TAKEOVER_STEP_TIMEOUT_NS, err) < 0)
        return -1;
    return greeting.magic == TAKEOVER_MAGIC
               ? 0
               : error_set(err, EPROTO, "the caller is not a Skua driver");
}

static int send_handles(int connection, const struct hand_over_payload *payload, int lock,
                        struct error *err)
{
    size_t count = payload->sockets.count;
    int *handles = memory_new((count + 1) * sizeof *handles);
    for (size_t i = 0; i < count; i++)
        handles[i] = payload->sockets.items[i].handle;
    handles[count] = lock;
    int rc = os_local_send_handles(connection, handles, count + 1, TAKEOVER_STEP_TIMEOUT_NS, err);
    free(handles);
    return rc;
}

int takeover_hand_over(int connection, const struct config *config,
                       const struct hand_over_payload *payload, int lock, struct error *err)
{
    const int64_t timeout_ns = TAKEOVER_STEP_TIMEOUT_NS;
    struct takeover_offer offer = {.magic = TAKEOVER_MAGIC,
                                   .version = TAKEOVER_VERSION,
                                   .journal_length = payload->journal.count,
                                   .socket_count = payload->sockets.count,
                                   .settings = takeover_socket_settings(config)};
    if (os_local_send(connection, &offer, sizeof offer, timeout_ns, err) < 0 ||
        os_local_send(connection, payload->journal.items, payload->journal.count, timeout_ns, err) <
            0 ||
        os_local_send(connection, payload->sockets.items,
                      payload->sockets.count * sizeof(struct passed_socket), timeout_ns, err) < 0 ||
        send_handles(connection, payload, lock, err) < 0 ||
        expect(connection, TAKEOVER_READY, timeout_ns, err) < 0)
        return -1;
    return say(connection, TAKEOVER_GO, err);
}

int takeover_await_running(int connection, struct error *err)
{
    return expect(connection, TAKEOVER_RUNNING, TAKEOVER_PATIENCE_NS, err);
}

/* ---- The new side. ---- */

static int refuse_silent(int64_t pid, struct error *err)
{
    return error_set(err, 0,
                     "the driver there (pid %" PRId64 ") is stopped or hung\n"
                     "If it was stopped, resume it: kill -CONT %" PRId64 ". Otherwise end it with "
                     "kill -KILL %" PRId64 ", and run this command again at once: that recovers "
                     "the clients that have not timed out.",
                     pid, pid, pid);
}

/* The old driver may take seconds to finish the work that it has begun, but its heartbeat goes on
 * meanwhile. */
static int await_answer(int connection, const struct cnc *cnc, struct error *err)
{
    int64_t start_ns = os_monotonic_ns(), heard_ns = start_ns;
    int64_t heartbeat_ms = cnc_heartbeat_ms(cnc);
    while (!os_wait(&connection, 1, LOOK_INTERVAL_NS)) {
        int64_t now_ns = os_monotonic_ns(), before_ms = heartbeat_ms;
        if ((heartbeat_ms = cnc_heartbeat_ms(cnc)) != before_ms)
            heard_ns = now_ns;
        if (now_ns - heard_ns > TAKEOVER_SILENCE_NS)
            return refuse_silent(cnc->header->pid, err);
        if (now_ns - start_ns > TAKEOVER_PATIENCE_NS)
            return error_set(err, ETIMEDOUT,
                             "the driver there serves its clients but does not "
                             "answer; see its output for the reason");
    }
    return 0;
}

static int receive_offer(int connection, const struct cnc *cnc, struct takeover_offer *offer,
                         struct error *err)
{
    struct takeover_greeting greeting = {TAKEOVER_MAGIC, TAKEOVER_VERSION};
    if (os_local_send(connection, &greeting, sizeof greeting, TAKEOVER_STEP_TIMEOUT_NS, err) < 0 ||
        await_answer(connection, cnc, err) < 0 ||
        os_local_receive(connection, offer, sizeof *offer, TAKEOVER_STEP_TIMEOUT_NS, err) < 0)
        return -1;
    if (offer->magic != TAKEOVER_MAGIC || offer->version > TAKEOVER_VERSION ||
        offer->journal_length > SAVED_STATE_MAX_LENGTH || offer->socket_count > MAX_SOCKETS)
        return error_set(err, EPROTO,
                         "the running driver hands over in a way that this release does not know; "
                         "use a newer skuad");
    offer->settings.resolver_interface[sizeof offer->settings.resolver_interface - 1] = '\0';
    return 0;
}

static int receive_handles(int connection, struct handed_over *handed, size_t count,
                           struct error *err)
{
    int *handles = memory_new((count + 1) * sizeof *handles);
    int rc =
        os_local_receive_handles(connection, handles, count + 1, TAKEOVER_STEP_TIMEOUT_NS, err);
    if (rc == 0) {
        for (size_t i = 0; i < count; i++)
            handed->payload.sockets.items[i].handle = handles[i];
        handed->payload.sockets.count = count;
        handed->lock = handles[count];
    }
    free(handles);
    return rc;
}

int predecessor_stop(struct predecessor *predecessor, const char *directory, const struct cnc *cnc,
                     struct handed_over *handed, struct error *err)
{
    struct hand_over_payload *payload = &handed->payload;
    struct takeover_offer offer;
    predecessor->connection =
        os_local_connect(directory_entry(directory, TAKEOVER_SOCKET_NAME).path, err);
    if (predecessor->connection < 0 || receive_offer(predecessor->connection, cnc, &offer, err) < 0)
        return -1;

    handed->settings = offer.settings;
    payload->journal.count = offer.journal_length;
    ARRAY_RESERVE(&payload->journal, offer.journal_length);
    ARRAY_RESERVE(&payload->sockets, offer.socket_count);
    if (os_local_receive(predecessor->connection, payload->journal.items, offer.journal_length,
                         TAKEOVER_STEP_TIMEOUT_NS, err) < 0 ||
        os_local_receive(predecessor->connection, payload->sockets.items,
                         offer.socket_count * sizeof(struct passed_socket),
                         TAKEOVER_STEP_TIMEOUT_NS, err) < 0)
        return -1;
    return receive_handles(predecessor->connection, handed, offer.socket_count, err);
}

int predecessor_ask_to_go(const struct predecessor *predecessor, struct error *err)
{
    if (say(predecessor->connection, TAKEOVER_READY, err) < 0)
        return -1;
    return expect(predecessor->connection, TAKEOVER_GO, TAKEOVER_PATIENCE_NS, err);
}

void predecessor_release(struct predecessor *predecessor, bool is_running)
{
    struct error ignored;
    if (is_running && predecessor->connection >= 0)
        say(predecessor->connection, TAKEOVER_RUNNING, &ignored);
    os_close(predecessor->connection);
    predecessor->connection = -1;
}
