#include "client/subscription.h"

#include "os/process.h"

/* Makes a sleeping poller look again at the images, the subscription's state and its `wake`. */
static void wake_poller(struct skua_subscription *subscription)
{
    if (subscription_bell_slot(subscription) >= 0)
        bell_wake_waiter(subscription_bell(subscription), subscription_bell_slot(subscription));
}

void skua_subscription_wake(struct skua_subscription *subscription)
{
    wake_request(&subscription->wake);
    wake_poller(subscription);
}

static void release_bell_slot(struct skua_subscription *subscription)
{
    if (subscription_bell_slot(subscription) < 0)
        return;
    bell_remove_waiter(subscription_bell(subscription), subscription_bell_slot(subscription),
                       skua_client_id(subscription->handle.client));
    os_close(subscription->doorbell);
}

static void finish_change(struct skua_subscription *subscription)
{
    subscription->image_count = (int)subscription->images.count;
    subscription->images_changed = true;
    pthread_mutex_unlock(&subscription->images_lock);
    wake_poller(subscription);
}

static void add_image(struct skua_subscription *subscription, struct skua_image *image)
{
    image->fragments = subscription->fragments;
    pthread_mutex_lock(&subscription->images_lock);
    list_append(&subscription->images, &image->subscription_node);
    finish_change(subscription);
    if (subscription->options.on_available)
        subscription->options.on_available(subscription->options.image_context, image);
}

static void remove_image(struct skua_subscription *subscription, struct skua_image *image)
{
    image_end(image);
    pthread_mutex_lock(&subscription->images_lock);
    list_remove(&subscription->images, &image->subscription_node);
    finish_change(subscription);
    if (subscription->options.on_unavailable)
        subscription->options.on_unavailable(subscription->options.image_context, image);
    skua_image_release(image);
}

void subscription_catch_up(struct skua_subscription *subscription)
{
    pthread_mutex_lock(&subscription->images_lock);
    subscription->images_changed = false;
    LIST_EACH (struct skua_image, image, &subscription->polled, poll_node) {
        if (!image_is_available(image)) {
            list_remove(&subscription->polled, &image->poll_node);
            skua_image_release(image);
        }
    }
    LIST_EACH (struct skua_image, image, &subscription->images, subscription_node) {
        if (!image->polled) {
            image->polled = true;
            skua_image_retain(image);
            list_append(&subscription->polled, &image->poll_node);
        }
    }
    pthread_mutex_unlock(&subscription->images_lock);
}

static int accept_subscription(struct client_handle *handle, const struct event *reply)
{
    ((struct skua_subscription *)handle)->status_counter_id = reply->status_counter_id;
    return SKUA_OK;
}

static void describe_removal(const struct client_handle *handle, struct command *command)
{
    (void)handle;
    command->type = COMMAND_REMOVE_SUBSCRIPTION;
}

static void end_subscription(struct client_handle *handle)
{
    struct skua_subscription *subscription = (struct skua_subscription *)handle;
    struct skua_image *image;
    while ((image = LIST_FIRST_OF(&subscription->images, struct skua_image, subscription_node)))
        remove_image(subscription, image);
    wake_poller(subscription);
}

static void destroy_subscription(struct client_handle *handle)
{
    struct skua_subscription *subscription = (struct skua_subscription *)handle;
    struct skua_image *image;
    while ((image = LIST_POP(&subscription->polled, struct skua_image, poll_node)))
        skua_image_release(image);
    release_bell_slot(subscription);
    pthread_mutex_destroy(&subscription->images_lock);
}

const struct handle_kind subscription_kind = {
    .size = sizeof(struct skua_subscription),
    .accept = accept_subscription,
    .describe_removal = describe_removal,
    .end = end_subscription,
    .destroy = destroy_subscription,
};

static struct skua_subscription *find_open(struct skua_client *client, int64_t id)
{
    struct client_handle *handle = handles_find(client, id);
    if (!handle || handle->kind != &subscription_kind || handle->closed || !handle_is_ready(handle))
        return NULL;
    return (struct skua_subscription *)handle;
}

static struct skua_image *find_image(struct skua_subscription *subscription, int64_t id)
{
    LIST_EACH (struct skua_image, image, &subscription->images, subscription_node) {
        if (image->id == id)
            return image;
    }
    return NULL;
}

/* Whether the subscriber position that an event names still belongs to its subscription. A short-
 * lived image can be gone, with its log and its counter, before a slow client reads that it
 * came. */
