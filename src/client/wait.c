/* Lets a subscription's poller sleep until there is something to poll, and a publisher until there
 * is room. */
#include "client/publication.h"
#include "client/subscription.h"
#include "os/clock.h"
#include "os/local.h"
#include "os/poller.h"
#include "os/thread.h"

/* A wait that cannot use the bell, as with a stock driver, naps for a time that doubles between
 * these two. */
#define FIRST_NAP_NS (10 * MICROSECOND_NS)
#define LONGEST_NAP_NS MILLISECOND_NS

/* A client without a thread of its own reads events and keeps alive inside the wait, at least this
 * often. */
#define HOUSEKEEPING_INTERVAL_NS (16 * MILLISECOND_NS)

/* Returns the slot, or a negative enum skua_result. */
static int take_slot(struct skua_subscription *subscription)
{
    if (subscription_bell_slot(subscription) >= 0)
        return subscription_bell_slot(subscription);
    if (!subscription_bell(subscription)->file)
        return failure(SKUA_ERROR_USAGE, "only Skua's driver can signal a descriptor\n"
                                         "with another, use skua_subscription_wait or poll");
    const struct client_handle *handle = &subscription->handle;
    struct error err;
    int slot = bell_add_waiter(subscription_bell(subscription), skua_client_id(handle->client),
                               handle->entry.id, handle->stream_id, &err);
    if (slot < 0)
        return failure(SKUA_ERROR_SYSTEM, "%s", err.text);
    subscription->doorbell = bell_listen(subscription_bell(subscription), slot, &err);
    if (subscription->doorbell < 0) {
        bell_remove_waiter(subscription_bell(subscription), slot, skua_client_id(handle->client));
        return failure(SKUA_ERROR_SYSTEM, "%s", err.text);
    }
    atomic_store(&subscription->bell_place, slot + 1);
    return slot;
}

/* Returns 1 if a poll would find a message or a change of images, 0 if it would not, or the
 * subscription's failure. */
static int look(struct skua_subscription *subscription)
{
    int status = handle_status(&subscription->handle);
    if (status < 0)
        return status;
    if (atomic_load(&subscription->images_changed)) {
        subscription_catch_up(subscription);
        return 1;
    }
    LIST_EACH (struct skua_image, image, &subscription->polled, poll_node) {
        /* A handler that threw an exception has left its poll without a commit. */
        if (!image_is_committed(image))
            image_commit(image);
        const void *next = log_at(&image->log, image->cursor);
        if (image_is_available(image) && !image->damaged && frame_length(next) > 0)
            return 1;
    }
    return 0;
}

int skua_subscription_descriptor(struct skua_subscription *subscription)
{
    int slot = take_slot(subscription);
    return slot < 0 ? slot : subscription->doorbell;
}

int skua_subscription_arm(struct skua_subscription *subscription)
{
    int found = look(subscription);
    if (found != 0)
        return found;
    int slot = take_slot(subscription);
    if (slot < 0)
        return slot;
    os_doorbell_drain(subscription->doorbell);
    if (!bell_arm_waiter(subscription_bell(subscription), slot,
                         skua_client_id(subscription->handle.client)))
        return failure(SKUA_ERROR_CLOSED, "the driver has timed this client out\nconnect again");
    found = look(subscription);
    if (found != 0)
        bell_disarm_waiter(subscription_bell(subscription), slot);
    return found;
}

/* Does the work that has no thread but this one: the client's housekeeping, and whatever runs in
 * `on_wait`. Returns how much there was. */
static int stand_in(struct skua_client *client)
{
    const struct skua_client_options *options = &client->options;
    int work = options->own_thread ? 0 : max_i32(skua_client_work(client), 0);
    return options->on_wait ? work + options->on_wait(options->wait_context) : work;
}

