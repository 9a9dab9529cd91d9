#include "driver/runtime/sealing_counters.h"

#include "base/bits.h"
#include "os/clock.h"

#define INTERVAL_NS (100 * MILLISECOND_NS)

static const char *const labels[] = {
    [SECURITY_HANDSHAKES] = "Sealing: handshakes completed",
    [SECURITY_FAILED_HANDSHAKES] = "Sealing: handshakes failed",
    [SECURITY_UNKNOWN_KEYS] = "Sealing: datagrams from unknown keys",
    [SECURITY_BAD_DATAGRAMS] = "Sealing: datagrams malformed or forged",
    [SECURITY_REPLAYS] = "Sealing: datagrams replayed",
    [SECURITY_DENIALS] = "Sealing: datagrams without the right",
    [SECURITY_PLAIN_DATAGRAMS] = "Sealing: datagrams received in plain text",
};
_Static_assert(COUNT_OF(labels) == SECURITY_COUNT_LIMIT, "every count has a label");

/* Tools tell these counters apart by their registration id, which is the count's number. */
static _Atomic int64_t *allocate(struct counter_pool *pool, enum security_count count)
{
    struct error ignored;
    struct counter_params params = {
        .type_id = COUNTER_TYPE_SEALING, .registration_id = count, .owner_id = COUNTER_NO_OWNER};
    counter_params_label(&params, "%s", labels[count]);
    int32_t id = counter_pool_allocate(pool, &params, os_epoch_ms(), &ignored);
    return id < 0 ? NULL : counters_value(&pool->counters, id);
}

void sealing_counters_show(struct sealing_counters *shown, const struct security *security,
                           struct counter_pool *pool, int64_t now_ns)
{
    if (now_ns < shown->due_ns)
        return;
    shown->due_ns = now_ns + INTERVAL_NS;
    for (enum security_count count = 0; count < SECURITY_COUNT_LIMIT; count++) {
        if (!shown->values[count])
            shown->values[count] = allocate(pool, count);
        if (shown->values[count])
            counter_set(shown->values[count],
                        atomic_load_explicit(&security->counts[count], memory_order_relaxed));
    }
}
