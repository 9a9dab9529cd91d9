#include "driver/conductor/publications/peers.h"

#include "driver/conductor/core/report.h"
#include "driver/conductor/core/staging.h"
#include "driver/conductor/images/images.h"
#include "driver/conductor/publications/limits.h"
#include "driver/conductor/sources/skips.h"
#include "driver/conductor/transactions/transaction.h"

static struct known_peer *find(const struct publication *publication, int64_t receiver_id)
{
    LIST_EACH (struct known_peer, known, &publication->peers, node) {
        if (known->record.peer.receiver_id == receiver_id)
            return known;
    }
    return NULL;
}

static void remember(struct conductor *c, struct publication *publication,
                     const struct peer_identity *peer)
{
    struct known_peer *known = find(publication, peer->receiver_id);
    if (!known) {
        known = NEW(struct known_peer);
        JOURNAL_ADD(&c->journal, known, RECORD_PEER, NULL);
        list_append(&publication->peers, &known->node);
    }
    known->record =
        (struct peer_record){.publication_id = publication->record.source.id, .peer = *peer};
    journal_touch(&c->journal, &known->durable);
    if (!publication->record.was_connected) {
        publication->record.was_connected = true;
        journal_touch(&c->journal, &publication->durable);
    }
}

static void forget(struct conductor *c, struct publication *publication, struct known_peer *known)
{
    journal_forget(&c->journal, &known->durable);
    list_remove(&publication->peers, &known->node);
    free(known);
}

static void add_to_history(const struct conductor *c, const struct publication *publication,
                           enum history_kind kind, const struct peer_identity *peer,
                           int64_t silence_ns)
{
    struct history_entry entry = source_entry(&publication->source, kind);
    entry.address = peer->address;
    entry.duration_ns = silence_ns;
    report_history(c, entry, publication->uri);
}

void peers_on_change(struct conductor *c, struct publication *publication,
                     const struct peer_identity *peer, int64_t silence_ns)
{
    const struct known_peer *known = find(publication, peer->receiver_id);
    if (!known)
        add_to_history(c, publication, HISTORY_RECEIVER_JOINED, peer, 0);
    else if (known->record.peer.tracked && !peer->tracked)
        add_to_history(c, publication, HISTORY_MEMBER_TIMED_OUT, peer, silence_ns);
    remember(c, publication, peer);
}

void peers_on_gone(struct conductor *c, struct publication *publication, int64_t receiver_id,
                   int64_t silence_ns)
{
    struct known_peer *known = find(publication, receiver_id);
    if (!known)
        return;
    const struct peer_identity *peer = &known->record.peer;
    enum history_kind time_out =
        peer->tracked ? HISTORY_MEMBER_TIMED_OUT : HISTORY_RECEIVER_TIMED_OUT;
    /* A receiver that has the whole of an ended stream owes no further word. */
    bool has_timed_out = silence_ns > 0 && !publication->record.ended;
    add_to_history(c, publication, has_timed_out ? time_out : HISTORY_RECEIVER_LEFT, peer,
                   silence_ns);
    forget(c, publication, known);
}

void peers_remove_all(struct conductor *c, struct publication *publication)
{
    LIST_EACH (struct known_peer, known, &publication->peers, node)
        forget(c, publication, known);
}

void peer_restore(struct conductor *c, const struct peer_record *record)
{
    struct publication *publication = publications_find(c, record->publication_id);
    remember(c, publication, &record->peer);
    tell_sender(c, (struct sender_mail){.kind = SENDER_RESUME_PEER,
                                        .publication = &publication->link,
                                        .peer = record->peer});
    /* Publishers keep what they were last told, until the sender reports on the restored
     * receivers. */
    publication->has_receivers = log_is_connected(&publication->source.log);
}

void peers_on_connected(struct conductor *c, struct publication *publication, bool connected)
{
    /* The receivers are journalled before publishers are told that they are connected. Otherwise a
     * recovery could take that back. */
    if (connected && journal_has_changes(&c->journal))
        transaction_commit(c);
    publication->has_receivers = connected;
    if (connected)
        image_stop_announcing(c, &publication->record);
    limits_refresh(c, publication);
}

void peers_on_error(struct conductor *c, const struct publication *publication,
                    const struct peer_error *error, const char *text)
{
    const struct log *log = &publication->source.log;
    report_failure(c, ERROR_IMAGE_REJECTED,
                   "the receiver at %s answered stream %d with error %d: %s\nchannel=%s",
                   address_text(&error->source).text, log->stream_id, error->code, text,
                   publication->uri);

    struct event event = {.type = EVENT_PUBLICATION_ERROR,
                          .id = publication->record.source.id,
                          .session_id = log->session_id,
                          .stream_id = log->stream_id,
                          .error_code = error->code,
                          .text = field_of(text),
                          .origin = {.destination_id = error->destination_id,
                                     .receiver_id = error->receiver_id,
                                     .group_tag = error->group_tag,
                                     .is_ipv6 = error->source.family == ADDRESS_IPV6,
                                     .port = error->source.port}};
    memcpy(event.origin.address, error->source.bytes, sizeof event.origin.address);
    stage_event(c, &event);
}
