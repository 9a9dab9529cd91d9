#include "config/channel.h"

#include "base/bits.h"
#include "base/text.h"
#include "config/channel_parameters.h"

#define refuse_channel(parser, ...) \
    parser_refuse(parser, ERROR_INVALID_CHANNEL, "invalid channel: " __VA_ARGS__)

int channel_check_lengths(const struct channel *channel, int32_t term_length, int32_t mtu_length,
                          struct error *err)
{
    struct optional_int32 window = channel->publication_window_length;

    if (channel->term_offset.value > term_length)
        return error_set(err, 0, "term-offset=%d: must not exceed the term length, %s",
                         channel->term_offset.value, text_size(term_length).text);
    if (window.set && window.value < mtu_length)
        return error_set(err, 0, "pub-wnd=%s: must be at least the mtu, %d",
                         text_size(window.value).text, mtu_length);
    if (window.value > term_length / 2)
        return error_set(err, 0, "pub-wnd=%s: must not exceed half the term length, %s",
                         text_size(window.value).text, text_size(term_length / 2).text);
    return 0;
}

int channel_check_endpoint(const struct address *endpoint, struct error *err)
{
    if (address_is_multicast(endpoint) && endpoint->bytes[address_length(endpoint) - 1] % 2 == 0)
        return error_set(err, 0,
                         "endpoint=%s: a multicast address must be odd in its last byte, because "
                         "the next one carries the control frames",
                         address_text(endpoint).text);
    return 0;
}

static void check_media(struct channel_parser *parser, const struct channel *channel,
                        enum channel_side side)
{
    if (channel->spy && side == CHANNEL_SEND_DESTINATION)
        refuse_channel(parser, "spies are invalid as send destinations; remove aeron-spy:");
    if (channel->spy && side == CHANNEL_PUBLICATION)
        refuse_channel(parser, "a spy only reads, so it cannot publish; remove aeron-spy:");
    if (channel->spy && channel->media == MEDIA_IPC)
        refuse_channel(parser, "a spy reads a UDP publication; subscribe to aeron:ipc directly");
    if (channel->media == MEDIA_IPC && side == CHANNEL_SEND_DESTINATION)
        parser_refuse(parser, ERROR_GENERIC,
                      "a send destination must be aeron:udp?endpoint=host:port, not IPC");
}

static void check_udp(struct channel_parser *parser, const struct channel *channel)
{
    enum control_mode mode = channel->control_mode;

    if (mode == CONTROL_DYNAMIC && !channel->control.set)
        refuse_channel(parser, "control-mode=dynamic needs control=host:port");
    if (mode == CONTROL_NONE && !channel->endpoint.set && !channel->control.set &&
        !channel->channel_tag.set)
        refuse_channel(parser, "it needs endpoint=host:port, or else control, tags or "
                               "control-mode=manual");
    if (!parser->failed && channel->endpoint.literal)
        parser->failed = channel_check_endpoint(&channel->endpoint.address, parser->err) < 0;
}

static void check_udp_publication(struct channel_parser *parser, const struct channel *channel)
{
    enum control_mode mode = channel->control_mode;

    if (channel->endpoint.set && channel->endpoint.port == 0 && mode != CONTROL_MANUAL &&
        mode != CONTROL_DYNAMIC)
        parser_blame(parser, KEY_ENDPOINT, "a publication cannot send to port 0");
    if (channel->control.set && !channel->endpoint.set && mode == CONTROL_NONE)
        parser_blame(parser, KEY_CONTROL,
                     "a publication with control also needs an endpoint, or a control-mode");
    if (mode != CONTROL_RESPONSE)
        return;
    if (!channel->response_correlation_id.set)
        parser_refuse(parser, ERROR_GENERIC,
                      "control-mode=response was specified, but no response-correlation-id set; "
                      "give the correlation id of the request's image");
    if (!channel->control.set && !channel->endpoint.set && !channel->channel_tag.set)
        parser_blame(parser, KEY_CONTROL_MODE, "a response publication needs control=host:port");
}

static void read_publication(struct channel_parser *parser, struct channel *channel)
{
    parameters_read_publication(parser, channel);
    if (channel->media == MEDIA_UDP)
        check_udp_publication(parser, channel);
    if (parser->failed)
        return;
    int32_t term_length = optional_or(channel->term_length, CHANNEL_MAX_TERM_LENGTH);
    int32_t mtu_length = optional_or(channel->mtu_length, CHANNEL_MIN_MTU);
    parser->failed = channel_check_lengths(channel, term_length, mtu_length, parser->err) < 0;
}

static void read_subscription(struct channel_parser *parser, struct channel *channel)
{
    parameters_read_subscription(parser, channel);
    if (channel->control.set && channel->control.port == 0 && !channel->spy)
        parser_blame(parser, KEY_CONTROL,
                     "a subscription cannot send to port 0; give the port that the publication "
                     "has bound");
}

