/* The congestion strategy `static`: every image keeps its greatest window. */
#include "protocol/congestion_strategy.h"

const struct skua_congestion_control static_congestion_strategy = {
    .header = SKUA_STRATEGY_HEADER(struct skua_congestion_control, SKUA_STRATEGY_CONGESTION_CONTROL,
                                   "static"),
};
