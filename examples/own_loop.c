/* A client with no thread of its own, run from the application's loop, in which nothing waits. It
 * counts its messages in a counter that `skua stat` shows. Needs a running driver. */
#include <skua/client.h>

#include <err.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>

enum { STREAM_ID = 1003, COUNTER_TYPE_ID = 1001, MESSAGE_COUNT = 1000 };

static int64_t check(int64_t result)
{
    if (result < 0 && result != SKUA_NOT_CONNECTED && result != SKUA_BACK_PRESSURED)
        errx(1, "%s", skua_last_error());
    return result;
}

static struct skua_client *connect_without_thread(void)
{
    struct skua_client_options *options = skua_client_options_new();
    if (!options)
        errx(1, "%s", skua_last_error());
    skua_client_options_set_own_thread(options, false);
    check(skua_client_options_set_name(options, "own-loop-example"));
    struct skua_client *client;
    check(skua_connect_with(options, &client));
    skua_client_options_free(options);
    return client;
}

static void on_message(void *counter, const void *data, size_t length,
                       const struct skua_header *header)
{
    (void)data, (void)length, (void)header;
    skua_counter_increment(counter, 1);
}

int main(void)
{
    struct skua_client *client = connect_without_thread();
    const char *channel = "aeron:ipc?term-length=64k";
    struct skua_counter *received;
    struct skua_subscription *subscription;
    struct skua_publication *publication;
    check(skua_counter_add(client, COUNTER_TYPE_ID, NULL, 0, "Ticks", SKUA_NO_WAIT, &received));
    check(skua_subscription_add(client, channel, STREAM_ID, SKUA_NO_WAIT, &subscription));
    check(skua_publication_add(client, channel, STREAM_ID, SKUA_NO_WAIT, &publication));

    /* Handles can be used before they are ready; a refusal comes back from the offer or the poll.
     */
    for (int sent = 0; skua_counter_get(received) < MESSAGE_COUNT;) {
        int64_t work = check(skua_client_work(client));
        if (sent < MESSAGE_COUNT && check(skua_publication_offer(publication, "tick", 4)) > 0)
            sent++;
        if (check(skua_counter_ready(received)))
            work += check(skua_subscription_poll(subscription, on_message, received, 10));
        if (work == 0)
            sched_yield();
    }
    printf("counter %d reads %" PRId64 "\n", skua_counter_id(received), skua_counter_get(received));
    skua_client_close(client);
}
