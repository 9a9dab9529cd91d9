/* One message from a publication to a subscription, through a driver inside this process. */
#include <skua/client.h>
#include <skua/driver.h>

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

static void print(void *context, const void *data, size_t length, const struct skua_header *header)
{
    fprintf(context, "%.*s from session %d\n", (int)length, (const char *)data,
            skua_header_session_id(header));
}

int main(void)
{
    char directory[] = "/dev/shm/skua-hello-XXXXXX";
    struct skua_driver *driver = skua_driver_new();
    skua_driver_set(driver, "aeron.dir", mkdtemp(directory));
    skua_driver_set(driver, "aeron.dir.delete.on.shutdown", "true");
    if (skua_driver_start(driver) < 0)
        errx(1, "%s", skua_driver_error(driver));

    struct skua_client *client;
    struct skua_subscription *subscription;
    struct skua_publication *publication;
    if (skua_connect(skua_driver_directory(driver), &client) < 0 ||
        skua_subscription_add(client, "aeron:ipc", 1001, 0, &subscription) < 0 ||
        skua_publication_add(client, "aeron:ipc", 1001, 0, &publication) < 0)
        errx(1, "%s", skua_last_error());

    int64_t result;
    do
        result = skua_publication_offer(publication, "Hello", 5);
    while (result == SKUA_NOT_CONNECTED || result == SKUA_BACK_PRESSURED);
    while (result >= 0 && (result = skua_subscription_poll(subscription, print, stdout, 1)) == 0)
        skua_subscription_wait(subscription, -1);
    if (result < 0)
        errx(1, "%s", skua_last_error());

    skua_client_close(client);
    skua_driver_close(driver);
}
