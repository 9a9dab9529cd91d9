#include "driver/conductor/publications/publication.h"

#include "driver/conductor/core/staging.h"

void publication_tell(struct conductor *c, struct publication *publication,
                      enum sender_mail_kind kind)
{
    if (!publication_is_ipc(publication))
        tell_sender(c, (struct sender_mail){.kind = kind, .publication = &publication->link});
}
