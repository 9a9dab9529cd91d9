#include "driver/takeover/protocol.h"

#include "base/text.h"
#include "driver/names/names.h"
#include "driver/runtime/directory.h"
#include "os/clock.h"
#include "os/crypto.h"
#include "os/local.h"
#include "os/poller.h"
#include "os/process.h"

#include <errno.h>
#include <inttypes.h>

#define MAX_SOCKETS (1 << 20)
#define MAX_KEYS_LENGTH (UINT64_C(1) << 31)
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

/* Whether that user could read this process's key file anyway. */
static bool is_trusted_user(uint32_t uid)
{
    return uid == 0 || uid == os_uid();
}

/* ---- The old side. ---- */

static int check_caller(int connection, struct error *err)
{
    struct os_peer peer;
    if (os_local_peer(connection, &peer, err) < 0)
        return -1;
    if (!is_trusted_user(peer.uid))
        return error_set(
            err, EPERM,
            "user %u may not take over a driver of user %u; only the same user or root may",
            peer.uid, os_uid());
    return 0;
}

int takeover_greet(int connection, enum takeover_version *version, struct error *err)
{
    struct takeover_greeting greeting;
    if (check_caller(connection, err) < 0 ||
        os_local_receive(connection, &greeting, sizeof greeting, TAKEOVER_STEP_TIMEOUT_NS, err) < 0)
        return -1;
    *version = greeting.version >= TAKEOVER_WITH_KEYS ? TAKEOVER_WITH_KEYS : TAKEOVER_WITHOUT_KEYS;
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

static int send_keys(int connection, const struct bytes *keys, struct error *err)
{
    uint64_t length = keys->count;
    if (os_local_send(connection, &length, sizeof length, TAKEOVER_STEP_TIMEOUT_NS, err) < 0)
        return -1;
    return os_local_send(connection, keys->items, keys->count, TAKEOVER_STEP_TIMEOUT_NS, err);
}

int takeover_hand_over(int connection, enum takeover_version version, const struct config *config,
                       const struct hand_over_payload *payload, int lock, struct error *err)
{
    const int64_t timeout_ns = TAKEOVER_STEP_TIMEOUT_NS;
    struct takeover_offer offer = {.magic = TAKEOVER_MAGIC,
                                   .version = version,
                                   .journal_length = payload->journal.count,
                                   .socket_count = payload->sockets.count,
                                   .settings = takeover_socket_settings(config)};
    if (os_local_send(connection, &offer, sizeof offer, timeout_ns, err) < 0 ||
        os_local_send(connection, payload->journal.items, payload->journal.count, timeout_ns, err) <
            0 ||
        os_local_send(connection, payload->sockets.items,
                      payload->sockets.count * sizeof(struct passed_socket), timeout_ns, err) < 0 ||
        send_handles(connection, payload, lock, err) < 0 ||
        (version >= TAKEOVER_WITH_KEYS && send_keys(connection, &payload->session_keys, err) < 0) ||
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

/* Whoever listens on the socket could plant session keys of his own choosing. So only root takes
 * over from another user, and it then asks for no keys. */
static int choose_version(const struct predecessor *predecessor, enum takeover_version *version,
                          struct error *err)
{
    struct os_peer peer;
    if (os_local_peer(predecessor->connection, &peer, err) < 0)
        return -1;
    if (!is_trusted_user(peer.uid) && os_uid() != 0)
        return error_set(err, EPERM,
                         "the driver there runs as user %u, and this one as user %u; run it as "
                         "that user or as root",
                         peer.uid, os_uid());
    *version = predecessor->wants_keys && is_trusted_user(peer.uid) ? TAKEOVER_WITH_KEYS
                                                                    : TAKEOVER_WITHOUT_KEYS;
    return 0;
}

static int receive_offer(int connection, enum takeover_version version, const struct cnc *cnc,
                         struct takeover_offer *offer, struct error *err)
{
    struct takeover_greeting greeting = {TAKEOVER_MAGIC, version};
    if (os_local_send(connection, &greeting, sizeof greeting, TAKEOVER_STEP_TIMEOUT_NS, err) < 0 ||
        await_answer(connection, cnc, err) < 0 ||
        os_local_receive(connection, offer, sizeof *offer, TAKEOVER_STEP_TIMEOUT_NS, err) < 0)
        return -1;
    if (offer->magic != TAKEOVER_MAGIC || offer->version > greeting.version ||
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

static int receive_keys(int connection, struct bytes *keys, struct error *err)
{
    uint64_t length;
    if (os_local_receive(connection, &length, sizeof length, TAKEOVER_STEP_TIMEOUT_NS, err) < 0)
        return -1;
    if (length > MAX_KEYS_LENGTH)
        return error_set(err, EPROTO, "the running driver hands over too many session keys");
    os_forbid_core_dumps();
    ARRAY_RESERVE(keys, length);
    keys->count = length;
    return os_local_receive(connection, keys->items, length, TAKEOVER_STEP_TIMEOUT_NS, err);
}

int predecessor_stop(struct predecessor *predecessor, const char *directory, const struct cnc *cnc,
                     struct handed_over *handed, struct error *err)
{
    struct hand_over_payload *payload = &handed->payload;
    struct takeover_offer offer;
    enum takeover_version version;
    predecessor->connection =
        os_local_connect(directory_entry(directory, TAKEOVER_SOCKET_NAME).path, err);
    if (predecessor->connection < 0 || choose_version(predecessor, &version, err) < 0 ||
        receive_offer(predecessor->connection, version, cnc, &offer, err) < 0)
        return -1;

    handed->settings = offer.settings;
    payload->journal.count = offer.journal_length;
    ARRAY_RESERVE(&payload->journal, offer.journal_length);
    ARRAY_RESERVE(&payload->sockets, offer.socket_count);
    if (os_local_receive(predecessor->connection, payload->journal.items, offer.journal_length,
                         TAKEOVER_STEP_TIMEOUT_NS, err) < 0 ||
        os_local_receive(predecessor->connection, payload->sockets.items,
                         offer.socket_count * sizeof(struct passed_socket),
                         TAKEOVER_STEP_TIMEOUT_NS, err) < 0 ||
        receive_handles(predecessor->connection, handed, offer.socket_count, err) < 0)
        return -1;
    return offer.version >= TAKEOVER_WITH_KEYS
               ? receive_keys(predecessor->connection, &payload->session_keys, err)
               : 0;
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
