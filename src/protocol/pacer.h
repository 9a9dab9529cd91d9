/* pacer.h: how many bytes a publication may send now. It keeps two accounts.
 *
 * The *pace* is a rate that a Skua receiver asks for, so that a window's worth of data does not
 * reach a slow link all at once. New data and repairs both count against it. Without such a request
 * only the window holds data back, as with a stock sender.
 *
 * The *repair budget* holds toward any receiver. It grows with new data, and otherwise only slowly,
 * so a path that delivers nothing is not flooded with the same repairs.
 *
 * Either account may be overdrawn by one send, so that a train is never cut short for a few bytes.
 *
 * Threads:   sender only.
 * Ownership: embedded in its publication.
 * Restart:   soft state. The next status message brings the pace back. */
#pragma once

#include "base/bits.h"

#define PACER_UNLIMITED INT32_MAX

struct pacer {
    double bytes_per_ns; /* 0 if there is no pace. */
    int64_t quiet_ns;    /* After a silence this long, the path's queues are taken to be empty. */
    double pace_credit, repair_credit;
    int64_t credited_ns, sent_ns;
};

struct pacer pacer_new(int64_t now_ns);

/* A rate of 0 ends the pacing. `round_trip_ns` is 0 or less if it is not known. */
void pacer_set_pace(struct pacer *pacer, int64_t bytes_per_second, int64_t round_trip_ns,
                    int64_t now_ns);

static inline bool pacer_has_pace(const struct pacer *pacer)
{
    return pacer->bytes_per_ns > 0;
}

/* These return how many bytes may be sent now, which is 0 if the sender has to wait. */
int32_t pacer_allow_data(struct pacer *pacer, int64_t now_ns);
int32_t pacer_allow_repairs(struct pacer *pacer, int64_t now_ns);

void pacer_on_data_sent(struct pacer *pacer, int64_t length, int64_t now_ns);
void pacer_on_repairs_sent(struct pacer *pacer, int64_t length, int64_t now_ns);

/* These return when the next data, or the next repair, may be sent. That is a past time unless an
 * account is overdrawn. */
int64_t pacer_data_due_ns(const struct pacer *pacer);
int64_t pacer_repairs_due_ns(const struct pacer *pacer);
