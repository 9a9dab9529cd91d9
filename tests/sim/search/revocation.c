/* One ending for a plan whose drivers seal: a host takes a peer out of its file, which takes effect
 * by a take-over. Nothing that is offered from then on may pass between the two. */
#include "search/search.h"
#include "world/sealing.h"

#define WATCH_NS (2 * SECONDS)

static const struct daemon *successor;

static const char *successor_is_not_in_charge(void)
{
    return successor->node->daemon == successor ? NULL : "the old driver still runs";
}

static void check_nothing_passed(const struct node *from, const struct node *to, int64_t since_ns)
{
    EACH_ACTOR (publisher) {
        if (publisher->node != from || !publisher->session)
            continue;
        EACH_ACTOR (reader) {
            for (int i = 0; i < MAX_VIEWS && reader->node == to; i++) {
                const struct view *view = &reader->views[i];
                if (view->session == publisher->session && view->last_offered_ns > since_ns)
                    machine_fail("host%d got a message that host%d offered after the revocation",
                                 to->host->index, from->host->index);
            }
        }
    }
}

bool plan_revoke_peer(void)
{
    int64_t index = between(0, world.node_count - 1);
    struct node *node = &world.nodes[index];
    const struct node *peer =
        &world.nodes[(index + between(1, world.node_count - 1)) % world.node_count];
    NOTE("host%d revokes host%d", node->host->index, peer->host->index);
    world.errors_expected = true;
    EACH_ACTOR (actor)
        actor->flow->lossless = actor->flow->stays_connected = false;
    sealing_set_rights(node, peer, NULL);
    successor = node_launch(node, true);
    if (!world_await("the take-over", successor_is_not_in_charge, SECONDS))
        return false;

    int64_t revoked_ns = machine.now_ns;
    machine_run(revoked_ns + WATCH_NS);
    check_nothing_passed(node, peer, revoked_ns);
    check_nothing_passed(peer, node, revoked_ns);
    return !machine.failed;
}
