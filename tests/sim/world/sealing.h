/* sealing.h: a world whose drivers seal, and an attacker on its network.
 *
 * Every datagram must be sealed and show no payload. The attacker sends altered, cut and recorded
 * copies, and forges plain ones; the readers' own checks then fail if any of that is delivered. */
#pragma once

#include "security/security.h"
#include "world/world.h"

/* Call it before the drivers start. `attack_rate` is the chance that a datagram draws an attack. */
void sealing_start(double attack_rate);

/* From now on `watch` sees each datagram that a driver sends, and returns false to lose it. */
void sealing_watch(bool (*watch)(const struct datagram *datagram));

/* What the node's running driver has counted. */
int64_t sealing_count(const struct node *node, enum security_count count);

/* Sets what follows the fingerprint of `peer` in the peers file of `node`, from its next driver on.
 * NULL takes that peer out of the file. */
void sealing_set_rights(const struct node *node, const struct node *peer, const char *rights);

/* In a driver's process, before it opens: writes the key and the peers file if the world seals. */
void sealing_write_files(const struct node *node);

/* The key of the host with that index. */
struct fingerprint sealing_fingerprint(int index);
