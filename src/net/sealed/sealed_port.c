#include "net/sealed/sealed_port.h"

#include "net/sealed/associations.h"
#include "net/sealed/groups.h"
#include "net/sealed/handshake.h"
#include "net/sealed/knocks.h"
#include "net/sealed/opening.h"
#include "net/sealed/sealing.h"
#include "os/clock.h"

#define UPKEEP_INTERVAL_NS (100 * MILLISECOND_NS)

/* An association on which we send is pinged after this much silence, and replaced if that goes
 * unanswered. So a peer that has restarted is found even if it has no reason to knock. */
#define PING_SILENCE_NS (500 * MILLISECOND_NS)

/* Keys and remotes are forgotten once they have been idle for this long. */
#define IDLE_TIMEOUT_NS (10 * SECOND_NS)

/* ---- Upkeep. ---- */

static void tend_association(struct sealed_port *port, struct association *association)
{
    int64_t now_ns = port->sealer->now_ns;
    if (now_ns - association->heard_ns > IDLE_TIMEOUT_NS) {
        association_remove(port, association);
        return;
    }
    struct remote *remote = remote_find(port, &association->address);
    if (!remote || remote->association != association ||
        now_ns - association->used_ns > PING_SILENCE_NS)
        return;
    bool is_unanswered = now_ns - association->patience_ns > association->asked_ns;
    if (is_unanswered || now_ns - association->born_ns > RENEWAL_NS ||
        sealing_key_is_worn(&association->sealing))
        knock_on_remote(port, remote, &association->local);
    if (now_ns - association->heard_ns > PING_SILENCE_NS)
        association_tell(port, association, &(struct sealed_notice){.type = NOTICE_PING});
}

static void tend_port(struct sealed_port *port)
{
    int64_t now_ns = port->sealer->now_ns;
    LIST_EACH (struct association, association, &port->association_list, node)
        tend_association(port, association);
    LIST_EACH (struct remote, remote, &port->remote_list, node) {
        if (!remote->association && now_ns - remote->used_ns > IDLE_TIMEOUT_NS)
            remote_remove(port, remote);
    }
    groups_expire(port, now_ns - IDLE_TIMEOUT_NS);
    claims_expire(port, now_ns - port->sealer->params.claim_timeout_ns);
}

/* Each send and each receive of any port begins with this. The agent's time for a send is that of
 * the start of its cycle, and may be a little behind. */
static void begin_call(struct sealer *sealer, int64_t now_ns)
{
    sealer->now_ns = now_ns = max_i64(now_ns, sealer->now_ns);
    if (UNLIKELY(now_ns >= sealer->handshakes_due_ns))
        handshakes_tend(sealer);
    if (LIKELY(now_ns < sealer->upkeep_ns))
        return;
    sealer->upkeep_ns = now_ns + UPKEEP_INTERVAL_NS;
    LIST_EACH (struct sealed_port, port, &sealer->ports, node)
        tend_port(port);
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
    handshakes_cancel(sealed);
    LIST_EACH (struct association, association, &sealed->association_list, node)
        association_remove(sealed, association);
    LIST_EACH (struct remote, remote, &sealed->remote_list, node)
        remote_remove(sealed, remote);
    groups_expire(sealed, NEVER_NS);
    claims_expire(sealed, NEVER_NS);
    map_free(&sealed->remotes);
    map_free(&sealed->associations);
    map_free(&sealed->groups);
    map_free(&sealed->claims);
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
    sealed->remotes.seed = sealed->associations.seed = sealed->groups.seed = sealed->claims.seed =
        sealer->map_seed;
    list_append(&sealer->ports, &sealed->node);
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
    if (params->epoch_datagrams == 0 || params->epoch_datagrams > EPOCH_DATAGRAMS)
        sealer->params.epoch_datagrams = EPOCH_DATAGRAMS;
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
    free(sealer->sealed_buffer);
    free(sealer->plain_buffer);
    ARRAY_FREE(&sealer->plain_slots);
    ARRAY_FREE(&sealer->plain_spans);
    explicit_bzero(sealer->token_secret, sizeof sealer->token_secret);
    free(sealer);
}
