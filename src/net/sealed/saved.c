#include "net/sealed/saved.h"

#include "net/sealed/associations.h"
#include "net/sealed/groups.h"

/* The records that follow a struct saved_port. */
struct saved_records {
    struct saved_association *associations;
    struct saved_sending_group *sending_groups;
    struct saved_holder *holders;
    struct saved_member_group *member_groups;
    struct saved_claim *claims;
};

static struct saved_records records_of(const struct saved_port *saved)
{
    struct saved_records records = {.associations = (void *)(saved + 1)};
    records.sending_groups = (void *)(records.associations + saved->association_count);
    records.holders = (void *)(records.sending_groups + saved->sending_group_count);
    records.member_groups = (void *)(records.holders + saved->holder_count);
    records.claims = (void *)(records.member_groups + saved->member_group_count);
    return records;
}

uint64_t saved_port_length(const struct saved_port *saved)
{
    return sizeof *saved + (uint64_t)saved->association_count * sizeof(struct saved_association) +
           (uint64_t)saved->sending_group_count * sizeof(struct saved_sending_group) +
           (uint64_t)saved->holder_count * sizeof(struct saved_holder) +
           (uint64_t)saved->member_group_count * sizeof(struct saved_member_group) +
           (uint64_t)saved->claim_count * sizeof(struct saved_claim);
}

/* ---- Saving. ---- */

/* The sender reserves its response streams again by itself. */
static bool is_worth_saving(const struct claim *claim)
{
    return claim->reserved_tag == 0;
}

struct saved_port saved_port_of(const struct sealed_port *port)
{
    struct saved_port saved = {.socket_id = port->channel.socket_id,
                               .role = (uint16_t)port->channel.role,
                               .bound_port_number = port->bound_port_number,
                               .association_count = (uint32_t)port->association_list.count,
                               .own = port->sealer->params.security->fingerprint};
    LIST_EACH (struct group_key, group, &port->group_list, node) {
        saved.sending_group_count += !group->sender;
        saved.member_group_count += group->sender != NULL;
        saved.holder_count += (uint32_t)group->holders.count;
    }
    LIST_EACH (struct claim, claim, &port->claim_list, node)
        saved.claim_count += is_worth_saving(claim);
    return saved;
}

static int64_t relative(const struct sealed_port *port, int64_t time_ns)
{
    return time_ns == NEVER_NS ? NEVER_NS : time_ns - port->sealer->now_ns;
}

static void save_association(const struct sealed_port *port, const struct association *association,
                             struct saved_association *saved)
{
    const struct remote *remote = remote_find(port, &association->address);
    *saved = (struct saved_association){.peer = association->key->fingerprint,
                                        .address = association->address,
                                        .local = association->local,
                                        .heard_ns = relative(port, association->heard_ns),
                                        .used_ns = relative(port, association->used_ns),
                                        .renewal_ns = relative(port, association->renewal_ns),
                                        .expiry_ns = relative(port, association->expiry_ns),
                                        .patience_ns = association->patience_ns,
                                        .is_confirmed = association->is_confirmed,
                                        .is_current = remote && remote->association == association};
    sealing_key_save(&association->sealing, &saved->sealing);
    opening_key_save(&association->opening, &saved->opening);
}

static void save_sending_group(const struct sealed_port *port, const struct group_key *group,
                               struct saved_sending_group *saved)
{
    *saved = (struct saved_sending_group){.ids = group->ids,
                                          .born_ns = relative(port, group->born_ns),
                                          .renewal_ns = relative(port, group->renewal_ns),
                                          .is_current = group_is_current(port, group)};
    sealing_key_save(&group->sealing, &saved->sealing);
}

static void save_member_group(const struct sealed_port *port, const struct group_key *group,
                              struct saved_member_group *saved)
{
    *saved = (struct saved_member_group){.sender = group->sender->fingerprint,
                                         .source = group->source,
                                         .ids = group->ids,
                                         .expiry_ns = relative(port, group->expiry_ns),
                                         .is_current = group_is_current(port, group)};
    opening_key_save(&group->opening, &saved->opening);
}

void saved_port_write(const struct sealed_port *port, struct saved_port *saved)
{
    struct saved_records next = records_of(saved);
    LIST_EACH (struct association, association, &port->association_list, node)
        save_association(port, association, next.associations++);
    LIST_EACH (struct group_key, group, &port->group_list, node) {
        if (group->sender)
            save_member_group(port, group, next.member_groups++);
        else
            save_sending_group(port, group, next.sending_groups++);
        ARRAY_EACH (const struct peer_key *, holder, &group->holders)
            *next.holders++ = (struct saved_holder){group->key_id, (*holder)->fingerprint};
    }
    LIST_EACH (struct claim, claim, &port->claim_list, node) {
        if (is_worth_saving(claim))
            *next.claims++ =
                (struct saved_claim){claim->key, claim->peer ? claim->peer->tag : 0, claim->source};
    }
}

/* ---- Restoring. The pause counts against no timer. ---- */

static int64_t absolute(const struct sealed_port *port, int64_t time_ns)
{
    return saturating_add(port->sealer->now_ns, max_i64(time_ns, -IDLE_TIMEOUT_NS));
}