/* What the two kinds of wait share: the clock, the naps and the request to end. */
struct wait {
    struct skua_client *client;
    struct wake *wake;
    uint64_t wake_mark;
    int64_t start_ns, timeout_ns;
    int64_t sleep_ns; /* How long it may sleep in this round; 0 if it has work to go on with. */
    int64_t nap_ns;
};

static struct wait wait_start(struct skua_client *client, struct wake *wake, int64_t timeout_ns)
{
    return (struct wait){.client = client,
                         .wake = wake,
                         .wake_mark = wake_mark(wake),
                         .start_ns = os_monotonic_ns(),
                         .timeout_ns = timeout_ns,
                         .nap_ns = FIRST_NAP_NS};
}

/* Begins a round. False if the time is up, or another thread has ended the wait. */
static bool wait_goes_on(struct wait *wait)
{
    int work = stand_in(wait->client);
    int64_t left_ns =
        wait->timeout_ns < 0 ? SECOND_NS : wait->timeout_ns - (os_monotonic_ns() - wait->start_ns);
    if (work > 0)
        wait->nap_ns = FIRST_NAP_NS;
    wait->sleep_ns = work > 0 ? 0 : left_ns;
    return !wake_take(wait->wake, wait->wake_mark) && left_ns > 0;
}

static void nap(struct wait *wait)
{
    if (wait->sleep_ns == 0)
        return;
    os_sleep_ns(min_i64(wait->nap_ns, wait->sleep_ns));
    wait->nap_ns = min_i64(2 * wait->nap_ns, LONGEST_NAP_NS);
}

static int sleep_on_bell(struct skua_subscription *subscription, const struct wait *wait)
{
    int found = skua_subscription_arm(subscription);
    if (found != 0)
        return found;
    int64_t duration_ns = wait->client->options.own_thread
                              ? wait->sleep_ns
                              : min_i64(wait->sleep_ns, HOUSEKEEPING_INTERVAL_NS);
    /* A request that came before the slot was armed has rung no doorbell. */
    if (!wake_is_requested(wait->wake, wait->wake_mark))
        os_wait(&subscription->doorbell, 1, duration_ns);
    bell_disarm_waiter(subscription_bell(subscription), subscription_bell_slot(subscription));
    return 0;
}

int skua_subscription_wait(struct skua_subscription *subscription, int64_t timeout_ns)
{
    int found = look(subscription);
    if (found != 0)
        return found;
    struct skua_client *client = subscription->handle.client;
    /* A driver that runs in `on_wait` could not ring while this thread sleeps. */
    bool is_rung = !client->options.on_wait && take_slot(subscription) >= 0;
    struct wait wait = wait_start(client, &subscription->wake, timeout_ns);
    while (wait_goes_on(&wait)) {
        if (is_rung && wait.sleep_ns > 0)
            found = sleep_on_bell(subscription, &wait);
        else
            nap(&wait);
        if (found != 0 || (found = look(subscription)) != 0)
            return found;
    }
    return look(subscription);
}

/* Returns 1 if an offer would not be told to try again, 0 if it would, or the publication's
 * failure. */
static int look_for_room(const struct skua_publication *publication)
{
    int status = handle_status(&publication->handle);
    if (status != HANDLE_READY)
        return status;
    int64_t position = log_publisher_position(&publication->log);
    return position < counter_get(publication->limit) ||
           position >= log_max_position(&publication->log);
}

/* No driver rings for a limit. A publisher that is held back has a whole window on its way, so a
 * nap costs it much less than it would cost a subscriber. */
int skua_publication_wait(struct skua_publication *publication, int64_t timeout_ns)
{
    int found = look_for_room(publication);
    if (found != 0)
        return found;
    struct wait wait = wait_start(publication->handle.client, &publication->wake, timeout_ns);
    while (wait_goes_on(&wait)) {
        nap(&wait);
        if ((found = look_for_room(publication)) != 0)
            return found;
    }
    return look_for_room(publication);
}

void skua_publication_wake(struct skua_publication *publication)
{
    wake_request(&publication->wake);
}
