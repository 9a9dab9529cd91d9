/* reload.h: moves a sealer on to a new edition of the peers file. */
#pragma once

#include "net/sealed/state.h"

/* The load is relaxed because it only decides whether to call reload_peers, which loads again. */
static inline bool reload_is_due(const struct sealer *sealer)
{
    return atomic_load_explicit(&sealer->peers->next, memory_order_relaxed) != NULL;
}

/* Each port keeps exactly the keys and claims that a successor with the new file would. So a peer
 * that is still listed notices nothing, and no counter starts again. */
void reload_peers(struct sealer *sealer);
