#include "net/sealed/sealed_port.h"

#include "net/sealed/handshake.h"
#include "net/sealed/keyring.h"
#include "net/sealed/opening.h"
#include "net/sealed/reload.h"
#include "net/sealed/rights.h"
#include "net/sealed/sealing.h"
#include "net/sealed/upkeep.h"
#include "os/clock.h"

enum { HOUR_S = 3600 };

/* Each send and each receive of any port begins with this. The agent's time for a send is that of
 * the start of its cycle, and may be a little behind. */
static void begin_call(struct sealer *sealer, int64_t now_ns)
{
    sealer->now_ns = max_i64(now_ns, sealer->now_ns);
    if (UNLIKELY(reload_is_due(sealer)))
        reload_peers(sealer);
    if (UNLIKELY(sealer->upkeep_ns == NEVER_NS))
        sealer->upkeep_ns = sealer->now_ns + UPKEEP_INTERVAL_NS;
}

/* ---- The port. ---- */

static struct sealed_port *sealed_of(struct port *port)
{
    return CONTAINER_OF(port, struct sealed_port, port);
}

static struct port_sent sealed_send(struct port *port, const struct os_train *trains, int32_t count,
                                    int64_t now_ns)
{
    struct sealed_port *sealed = sealed_of(port);
    begin_call(sealed->sealer, now_ns);
    if (sealed->sealer->params.security->mode == SECURITY_ACCEPT)
        return port_send(port->inner, trains, count, now_ns);
    return sealing_send(sealed, trains, count);
}

static struct port_received sealed_receive(struct port *port, int32_t most_trains)
{
    struct sealed_port *sealed = sealed_of(port);
    struct port_received below = port_receive(port->inner, most_trains);
    if (below.count == 0)
        return below;
    begin_call(sealed->sealer, os_monotonic_ns());
    return opening_receive(sealed, below);
}

static void sealed_close(struct port *port)
{
    struct sealed_port *sealed = sealed_of(port);
    upkeep_forget_all(sealed);
    map_free(&sealed->remotes);
    map_free(&sealed->associations);
    map_free(&sealed->groups);
    map_free(&sealed->streams);
    map_free(&sealed->early);
    map_free(&sealed->claims);
    shares_free(&sealed->group_shares);
    shares_free(&sealed->claim_shares);
    list_remove(&sealed->sealer->ports, &sealed->node);
}

static const struct port_kind sealed_kind = {.send = sealed_send,
                                             .receive = sealed_receive,
                                             .close = sealed_close,
                                             .overhead = SEALED_OVERHEAD};

struct port *sealed_port_wrap(struct port *inner, struct sealer *sealer,
                              const struct port_channel *channel)
{
    if (!sealer)
        return inner;
    struct sealed_port *sealed = NEW(struct sealed_port);
    sealed->port = (struct port){
        .kind = &sealed_kind, .inner = inner, .longest_segment = inner->longest_segment};
    sealed->sealer = sealer;
    sealed->channel = *channel;
    sealed->serial = ++sealer->port_count;
    sealed->remotes.seed = sealed->associations.seed = sealed->groups.seed = sealed->streams.seed =
        sealed->early.seed = sealed->claims.seed = sealer->map_seed;
    list_append(&sealer->ports, &sealed->node);
    begin_call(sealer, os_monotonic_ns());
    keyring_restore_port(sealer->params.keyring, sealed);
    return &sealed->port;
}

/* Returns NULL if neither the port nor one that it wraps is sealed. */
static struct sealed_port *sealed_within(struct port *port)
{
    while (port && port->kind != &sealed_kind)
        port = port->inner;
    return port ? sealed_of(port) : NULL;
}

static const struct trusted_peer *claimant(struct port *port, struct map_key key)
{
    static const struct trusted_peer nobody;
    const struct sealed_port *sealed = sealed_within(port);
    const struct claim *claim = sealed ? map_get(&sealed->claims, key) : NULL;
    return claim && claim->peer ? claim->peer : &nobody;
}

