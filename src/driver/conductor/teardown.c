#include "driver/conductor/teardown.h"

#include "driver/conductor/clients/clients.h"
#include "driver/conductor/clients/user_counters.h"
#include "driver/conductor/commands/orders.h"
#include "driver/conductor/core/release.h"
#include "driver/conductor/endpoints/endpoints.h"
#include "driver/conductor/endpoints/paths.h"
#include "driver/conductor/endpoints/receive_endpoints.h"
#include "driver/conductor/endpoints/relookups.h"
#include "driver/conductor/endpoints/send_endpoints.h"
#include "driver/conductor/images/image.h"
#include "driver/conductor/images/image_orders.h"
#include "driver/conductor/images/images.h"
#include "driver/conductor/images/no_rejoin.h"
#include "driver/conductor/publications/handles.h"
#include "driver/conductor/publications/peers.h"
#include "driver/conductor/publications/publication.h"
#include "driver/conductor/publications/publications.h"
#include "driver/conductor/sources/matching.h"
#include "driver/conductor/sources/readers.h"
#include "driver/conductor/sources/topics.h"
#include "driver/conductor/storage/log_file.h"
#include "driver/conductor/transactions/request.h"
#include "driver/conductor/transactions/transaction.h"
#include "driver/names/names.h"

static void empty_mailboxes(const struct driver_context *context)
{
    struct sender_mail to_sender;
    struct receiver_mail to_receiver;
    struct conductor_mail to_conductor;
    while (mailbox_take_leftover(context->to_sender, &to_sender))
        continue;
    while (mailbox_take_leftover(context->to_receiver, &to_receiver))
        free(to_receiver.text);
    while (mailbox_take_leftover(context->from_sender, &to_conductor) ||
           mailbox_take_leftover(context->from_receiver, &to_conductor))
        free(to_conductor.text);
}

/* Resources point at each other, but no such pointer is followed here, so they can be freed in any
 * order. */
static void free_resource(struct conductor *c, struct durable *durable)
{
    void *resource = durable;
    if (durable->kind == RECORD_PUBLICATION) {
        struct publication *publication = CONTAINER_OF(durable, struct publication, durable);
        log_file_retire(c, publication->source.file);
        publication_free(publication);
    } else if (durable->kind == RECORD_IMAGE) {
        log_file_retire(c, ((struct image *)resource)->source.file);
        image_free(resource);
    } else if (durable->kind == RECORD_ENDPOINT) {
        endpoint_free(resource);
    } else if (durable->kind == RECORD_TRANSPORT) {
        transport_free(resource);
    } else {
        /* The rest begin with their struct durable, and own at most its text. */
        free((char *)durable->text);
        free(resource);
    }
}

_Static_assert(
    offsetof(struct image, durable) + offsetof(struct endpoint, durable) +
            offsetof(struct transport, durable) + offsetof(struct client, durable) +
            offsetof(struct user_counter, durable) + offsetof(struct destination, durable) +
            offsetof(struct subscription, durable) + offsetof(struct image_path, durable) +
            offsetof(struct no_rejoin_entry, durable) + offsetof(struct known_peer, durable) +
            offsetof(struct publication_handle, durable) + offsetof(struct reader, durable) ==
        0,
    "these resources begin with their struct durable");

static void free_resources(struct conductor *c)
{
    LIST_EACH (struct durable, durable, &c->journal.live, live_node) {
        if (durable->kind == RECORD_REQUEST)
            request_free(c, CONTAINER_OF(durable, struct request, durable));
    }
    LIST_EACH (struct durable, durable, &c->journal.live, live_node)
        free_resource(c, durable);

    size_t cursor = 0;
    for (struct topic *topic; (topic = map_next(&c->index.topics, &cursor));)
        free(topic);
}

void teardown(struct conductor *c, enum teardown how)
{
    relookups_cancel_all(c);
    image_orders_cancel_all(c);
    release_finish_all(c);
    free_resources(c);
    if (c->names)
        names_close(c->names);

    log_files_drop_paused(c);
    workers_drain(c->params.workers);
    ARRAY_EACH (struct log_file *, file, &c->transaction.doomed_files) {
        if (how == TEARDOWN_DESTROY)
            log_file_delete(c, *file);
        else
            log_file_detach(c, *file);
    }
    workers_drain(c->params.workers);
    if (how == TEARDOWN_DESTROY) {
        transaction_delete_stray_logs(c, c->transaction.stray_logs.count);
        journal_remove_file(&c->journal);
    }

    empty_mailboxes(c->params.context);
    transaction_free(c);
    journal_free(&c->journal);
    orders_close(c);
    error_log_close(&c->error_log);
    sweep_free(&c->publication_sweep);
    indexes_free(&c->index);
    map_free(&c->printed.digests);
    free(c);
}
