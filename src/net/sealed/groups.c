#include "net/sealed/groups.h"

#include "net/sealed/associations.h"
#include "net/sealed/early.h"
#include "net/sealed/knocks.h"

enum { MOST_GROUP_KEYS = 65536 };

/* A stream moves to the heir of its key this long after the heir is made. */
#define NOTICE_NS SECOND_NS

/* A member keeps a key for this long after it has got the heir. The margin is for a sender that is
 * paused meanwhile. */
#define OVERLAP_NS (NOTICE_NS + 4 * SECOND_NS)

/* A key that is younger than this is granted from its first counter on, since the member may have
 * kept datagrams that came ahead of it (early.h). */
#define YOUNG_NS (NOTICE_NS + EARLY_HOLD_NS)

static const struct address *source_of(const struct group_key *group)
{
    return group->sender ? &group->source : NULL;
}

static struct map_key key_of_stream(struct stream_ids ids, const struct address *source)
{
    return sealed_source_key((uint64_t)map_pair(ids.session_id, ids.stream_id), source);
}

struct group_key *group_add(struct sealed_port *port, uint64_t key_id, struct stream_ids ids,
                            const struct peer_key *sender, const struct address *source)
{
    struct group_key *group = NEW(struct group_key);
    group->key_id = key_id;
    group->ids = ids;
    group->used_ns = group->born_ns = port->sealer->now_ns;
    group->renewal_ns = sealer_renewal_ns(port->sealer, key_id) - NOTICE_NS;
    group->expiry_ns = NEVER_NS;
    group->sender = sender;
    if (sender) {
        group->source = *source;
        shares_add(&port->group_shares, sender->peer->tag);
    }
    map_put(&port->groups, sealed_source_key(key_id, source), group);
    list_append(&port->group_list, &group->node);
    return group;
}

bool group_is_current(const struct sealed_port *port, const struct group_key *group)
{
    return map_get(&port->streams, key_of_stream(group->ids, source_of(group))) == group;
}

void group_make_current(struct sealed_port *port, struct group_key *group)
{
    map_put(&port->streams, key_of_stream(group->ids, source_of(group)), group);
}

void group_drop(struct sealed_port *port, struct group_key *group)
{
    if (group_is_current(port, group))
        map_remove(&port->streams, key_of_stream(group->ids, source_of(group)));
    map_remove(&port->groups, sealed_source_key(group->key_id, source_of(group)));
    list_remove(&port->group_list, &group->node);
    if (group->sender)
        shares_remove(&port->group_shares, group->sender->peer->tag);
    sealing_key_free(&group->sealing);
    opening_key_free(&group->opening);
    ARRAY_FREE(&group->holders);
    free(group);
}

/* ---- The sender. ---- */

/* Makes a random key for a stream. `elder` is the key that it will replace as heir, or NULL. */
static struct group_key *make(struct sealed_port *port, struct stream_ids ids,
                              const struct group_key *elder)
{
    struct sealed_secret secret;
    os_secret_random(&secret, sizeof secret);
    if (elder)
        secret.key_id = elder->key_id + 1;
    struct group_key *group = group_add(port, secret.key_id, ids, NULL, NULL);
    sealing_key_init(&group->sealing, &secret, port->sealer->params.epoch_datagrams);
    explicit_bzero(&secret, sizeof secret);
    return group;
}

struct sealing_key *group_sealing_key(struct sealed_port *port, struct stream_ids ids)
{
    struct group_key *group = map_get(&port->streams, key_of_stream(ids, NULL));
    if (UNLIKELY(!group || sealing_key_is_spent(&group->sealing))) {
        if (group)
            group_drop(port, group);
        group = make(port, ids, NULL);
        group_make_current(port, group);
    }
    group->used_ns = port->sealer->now_ns;
    return &group->sealing;
}

/* A prompt is as long as a datagram must be to draw a request, and holds no valid frame. */
static void send_prompt(struct sealed_port *port, struct group_key *heir)
{
    uint8_t filling[sizeof(struct sealed_greeting) - SEALED_OVERHEAD];
    uint8_t datagram[sizeof(struct sealed_greeting)];
    memset(filling, 0xFF, sizeof filling);
    sealing_key_seal(&heir->sealing, SEALED_GROUP, &(struct os_span){filling, sizeof filling}, 1,
                     datagram);
    sealed_port_emit(port, (struct sealed_route){&port->channel.group, NULL}, datagram,
                     sizeof datagram);
}

static void renew(struct sealed_port *port, struct group_key *group)
{
    struct group_key *heir = group_find(port, group->key_id + 1, NULL);
    if (!heir)
        heir = make(port, group->ids, group);
    /* The heir must last as long as this key does and no longer, since its id cannot be used twice.
     */
    heir->used_ns = group->used_ns;
    if (port->sealer->now_ns - heir->born_ns < NOTICE_NS) {
        send_prompt(port, heir);
        return;
    }
    group_make_current(port, heir);
    group_drop(port, group);
}

