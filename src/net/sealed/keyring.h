/* keyring.h: all the session keys of one driver, as a take-over needs them: those of its sealers,
 * and those that it has inherited for ports that it has yet to open.
 *
 * No nonce recurs, because of a key and its copy only one ever seals again. A predecessor saves its
 * keys while its agents stand still, and wipes them as it gives way. A successor opens no port
 * before that, and wipes its copies if it gives up.
 *
 * Threads:   the one that opens the driver, while no agent runs. An agent's sealer calls the
 *            functions at the end, which touch only the part for its role.
 * Ownership: owns the inherited keys, and wipes them. Close the sealers before it. */
#pragma once

#include "base/array.h"
#include "net/sealed/sealed_port.h"

/* `inherited` is what keyring_save gave in the predecessor, or is empty. Returns NULL if it is
 * malformed. */
struct keyring *keyring_open(const struct bytes *inherited, struct error *err);

/* Each function from here on ignores a NULL keyring. */
void keyring_close(struct keyring *keyring);

/* `saved` is empty before the call. It then holds secrets, so free it with bytes_wipe. */
void keyring_save(const struct keyring *keyring, struct bytes *saved);

/* Wipes the keys of every port, since they now belong to a successor. */
void keyring_give_up(const struct keyring *keyring);

/* ---- For sealers. ---- */

struct sealed_port;

/* `sealer` is NULL when it closes. */
void keyring_set_sealer(struct keyring *keyring, enum channel_role role, struct sealer *sealer);

/* Gives a new port what has been inherited for its socket. No later port gets the same. */
void keyring_restore_port(struct keyring *keyring, struct sealed_port *port);

/* Wipes what no port of that role has taken. */
void keyring_drop_unclaimed(struct keyring *keyring, enum channel_role role);
