#include "driver/conductor/publications/publication.h"

#include "driver/conductor/core/staging.h"

void publication_tell(struct conductor *c, struct publication *publication,
                      enum sender_message_kind kind)
{
    if (!publication_is_ipc(publication))
        tell_sender(c, (struct sender_message){.kind = kind, .publication = &publication->link});
}
