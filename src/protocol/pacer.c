#include "protocol/pacer.h"

/* Credit for the pace is saved up for this long, so that a sender that wakes late loses nothing. */
#define SAVING_NS (4 * MILLISECOND_NS)

/* A sender that has overdrawn an account waits until it is paid off, and this much longer. A paced
 * sender then wakes about a thousand times a second, and has the credit for a train each time. */
#define QUANTUM_NS MILLISECOND_NS

/* After a silence this much may be sent at once. It is what a stock receiver's default window
 * allows. */
#define BURST_LENGTH (128.0 * 1024)
#define LEAST_QUIET_NS (10 * MILLISECOND_NS)

/* With no new data, repairs get 8 MB/s. A stock sender repeats a default window every 10 ms, which
 * is 13 MB/s. */
#define REPAIR_BYTES_PER_NS 0.008
#define REPAIRS_PER_NEW_BYTE 2.0
#define MOST_REPAIR_CREDIT (4.0 * 1024 * 1024)

/* These stand in for fmin and fmax, which are library calls, since the pacer is on the data
 * path. */
static double least(double a, double b)
{
    return a < b ? a : b;
}

static double most(double a, double b)
{
    return a > b ? a : b;
}

struct pacer pacer_new(int64_t now_ns)
{
    return (struct pacer){.pace_credit = BURST_LENGTH,
                          .repair_credit = MOST_REPAIR_CREDIT,
                          .credited_ns = now_ns,
                          .sent_ns = now_ns};
}

static void add_credit(struct pacer *pacer, int64_t now_ns)
{
    double elapsed_ns = (double)(now_ns - pacer->credited_ns);
    pacer->credited_ns = now_ns;
    pacer->repair_credit =
        least(pacer->repair_credit + elapsed_ns * REPAIR_BYTES_PER_NS, MOST_REPAIR_CREDIT);

    /* The credit may exceed SAVING_NS's worth after a silence has granted BURST_LENGTH. It is then
     * kept, but does not grow. */
    double ceiling = most(pacer->bytes_per_ns * SAVING_NS, pacer->pace_credit);
    pacer->pace_credit = least(pacer->pace_credit + elapsed_ns * pacer->bytes_per_ns, ceiling);
    if (pacer->pace_credit >= 0 && now_ns - pacer->sent_ns >= pacer->quiet_ns)
        pacer->pace_credit = most(pacer->pace_credit, BURST_LENGTH);
}

void pacer_set_pace(struct pacer *pacer, int64_t bytes_per_second, int64_t round_trip_ns,
                    int64_t now_ns)
{
    pacer->quiet_ns = max_i64(2 * round_trip_ns, LEAST_QUIET_NS);
    if (pacer_has_pace(pacer))
        add_credit(pacer, now_ns);
    pacer->bytes_per_ns = (double)bytes_per_second / SECOND_NS;
    if (!pacer_has_pace(pacer))
        pacer->pace_credit = 0;
}

static int32_t allowance_of(double credit)
{
    return credit < 0 ? 0 : (int32_t)least(credit + 1, PACER_UNLIMITED);
}

int32_t pacer_allow_data(struct pacer *pacer, int64_t now_ns)
{
    if (!pacer_has_pace(pacer))
        return PACER_UNLIMITED;
    add_credit(pacer, now_ns);
    return allowance_of(pacer->pace_credit);
}

int32_t pacer_allow_repairs(struct pacer *pacer, int64_t now_ns)
{
    add_credit(pacer, now_ns);
    return min_i32(allowance_of(pacer->repair_credit), pacer_allow_data(pacer, now_ns));
}

static void charge_pace(struct pacer *pacer, int64_t length, int64_t now_ns)
{
    pacer->sent_ns = now_ns;
    if (pacer_has_pace(pacer))
        pacer->pace_credit -= (double)length;
}

void pacer_on_data_sent(struct pacer *pacer, int64_t length, int64_t now_ns)
{
    charge_pace(pacer, length, now_ns);
    pacer->repair_credit =
        least(pacer->repair_credit + REPAIRS_PER_NEW_BYTE * (double)length, MOST_REPAIR_CREDIT);
}

void pacer_on_repairs_sent(struct pacer *pacer, int64_t length, int64_t now_ns)
{
    charge_pace(pacer, length, now_ns);
    pacer->repair_credit -= (double)length;
}

static int64_t due_ns(const struct pacer *pacer, double credit, double bytes_per_ns)
{
    if (credit >= 0)
        return INT64_MIN;
    /* The pace may have risen by then, so a very slow one is not waited out in one piece. */
    return pacer->credited_ns + (int64_t)least(-credit / bytes_per_ns, SECOND_NS) + QUANTUM_NS;
}

int64_t pacer_data_due_ns(const struct pacer *pacer)
{
    return due_ns(pacer, pacer->pace_credit, pacer->bytes_per_ns);
}

int64_t pacer_repairs_due_ns(const struct pacer *pacer)
{
    return max_i64(pacer_data_due_ns(pacer),
                   due_ns(pacer, pacer->repair_credit, REPAIR_BYTES_PER_NS));
}