static void note_holder(struct group_key *group, const struct peer_key *key)
{
    ARRAY_EACH (const struct peer_key *, holder, &group->holders) {
        if (*holder == key)
            return;
    }
    ARRAY_PUSH(&group->holders, key);
}

void group_on_request(struct sealed_port *port, struct association *member,
                      const struct sealed_notice *request)
{
    struct group_key *group = group_find(port, request->key_id, NULL);
    struct sealed_notice answer = {.type = NOTICE_PONG};
    if (group && rights_allow(port, member->key->peer, &member->address, group->ids)) {
        bool is_young = port->sealer->now_ns - group->born_ns < YOUNG_NS;
        answer = (struct sealed_notice){.type = NOTICE_KEY_GRANT,
                                        .epoch = group->sealing.epoch,
                                        .counter = is_young ? 0 : group->sealing.counter,
                                        .key_id = group->key_id,
                                        .session_id = group->ids.session_id,
                                        .stream_id = group->ids.stream_id};
        memcpy(answer.secret, group->sealing.secret.bytes, sizeof answer.secret);
        note_holder(group, member->key);
    }
    association_tell(port, member, &answer);
    explicit_bzero(&answer, sizeof answer);
}

/* ---- A member. ---- */

void group_ask(struct sealed_port *port, struct sealed_route route, uint64_t key_id)
{
    struct sealer *sealer = port->sealer;
    struct remote *remote = remote_find(port, route.remote);
    struct association *association = remote ? remote->association : NULL;
    if (!association)
        knock_in_reply(port, route);
    /* A sender that has restarted knows nothing of our association, and so leaves us unanswered. */
    if (association && sealer->now_ns - association->patience_ns > association->asked_ns)
        knock_on_remote(port, remote, route.local);
    if (association && throttle_allows(port, THROTTLED_KEY_REQUEST,
                                       key_id + association->opening.next_secret.key_id))
        association_tell(port, association,
                         &(struct sealed_notice){.type = NOTICE_KEY_REQUEST, .key_id = key_id});
}

/* Whoever was revoked still has the stream's former key, so that key must not last. It is dropped
 * at once, unless one of the two is the other's heir. */
static void retire_older(struct sealed_port *port, struct group_key *granted)
{
    struct group_key *current =
        map_get(&port->streams, key_of_stream(granted->ids, &granted->source));
    int64_t expiry_ns = port->sealer->now_ns + OVERLAP_NS;
    if (current && current->key_id == granted->key_id + 1) {
        granted->expiry_ns = expiry_ns;
        return;
    }
    if (current && current->key_id + 1 == granted->key_id) {
        current->expiry_ns = expiry_ns;
    } else if (current) {
        struct group_key *elder = group_find(port, current->key_id - 1, &granted->source);
        if (elder && elder != granted)
            group_drop(port, elder);
        group_drop(port, current);
    }
    group_make_current(port, granted);
}

void group_on_grant(struct sealed_port *port, const struct association *sender,
                    const struct sealed_notice *grant)
{
    struct stream_ids ids = {grant->session_id, grant->stream_id};
    struct group_key *known = group_find(port, grant->key_id, &sender->address);
    /* A key that we hold is replaced only once we have fallen behind it. Any other grant would
     * empty its replay window. */
    bool is_stale = known && (known->sender->peer != sender->key->peer ||
                              grant->epoch <= known->opening.epoch + 1);
    if (is_stale || grant->counter >= EPOCH_DATAGRAMS ||
        !rights_allow(port, sender->key->peer, &sender->address, ids))
        return;
    if (known)
        group_drop(port, known);
    if (!shares_have_room(&port->group_shares, sender->key->peer->tag, MOST_GROUP_KEYS))
        return;
    struct sealed_secret secret = {.key_id = grant->key_id};
    memcpy(secret.bytes, grant->secret, sizeof secret.bytes);
    struct group_key *group = group_add(port, grant->key_id, ids, sender->key, &sender->address);
    opening_key_init(&group->opening, &secret, grant->epoch, grant->counter);
    explicit_bzero(&secret, sizeof secret);
    retire_older(port, group);
    early_release(port, &sender->address, grant->key_id);
}

/* ---- Both. ---- */

void groups_tend(struct sealed_port *port)
{
    int64_t now_ns = port->sealer->now_ns;
    LIST_EACH (struct group_key, group, &port->group_list, node) {
        if (now_ns - group->used_ns > IDLE_TIMEOUT_NS || now_ns >= group->expiry_ns)
            group_drop(port, group);
        else if (group->sender)
            opening_key_tend(&group->opening, now_ns);
        else if ((now_ns >= group->renewal_ns || sealing_key_is_worn(&group->sealing)) &&
                 group_is_current(port, group))
            renew(port, group);
    }
}
