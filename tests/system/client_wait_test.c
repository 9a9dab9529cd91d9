/* Waits of publishers and pollers that another thread ends, and pre-touch. */
#include "support/system.h"

#include <pthread.h>

struct waiter {
    pthread_t thread;
    struct skua_publication *publication;
    struct skua_subscription *subscription;
    atomic_int result, return_count;
};

static void *wait_for_room(void *argument)
{
    struct waiter *waiter = argument;
    waiter->result = skua_publication_wait(waiter->publication, -1);
    waiter->return_count++;
    return NULL;
}

enum { WAKES = 300 };

static void *wait_for_messages(void *argument)
{
    struct waiter *waiter = argument;
    while (waiter->return_count < WAKES) {
        waiter->result |= skua_subscription_wait(waiter->subscription, -1);
        waiter->return_count++;
    }
    return NULL;
}

/* A wait without a time-out also looks again each second, so lost wakes would outlast the AWAIT. */
static void each_wake_ends_one_wait_whenever_it_comes(void)
{
    struct skuad *driver = SKUAD(NULL);
    static struct waiter waiter;
    waiter.subscription = subscribe(driver, IPC, 1)->subscription;
    skua_subscription_wake(waiter.subscription);
    skua_subscription_wake(waiter.subscription);
    pthread_create(&waiter.thread, NULL, wait_for_messages, &waiter);
    int64_t deadline_ns = monotonic_ns() + AWAIT_NS;
    for (int wakes = 1; wakes < WAKES; wakes++) {
        while (waiter.return_count < wakes)
            await_pause(deadline_ns, "the wait has ended", __FILE__, __LINE__);
        assert_int_equal(waiter.return_count, wakes);
        skua_subscription_wake(waiter.subscription);
    }
    pthread_join(waiter.thread, NULL);
    assert_int_equal(waiter.result, 0);
}

static int await_result(struct waiter *waiter)
{
    AWAIT(waiter->return_count > 0);
    pthread_join(waiter->thread, NULL);
    waiter->return_count = 0;
    return waiter->result;
}

static void a_publisher_waits_for_a_subscriber_for_room_or_for_a_wake(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct writer *writer = publish(driver, IPC, 1);
    static struct waiter waiter;
    waiter.publication = writer->publication;
    assert_int_equal(skua_publication_wait(waiter.publication, MILLISECOND_NS), 0);

    pthread_create(&waiter.thread, NULL, wait_for_room, &waiter);
    skua_publication_wake(waiter.publication);
    assert_int_equal(await_result(&waiter), 0);

    pthread_create(&waiter.thread, NULL, wait_for_room, &waiter);
    struct reader *reader = subscribe(driver, IPC, 1);
    assert_int_equal(await_result(&waiter), 1);

    assert_true(writer_offer(writer, MANY) < MANY);
    assert_int_equal(skua_publication_wait(waiter.publication, 0), 0);
    pthread_create(&waiter.thread, NULL, wait_for_room, &waiter);
    AWAIT(reader_has_all(reader, writer));
    assert_int_equal(await_result(&waiter), 1);
}

static void a_waiting_publisher_hears_that_the_driver_has_gone(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct skua_client *client;
    static struct waiter waiter;
    assert_ok(skua_connect(driver->dir, &client));
    assert_ok(skua_publication_add(client, IPC, 1, 0, &waiter.publication));
    pthread_create(&waiter.thread, NULL, wait_for_room, &waiter);
    assert_int_equal(skuad_stop(driver, SIGTERM), 0);
    assert_int_equal(await_result(&waiter), SKUA_ERROR_CLOSED);
    assert_int_equal(skua_publication_channel_status(waiter.publication), SKUA_CHANNEL_ERRORED);
    skua_client_close(client);
}

static void count_error(void *context, enum skua_result result, const char *text)
{
    *(atomic_int *)context += result == SKUA_ERROR_SYSTEM && strstr(text, "not pre-touched");
}

static void a_log_that_does_not_fit_is_not_touched_and_its_image_is_still_joined(void)
{
    static const char channel[] = IPC "?term-length=64m";
    struct skuad *driver =
        skuad_start(&(struct skuad_options){.dir = format("%s/driver", sandbox_mount(128 << 20)),
                                            .settings = {"aeron.perform.storage.checks=false"}});
    driver->errors_expected = true;
    static atomic_int error_count;
    struct skua_client_options *options = skua_client_options_new();
    setenv("AERON_CLIENT_PRE_TOUCH_MAPPED_MEMORY", "True", 1);
    skua_client_options_on_error(options, count_error, &error_count);
    struct skua_client *client = skuad_connect(driver, options);
    unsetenv("AERON_CLIENT_PRE_TOUCH_MAPPED_MEMORY");

    struct skua_publication *publication;
    assert_int_equal(skua_publication_add(client, channel, 1, 0, &publication), SKUA_ERROR_SYSTEM);
    assert_contains(skua_last_error(), "no room");

    struct reader *reader = reader_add(client, IPC, 2);
    struct writer *writer = publish(driver, channel, 2);
    TRANSFER(writer, 10, reader);
    AWAIT(error_count == 1);
}

SYSTEM_MAIN(TEST(each_wake_ends_one_wait_whenever_it_comes),
            TEST(a_publisher_waits_for_a_subscriber_for_room_or_for_a_wake),
            TEST(a_waiting_publisher_hears_that_the_driver_has_gone),
            TEST(a_log_that_does_not_fit_is_not_touched_and_its_image_is_still_joined))
