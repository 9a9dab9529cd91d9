/* Lets a subscription's poller sleep until there is something to poll. */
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
        const void *next = log_at(&image->log, counter_get(&image->position));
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

static int sleep_on_bell(struct skua_subscription *subscription, int64_t duration_ns)
{
    int found = skua_subscription_arm(subscription);
    if (found != 0)
        return found;
    if (!subscription->handle.client->options.own_thread)
        duration_ns = min_i64(duration_ns, HOUSEKEEPING_INTERVAL_NS);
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
    int64_t start_ns = os_monotonic_ns();
    for (int64_t nap_ns = FIRST_NAP_NS; found == 0; nap_ns = min_i64(2 * nap_ns, LONGEST_NAP_NS)) {
        int work = stand_in(client);
        int64_t left_ns = timeout_ns < 0 ? SECOND_NS : timeout_ns - (os_monotonic_ns() - start_ns);
        if (left_ns <= 0)
            return look(subscription);
        if (work > 0)
            nap_ns = FIRST_NAP_NS / 2;
        else if (is_rung)
            found = sleep_on_bell(subscription, left_ns);
        else
            os_sleep_ns(min_i64(nap_ns, left_ns));
        if (found == 0)
            found = look(subscription);
    }
    return found;
}
