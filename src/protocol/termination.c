#include "protocol/termination.h"

#define VALIDATOR_HEADER(name)                                                                   \
    SKUA_STRATEGY_HEADER(struct skua_termination_validator, SKUA_STRATEGY_TERMINATION_VALIDATOR, \
                         name)

static bool accept_any(const struct skua_termination_request *request)
{
    (void)request;
    return true;
}

const struct skua_termination_validator deny_validator = {.header = VALIDATOR_HEADER("deny")};

const struct skua_termination_validator allow_validator = {.header = VALIDATOR_HEADER("allow"),
                                                           .accepts = accept_any};
