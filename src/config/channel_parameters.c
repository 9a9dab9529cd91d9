#include "config/channel_parameters.h"

#include <stdlib.h>

#include "base/bits.h"
#include "config/value.h"
#include "protocol/galois.h"

#define TIMESTAMP_LENGTH 8

static struct optional_int32 unless_zero(struct optional_int32 number)
{
    return (struct optional_int32){number.value != 0, number.value};
}

static void read_address(struct channel_parser *parser, enum channel_key key, struct host_port *out)
{
    const char *problem = parser_has(parser, key) ? host_port_read(parser->values[key], out) : NULL;
    if (problem)
        parser_blame(parser, key, "%s", problem);
}

static void read_interface(struct channel_parser *parser, struct interface_spec *out)
{
    struct chars text = parser->values[KEY_INTERFACE];
    const char *problem = text.at ? interface_spec_read(text, out) : NULL;

    if (problem && chars_skip(&text, "{")) {
        struct chars name = chars_cut(&text, '}');
        parser_blame(parser, KEY_INTERFACE, "unknown interface %.*s: %s", CHARS_QUOTE(name),
                     problem);
    } else if (problem) {
        parser_blame(parser, KEY_INTERFACE, "%s", problem);
    }
}

static enum control_mode read_control_mode(struct channel_parser *parser)
{
    struct chars text = parser->values[KEY_CONTROL_MODE];
    if (chars_is(text, "manual"))
        return CONTROL_MANUAL;
    if (chars_is(text, "dynamic"))
        return CONTROL_DYNAMIC;
    if (chars_is(text, "response"))
        return CONTROL_RESPONSE;
    if (text.at)
        parser_blame(parser, KEY_CONTROL_MODE, "expected manual, dynamic or response");
    return CONTROL_NONE;
}

/* Drivers use -1 for "no tag", so nobody can have that one. */
static struct optional_int64 parse_tag(struct chars text)
{
    int64_t tag = 0;
    if (value_decimal(text, &tag) && tag != -1)
        return (struct optional_int64){true, tag};
    return (struct optional_int64){0};
}

static void read_channel_tag(struct channel_parser *parser, struct channel *channel)
{
    struct chars rest = parser->values[KEY_TAGS];
    struct chars text = chars_cut(&rest, ',');

    channel->channel_tag = parse_tag(text);
    if (text.length > 0 && !channel->channel_tag.set && channel->media == MEDIA_UDP)
        parser_refuse(parser, ERROR_INVALID_CHANNEL,
                      "invalid channel: tags=%.*s: the channel tag must be a number other than -1",
                      CHARS_QUOTE(parser->values[KEY_TAGS]));
}

static void read_entity_tag(struct channel_parser *parser, struct channel *channel)
{
    struct chars text = parser->values[KEY_TAGS];
    chars_cut(&text, ',');
    channel->entity_tag = parse_tag(text);
    if (text.length > 0 && !channel->entity_tag.set && !chars_is(text, "-1"))
        parser_blame(parser, KEY_TAGS, "the entity tag must be a number");
}

static struct optional_int32 read_timestamp_offset(struct channel_parser *parser,
                                                   enum channel_key key)
{
    int64_t offset = 0;
    if (chars_is(parser->values[key], "reserved"))
        return (struct optional_int32){true, CHANNEL_OFFSET_RESERVED};
    if (value_integer(parser->values[key], &offset) && offset >= 0 && offset <= INT32_MAX)
        return (struct optional_int32){true, (int32_t)offset};
    if (parser_has(parser, key))
        parser_blame(parser, key, "expected 'reserved' or an offset into the payload");
    return (struct optional_int32){0};
}

/* All three timestamp parameters are checked on either side of a stream, since their stamps end up
 * in the same message and must not overlap. */
