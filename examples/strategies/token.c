/* A termination validator that wants a token, so that no client stops the wrong driver by mistake.
 * The token is no secret from other clients: it passes through cnc.dat, which they all map.
 *
 *     aeron.driver.termination.validator=token
 *     skua.termination.validator.args=staging-2
 *
 *     skua stop --token staging-2 */
#include <skua/strategy.h>

#include <string.h>

static bool has_the_token(const struct skua_termination_request *request)
{
    return request->token_length > 0 && request->token_length == strlen(request->args) &&
           memcmp(request->token, request->args, request->token_length) == 0;
}

static const struct skua_termination_validator token = {
    .header = SKUA_STRATEGY_HEADER(struct skua_termination_validator,
                                   SKUA_STRATEGY_TERMINATION_VALIDATOR, "token"),
    .accepts = has_the_token,
};

const struct skua_strategy *const skua_strategies[] = {&token.header, NULL};
