#include "client/lock.h"

#include "client/handle.h"
#include "client/image.h"

void client_lock_init(struct skua_client *client)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&client->lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

void client_lock(struct skua_client *client)
{
    pthread_mutex_lock(&client->lock);
    client->lock_depth++;
}

void client_unlock(struct skua_client *client)
{
    if (--client->lock_depth == 0) {
        handles_free_discarded(client);
        images_free_released(client);
    }
    pthread_mutex_unlock(&client->lock);
}