static void read_timestamps(struct channel_parser *parser, struct channel *channel)
{
    const struct {
        enum channel_key key;
        struct optional_int32 *offset;
    } stamps[] = {
        {KEY_SEND_TIMESTAMP, &channel->send_timestamp_offset},
        {KEY_RECEIVE_TIMESTAMP, &channel->receive_timestamp_offset},
        {KEY_MEDIA_TIMESTAMP, &channel->media_timestamp_offset},
    };

    for (size_t i = 0; i < COUNT_OF(stamps); i++) {
        struct optional_int32 offset = read_timestamp_offset(parser, stamps[i].key);
        *stamps[i].offset = offset;
        for (size_t j = 0; j < i && offset.set; j++) {
            struct optional_int32 other = *stamps[j].offset;
            if (other.set && llabs((int64_t)offset.value - other.value) < TIMESTAMP_LENGTH)
                parser_blame(parser, stamps[i].key, "overlaps %s; keep offsets 8 bytes apart",
                             parser_key_name(stamps[j].key));
        }
    }
}

void parameters_read_addresses(struct channel_parser *parser, struct channel *channel)
{
    read_address(parser, KEY_ENDPOINT, &channel->endpoint);
    read_address(parser, KEY_CONTROL, &channel->control);
}

void parameters_read_udp(struct channel_parser *parser, struct channel *channel)
{
    parameters_read_addresses(parser, channel);
    read_interface(parser, &channel->interface);
    channel->control_mode = read_control_mode(parser);
    read_channel_tag(parser, channel);
    read_timestamps(parser, channel);

    int32_t ttl = (int32_t)clamp_i64(parser_int64(parser, KEY_TTL).value, 0, UINT8_MAX);
    channel->ttl = (struct optional_int32){ttl != 0, ttl};
    channel->sndbuf_length = unless_zero(parser_size(parser, KEY_SO_SNDBUF, 0, INT32_MAX));
    channel->rcvbuf_length = unless_zero(parser_size(parser, KEY_SO_RCVBUF, 0, INT32_MAX));
    channel->sealed = parser_bool(parser, KEY_ATS);
}

/* Reads the parameters that publications and subscriptions have in common. */
static void read_stream(struct channel_parser *parser, struct channel *channel)
{
    if (channel->media == MEDIA_IPC) {
        read_channel_tag(parser, channel);
        if (chars_is(parser->values[KEY_CONTROL_MODE], "response"))
            channel->control_mode = CONTROL_RESPONSE;
    }

    struct chars session = parser->values[KEY_SESSION_ID];
    if (!chars_skip(&session, "tag:")) {
        channel->session_id = parser_int32(parser, KEY_SESSION_ID, INT32_MIN, INT32_MAX);
    } else {
        channel->session_tag = parse_tag(session);
        if (!channel->session_tag.set)
            parser_blame(parser, KEY_SESSION_ID, "the tag must be a number other than -1");
    }

    channel->sparse = parser_bool(parser, KEY_SPARSE);
    channel->untethered_window_limit_timeout_ns =
        parser_duration(parser, KEY_UNTETHERED_WINDOW_LIMIT);
    channel->untethered_resting_timeout_ns = parser_duration(parser, KEY_UNTETHERED_RESTING);
    int64_t linger_ns = parser_duration(parser, KEY_UNTETHERED_LINGER).value;
    channel->untethered_linger_timeout_ns = (struct optional_int64){linger_ns != 0, linger_ns};
}

static void check_frame_aligned(struct channel_parser *parser, enum channel_key key, int32_t length)
{
    if (length % 32 == 0)
        return;
    struct value_neighbours nearest = value_nearest_multiples(length, 32);
    parser_blame(parser, key, "must be a multiple of 32, such as %s or %s", nearest.below.text,
                 nearest.above.text);
}

static void read_lengths(struct channel_parser *parser, struct channel *channel)
{
    channel->term_length = parser_size(parser, KEY_TERM_LENGTH, 64 * KIB, CHANNEL_MAX_TERM_LENGTH);
    if (channel->term_length.set && !is_power_of_two(channel->term_length.value)) {
        struct value_neighbours nearest = value_nearest_powers(channel->term_length.value, 0);
        parser_blame(parser, KEY_TERM_LENGTH, "must be a power of two, such as %s or %s",
                     nearest.below.text, nearest.above.text);
    }
    channel->mtu_length = parser_size(parser, KEY_MTU, CHANNEL_MIN_MTU, 65504);
    check_frame_aligned(parser, KEY_MTU, channel->mtu_length.value);
    channel->publication_window_length =
        parser_size(parser, KEY_PUB_WND, CHANNEL_MIN_MTU, CHANNEL_MAX_TERM_LENGTH / 2);
}