static void restore_association(struct sealed_port *port, const struct saved_association *saved,
                                bool has_new_identity)
{
    const struct peer_key *key = association_trusted_key(port, &saved->peer, &saved->address);
    struct association *association =
        key ? association_add(port, key, (struct sealed_route){&saved->address, &saved->local},
                              saved->opening.next_secret.key_id)
            : NULL;
    if (!association)
        return;
    sealing_key_restore(&association->sealing, &saved->sealing,
                        port->sealer->params.epoch_datagrams);
    opening_key_restore(&association->opening, &saved->opening);
    association->is_confirmed = saved->is_confirmed;
    association->heard_ns = absolute(port, saved->heard_ns);
    association->used_ns = absolute(port, saved->used_ns);
    association->renewal_ns = absolute(port, saved->renewal_ns);
    association->expiry_ns = absolute(port, saved->expiry_ns);
    association->patience_ns = clamp_i64(saved->patience_ns, 0, IDLE_TIMEOUT_NS);
    /* The peer knows this association by our former key. It carries the streams only until the
     * present key has been proved. */
    if (has_new_identity) {
        association->renewal_ns = port->sealer->now_ns;
        association->expiry_ns =
            min_i64(association->expiry_ns, port->sealer->now_ns + IDLE_TIMEOUT_NS);
    }
    if (saved->is_current)
        remote_find_or_add(port, &saved->address)->association = association;
}

static void restore_sending_group(struct sealed_port *port, const struct saved_sending_group *saved)
{
    if (group_find(port, saved->sealing.secret.key_id, NULL))
        return;
    struct group_key *group = group_add(port, saved->sealing.secret.key_id, saved->ids, NULL, NULL);
    sealing_key_restore(&group->sealing, &saved->sealing, port->sealer->params.epoch_datagrams);
    group->born_ns = absolute(port, saved->born_ns);
    group->renewal_ns = absolute(port, saved->renewal_ns);
    if (saved->is_current)
        group_make_current(port, group);
}

/* If the holder has lost its right, the key goes, and with it the key's heir or elder. The stream
 * then gets a random one. */
static void restore_holder(struct sealed_port *port, const struct saved_holder *saved)
{
    struct group_key *group = group_find(port, saved->key_id, NULL);
    const struct peer_key *key = sealed_port_listed_key(port, &saved->peer);
    if (!group)
        return;
    if (key && rights_are_listed(port, key->peer, &port->channel.group, group->ids)) {
        ARRAY_PUSH(&group->holders, key);
        return;
    }
    struct group_key *kin = group_find(
        port, group_is_current(port, group) ? saved->key_id + 1 : saved->key_id - 1, NULL);
    if (kin)
        group_drop(port, kin);
    group_drop(port, group);
}

static void restore_member_group(struct sealed_port *port, const struct saved_member_group *saved)
{
    uint64_t key_id = saved->opening.next_secret.key_id;
    const struct peer_key *key = association_trusted_key(port, &saved->sender, &saved->source);
    if (!key || !rights_are_listed(port, key->peer, &saved->source, saved->ids) ||
        group_find(port, key_id, &saved->source))
        return;
    struct group_key *group = group_add(port, key_id, saved->ids, key, &saved->source);
    opening_key_restore(&group->opening, &saved->opening);
    group->expiry_ns = absolute(port, saved->expiry_ns);
    if (saved->is_current)
        group_make_current(port, group);
}

/* A claim passes only with the association of its peer, so that one who has been revoked or renamed
 * keeps nobody else out. */
static void restore_claim(struct sealed_port *port, const struct saved_claim *saved)
{
    const struct remote *remote = remote_find(port, &saved->source);
    const struct trusted_peer *peer =
        remote && remote->association ? remote->association->key->peer : NULL;
    if (saved->peer_tag == 0)
        claims_restore(port, saved->key, NULL, &saved->source);
    else if (peer && peer->tag == saved->peer_tag)
        claims_restore(port, saved->key, peer, &saved->source);
}

void saved_port_restore(struct sealed_port *port, const struct saved_port *saved)
{
    const struct saved_records records = records_of(saved);
    bool has_new_identity =
        memcmp(&saved->own, &port->sealer->params.security->fingerprint, sizeof saved->own) != 0;
    /* Members tie a group's key to the host key under which they got it, and will drop it when that
     * host key is revoked. So a sender with a new one starts afresh, as after a crash. */
    if (has_new_identity && port->channel.role == CHANNEL_SENDER && sealed_port_is_multicast(port))
        return;
    port->bound_port_number = saved->bound_port_number;
    for (uint32_t i = 0; i < saved->association_count; i++)
        restore_association(port, &records.associations[i], has_new_identity);
    for (uint32_t i = 0; i < saved->sending_group_count; i++)
        restore_sending_group(port, &records.sending_groups[i]);
    for (uint32_t i = 0; i < saved->holder_count; i++)
        restore_holder(port, &records.holders[i]);
    for (uint32_t i = 0; i < saved->member_group_count; i++)
        restore_member_group(port, &records.member_groups[i]);
    for (uint32_t i = 0; i < saved->claim_count; i++)
        restore_claim(port, &records.claims[i]);
}
