/* Bursts of events that are larger than the buffer through which clients read them. */
#include "support/system.h"
#include "support/take_over.h"

#include <sys/stat.h>
#include <sys/wait.h>

enum { SUBSCRIPTIONS = 50, PUBLICATIONS = 30, IMAGES = SUBSCRIPTIONS * PUBLICATIONS };

#define SETTINGS "aeron.clients.buffer.length=65664", "aeron.counters.buffer.length=512k"

/* Reads as a stock client does: when it gets round to it, and without telling the driver. */
struct listener {
    const struct cnc *cnc;
    struct broadcast_listener events;
    int came, went;
};

static struct listener listen_to(const struct skuad *driver)
{
    struct listener listener = {.cnc = &driver->cnc};
    broadcast_listener_init(&listener.events, &driver->cnc.broadcast);
    return listener;
}

static void expect_mappable(const struct listener *listener, const struct event *event)
{
    struct stat info;
    assert_int_equal(stat(format("%.*s", event->log_path.length, event->log_path.data), &info), 0);
    assert_true(counters_is(&listener->cnc->counters, event->counter_id,
                            COUNTER_TYPE_SUBSCRIBER_POSITION, event->registration_id));
}

/* Returns how many images it has heard the end of. */
static int listener_poll(struct listener *listener)
{
    uint8_t payload[EVENT_MAX_LENGTH];
    struct broadcast_record record = {.payload = payload, .capacity = sizeof payload};
    for (enum broadcast_read read;
         (read = broadcast_read(&listener->events, &record)) != BROADCAST_EMPTY;) {
        struct event event;
        struct error err;
        assert_int_equal(read, BROADCAST_RECORD);
        assert_int_equal(event_decode(&event, record.type, payload, record.length, &err), 0);
        if (event.type == EVENT_IMAGE_AVAILABLE)
            expect_mappable(listener, &event);
        listener->came += event.type == EVENT_IMAGE_AVAILABLE;
        listener->went += event.type == EVENT_IMAGE_UNAVAILABLE;
        assert_true(listener->went <= listener->came);
    }
    return listener->went;
}

/* The subscriptions' client stays, and the other one asks for publications and closes at once. So
 * images end, and their logs are due for deletion, long before the news of them has gone out. */
static struct listener start_burst(struct skuad *driver)
{
    struct skua_subscription *subscription;
    for (int i = 0; i < SUBSCRIPTIONS; i++)
        assert_ok(skua_subscription_add(driver->client, format(IPC "?alias=%0100d", i), 1, 0,
                                        &subscription));
    struct raw_client publisher;
    struct listener listener = listen_to(driver);
    raw_open(&publisher, driver);
    for (int i = 0; i < PUBLICATIONS; i++)
        raw_add(&publisher, COMMAND_ADD_EXCLUSIVE_PUBLICATION, IPC, 1);
    raw_close(&publisher);
    return listener;
}

static void finish_burst(const struct skuad *driver, struct listener *listener)
{
    AWAIT(listener_poll(listener) >= IMAGES);
    assert_int_equal(listener->came, IMAGES);
    assert_int_equal(listener->went, IMAGES);
    assert_ok(skua_client_next_session_id(driver->client, 1, &(int32_t){0}));
}

static void a_burst_reaches_a_client_whole_with_the_logs_that_it_names(void)
{
    struct skuad *driver = SKUAD(SETTINGS);
    struct listener listener = start_burst(driver);
    finish_burst(driver, &listener);
}

/* The listener keeps reading meanwhile. Afterwards `driver` is the new process. */
static void replace(struct skuad *driver, enum how how, struct listener *listener)
{
    if (how == KILLED)
        skuad_kill(driver, SIGKILL);
    struct skuad *other = skuad_spawn(TAKE_OVER(driver, SETTINGS));
    AWAIT(listener_poll(listener) >= 0 && skuad_said(other, "is ready"));
    assert_true(skuad_said(other, how == LIVE ? "took over from" : "recovered the state"));
    AWAIT(listener_poll(listener) >= 0 && (how == KILLED || waitpid(driver->pid, NULL, WNOHANG)));
    driver->pid = other->pid;
    other->pid = 0;
}

static void events_that_are_held_back_survive_take_overs_and_crashes(void)
{
    struct skuad *driver = SKUAD(SETTINGS);
    struct listener listener = start_burst(driver);
    AWAIT(listener_poll(&listener) >= 0 && listener.came > IMAGES / 4);
    replace(driver, KILLED, &listener);
    replace(driver, LIVE, &listener);
    AWAIT(listener_poll(&listener) > 0);
    replace(driver, LIVE, &listener);
    replace(driver, KILLED, &listener);
    finish_burst(driver, &listener);
}

SYSTEM_MAIN(TEST(a_burst_reaches_a_client_whole_with_the_logs_that_it_names),
            TEST(events_that_are_held_back_survive_take_overs_and_crashes))
