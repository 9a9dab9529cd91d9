/* flow.h: who listens to a publication, and how far it may therefore send.
 *
 * A receiver is *live* while its status messages keep coming. <skua/strategy.h> explains edges and
 * members.
 *
 * Threads:   sender only.
 * Ownership: embedded in its publication; owns the table of receivers.
 * Restart:   the observer records the receivers, and flow_restore brings them back. */
#pragma once

#include "base/address.h"
#include "base/array.h"
#include "base/bits.h"
#include "protocol/flow_strategy.h"
#include "protocol/stock_hold.h"

/* Anyone can invent receiver ids, so those beyond this many are not remembered. */
#define FLOW_RECEIVERS_MAX 4096

/* What one publication's channel and the settings ask for. */
struct flow_options {
    const struct skua_flow_control *strategy;
    int64_t group_tag;
    int32_t group_min_size;      /* The publication is connected only with this many members. */
    int64_t member_timeout_ns;   /* A member that is silent for this long is no longer awaited. */
    int64_t liveness_timeout_ns; /* A receiver that is silent for this long no longer counts. */
    int32_t joiner_slack_length; /* See stock_hold.h. */
};

/* What a status message says. */
struct flow_report {
    int64_t receiver_id;
    struct address source;
    int64_t position;
    int32_t window;
    bool is_leaving;
    bool has_group_tag;
    int64_t group_tag;
    int64_t round_trip_ns;         /* Negative from a receiver that does not measure it. */
    int64_t pace_bytes_per_second; /* 0 from a receiver that asks for no pace. */
};

struct flow_receiver {
    int64_t id;
    struct address source;
    int64_t edge;
    int64_t heard_ns;
    int64_t round_trip_ns;
    int64_t pace_bytes_per_second;
    int32_t window;
    int64_t group_tag;
    bool has_group_tag;
    bool is_live, is_member;
};

/* Told when a receiver appears, changes its address, becomes a member or stops being one, or goes.
 * One that has gone is neither live nor a member. The function must not call back into the flow. */
struct flow_observer {
    void (*on_change)(void *context, const struct flow_receiver *receiver, bool was_member);
    void *context;
};

struct flow {
    struct flow_options options;
    struct flow_observer observer; /* May be set after flow_init. */
    int64_t limit;
    int32_t live_count, member_count;
    int64_t expiry_ns; /* Nothing times out before this. */
    ARRAY(struct flow_receiver) receivers;

    /* What a strategy with a `limit` function is shown, kept to save allocating it each time. */
    ARRAY(struct skua_flow_receiver) shown;
    ARRAY(const struct skua_flow_receiver *) ranking;

    /* A joiner is a receiver that has asked for a SETUP and has not yet reported. While one is
     * awaited, the limit cannot pass held_limit. */
    bool is_held;
    int64_t held_limit, held_until_ns;
    bool is_joiner_asking;
    int64_t joiner_id;

    /* The limit does not rise while there are fewer members than this; see flow_await_members. */
    int64_t awaited_count, awaited_until_ns;

    /* Without members, this is the furthest edge that any receiver has granted. The limit is short
     * of it only while `stock_hold` keeps it back. */
    int64_t fastest_edge;
    struct stock_hold stock_hold;
};

void flow_init(struct flow *flow, const struct flow_options *options, int64_t limit);
/* Raises the limit if a hold for stock receivers has run out. Returns when to call it again. */
int64_t flow_end_stock_hold(struct flow *flow, int64_t now_ns);

void flow_free(struct flow *flow);

/* Brings back a receiver that another process knew, by its id, source and membership. Its edge is
 * the present limit, so a slow member is not abandoned before it reports. Nobody is told. */
void flow_restore(struct flow *flow, const struct flow_receiver *known, int64_t now_ns);

/* Says that the predecessor had `count` members. If it died before it had recorded them all, the
 * limit does not rise until the missing ones report, or until the members' time-out has passed. */
void flow_await_members(struct flow *flow, int64_t count, int64_t now_ns);

bool flow_knows(const struct flow *flow, int64_t receiver_id);

void flow_on_report(struct flow *flow, const struct flow_report *report, int64_t now_ns);

/* A receiver that asked for set-up joins at the position in the SETUP, and must not be outrun
 * before its first report. Only the id and tag of `report` matter. */
void flow_on_setup_request(struct flow *flow, const struct flow_report *report, int64_t now_ns);
void flow_on_setup_sent(struct flow *flow, int64_t now_ns);

/* Forgets a receiver that rejected the stream. True if it was live. */
bool flow_drop(struct flow *flow, int64_t receiver_id);

/* Call once `expiry_ns` has come. */
void flow_expire(struct flow *flow, int64_t now_ns);

/* Moves the limit up to a position that the publication reached without receivers, with only spies
 * reading it. */
void flow_skip_to(struct flow *flow, int64_t position);

/* The receiver whose edge the limit follows, or NULL if none is live. */
const struct flow_receiver *flow_limiting_receiver(const struct flow *flow);

/* The longest round trip among the live receivers; negative if one of them does not measure it. */
int64_t flow_round_trip_ns(const struct flow *flow);

/* The pace that is asked for by the slowest member, or without members by the fastest receiver. It
 * is 0 if that one asks for none. */
int64_t flow_pace_bytes_per_second(const struct flow *flow);

static inline bool flow_has_quorum(const struct flow *flow)
{
    return !flow_strategy_has_members(flow->options.strategy) ||
           flow->member_count >= flow->options.group_min_size;
}

static inline bool flow_is_connected(const struct flow *flow)
{
    return flow->live_count > 0 && flow_has_quorum(flow);
}
