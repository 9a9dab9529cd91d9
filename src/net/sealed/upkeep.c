#include "net/sealed/upkeep.h"

#include "net/sealed/associations.h"
#include "net/sealed/early.h"
#include "net/sealed/groups.h"
#include "net/sealed/handshake.h"
#include "net/sealed/knocks.h"
#include "net/sealed/sealing.h"

/* An association counts as in use for this long after the agent has sent on it. That is twice the
 * longest that an agent waits before it repeats itself. */
#define IN_USE_NS (2 * SECOND_NS)

static void tend_association(struct sealed_port *port, struct association *association)
{
    int64_t now_ns = port->sealer->now_ns;
    if (now_ns - association->heard_ns > IDLE_TIMEOUT_NS || now_ns >= association->expiry_ns) {
        association_remove(port, association);
        return;
    }
    opening_key_tend(&association->opening, now_ns);
    struct remote *remote = remote_find(port, &association->address);
    if (!remote || remote->association != association || now_ns - association->used_ns > IN_USE_NS)
        return;
    bool is_unanswered = now_ns - association->patience_ns > association->asked_ns;
    if (is_unanswered || now_ns >= association->renewal_ns ||
        sealing_key_is_worn(&association->sealing))
        knock_on_remote(port, remote, &association->local);
    if (association->used_ns >= association->heard_ns &&
        now_ns - association->heard_ns > PING_SILENCE_NS)
        association_tell(port, association, &(struct sealed_notice){.type = NOTICE_PING});
}

/* Returns whether anything is left to tend. */
static bool tend_port(struct sealed_port *port)
{
    int64_t now_ns = port->sealer->now_ns;
    LIST_EACH (struct association, association, &port->association_list, node)
        tend_association(port, association);
    LIST_EACH (struct remote, remote, &port->remote_list, node) {
        sealing_tend_held(port, remote);
        if (!remote->association && now_ns - remote->used_ns > IDLE_TIMEOUT_NS)
            remote_remove(port, remote);
    }
    groups_tend(port);
    early_tend(port);
    claims_expire(port, now_ns - port->sealer->params.claim_timeout_ns);
    return port->association_list.first || port->remote_list.first || port->group_list.first ||
           port->early_list.first || port->claim_list.first;
}

void upkeep_run(struct sealer *sealer)
{
    bool has_more = false;
    LIST_EACH (struct sealed_port, port, &sealer->ports, node)
        has_more |= tend_port(port);
    /* Whatever gives a port something to keep up comes through one of its calls, which then start
     * the timer again. A handshake may outlast the call that began it. */
    has_more |= sealer->handshakes.count > 0;
    sealer->upkeep_ns = has_more ? sealer->now_ns + UPKEEP_INTERVAL_NS : NEVER_NS;
}

void upkeep_forget_all(struct sealed_port *port)
{
    handshakes_cancel(port);
    LIST_EACH (struct association, association, &port->association_list, node)
        association_remove(port, association);
    LIST_EACH (struct remote, remote, &port->remote_list, node)
        remote_remove(port, remote);
    LIST_EACH (struct group_key, group, &port->group_list, node)
        group_drop(port, group);
    early_forget_all(port);
    claims_expire(port, NEVER_NS);
}
