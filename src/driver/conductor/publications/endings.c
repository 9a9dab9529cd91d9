#include "driver/conductor/publications/endings.h"

#include "driver/conductor/core/report.h"
#include "driver/conductor/core/staging.h"
#include "driver/conductor/publications/positions.h"
#include "driver/conductor/publications/sessions.h"
#include "driver/conductor/publications/sharing.h"
#include "driver/conductor/sources/readers.h"
#include "driver/conductor/sources/sources.h"

void publication_signal_end_if_sent(struct conductor *c, struct publication *publication)
{
    struct publication_record *record = &publication->record;
    if (publication_is_ipc(publication) || record->ended || record->source.revoked ||
        publication_front_position(publication) < publication->position)
        return;
    record->ended = true;
    journal_touch(&c->journal, &publication->durable);
    tell_sender(
        c, (struct sender_mail){.kind = SENDER_END_PUBLICATION, .publication = &publication->link});
    c->work++;
}

void publication_start_lingering(struct conductor *c, struct publication *publication)
{
    readers_announce_loss(c, &publication->source);
    source_enter(c, &publication->source, SOURCE_LINGERING);
    sharing_stop(c, publication);
    if (publication_is_ipc(publication))
        sessions_drop(c, publication);
}

void publication_mark_revoked(struct conductor *c, struct publication *publication)
{
    publication->record.source.revoked = true;
    journal_touch(&c->journal, &publication->durable);
    log_set_revoked(&publication->source.log);
    sharing_stop(c, publication);
}

void publication_cut_off(struct conductor *c, struct publication *publication)
{
    publication_mark_revoked(c, publication);
    publication_end_log(publication);
    publication_tell(c, publication, SENDER_REVOKE_PUBLICATION);
    publication_start_lingering(c, publication);
}

void publication_cut_off_damaged(struct conductor *c, struct publication *publication,
                                 const char *damage)
{
    if (publication->record.source.state == SOURCE_LINGERING)
        return;
    report_failure(
        c, ERROR_GENERIC,
        "the publication of stream %d is closed, because its log %s is damaged: %s\nchannel=%s",
        publication->source.log.stream_id, publication->source.file->path, damage,
        publication->uri);
    publication_cut_off(c, publication);
}
