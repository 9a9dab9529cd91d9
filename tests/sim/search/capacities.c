/* Shrinks the drivers' queues, batches and per-cycle limits, so that a few streams meet the limits
 * that otherwise take thousands. */
#include "search/search.h"

/* Every field is an int32_t, so a new one is shrunk with no word here. */
enum { FIELD_COUNT = sizeof(struct capacities) / sizeof(int32_t) };

void plan_capacities(struct capacities *capacities)
{
    int32_t fields[FIELD_COUNT];
    memcpy(fields, capacities, sizeof fields);
    double share = ONE_OF(double, 0, 0.1, 0.5, 1);
    for (int i = 0; i < FIELD_COUNT; i++) {
        if (chance(share))
            fields[i] = min_i32(fields[i], ONE_OF(int32_t, 1, 1, 1, 2, 4, 16));
    }
    memcpy(capacities, fields, sizeof fields);

    /* Logs are cleaned in whole frames. */
    if (capacities->cleaning_length != default_capacities.cleaning_length)
        capacities->cleaning_length *= ONE_OF(int32_t, FRAME_ALIGNMENT, 1024, 1024, 1024);
}
