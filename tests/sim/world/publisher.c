/* Offers messages in every way that the client has, writes each into the ledger, and checks first
 * that the log is fit to be written there. */
#include "world/world.h"

int publisher_add(struct actor *actor)
{
    unsigned flags = SKUA_NO_WAIT | (actor->exclusive ? SKUA_EXCLUSIVE : 0U);
    const char *channel = actor->channel;
    if (actor->correlate) {
        int64_t id = strstr(channel, "=response")
                         ? skua_image_id(actor->correlate->views[0].image)
                         : skua_subscription_registration_id(actor->correlate->subscription);
        channel = phrase("%s|response-correlation-id=%ld", channel, id);
    }
    return skua_publication_add(actor->client, channel, actor->flow->stream_id, flags,
                                &actor->publication);
}

int publisher_ready(struct actor *actor)
{
    int rc = skua_publication_ready(actor->publication);
    if (rc != 1 || actor->session)
        return rc;
    actor->session = session_of(actor->flow, skua_publication_session_id(actor->publication));

    /* A shared log is named after whoever added it first, as is its limit's counter. */
    struct counter_info info;
    const struct counters *counters = actor_counters(actor);
    actor->probe.file = NULL;
    for (int32_t id = SYSTEM_COUNTER_COUNT; counters && counters_next(counters, id, &info);
         id = info.id + 1) {
        if (info.type_id == COUNTER_TYPE_PUBLISHER_LIMIT &&
            info.key.stream.session_id == actor->session->id &&
            info.key.stream.stream_id == actor->flow->stream_id)
            log_probe_open(&actor->probe, actor->node, "publications", info.registration_id);
    }
    return rc;
}

void publisher_check_connected(const struct actor *actor,
                               const struct skua_publication *publication, bool *was_connected)
{
    bool is_connected = skua_publication_is_connected(publication);
    if (*was_connected && !is_connected && actor->flow->stays_connected)
        machine_fail("finds stream %d NOT_CONNECTED, though its readers never left",
                     skua_publication_stream_id(publication));
    *was_connected = is_connected;
}

/* The bytes of a term that a message takes. */
static int32_t framed_length(const struct actor *actor, int32_t length)
{
    int32_t most = (int32_t)skua_publication_max_claim_length(actor->publication);
    int32_t rest = length % most;
    return length / most * (most + FRAME_HEADER_LENGTH) +
           (rest > 0 || length == 0 ? frame_align(rest + FRAME_HEADER_LENGTH) : 0);
}

static void check_writable(const struct log_probe *probe, int64_t position, int32_t length)
{
    const uint8_t *bytes = log_at(&probe->log, position);
    if (bytes[0] != 0 || memcmp(bytes, bytes + 1, (size_t)length - 1) != 0)
        machine_fail("may write %d bytes at %ld, which are not clean", length, position);
    if (!file_can_be_touched(probe->file, bytes - probe->log.terms, length))
        machine_fail("may write %d bytes at %ld, which have no storage", length, position);
}

static void check_next_write(const struct actor *actor, int32_t length)
{
    const struct log_probe *probe = &actor->probe;
    int64_t position = skua_publication_position(actor->publication);
    int64_t limit = skua_publication_limit(actor->publication);
    if (!probe->file || position >= limit)
        return;
    int32_t room = probe->log.term_length - log_term_offset(&probe->log, position);
    if (length > room) {
        check_writable(probe, position, FRAME_HEADER_LENGTH);
        position += room;
        if (position >= limit)
            return;
    }
    check_writable(probe, position, length);
    /* Readers look at the length word that follows. */
    check_writable(probe, position + length, sizeof(int32_t));
}

