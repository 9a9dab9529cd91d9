/* saved_strategies.c: matches the strategies that saved streams use with those of this process.
 *
 * Records name a strategy by its number in the registry. A strategy that a program has added gets
 * its number from the order of adding, which may differ in the next process. So its endpoint also
 * stores its name, and the streams of an endpoint all use the endpoint's strategy. */
#include "driver/takeover/journal/saved_state.h"

static int renumber_endpoint(struct saved_record *saved, const struct registry *registry,
                             struct error *err)
{
    struct endpoint_record *endpoint = &saved->endpoint;
    size_t length = strnlen(endpoint->strategy_name, sizeof endpoint->strategy_name);
    bool sends = endpoint->side == SIDE_SEND;
    if (length == 0)
        return 0;
    const struct skua_strategy *strategy = registry_find(
        registry, sends ? SKUA_STRATEGY_FLOW_CONTROL : SKUA_STRATEGY_CONGESTION_CONTROL,
        endpoint->strategy_name, length);
    if (!strategy)
        return error_refuse(
            err, ERROR_NOT_SUPPORTED,
            "a channel uses the %s control strategy %.*s, which this driver lacks; "
            "name its library in skua.strategy.libraries, or add it by call\nchannel=%s",
            sends ? "flow" : "congestion", (int)length, endpoint->strategy_name, saved->text);
    if (sends)
        endpoint->flow.strategy_number = registry_number_of(registry, strategy);
    else
        endpoint->congestion = registry_number_of(registry, strategy);
    return 0;
}

static void renumber_source(const struct saved_state *state, struct saved_record *saved)
{
    const struct saved_record *endpoint =
        saved_state_find(state, RECORD_ENDPOINT, saved->source.endpoint_id);
    if (!endpoint || !endpoint->endpoint.strategy_name[0])
        return;
    if (saved->kind == RECORD_IMAGE)
        saved->image.params.congestion = endpoint->endpoint.congestion;
    else
        saved->publication.send.flow.strategy_number = endpoint->endpoint.flow.strategy_number;
}

int saved_state_find_strategies(struct saved_state *state, const struct registry *registry,
                                struct error *err)
{
    state->strategies = registry;
    /* Records are in order of kind, so the endpoints come before their streams. */
    ARRAY_EACH (struct saved_record *, record, &state->records) {
        enum record_kind kind = (*record)->kind;
        if (kind == RECORD_ENDPOINT && renumber_endpoint(*record, registry, err) < 0)
            return SAVED_STATE_NEWER;
        if (kind == RECORD_IMAGE || kind == RECORD_PUBLICATION)
            renumber_source(state, *record);
    }
    return 0;
}
