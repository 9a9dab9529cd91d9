/* The congestion strategy that never changes its mind: every image keeps its greatest window. */
#include "protocol/congestion_strategy.h"

const struct congestion_strategy static_congestion_strategy = {
    .header = STRATEGY_HEADER(struct congestion_strategy, STRATEGY_CONGESTION_CONTROL, "static"),
};