static bool is_still_offered(const struct skua_client *client, const struct event *event)
{
    const struct counters *counters = &client->connection.cnc.counters;
    return !counters_has_id(counters, event->counter_id) ||
           counters_is(counters, event->counter_id, COUNTER_TYPE_SUBSCRIBER_POSITION,
                       event->registration_id);
}

/* A log can outlast the counter of one of its images, as after a reject. If the counter has a new
 * owner by now, polling the image would write to that owner's counter. */
static bool has_counter_been_reused(const struct skua_client *client, const struct event *event)
{
    return counters_state(client_counters(client), event->counter_id) == COUNTER_ALLOCATED &&
           !is_still_offered(client, event);
}

static void miss_image(struct skua_subscription *subscription, int result)
{
    subscription->missed_image_count++;
    pthread_mutex_lock(&subscription->images_lock);
    finish_change(subscription);
    client_report(subscription->handle.client, result);
}

static int failure_of_lateness(const struct event *event)
{
    return failure(SKUA_ERROR_MISSED,
                   "session %d of stream %d was over before this client could join it, and its "
                   "messages are lost\n"
                   "the process stalled, or skua_client_work was not called for a while",
                   event->session_id, event->stream_id);
}

void subscription_on_image_available(struct skua_client *client, const struct event *event)
{
    struct skua_subscription *subscription = find_open(client, event->registration_id);
    if (!subscription)
        return;
    struct skua_image *image;
    int rc = has_counter_been_reused(client, event) ? SKUA_ERROR_MISSED
                                                    : image_map(client, event, &image);
    if (rc < 0) {
        miss_image(subscription, is_still_offered(client, event) ? rc : failure_of_lateness(event));
        return;
    }
    /* An image that cannot be touched is still joined, since its messages would be lost otherwise.
     */
    bool is_touched = mapped_log_pre_touch(client, image->mapped, event->log_path);
    add_image(subscription, image);
    if (!is_touched)
        client_report(client, failure_of_pre_touch(event->log_path));
}

void subscription_on_image_unavailable(struct skua_client *client, const struct event *event)
{
    struct skua_subscription *subscription = find_open(client, event->registration_id);
    struct skua_image *image = subscription ? find_image(subscription, event->id) : NULL;
    if (image)
        remove_image(subscription, image);
}

int skua_subscription_ready(const struct skua_subscription *subscription)
{
    return handle_status(&subscription->handle);
}

int64_t skua_subscription_registration_id(const struct skua_subscription *subscription)
{
    return subscription->handle.entry.id;
}

int32_t skua_subscription_stream_id(const struct skua_subscription *subscription)
{
    return subscription->handle.stream_id;
}

const char *skua_subscription_channel(const struct skua_subscription *subscription)
{
    return subscription->handle.channel;
}

int skua_subscription_image_count(const struct skua_subscription *subscription)
{
    return subscription->image_count;
}

int64_t skua_subscription_missed_image_count(const struct skua_subscription *subscription)
{
    return subscription->missed_image_count;
}

struct skua_image *skua_subscription_retain_image(struct skua_subscription *subscription, int index)
{
    struct skua_image *found = NULL;
    pthread_mutex_lock(&subscription->images_lock);
    LIST_EACH (struct skua_image, image, &subscription->images, subscription_node) {
        if (index-- == 0) {
            skua_image_retain(image);
            found = image;
            break;
        }
    }
    pthread_mutex_unlock(&subscription->images_lock);
    return found;
}

struct skua_image *skua_subscription_retain_image_by_session(struct skua_subscription *subscription,
                                                             int32_t session_id)
{
    struct skua_image *found = NULL;
    pthread_mutex_lock(&subscription->images_lock);
    LIST_EACH (struct skua_image, image, &subscription->images, subscription_node) {
        if (image->session_id == session_id) {
            skua_image_retain(image);
            found = image;
            break;
        }
    }
    pthread_mutex_unlock(&subscription->images_lock);
    return found;
}

enum skua_channel_status
skua_subscription_channel_status(const struct skua_subscription *subscription)
{
    return handle_channel_status(&subscription->handle, &subscription->status_counter_id);
}

int skua_subscription_local_address(const struct skua_subscription *subscription, int index,
                                    char address[SKUA_ADDRESS_CAPACITY])
{
    const struct client_handle *handle = &subscription->handle;
    int32_t status_id = handle_is_ready(handle) ? subscription->status_counter_id : COUNTER_NONE;
    return client_local_address(handle->client, status_id, index, address);
}