/* NULL if the offer or claim was turned down. */
static struct message *record(struct actor *actor, int64_t end_position, int32_t length,
                              enum message_state state)
{
    struct session *session = actor->session;
    if (end_position == SKUA_NOT_CONNECTED || end_position == SKUA_BACK_PRESSURED ||
        end_position == SKUA_ERROR_CLOSED)
        return NULL;
    if (end_position < 0)
        machine_fail("cannot offer: %s", skua_last_error());
    int64_t start_position = end_position - framed_length(actor, length);
    if (session->count > 0 && start_position < session->messages[session->count - 1].end_position)
        machine_fail("was given %ld, within an earlier message", start_position);

    NOTE("%s #%d of session %d: %ld to %ld", state == MESSAGE_CLAIMED ? "claims" : "offers",
         session->count, session->id, start_position, end_position);
    struct message *message = &session->messages[session->count++];
    *message = (struct message){start_position, end_position, machine.now_ns, length, state};
    return message;
}

static struct message *claim(struct actor *actor, int32_t length, void **data)
{
    check_next_write(actor, framed_length(actor, length));
    int64_t end_position = skua_publication_claim(actor->publication, (size_t)length, data);
    return record(actor, end_position, length, MESSAGE_CLAIMED);
}

static bool publish_by_claim(struct actor *actor, int32_t length)
{
    const uint8_t *payload = session_payload(actor->session, actor->session->count);
    void *data;
    struct message *message = claim(actor, length, &data);
    if (!message)
        return false;
    memcpy(data, payload, (size_t)length);
    /* A claim that outlasts its client's time-out is padded over, and may then not be committed. */
    if (!world.clients_may_time_out && chance(0.2)) {
        node_stir(actor->node);
        task_sleep(machine.now_ns + between(0, MS));
    }
    message->state = chance(0.1) ? MESSAGE_VOID : MESSAGE_COMMITTED;
    (message->state == MESSAGE_VOID ? skua_publication_abort
                                    : skua_publication_commit)(actor->publication, data);
    return true;
}

static bool publish(struct actor *actor, int32_t length)
{
    if (!actor->steady && (size_t)length <= skua_publication_max_claim_length(actor->publication) &&
        chance(0.2))
        return publish_by_claim(actor, length);

    check_next_write(actor, framed_length(actor, length));
    uint8_t *payload = (uint8_t *)session_payload(actor->session, actor->session->count);
    size_t cut = (size_t)between(0, length);
    struct iovec parts[] = {{payload, cut}, {payload + cut, (size_t)length - cut}};
    int64_t end_position =
        chance(0.2) ? skua_publication_offerv(actor->publication, parts, 2)
                    : skua_publication_offer(actor->publication, payload, (size_t)length);
    return record(actor, end_position, length, MESSAGE_COMMITTED) != NULL;
}

bool publisher_step(struct actor *actor)
{
    int64_t before = skua_publication_position(actor->publication);
    int64_t burst = actor->steady ? actor->burst : between(1, actor->burst);
    for (; burst > 0 && actor->quota > 0 && actor->session->count < MAX_MESSAGES - 2; burst--) {
        if (!publish(actor, (int32_t)between(actor->min_length, actor->max_length)))
            break;
        actor->quota--;
    }
    return skua_publication_position(actor->publication) != before;
}

void publisher_depart(struct actor *actor)
{
    void *data;
    if (actor->departure == DEPART_REVOKE && actor->exclusive) {
        NOTE("revokes");
        actor->session->revoked = true;
        if (skua_publication_revoke(actor->publication) >= 0)
            actor->publication = NULL;
    } else if (actor->departure == DEPART_DIE_IN_CLAIM) {
        if (skua_client_work(actor->client) == 0 && claim(actor, 20, &data))
            memset(data, 0x55, 10);
    } else if (actor->departure == DEPART_DIE_BEFORE_HEADER) {
        if (skua_client_work(actor->client) == 0 && claim(actor, 20, &data))
            memset((uint8_t *)data - FRAME_HEADER_LENGTH, 0, FRAME_HEADER_LENGTH);
    }
}
