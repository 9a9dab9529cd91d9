#include "net/sealed/groups.h"

#include "net/sealed/associations.h"
#include "net/sealed/knocks.h"

enum { MOST_GROUP_KEYS = 32768 };

static struct map_key key_of(uint64_t key_id, const struct address *source)
{
    return map_key((int64_t)key_id, source ? map_key_of_bytes(source, sizeof *source).a : 0);
}

struct group_key *group_find(const struct sealed_port *port, uint64_t key_id,
                             const struct address *source)
{
    return map_get(&port->groups, key_of(key_id, source));
}

static struct group_key *add(struct sealed_port *port, uint64_t key_id,
                             const struct address *source, struct stream_ids ids)
{
    struct group_key *group = NEW(struct group_key);
    group->key_id = key_id;
    group->ids = ids;
    group->used_ns = port->sealer->now_ns;
    group->key = key_of(key_id, source);
    map_put(&port->groups, group->key, group);
    list_append(&port->group_list, &group->node);
    return group;
}

static void drop(struct sealed_port *port, struct group_key *group)
{
    map_remove(&port->groups, group->key);
    map_remove(&port->groups, stream_key(group->ids));
    list_remove(&port->group_list, &group->node);
    sealing_key_free(&group->sealing);
    opening_key_free(&group->opening);
    free(group);
}

void groups_expire(struct sealed_port *port, int64_t oldest_ns)
{
    LIST_EACH (struct group_key, group, &port->group_list, node) {
        if (group->used_ns < oldest_ns)
            drop(port, group);
    }
}

/* ---- The sender. ---- */

struct sealing_key *group_sealing_key(struct sealed_port *port, struct stream_ids ids)
{
    struct sealer *sealer = port->sealer;
    struct group_key *group = map_get(&port->groups, stream_key(ids));
    if (UNLIKELY(!group || sealing_key_is_worn(&group->sealing))) {
        if (group)
            drop(port, group);
        struct sealed_secret secret;
        os_secret_random(&secret, sizeof secret);
        group = add(port, secret.key_id, NULL, ids);
        map_put(&port->groups, stream_key(ids), group);
        sealing_key_init(&group->sealing, &secret, sealer->params.epoch_datagrams);
        explicit_bzero(&secret, sizeof secret);
    }
    group->used_ns = sealer->now_ns;
    return &group->sealing;
}

void group_on_request(struct sealed_port *port, struct association *member,
                      const struct sealed_notice *request)
{
    const struct group_key *group = group_find(port, request->key_id, NULL);
    struct sealed_notice answer = {.type = NOTICE_PONG};
    if (group && rights_allow(port, member->peer, &member->address, group->ids)) {
        answer = (struct sealed_notice){.type = NOTICE_KEY_GRANT,
                                        .epoch = group->sealing.epoch,
                                        .counter = group->sealing.counter,
                                        .key_id = group->key_id,
                                        .session_id = group->ids.session_id,
                                        .stream_id = group->ids.stream_id};
        memcpy(answer.secret, group->sealing.secret.bytes, sizeof answer.secret);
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
    if (association &&
        throttle_allows(&sealer->request_throttle, key_id + association->opening.next_secret.key_id,
                        sealer->now_ns))
        association_tell(port, association,
                         &(struct sealed_notice){.type = NOTICE_KEY_REQUEST, .key_id = key_id});
}

void group_on_grant(struct sealed_port *port, const struct association *sender,
                    const struct sealed_notice *grant)
{
    struct stream_ids ids = {grant->session_id, grant->stream_id};
    struct group_key *known = group_find(port, grant->key_id, &sender->address);
    /* A key that we hold is replaced only once we have fallen behind it. Any other grant would
     * empty its replay window. */
    bool is_stale =
        known && (known->peer != sender->peer || grant->epoch <= known->opening.epoch + 1);
    if (is_stale || grant->counter >= EPOCH_DATAGRAMS ||
        !rights_allow(port, sender->peer, &sender->address, ids))
        return;
    if (known)
        drop(port, known);
    if (port->group_list.count >= MOST_GROUP_KEYS)
        return;
    struct sealed_secret secret = {.key_id = grant->key_id};
    memcpy(secret.bytes, grant->secret, sizeof secret.bytes);
    struct group_key *group = add(port, grant->key_id, &sender->address, ids);
    group->peer = sender->peer;
    group->source = sender->address;
    opening_key_init(&group->opening, &secret, grant->epoch, grant->counter);
    explicit_bzero(&secret, sizeof secret);
}
