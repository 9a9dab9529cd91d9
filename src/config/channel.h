/* channel.h: a channel URI as typed values, with every check that needs no driver state.
 *
 * No driver default is applied: each value says whether the URI gave it. A parameter that is
 * meant for the other side, or for other media, is neither checked nor set.
 *
 * Threads:   none.
 * Ownership: plain data, which points only at the tables of strategies; allocates nothing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "config/config.h"
#include "config/host_port.h"
#include "config/uri.h"

#define CHANNEL_HINT_CAPACITY 256

/* The timestamp offset that stands for the reserved value in the frame's header. */
#define CHANNEL_OFFSET_RESERVED (-8)

/* The value of response_correlation_id when the URI says `prototype`. */
#define CHANNEL_RESPONSE_PROTOTYPE (-2)

enum channel_side {
    CHANNEL_PUBLICATION,
    CHANNEL_SUBSCRIPTION,
    CHANNEL_SEND_DESTINATION,
    CHANNEL_RECEIVE_DESTINATION,
};

enum control_mode { CONTROL_NONE, CONTROL_MANUAL, CONTROL_DYNAMIC, CONTROL_RESPONSE };

/* In each of these the value is zero unless `set`. */
struct optional_bool {
    bool set;
    bool value;
};

struct optional_int32 {
    bool set;
    int32_t value;
};

struct optional_int64 {
    bool set;
    int64_t value;
};

/* The value if the URI gave one, else the driver's default. */
#define optional_or(optional, fallback) ((optional).set ? (optional).value : (fallback))

/* The `fc` parameter: a flow control strategy and its options. */
struct channel_flow {
    bool set;
    const struct skua_flow_control *strategy;
    struct optional_int64 group_tag;
    struct optional_int32 group_min_size;
    struct optional_int64 receiver_timeout_ns;
    struct optional_int32 retransmit_windows;
};

struct channel {
    enum uri_media media;
    bool spy;
    size_t prefix_length; /* Of "aeron-spy:", else 0. */

    struct host_port endpoint;
    struct host_port control;
    struct interface_spec interface;
    enum control_mode control_mode;
    /* `ats`. It changes nothing, and is refused if the channel's sealing differs. */
    struct optional_bool sealed;
    struct optional_int32 ttl; /* Unset if the URI says 0, which asks for the default. */

    struct optional_int64 channel_tag;
    struct optional_int64 entity_tag;
    struct optional_int32 session_id;
    struct optional_int64 session_tag; /* session-id=tag:<n> */
    struct optional_bool sparse;

    /* These are unset if the URI says 0, which asks for the default. */
    struct optional_int32 sndbuf_length;
    struct optional_int32 rcvbuf_length;

    struct optional_int64 untethered_window_limit_timeout_ns;
    struct optional_int64 untethered_linger_timeout_ns; /* Unset if the URI says 0. */
    struct optional_int64 untethered_resting_timeout_ns;

    /* Publications. The three parts of a position are set together or not at all. */
    struct optional_int32 initial_term_id;
    struct optional_int32 term_id;
    struct optional_int32 term_offset;
    struct optional_int32 term_length;
    struct optional_int32 mtu_length;
    struct optional_int32 publication_window_length;
    struct optional_int64 linger_ns;
    struct optional_bool signal_eos;
    struct optional_bool sends_parity;
    struct optional_bool spies_simulate_connection;
    struct optional_int32 max_resend;
    /* Never set on plain unicast to a numeric address. */
    struct channel_flow flow;
    struct optional_int64 response_correlation_id; /* Unset if the URI says -1, which means none. */
    struct optional_int32 send_timestamp_offset;

    /* Subscriptions. */
    struct optional_bool reliable;
    struct optional_bool tether;
    struct optional_bool rejoin;
    struct {
        bool set;
        enum group_semantics value;
    } group;
    struct optional_int64 group_tag;
    const struct skua_congestion_control *congestion; /* NULL without `cc`. */
    struct optional_int32 receiver_window_length;     /* Unset if the URI says 0. */
    struct optional_int64 nak_delay_ns;
    struct optional_int32 receive_timestamp_offset;
    struct optional_int32 media_timestamp_offset;

    /* Advice to log about a URI that is accepted, such as a misspelt key. Usually empty. */
    char hint[CHANNEL_HINT_CAPACITY];
};

/* `text` need not end in a NUL, and `strategies` are those that `fc` and `cc` may name. On failure,
 * the first line of the error says which part is wrong and the last one quotes the URI. */
int channel_parse(const char *text, size_t length, enum channel_side side,
                  const struct registry *strategies, struct channel *channel, struct error *err);

/* Checks a publication's term-offset and pub-wnd against the lengths that are in force once
 * defaults and session tags are applied. */
int channel_check_lengths(const struct channel *channel, int32_t term_length, int32_t mtu_length,
                          struct error *err);

/* Checks `ats=true` and `mtu` against the driver's mode of sealing. */
int channel_check_sealing(const struct channel *channel, enum security_mode mode,
                          struct error *err);

/* Checks the address that a name in `endpoint` resolved to. channel_parse does so for literals. */
int channel_check_endpoint(const struct address *endpoint, struct error *err);

/* Fills in `endpoint` and `control` alone, from a URI that has been accepted before. It judges
 * nothing, since the rules of another side or another release may have accepted it. */
void channel_read_addresses(const char *text, struct channel *channel);
