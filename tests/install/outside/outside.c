/* outside.c: a user's program. It sends itself a message through the driver in AERON_DIR. */
#include <skua/client.h>
#include <skua/driver.h>

#include <stdio.h>
#include <string.h>

static const char GREETING[] = "hello from outside";

/* Skua has a function of this name too, which must not clash even in a static link. */
int error_set(void)
{
    fprintf(stderr, "%s\n", skua_last_error());
    return 1;
}

static void compare(void *context, const void *data, size_t length,
                    const struct skua_header *header)
{
    (void)header;
    *(bool *)context = length == sizeof GREETING && memcmp(data, GREETING, length) == 0;
}

int main(void)
{
    struct skua_client *client = NULL;
    struct skua_publication *publication = NULL;
    struct skua_subscription *subscription = NULL;
    if (skua_connect(NULL, &client) < 0 ||
        skua_subscription_add(client, "aeron:ipc", 1, 0, &subscription) < 0 ||
        skua_publication_add(client, "aeron:ipc", 1, 0, &publication) < 0)
        return error_set();

    while (skua_publication_offer(publication, GREETING, sizeof GREETING) < 0)
        continue;
    bool intact = false;
    while (skua_subscription_poll(subscription, compare, &intact, 1) == 0)
        continue;
    skua_client_close(client);
    return intact ? 0 : 1;
}