static void check_udp_destination(struct channel_parser *parser, const struct channel *channel)
{
    static const enum channel_key forbidden[] = {
        KEY_MTU, KEY_RCV_WND, KEY_SO_RCVBUF, KEY_SO_SNDBUF, KEY_RESPONSE_CORRELATION_ID,
    };

    for (size_t i = 0; i < COUNT_OF(forbidden); i++) {
        if (parser_has(parser, forbidden[i]))
            refuse_channel(parser,
                           "a destination cannot have '%s'; put it on the channel that the "
                           "destination is added to",
                           parser_key_name(forbidden[i]));
    }
    if (channel->control_mode == CONTROL_RESPONSE)
        refuse_channel(parser, "a destination cannot have control-mode=response");
}

static void check_send_destination(struct channel_parser *parser, const struct channel *channel)
{
    if (!channel->endpoint.set)
        parser_refuse(parser, ERROR_GENERIC, "a send destination needs endpoint=host:port");
    else if (channel->endpoint.port == 0)
        parser_blame(parser, KEY_ENDPOINT, "a send destination cannot have port 0");
}

/* An IPC or spy destination is a subscription of its own, and takes all the parameters of one. A
 * UDP destination only adds a socket to its subscription. */
static void read_receive_destination(struct channel_parser *parser, struct channel *channel)
{
    static const enum channel_key ignored[] = {
        KEY_SESSION_ID, KEY_SPARSE, KEY_RELIABLE, KEY_TETHER,    KEY_REJOIN,
        KEY_GROUP,      KEY_GTAG,   KEY_CC,       KEY_NAK_DELAY,
    };

    if (channel->spy || channel->media == MEDIA_IPC) {
        parameters_read_subscription(parser, channel);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(ignored); i++) {
        if (parser_has(parser, ignored[i]))
            parser_hint(parser,
                        "'%s' has no effect on a UDP destination; its subscription's counts",
                        parser_key_name(ignored[i]));
    }
}

static void read_side(struct channel_parser *parser, struct channel *channel,
                      enum channel_side side)
{
    bool is_destination = side == CHANNEL_SEND_DESTINATION || side == CHANNEL_RECEIVE_DESTINATION;

    check_media(parser, channel, side);
    if (channel->media == MEDIA_UDP) {
        parameters_read_udp(parser, channel);
        check_udp(parser, channel);
        if (is_destination && !channel->spy)
            check_udp_destination(parser, channel);
    }
    switch (side) {
    case CHANNEL_PUBLICATION:
        read_publication(parser, channel);
        break;
    case CHANNEL_SUBSCRIPTION:
        read_subscription(parser, channel);
        break;
    case CHANNEL_SEND_DESTINATION:
        check_send_destination(parser, channel);
        break;
    case CHANNEL_RECEIVE_DESTINATION:
        read_receive_destination(parser, channel);
        break;
    }
}

int channel_parse(const char *text, size_t length, enum channel_side side,
                  const struct registry *strategies, struct channel *channel, struct error *err)
{
    struct channel_parser parser = {.strategies = strategies, .hint = channel->hint, .err = err};
    struct uri uri;

    memset(channel, 0, sizeof *channel);
    if (uri_parse(text, length, &uri, err) == 0) {
        channel->media = uri.media;
        channel->spy = uri.spy;
        channel->prefix_length = uri.spy ? strlen(URI_SPY_PREFIX) : 0;
        parser_collect(&parser, uri.parameters);
        read_side(&parser, channel, side);
        if (!parser.failed)
            return 0;
    }
    /* A slip elsewhere in the URI is often the real cause, so it belongs in the first line. */
    if (channel->hint[0] != '\0')
        error_append(err, " (%s)", channel->hint);
    error_append(err, "\nchannel=%.*s", (int)min_size(length, URI_CAPACITY - 1), text);
    return -1;
}

void channel_read_addresses(const char *text, struct channel *channel)
{
    struct error ignored;
    struct channel_parser parser = {.hint = channel->hint, .err = &ignored};
    struct uri uri;

    memset(channel, 0, sizeof *channel);
    if (uri_parse(text, strlen(text), &uri, &ignored) < 0)
        return;
    parser_collect(&parser, uri.parameters);
    parameters_read_addresses(&parser, channel);
}

int channel_check_sealing(const struct channel *channel, enum security_mode mode, struct error *err)
{
    if (channel->sealed.value && mode != SECURITY_REQUIRE)
        return error_set(
            err, 0,
            "ats=true needs a driver that seals everything; give it skua.security.key and "
            "skua.security.peers, with skua.security.mode=require");
    if (mode != SECURITY_OFF && channel->media == MEDIA_UDP &&
        channel->mtu_length.value > CONFIG_MAX_SEALED_MTU)
        return error_set(err, 0, "mtu=%d leaves no room for sealing; the most is %d",
                         channel->mtu_length.value, CONFIG_MAX_SEALED_MTU);
    return 0;
}
