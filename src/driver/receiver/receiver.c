#include "driver/receiver/receiver.h"

#include "driver/receiver/commands.h"
#include "driver/receiver/image/progress.h"
#include "driver/receiver/image/status.h"

struct receiver *receiver_open(const struct driver_context *context, struct error *err)
{
    struct receiver *receiver = NEW_ALIGNED(struct receiver);
    struct receiver_agent *agent = &receiver->agent;
    receiver_agent_init(agent, context);
    receiver->intake = (struct intake){.agent = agent, .setups = &receiver->setups};
    if (transports_init(&receiver->transports, agent, &receiver->intake, err) < 0) {
        free(receiver);
        return NULL;
    }
    setups_init(&receiver->setups, agent);
    image_set_init(&receiver->images, agent);
    return receiver;
}

void receiver_close(struct receiver *receiver)
{
    if (!receiver)
        return;
    LIST_EACH (struct receiver_endpoint, endpoint, &receiver->endpoints, node)
        commands_drop_endpoint(receiver, endpoint);
    transports_free(&receiver->transports);
    image_set_free(&receiver->images);
    free(receiver);
}

static int run_timers(struct receiver *receiver)
{
    int64_t now_ns = receiver->agent.now_ns;
    struct deadline *due = NULL;
    int work = 0;
    for (; work < receiver->agent.config->capacities.receiver_timers; work++) {
        if ((due = deadlines_pop(&receiver->images.timers, now_ns)) != NULL)
            image_on_timer(CONTAINER_OF(due, struct receiver_image, timer));
        else if ((due = deadlines_pop(&receiver->transports.timers, now_ns)) != NULL)
            transports_on_timer(&receiver->transports,
                                CONTAINER_OF(due, struct receiver_transport, timer));
        else
            break;
    }
    net_tend(receiver->transports.net, now_ns);
    return work;
}

static int watch_readers(void *unused, struct sweep_item *item, int64_t now_ns)
{
    (void)unused;
    (void)now_ns;
    struct receiver_image *image = CONTAINER_OF(item, struct receiver_image, watch);
    if (!status_watch(image))
        return 0;
    /* The readers have made room, which an image may be waiting for, to skip ahead or to ask for
     * repairs. */
    if (image->repair.overrun_position != 0 || gaps_any(&image->rebuild.gaps))
        progress_repair_soon(image);
    return 1;
}

static void report_failed_send(struct receiver_agent *agent)
{
    struct outbox *outbox = &agent->outbox;
    struct error err;
    error_record(&err, ERROR_GENERIC, outbox->failed_errno,
                 "cannot send a control frame to %s; check the route and the firewall",
                 address_text(&outbox->failed_destination).text);
    outbox->failed_errno = 0;
    receiver_report(agent, &err);
}

int receiver_do_work(struct receiver *receiver, int64_t now_ns)
{
    struct receiver_agent *agent = &receiver->agent;
    struct image_set *images = &receiver->images;
    agent->now_ns = now_ns;
    absence_on_cycle(&agent->absence, now_ns, receiver_next_deadline(receiver));
    int work = commands_poll(receiver);
    /* Status messages leave before the sockets are read, so that the remote sender has window to
     * use while this thread copies. */
    work += sweep_run(&images->watched, now_ns, watch_readers, NULL);
    if (agent->outbox.count > 0)
        outbox_flush(&agent->outbox, now_ns);

    work += transports_poll(&receiver->transports);
    while (images->with_gaps.first)
        progress_repair(LIST_POP(&images->with_gaps, struct receiver_image, gaps_node));
    work += run_timers(receiver);

    if (agent->outbox.count > 0)
        outbox_flush(&agent->outbox, now_ns);
    if (UNLIKELY(agent->outbox.failed_errno != 0))
        report_failed_send(agent);
    return work + mailbox_flush(agent->context->from_receiver);
}

int64_t receiver_next_deadline(const struct receiver *receiver)
{
    int64_t timers_ns = min_i64(deadlines_next(&receiver->images.timers),
                                deadlines_next(&receiver->transports.timers));
    return min_i64(timers_ns, net_next_deadline(receiver->transports.net));
}

bool receiver_must_poll(const struct receiver *receiver)
{
    return receiver->images.watched.all.count > 0;
}

int64_t receiver_last_data_ns(const struct receiver *receiver)
{
    return receiver->images.last_data_ns;
}

int receiver_poller(struct receiver *receiver)
{
    transports_prepare_to_sleep(&receiver->transports);
    return receiver->transports.poller;
}
