/* publication_readers.h: adds and removes the readers of a publication: its subscribers over IPC,
 * or its spies over UDP.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/publications/publication.h"

/* Gives the subscription a reader, if it wants the publication and there is still something to
 * read. */
void publication_join(struct conductor *c, struct publication *publication,
                      const struct subscription *subscription);

/* Gives a reader to every subscription that wants the publication and has none. */
void publication_join_all(struct conductor *c, struct publication *publication);

/* The reader's client is not told. The caller refreshes the publication's limit. */
void publication_drop_reader(struct conductor *c, struct publication *publication,
                             struct reader *reader);

/* Cuts off untethered readers that lag, and brings back those that have rested. The caller
 * refreshes the publication's limit. */
void publication_check_untethered(struct conductor *c, struct publication *publication);

/* A subscriber has rejected an IPC publication. Its publishers are told why, and all its readers
 * lose it for a while. */
void publication_on_rejected(struct conductor *c, struct publication *publication,
                             struct field reason);
