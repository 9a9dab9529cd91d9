/* parity_plan.h: decides when a publication sends parity, and which window each parity covers.
 *
 * Each byte of data earns a share of a parity, which rises with the loss that receivers report. A
 * timer covers data that would otherwise wait too long for its parity, as on a sparse stream.
 *
 * Threads:   sender only.
 * Ownership: embedded in its publication; allocates nothing.
 * Restart:   soft state. Parity resumes with the next status message. */
#pragma once

#include "protocol/parity_code.h"

struct parity_plan {
    /* Parity is sent until then, since a receiver has said that it can use it. */
    int64_t wanted_until_ns;
    double loss;           /* The highest that a receiver has lately reported. */
    int64_t loss_until_ns; /* From then on, a lower report replaces it. */

    int64_t floor_position;   /* No window begins before this. */
    int64_t covered_position; /* Where the last parity's window ended. */
    int64_t end_position;     /* Where the data that has been sent ends. */
    int64_t data_ns;
    int32_t row_length;
    /* These describe the datagrams since the length of a row was last considered. */
    int32_t longest_lately, count_lately;
    int64_t length_lately;

    double credit;       /* Parities that have been earned and not sent. */
    int32_t timer_count; /* Parities that the timer will send if no more data comes. */
    int64_t timer_ns;    /* NEVER_NS while it will send none. */
    uint8_t number;
};

/* New data that has just been sent. */
struct parity_data {
    int64_t start_position, end_position;
    int64_t floor_position; /* Windows must not reach back before this; it may be 0. */
    int32_t datagram_count, longest_datagram;
};

struct parity_plan parity_plan_new(void);

/* A status message has come from a receiver that can use parity. */
void parity_plan_on_status(struct parity_plan *plan, uint32_t loss_per_million, int64_t now_ns);

static inline bool parity_plan_is_wanted(const struct parity_plan *plan, int64_t now_ns)
{
    return now_ns < plan->wanted_until_ns;
}

/* Call it before parity_plan_on_data. If the new data puts the earlier data out of reach of later
 * windows, as a new term does, it makes the last parities for that due. */
void parity_plan_before_data(struct parity_plan *plan, const struct parity_data *data);

void parity_plan_on_data(struct parity_plan *plan, const struct parity_data *data, int64_t now_ns);

/* Returns how many parities to send now. If that is not 0, `window` is the first one's, and the
 * others differ only in their numbers. The window is at most `longest_window` long. */
int32_t parity_plan_take(struct parity_plan *plan, int32_t longest_window, int64_t now_ns,
                         struct parity_window *window);