static void read_position(struct channel_parser *parser, struct channel *channel)
{
    channel->initial_term_id = parser_int32(parser, KEY_INIT_TERM_ID, INT32_MIN, INT32_MAX);
    channel->term_id = parser_int32(parser, KEY_TERM_ID, INT32_MIN, INT32_MAX);
    channel->term_offset = parser_int32(parser, KEY_TERM_OFFSET, 0, CHANNEL_MAX_TERM_LENGTH);
    check_frame_aligned(parser, KEY_TERM_OFFSET, channel->term_offset.value);

    int given = channel->initial_term_id.set + channel->term_id.set + channel->term_offset.set;
    if (given == 1 || given == 2)
        parser_refuse(parser, ERROR_GENERIC,
                      "init-term-id, term-id and term-offset make a position: give all or none");
    if (wrapping_sub(channel->term_id.value, channel->initial_term_id.value) < 0)
        parser_blame(parser, KEY_TERM_ID, "must not lie before init-term-id=%d",
                     channel->initial_term_id.value);
}

static void read_response_id(struct channel_parser *parser, struct channel *channel)
{
    struct chars text = parser->values[KEY_RESPONSE_CORRELATION_ID];
    int64_t id = -1;

    if (chars_is(text, "prototype"))
        id = CHANNEL_RESPONSE_PROTOTYPE;
    else if (text.at && (!value_integer(text, &id) || id < -1))
        parser_blame(parser, KEY_RESPONSE_CORRELATION_ID,
                     "invalid response-correlation-id, must be a number greater than or equal to "
                     "-1, or 'prototype'");
    if (id != -1)
        channel->response_correlation_id = (struct optional_int64){true, id};
}

static bool parse_count(struct chars text, int64_t min, struct optional_int32 *count)
{
    int64_t value = 0;
    if (!value_decimal(text, &value) || value < min || value > INT32_MAX)
        return false;
    *count = (struct optional_int32){true, (int32_t)value};
    return true;
}

static bool parse_flow_option(struct chars option, struct channel_flow *flow)
{
    if (chars_skip(&option, "rrwm:"))
        return parse_count(option, 1, &flow->retransmit_windows);
    if (chars_skip(&option, "t:")) {
        flow->receiver_timeout_ns.set = true;
        return value_duration(option, &flow->receiver_timeout_ns.value);
    }
    if (!chars_skip(&option, "g:"))
        return option.length == 0;

    struct chars tag = chars_cut(&option, '/');
    flow->group_tag.set = tag.length > 0;
    if (flow->group_tag.set && !value_decimal(tag, &flow->group_tag.value))
        return false;
    return option.at ? parse_count(option, 0, &flow->group_min_size) : flow->group_tag.set;
}

static bool parse_flow(const struct channel_parser *parser, struct channel_flow *flow)
{
    struct chars rest = parser->values[KEY_FC];
    struct chars name = chars_cut(&rest, ',');
    flow->strategy = (const void *)registry_find(parser->strategies, SKUA_STRATEGY_FLOW_CONTROL,
                                                 name.at, name.length);
    if (!flow->strategy)
        return false;

    while (rest.at) {
        if (!parse_flow_option(chars_cut(&rest, ','), flow))
            return false;
    }
    return true;
}

#define FLOW_FORM \
    "expected %s, then any of the options g:<tag>/<count>, t:<duration> and rrwm:<count>"

/* `fc` applies only to groups. A host name or a channel tag may yet turn out to stand for a group,
 * so with one of those a valid `fc` is kept. An invalid one is not refused, because the same URI is
 * fine if the name stands for a single host. */
