/* parity.h: computes and sends the parities that a publication's parity plan asks for.
 *
 * Threads: sender only. */
#pragma once

#include "driver/sender/publication.h"
#include "driver/sender/transmit.h"

/* Whether new data is being covered: `fec` is on, and some receiver can use it. */
static inline bool parity_is_sent(const struct sender_publication *publication)
{
    return UNLIKELY(parity_plan_is_wanted(&publication->parity, publication->sender->now_ns));
}

/* Call it straight after new data from `start_position` on has been sent. */
void parity_on_data_sent(struct sender_publication *publication, int64_t start_position,
                         const struct transmit_result *sent);

/* Sends what is due, and sets the timer for what comes next. */
void parity_send_due(struct sender_publication *publication);
