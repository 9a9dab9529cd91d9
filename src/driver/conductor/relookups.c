#include "driver/conductor/relookups.h"

#include "driver/conductor/receive_endpoints.h"
#include "driver/conductor/report.h"
#include "driver/conductor/send_endpoints.h"
#include "driver/names/names.h"

/* How long the agents let an address be silent before they ask again. */
#define SILENCE_NS (5 * SECOND_NS)

struct relookup {
    struct conductor *conductor;
    enum index_kind kind;
    int64_t id;
    struct host_port name;
    struct name_lookup *pending;
    struct list_node node;
};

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

static void follow(struct conductor *c, enum index_kind kind, void *resource,
                   struct address address)
{
    if (kind == INDEX_ENDPOINT) {
        struct endpoint *endpoint = resource;
        if (move(c, &endpoint->durable, &endpoint->record.route.endpoint, &address))
            tell_sender(c, (struct sender_message){.kind = SENDER_MOVE_DESTINATION,
                                                   .endpoint = &endpoint->send,
                                                   .address = address});
    } else if (kind == INDEX_DESTINATION) {
        struct destination *destination = resource;
        if (move(c, &destination->durable, &destination->record.address, &address))
            tell_sender(c, (struct sender_message){.kind = SENDER_MOVE_DESTINATION,
                                                   .endpoint = &destination->endpoint->send,
                                                   .destination_id = destination->record.id,
                                                   .address = address});
    } else {
        struct transport *transport = resource;
        struct endpoint *endpoint = transport->endpoint;
        /* A later URI with the endpoint's tag is compared with where the name points now. */
        if (transport->record.id == endpoint->record.id) {
            endpoint->record.route.control = address;
            journal_touch(&c->journal, &endpoint->durable);
        }
        if (move(c, &transport->durable, &transport->record.route.control, &address))
            tell_receiver(c, (struct receiver_message){.kind = RECEIVER_MOVE_CONTROL,
                                                       .transport = &transport->link,
                                                       .address = address});
    }
}

static void relookup_free(struct conductor *c, struct relookup *relookup)
{
    index_remove(c, INDEX_RELOOKUP, relookup->id, relookup);
    list_remove(&c->relookups, &relookup->node);
    free(relookup);
}

void relookups_note_failure(struct conductor *c, int64_t endpoint_id, const struct error *err)
{
    report_finding(c, (struct finding){.kind = FINDING_UNRESOLVED, .subject_id = endpoint_id},
                   err->text, saturating_add(SILENCE_NS, c->config->reresolution_interval_ns));
}

static int64_t endpoint_id_of(enum index_kind kind, const void *resource)
{
    if (kind == INDEX_TRANSPORT)
        return ((const struct transport *)resource)->record.endpoint_id;
    return kind == INDEX_ENDPOINT ? ((const struct endpoint *)resource)->record.id
                                  : ((const struct destination *)resource)->record.endpoint_id;
}

static void on_name(void *context, const struct address *address, const struct error *err)
{
    struct relookup *relookup = context;
    struct conductor *c = relookup->conductor;
    void *resource = index_get(c, relookup->kind, relookup->id);
    if (resource && address) {
        struct address found = *address;
        found.port = relookup->name.port;
        follow(c, relookup->kind, resource, found);
    } else if (resource) {
        relookups_note_failure(c, endpoint_id_of(relookup->kind, resource), err);
        report_failure(c, err->code, "%s=%s is silent, and keeps its address: %s",
                       relookup->kind == INDEX_TRANSPORT ? "control" : "endpoint",
                       relookup->name.text, err->text);
    }
    relookup_free(c, relookup);
}

static struct host_port name_of(enum index_kind kind, const void *resource)
{
    struct channel channel;
    const char *uri = kind == INDEX_TRANSPORT  ? ((const struct transport *)resource)->uri
                      : kind == INDEX_ENDPOINT ? ((const struct endpoint *)resource)->uri
                                               : ((const struct destination *)resource)->uri;
    channel_read_addresses(uri, &channel);
    return kind == INDEX_TRANSPORT ? channel.control : channel.endpoint;
}

void relookups_start(struct conductor *c, enum index_kind kind, int64_t id)
{
    const void *resource = index_get(c, kind, id);
    if (!resource || index_get(c, INDEX_RELOOKUP, id))
        return;
    struct relookup *relookup = NEW(struct relookup);
    *relookup =
        (struct relookup){.conductor = c, .kind = kind, .id = id, .name = name_of(kind, resource)};
    index_put(c, INDEX_RELOOKUP, id, relookup);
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