static void read_flow(struct channel_parser *parser, struct channel *channel)
{
    bool is_group = channel->control_mode == CONTROL_MANUAL ||
                    channel->control_mode == CONTROL_DYNAMIC ||
                    (channel->endpoint.literal && address_is_multicast(&channel->endpoint.address));
    struct channel_flow flow = {.set = true};

    if (!parser_has(parser, KEY_FC))
        return;
    struct registry_names names = registry_list(parser->strategies, SKUA_STRATEGY_FLOW_CONTROL);
    if (!is_group && channel->endpoint.literal)
        parser_hint(parser, "'fc' has no effect on plain unicast");
    else if (parse_flow(parser, &flow))
        channel->flow = flow;
    else if (is_group)
        parser_blame(parser, KEY_FC, FLOW_FORM, names.text);
    else
        parser_hint(parser, "'fc' is ignored: " FLOW_FORM, names.text);

    if (channel->flow.set && flow.strategy && !flow_strategy_has_members(flow.strategy) &&
        (flow.group_tag.set || flow.group_min_size.set || flow.receiver_timeout_ns.set))
        parser_hint(parser, "the options g: and t: have no effect with fc=%s",
                    flow.strategy->header.name);
}

static void read_parity(struct channel_parser *parser, struct channel *channel)
{
    channel->sends_parity = parser_bool(parser, KEY_FEC);
    if (!optional_or(channel->sends_parity, false))
        return;
    if (!galois_is_available())
        parser_blame(parser, KEY_FEC, "this driver was built without ISA-L; use one that has it");
    else if (channel->send_timestamp_offset.set)
        parser_blame(parser, KEY_FEC,
                     "parity cannot cover frames that channel-snd-ts-offset stamps anew for each "
                     "repair; leave out one of the two");
}

void parameters_read_publication(struct channel_parser *parser, struct channel *channel)
{
    read_stream(parser, channel);
    read_entity_tag(parser, channel);
    read_lengths(parser, channel);
    read_position(parser, channel);
    read_response_id(parser, channel);
    if (channel->media == MEDIA_IPC)
        return;

    channel->linger_ns = parser_duration(parser, KEY_LINGER);
    channel->signal_eos = parser_bool(parser, KEY_EOS);
    channel->spies_simulate_connection = parser_bool(parser, KEY_SSC);
    channel->max_resend = parser_int32(parser, KEY_MAX_RESEND, 1, 256);
    read_flow(parser, channel);
    read_parity(parser, channel);
    channel->receive_timestamp_offset = (struct optional_int32){0};
    channel->media_timestamp_offset = (struct optional_int32){0};
}

static const struct skua_congestion_control *read_congestion(struct channel_parser *parser)
{
    if (!parser_has(parser, KEY_CC))
        return NULL;
    struct chars name = parser->values[KEY_CC];
    const void *strategy =
        registry_find(parser->strategies, SKUA_STRATEGY_CONGESTION_CONTROL, name.at, name.length);
    if (!strategy)
        parser_blame(parser, KEY_CC, "expected %s",
                     registry_list(parser->strategies, SKUA_STRATEGY_CONGESTION_CONTROL).text);
    return strategy;
}

static enum group_semantics read_group(struct channel_parser *parser)
{
    struct chars text = parser->values[KEY_GROUP];
    if (!text.at || chars_is(text, "infer"))
        return GROUP_INFER;
    if (chars_is(text, "true"))
        return GROUP_TRUE;
    if (!chars_is(text, "false"))
        parser_hint(parser, "'group' is taken as false, since it is neither true nor infer");
    return GROUP_FALSE;
}

void parameters_read_subscription(struct channel_parser *parser, struct channel *channel)
{
    read_stream(parser, channel);
    if (channel->session_tag.set)
        parser_blame(parser, KEY_SESSION_ID, "only a publication can take its session from a tag");
    channel->tether = parser_bool(parser, KEY_TETHER);
    channel->rejoin = parser_bool(parser, KEY_REJOIN);
    if (channel->media == MEDIA_IPC)
        return;

    channel->reliable = parser_bool(parser, KEY_RELIABLE);
    channel->group.set = parser_has(parser, KEY_GROUP);
    channel->group.value = read_group(parser);
    channel->group_tag = parser_int64(parser, KEY_GTAG);
    channel->congestion = read_congestion(parser);
    channel->receiver_window_length = unless_zero(parser_size(parser, KEY_RCV_WND, 0, INT32_MAX));
    channel->nak_delay_ns = parser_duration(parser, KEY_NAK_DELAY);
    channel->send_timestamp_offset = (struct optional_int32){0};
}
