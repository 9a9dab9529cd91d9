#include "net/sealed/reload.h"

#include "net/sealed/associations.h"
#include "net/sealed/groups.h"
#include "net/sealed/saved.h"

/* Handshakes and waiting datagrams name no peer yet, so they stay as they are. */
static void reload_port(struct sealed_port *port)
{
    struct saved_port header = saved_port_of(port);
    size_t length = saved_port_length(&header);
    struct saved_port *saved = memory_new(length);
    *saved = header;
    saved_port_write(port, saved);

    LIST_EACH (struct association, association, &port->association_list, node)
        association_remove(port, association);
    LIST_EACH (struct group_key, group, &port->group_list, node)
        group_drop(port, group);
    claims_forget_peers(port);

    saved_port_restore(port, saved);
    explicit_bzero(saved, length);
    free(saved);
}

void reload_peers(struct sealer *sealer)
{
    struct peers_edition *former = sealer->peers, *newest = former;
    while (atomic_load(&newest->next))
        newest = atomic_load(&newest->next);
    sealer->peers = peers_edition_hold(newest);
    LIST_EACH (struct sealed_port, port, &sealer->ports, node)
        reload_port(port);
    peers_edition_release(former);
}
