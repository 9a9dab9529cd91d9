#include "client/wait.h"

#include "client/subscription.h"
#include "os/clock.h"
#include "os/local.h"
#include "os/poller.h"
#include "os/process.h"
#include "os/thread.h"

/* For a wait that no bell can end. */
#define FIRST_NAP_NS (10 * MICROSECOND_NS)
#define LONGEST_NAP_NS MILLISECOND_NS

/* For a client that has no thread of its own to read events and keep it alive. */
#define HOUSEKEEPING_INTERVAL_NS (16 * MILLISECOND_NS)

static struct bell *bell_of(const struct skua_subscription *subscription)
{
    return &subscription->handle.client->connection.bell;
}

static int slot_of(const struct skua_subscription *subscription)
{
    return atomic_load(&subscription->bell_place) - 1;
}

void wait_interrupt(struct skua_subscription *subscription)
{
    if (slot_of(subscription) >= 0)
        bell_wake_waiter(bell_of(subscription), slot_of(subscription));
}

void wait_release(struct skua_subscription *subscription)
{
    if (slot_of(subscription) < 0)
        return;
    bell_remove_waiter(bell_of(subscription), slot_of(subscription),
                       skua_client_id(subscription->handle.client));
    os_close(subscription->doorbell);
}

/* Returns the slot, or a negative enum skua_result. */
static int take_slot(struct skua_subscription *subscription)
{
    if (slot_of(subscription) >= 0)
        return slot_of(subscription);
    if (!bell_of(subscription)->file)
        return failure(SKUA_ERROR_USAGE, "only Skua's driver can signal a descriptor\n"
                                         "with another, use skua_subscription_wait or poll");
    const struct handle *handle = &subscription->handle;
    struct error err;
    int slot = bell_add_waiter(bell_of(subscription), skua_client_id(handle->client),
                               handle->entry.id, handle->stream_id, &err);
    if (slot < 0)
        return failure(SKUA_ERROR_SYSTEM, "%s", err.text);
    subscription->doorbell = bell_listen(bell_of(subscription), slot, &err);
    if (subscription->doorbell < 0) {
        bell_remove_waiter(bell_of(subscription), slot, skua_client_id(handle->client));
        return failure(SKUA_ERROR_SYSTEM, "%s", err.text);
    }
    atomic_store(&subscription->bell_place, slot + 1);
    return slot;
}

/* Returns 1 if a poll has something to take in, 0 if not, or why there never will be. */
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
    if (!bell_arm_waiter(bell_of(subscription), slot, skua_client_id(subscription->handle.client)))
        return failure(SKUA_ERROR_CLOSED, "the driver has timed this client out\nconnect again");
    found = look(subscription);
    if (found != 0)
        bell_disarm_waiter(bell_of(subscription), slot);
    return found;
}

/* Does the work that this thread would otherwise be holding up, and returns how much there was. */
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
    bell_disarm_waiter(bell_of(subscription), slot_of(subscription));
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
