/* lock.h: the one lock of a client, which guards everything but offers and polls.
 *
 * Callbacks run under the lock and may call back into the library, so it is recursive. A callback
 * may also close a handle that its caller is still using. For that reason nothing is freed until
 * the outermost holder releases the lock.
 *
 * Threads: any. */
#pragma once

#include "client/client.h"

void client_lock_init(struct skua_client *client);
void client_lock(struct skua_client *client);
void client_unlock(struct skua_client *client);