const char *sealed_port_stream_peer(struct port *port, int32_t session_id, int32_t stream_id)
{
    return claimant(port, stream_key((struct stream_ids){session_id, stream_id}))->name;
}

const char *sealed_port_receiver_peer(struct port *port, int64_t receiver_id)
{
    return claimant(port, receiver_key(receiver_id))->name;
}

uint64_t sealed_port_stream_peer_tag(struct port *port, int32_t session_id, int32_t stream_id)
{
    return claimant(port, stream_key((struct stream_ids){session_id, stream_id}))->tag;
}

void sealed_port_expect_stream(struct port *port, int32_t session_id, int32_t stream_id,
                               uint64_t peer_tag, const struct address *source)
{
    struct sealed_port *sealed = sealed_within(port);
    struct map_key key = stream_key((struct stream_ids){session_id, stream_id});
    if (!sealed || map_get(&sealed->claims, key))
        return;
    begin_call(sealed->sealer, os_monotonic_ns());
    ARRAY_EACH (struct trusted_peer *const, peer, &sealed->sealer->peers->list.peers) {
        if ((*peer)->tag == peer_tag)
            claims_restore(sealed, key, *peer, source);
    }
}

void sealed_port_reserve_stream(struct port *port, int32_t session_id, int32_t stream_id,
                                uint64_t peer_tag)
{
    struct sealed_port *sealed = sealed_within(port);
    if (sealed)
        claims_reserve(sealed, (struct stream_ids){session_id, stream_id}, peer_tag);
}

/* ---- The sealer. ---- */

struct sealer *sealer_open(const struct sealer_params *params, size_t read_length)
{
    struct sealer *sealer = NEW(struct sealer);
    sealer->params = *params;
    sealer->peers = peers_edition_hold(params->security->peers);
    if (params->epoch_datagrams == 0 || params->epoch_datagrams > EPOCH_DATAGRAMS)
        sealer->params.epoch_datagrams = EPOCH_DATAGRAMS;
    if (params->key_lifetime_s <= 0)
        sealer->params.key_lifetime_s = HOUR_S;
    sealer->upkeep_ns = sealer->handshakes_due_ns = NEVER_NS;
    keyring_set_sealer(params->keyring, params->role, sealer);
    os_secret_random(sealer->token_secret, sizeof sealer->token_secret);
    os_secret_random(&sealer->map_seed, sizeof sealer->map_seed);
    /* The buffers are not zeroed, so pages that no datagram reaches never become resident. Each
     * train of a read starts on a new cache line. */
    sealer->sealed_buffer = memory_resize(NULL, SEALING_BUFFER_LENGTH);
    sealer->plain_buffer =
        memory_resize(NULL, read_length + (OS_BATCH_CAPACITY + 1) * (size_t)CACHE_LINE);
    return sealer;
}

void sealer_close(struct sealer *sealer)
{
    if (!sealer)
        return;
    keyring_set_sealer(sealer->params.keyring, sealer->params.role, NULL);
    opening_free_early_buffers(sealer);
    peers_edition_release(sealer->peers);
    shares_free(&sealer->association_shares);
    free(sealer->sealed_buffer);
    free(sealer->plain_buffer);
    ARRAY_FREE(&sealer->plain_slots);
    ARRAY_FREE(&sealer->plain_spans);
    explicit_bzero(sealer->token_secret, sizeof sealer->token_secret);
    free(sealer);
}

void sealer_tend(struct sealer *sealer, int64_t now_ns)
{
    sealer->now_ns = max_i64(now_ns, sealer->now_ns);
    if (UNLIKELY(reload_is_due(sealer)))
        reload_peers(sealer);
    if (sealer->now_ns >= sealer->handshakes_due_ns)
        handshakes_tend(sealer);
    if (sealer->now_ns < sealer->upkeep_ns)
        return;
    /* An agent opens all the ports that it inherits at once, and has done so by now. */
    keyring_drop_unclaimed(sealer->params.keyring, sealer->params.role);
    upkeep_run(sealer);
}

int64_t sealer_next_deadline(const struct sealer *sealer)
{
    return min_i64(sealer->handshakes_due_ns, sealer->upkeep_ns);
}
