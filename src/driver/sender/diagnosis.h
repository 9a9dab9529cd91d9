/* diagnosis.h: notes what the sender sees holding a publication up, for `skua why`.
 *
 * Threads: sender only. None of it is on the data path. */
#pragma once

#include "driver/sender/publication.h"
#include "wire/control.h"

/* The endpoint's datagrams have drawn "port unreachable". */
void diagnosis_on_unreachable(struct sender_endpoint *endpoint);

/* A Skua receiver has said why it makes no image. */
void diagnosis_on_refusal(struct sender_publication *publication,
                          const struct wire_refusal *refusal, const struct address *source);

/* Looks for a receiver whose window has stopped the publication. */
void diagnosis_on_tick(struct sender_publication *publication);
