#include "driver/conductor/endpoints/relookups.h"

#include "driver/conductor/core/report.h"
#include "driver/conductor/core/staging.h"
#include "driver/conductor/endpoints/endpoints.h"
#include "driver/conductor/endpoints/receive_endpoints.h"
#include "driver/conductor/endpoints/send_endpoints.h"
#include "driver/names/names.h"

/* How long the sender and the receiver let an address be silent before they ask for a new
 * look-up. */
#define SILENCE_NS (5 * SECOND_NS)

/* The resource that has the name. Exactly one of the three is set, or none if it is gone. */
struct named_resource {
    struct endpoint *endpoint;
    struct destination *destination;
    struct transport *transport;
};

struct relookup {
    struct conductor *conductor;
    enum relookup_kind kind;
    int64_t id;
    struct host_port name;
    struct name_lookup *pending;
    struct list_node node;
};

static struct named_resource find_named(const struct conductor *c, enum relookup_kind kind,
                                        int64_t id)
{
    return (struct named_resource){
        .endpoint = kind == RELOOKUP_ENDPOINT ? endpoints_find(c, id) : NULL,
        .destination = kind == RELOOKUP_DESTINATION ? destinations_find(c, id) : NULL,
        .transport = kind == RELOOKUP_CONTROL ? transports_find(c, id) : NULL};
}

static bool exists(struct named_resource named)
{
    return named.endpoint || named.destination || named.transport;
}

/* Returns false if the address is the one already in use. */
static bool move(struct conductor *c, struct durable *durable, struct address *current,
                 const struct address *found)
{
    if (address_equal(current, found))
        return false;
    *current = *found;
    journal_touch(&c->journal, durable);
    count_event(c, SYSTEM_RESOLUTION_CHANGES);
    return true;
}

static void follow(struct conductor *c, struct named_resource named, struct address address)
{
    if (named.endpoint) {
        struct endpoint *endpoint = named.endpoint;
        if (move(c, &endpoint->durable, &endpoint->record.route.endpoint, &address))
            tell_sender(c, (struct sender_mail){.kind = SENDER_MOVE_DESTINATION,
                                                .endpoint = &endpoint->send,
                                                .address = address});
    } else if (named.destination) {
        struct destination *destination = named.destination;
        if (move(c, &destination->durable, &destination->record.address, &address))
            tell_sender(c, (struct sender_mail){.kind = SENDER_MOVE_DESTINATION,
                                                .endpoint = &destination->endpoint->send,
                                                .destination_id = destination->record.id,
                                                .address = address});
    } else {
        struct transport *transport = named.transport;
        struct endpoint *endpoint = transport->endpoint;
        /* A later URI with the endpoint's tag is compared with where the name points now. */
        if (transport->record.id == endpoint->record.id) {
            endpoint->record.route.control = address;
            journal_touch(&c->journal, &endpoint->durable);
        }
        if (move(c, &transport->durable, &transport->record.route.control, &address))
            tell_receiver(c, (struct receiver_mail){.kind = RECEIVER_MOVE_CONTROL,
                                                    .transport = &transport->link,
                                                    .address = address});
    }
}

static void relookup_free(struct conductor *c, struct relookup *relookup)
{
    index_remove(&c->index.relookups, relookup->id, relookup);
    list_remove(&c->relookups, &relookup->node);
    free(relookup);
}

void relookups_note_failure(struct conductor *c, int64_t endpoint_id, const struct error *err)
{
    report_finding(c, (struct finding){.kind = FINDING_UNRESOLVED, .subject_id = endpoint_id},
                   err->text, saturating_add(SILENCE_NS, c->config->reresolution_interval_ns));
}

static int64_t endpoint_id_of(struct named_resource named)
{
    if (named.transport)
        return named.transport->record.endpoint_id;
    return named.endpoint ? named.endpoint->record.id : named.destination->record.endpoint_id;
}

/* A destination whose name has never resolved is looked up again at once. A stock driver first
 * waits for it to fall silent, so the error log stays clean for that long. */
static bool is_new(const struct conductor *c, struct named_resource named)
{
    return named.destination && named.destination->record.address.family == ADDRESS_NONE &&
           !has_elapsed(c, named.destination->attached_ns, SILENCE_NS);
}

static void on_name(void *context, const struct address *address, const struct error *err)
{
    struct relookup *relookup = context;
    struct conductor *c = relookup->conductor;
    struct named_resource named = find_named(c, relookup->kind, relookup->id);
    if (exists(named) && address) {
        struct address found = *address;
        found.port = relookup->name.port;
        follow(c, named, found);
    } else if (exists(named)) {
        relookups_note_failure(c, endpoint_id_of(named), err);
        if (!is_new(c, named))
            report_failure(c, err->code, "%s=%s is silent, and keeps its address: %s",
                           relookup->kind == RELOOKUP_CONTROL ? "control" : "endpoint",
                           relookup->name.text, err->text);
    }
    relookup_free(c, relookup);
}

static struct host_port name_of(struct named_resource named)
{
    struct channel channel;
    const char *uri = named.transport  ? named.transport->uri
                      : named.endpoint ? named.endpoint->uri
                                       : named.destination->uri;
    channel_read_addresses(uri, &channel);
    return named.transport ? channel.control : channel.endpoint;
}

void relookups_start(struct conductor *c, enum relookup_kind kind, int64_t id)
{
    struct named_resource named = find_named(c, kind, id);
    if (!exists(named) || index_get(&c->index.relookups, id))
        return;
    struct relookup *relookup = NEW(struct relookup);
    *relookup = (struct relookup){.conductor = c, .kind = kind, .id = id, .name = name_of(named)};
    index_put(&c->index.relookups, id, relookup);
    list_append(&c->relookups, &relookup->node);
    relookup->pending = names_resolve(c->names, relookup->name.host, on_name, relookup);
}

void relookups_cancel_all(struct conductor *c)
{
    LIST_EACH (struct relookup, relookup, &c->relookups, node) {
        names_cancel(c->names, relookup->pending);
        relookup_free(c, relookup);
    }
}
