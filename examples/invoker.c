/* The loop with the least latency: one thread is both the application and its driver, so a message
 * passes to no other thread, and nothing sleeps. This one sends UDP messages to itself, and times
 * them. Give such a thread a CPU of its own, as with `taskset -c 3`. */
#include <skua/client.h>
#include <skua/driver.h>

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { STREAM_ID = 1004, MESSAGE_COUNT = 10000 };

struct trips {
    size_t count;
    int64_t times_ns[MESSAGE_COUNT];
};

static int64_t check(int64_t result)
{
    if (result < 0 && result != SKUA_NOT_CONNECTED && result != SKUA_BACK_PRESSURED)
        errx(1, "%s", skua_last_error());
    return result;
}

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static struct skua_driver *start_driver(void)
{
    char directory[] = "/dev/shm/skua-invoker-XXXXXX";
    if (!mkdtemp(directory))
        err(1, "cannot make a directory in /dev/shm");
    struct skua_driver *driver = skua_driver_new();
    /* Logs that are not sparse, and the client's pre-touch, leave the loop no page to fault in. */
    if (skua_driver_set(driver, "aeron.dir", directory) < 0 ||
        skua_driver_set(driver, "aeron.dir.delete.on.shutdown", "true") < 0 ||
        skua_driver_set(driver, "aeron.threading.mode", "INVOKER") < 0 ||
        skua_driver_set(driver, "aeron.term.buffer.length", "1m") < 0 ||
        skua_driver_set(driver, "aeron.term.buffer.sparse.file", "false") < 0 ||
        skua_driver_start(driver) < 0)
        errx(1, "%s", skua_driver_error(driver));
    return driver;
}

static int run_driver(void *driver)
{
    int work = skua_driver_do_work(driver);
    if (work < 0)
        errx(1, "%s", skua_driver_error(driver));
    return work;
}

static struct skua_client *connect_to(struct skua_driver *driver)
{
    struct skua_client_options *options = skua_client_options_new();
    if (!options)
        errx(1, "%s", skua_last_error());
    check(skua_client_options_set_directory(options, skua_driver_directory(driver)));
    skua_client_options_set_own_thread(options, false);
    skua_client_options_set_pre_touch(options, true);
    /* Without this, an add would wait for a driver that only this thread can run. */
    skua_client_options_on_wait(options, run_driver, driver);
    struct skua_client *client;
    check(skua_connect_with(options, &client));
    skua_client_options_free(options);
    return client;
}

static void on_message(void *context, const void *data, size_t length,
                       const struct skua_header *header)
{
    (void)header;
    struct trips *trips = context;
    int64_t sent_ns;
    if (length != sizeof sent_ns || trips->count == MESSAGE_COUNT)
        return;
    memcpy(&sent_ns, data, sizeof sent_ns);
    trips->times_ns[trips->count++] = now_ns() - sent_ns;
}

static int compare_times(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

int main(void)
{
    struct skua_driver *driver = start_driver();
    struct skua_client *client = connect_to(driver);
    struct skua_subscription *subscription;
    struct skua_publication *publication;
    char address[SKUA_ADDRESS_CAPACITY], channel[128];
    check(skua_subscription_add(client, "aeron:udp?endpoint=127.0.0.1:0", STREAM_ID, 0,
                                &subscription));
    while (skua_subscription_local_address(subscription, 0, address) == 0) {
        run_driver(driver);
        check(skua_client_work(client));
    }
    snprintf(channel, sizeof channel, "aeron:udp?endpoint=%s", address);
    check(skua_publication_add(client, channel, STREAM_ID, SKUA_EXCLUSIVE, &publication));

    /* The order matters. The driver's cycle sends what has just been offered and reads the socket,
     * and the poll follows at once. The client's housekeeping comes last. */
    static struct trips trips;
    for (size_t sent = 0; trips.count < MESSAGE_COUNT;) {
        if (sent == trips.count && skua_subscription_image_count(subscription) > 0) {
            int64_t sent_ns = now_ns();
            sent += check(skua_publication_offer(publication, &sent_ns, sizeof sent_ns)) > 0;
        }
        run_driver(driver);
        check(skua_subscription_poll(subscription, on_message, &trips, 10));
        check(skua_client_work(client));
    }

    qsort(trips.times_ns, MESSAGE_COUNT, sizeof *trips.times_ns, compare_times);
    int64_t median_ns = trips.times_ns[MESSAGE_COUNT / 2];
    int64_t p99_ns = trips.times_ns[MESSAGE_COUNT * 99 / 100];
    printf("one way: %.1f us at the median, %.1f us at the 99th percentile\n",
           (double)median_ns / 1e3, (double)p99_ns / 1e3);
    skua_client_close(client);
    skua_driver_close(driver);
}
