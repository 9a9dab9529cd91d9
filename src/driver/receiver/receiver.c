#include "driver/receiver/commands.h"
#include "driver/receiver/image.h"
#include "driver/receiver/intake.h"
#include "driver/receiver/repair.h"
#include "driver/receiver/sessions.h"
#include "driver/receiver/transports.h"
#include "driver/receiver/window.h"
#include "os/poller.h"
#include "os/process.h"

#define RANDOM_SALT UINT64_C(0x7265636569766572)
#define ERROR_PERIOD_NS (10 * MILLISECOND_NS)

struct receiver *receiver_open(const struct driver_context *context, struct error *err)
{
    int poller = os_poller_open(err);
    if (poller < 0)
        return NULL;

    struct receiver *receiver = NEW_ALIGNED(struct receiver);
    receiver->context = context;
    receiver->config = context->config;
    receiver->trace = context->trace;
    receiver->random.state = random_mix(context->seed ^ RANDOM_SALT);
    receiver->poller = poller;
    receiver->intake = intake_open(receiver);
    interceptors_init(&receiver->interceptors, context->config);
    receiver->data_loss = random_loss_of(&context->config->debug_receive.data, context->seed + 13);
    losses_open(&receiver->losses, random_next(&receiver->random), context->loss_report,
                (int32_t)min_size(context->loss_report_length, INT32_MAX));
    outbox_init(&receiver->outbox, context);
    return receiver;
}

void receiver_close(struct receiver *receiver)
{
    if (!receiver)
        return;
    LIST_EACH (struct receiver_endpoint, endpoint, &receiver->endpoints, node)
        commands_drop_channel(receiver, endpoint);
    sweep_free(&receiver->watched);
    deadlines_free(&receiver->image_timers);
    deadlines_free(&receiver->transport_timers);
    interceptors_free(&receiver->interceptors);
    losses_close(&receiver->losses);
    intake_close(receiver->intake);
    os_close(receiver->poller);
    free(receiver);
}

void receiver_report(struct receiver *receiver, const struct error *err)
{
    if (receiver->now_ns < receiver->next_error_ns)
        return;
    receiver->next_error_ns = receiver->now_ns + ERROR_PERIOD_NS;
    receiver_tell(receiver, &(struct conductor_message){
                                .kind = CONDUCTOR_ERROR,
                                .text = memory_text(err->text, strlen(err->text)),
                            });
}

static int run_timers(struct receiver *receiver)
{
    struct deadline *due = NULL;
    int work = 0;
    for (; work < receiver->config->capacities.receiver_timers; work++) {
        if ((due = deadlines_pop(&receiver->image_timers, receiver->now_ns)) != NULL)
            image_on_timer(receiver, CONTAINER_OF(due, struct image, timer));
        else if ((due = deadlines_pop(&receiver->transport_timers, receiver->now_ns)) != NULL)
            transport_on_timer(receiver, CONTAINER_OF(due, struct transport, timer));
        else
            break;
    }
    return work;
}

static int watch(void *receiver, struct sweep_item *item, int64_t now_ns)
{
    (void)now_ns;
    return window_watch(receiver, CONTAINER_OF(item, struct image, watch));
}

static void report_failed_send(struct receiver *receiver)
{
    struct outbox *outbox = &receiver->outbox;
    struct error err;
    error_record(&err, ERROR_GENERIC, outbox->failed_errno,
                 "cannot send a control frame to %s; check the route and the firewall",
                 address_text(&outbox->failed_destination).text);
    outbox->failed_errno = 0;
    receiver_report(receiver, &err);
}

int receiver_do_work(struct receiver *receiver, int64_t now_ns)
{
    receiver->now_ns = now_ns;
    absence_on_cycle(&receiver->absence, now_ns, receiver_next_deadline(receiver));
    int work = commands_poll(receiver);
    /* Before the sockets, so that the sender is busy while this thread copies. */
    work += sweep_run(&receiver->watched, now_ns, watch, receiver);
    if (receiver->outbox.count > 0)
        outbox_flush(&receiver->outbox);

    work += transports_poll(receiver);
    while (receiver->with_gaps.first)
        repair_poll(receiver, LIST_POP(&receiver->with_gaps, struct image, gaps_node));
    work += run_timers(receiver);

    if (receiver->outbox.count > 0)
        outbox_flush(&receiver->outbox);
    if (UNLIKELY(receiver->outbox.failed_errno != 0))
        report_failed_send(receiver);
    return work + mailbox_flush(receiver->context->from_receiver);
}

int64_t receiver_next_deadline(const struct receiver *receiver)
{
    return min_i64(deadlines_next(&receiver->image_timers),
                   deadlines_next(&receiver->transport_timers));
}

bool receiver_must_poll(const struct receiver *receiver)
{
    return receiver->watched.all.count > 0;
}

int64_t receiver_last_data_ns(const struct receiver *receiver)
{
    return receiver->last_data_ns;
}

int receiver_poller(struct receiver *receiver)
{
    transports_prepare_to_sleep(receiver);
    return receiver->poller;
}
