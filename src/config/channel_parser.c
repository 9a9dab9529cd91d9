#include "config/channel_parser.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "config/spelling.h"
#include "config/value.h"

#define PHRASE_CAPACITY 512

static const char *const key_names[KEY_COUNT] = {
    [KEY_ENDPOINT] = "endpoint",
    [KEY_CONTROL] = "control",
    [KEY_CONTROL_MODE] = "control-mode",
    [KEY_INTERFACE] = "interface",
    [KEY_TTL] = "ttl",
    [KEY_TAGS] = "tags",
    [KEY_ALIAS] = "alias",
    [KEY_SESSION_ID] = "session-id",
    [KEY_STREAM_ID] = "stream-id",
    [KEY_INIT_TERM_ID] = "init-term-id",
    [KEY_TERM_ID] = "term-id",
    [KEY_TERM_OFFSET] = "term-offset",
    [KEY_TERM_LENGTH] = "term-length",
    [KEY_MTU] = "mtu",
    [KEY_PUB_WND] = "pub-wnd",
    [KEY_LINGER] = "linger",
    [KEY_EOS] = "eos",
    [KEY_FEC] = "fec",
    [KEY_SSC] = "ssc",
    [KEY_MAX_RESEND] = "max-resend",
    [KEY_FC] = "fc",
    [KEY_RESPONSE_CORRELATION_ID] = "response-correlation-id",
    [KEY_RESPONSE_ENDPOINT] = "response-endpoint",
    [KEY_SPARSE] = "sparse",
    [KEY_RELIABLE] = "reliable",
    [KEY_TETHER] = "tether",
    [KEY_REJOIN] = "rejoin",
    [KEY_GROUP] = "group",
    [KEY_GTAG] = "gtag",
    [KEY_CC] = "cc",
    [KEY_RCV_WND] = "rcv-wnd",
    [KEY_NAK_DELAY] = "nak-delay",
    [KEY_SO_SNDBUF] = "so-sndbuf",
    [KEY_SO_RCVBUF] = "so-rcvbuf",
    [KEY_SEND_TIMESTAMP] = "channel-snd-ts-offset",
    [KEY_RECEIVE_TIMESTAMP] = "channel-rcv-ts-offset",
    [KEY_MEDIA_TIMESTAMP] = "media-rcv-ts-offset",
    [KEY_UNTETHERED_WINDOW_LIMIT] = "untethered-window-limit-timeout",
    [KEY_UNTETHERED_LINGER] = "untethered-linger-timeout",
    [KEY_UNTETHERED_RESTING] = "untethered-resting-timeout",
    [KEY_ATS] = "ats",
};

const char *parser_key_name(enum channel_key key)
{
    return key_names[key];
}

void parser_hint(struct channel_parser *parser, const char *format, ...)
{
    if (parser->hint[0] != '\0')
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(parser->hint, CHANNEL_HINT_CAPACITY, format, arguments);
    va_end(arguments);
    text_sanitize(parser->hint, CHANNEL_HINT_CAPACITY, parser->hint, strlen(parser->hint));
}

void parser_refuse(struct channel_parser *parser, enum error_code code, const char *format, ...)
{
    if (parser->failed)
        return;
    char phrase[PHRASE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase, sizeof phrase, format, arguments);
    va_end(arguments);
    error_record(parser->err, code, 0, "%s", phrase);
    parser->failed = true;
}

void parser_blame(struct channel_parser *parser, enum channel_key key, const char *format, ...)
{
    char phrase[PHRASE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase, sizeof phrase, format, arguments);
    va_end(arguments);
    parser_refuse(parser, ERROR_GENERIC, "%s=%.*s: %s", key_names[key],
                  CHARS_QUOTE(parser->values[key]), phrase);
}

/* Returns KEY_COUNT for a name that is no known key. */
static enum channel_key find_key(struct chars name)
{
    enum channel_key key = 0;
    while (key < KEY_COUNT && !chars_is(name, key_names[key]))
        key++;
    return key;
}

/* Applications put keys of their own in URIs, so only a near miss earns a hint. */
static void hint_at_misspelling(struct channel_parser *parser, struct chars name)
{
    int allowed = spelling_tolerance(name.length);
    const char *nearest = NULL;

    for (enum channel_key key = 0; key < KEY_COUNT && parser->hint[0] == '\0'; key++) {
        int distance = spelling_distance(name, key_names[key]);
        if (distance <= allowed) {
            nearest = key_names[key];
            allowed = distance - 1;
        }
    }
    if (nearest)
        parser_hint(parser, "'%.*s' is not a parameter and is ignored; did you mean '%s'?",
                    CHARS_QUOTE(name), nearest);
}

/* A known key inside a value means that something other than "|" was typed before that key. */
static void hint_at_separator(struct channel_parser *parser, struct chars value)
{
    size_t start = 0;
    for (size_t i = 0; i < value.length; i++) {
        if (strchr("&;,? ", value.at[i]))
            start = i + 1;
        if (value.at[i] == '=' && start > 0 &&
            find_key((struct chars){value.at + start, i - start}) != KEY_COUNT)
            parser_hint(parser, "parameters are separated by '|', not by '%c'",
                        value.at[start - 1]);
    }
}

void parser_collect(struct channel_parser *parser, struct chars parameters)
{
    struct uri_parameter parameter;
    while (uri_next(&parameters, &parameter)) {
        enum channel_key key = find_key(parameter.key);
        hint_at_separator(parser, parameter.value);
        if (key == KEY_COUNT) {
            hint_at_misspelling(parser, parameter.key);
        } else if (parameter.value.length == 0) {
            parser_hint(parser, "'%s' has no value and is ignored", key_names[key]);
        } else {
            if (parser_has(parser, key))
                parser_hint(parser, "'%s' is given more than once; the %s counts", key_names[key],
                            key <= KEY_TAGS ? "last" : "first");
            if (!parser_has(parser, key) || key <= KEY_TAGS)
                parser->values[key] = parameter.value;
        }
    }
}

struct optional_bool parser_bool(struct channel_parser *parser, enum channel_key key)
{
    struct chars text = parser->values[key];
    if (chars_skip(&text, "true"))
        return (struct optional_bool){true, true};
    /* The Java driver takes any other word as false, so "False" has worked there, but not "True".
     */
    if (chars_skip(&text, "false") || chars_is_any_case(text, "false"))
        return (struct optional_bool){true, false};
    if (parser_has(parser, key))
        parser_blame(parser, key, "expected true or false");
    return (struct optional_bool){0};
}

static struct optional_int64 read_number(struct channel_parser *parser, enum channel_key key,
                                         bool (*parse)(struct chars, int64_t *), const char *form)
{
    int64_t value = 0;
    if (!parser_has(parser, key))
        return (struct optional_int64){0};
    if (parse(chars_trim(parser->values[key]), &value))
        return (struct optional_int64){true, value};
    parser_blame(parser, key, "expected %s", form);
    return (struct optional_int64){0};
}

struct optional_int64 parser_int64(struct channel_parser *parser, enum channel_key key)
{
    return read_number(parser, key, value_integer, VALUE_INTEGER_FORM);
}

struct optional_int64 parser_duration(struct channel_parser *parser, enum channel_key key)
{
    return read_number(parser, key, value_duration, VALUE_DURATION_FORM);
}

struct optional_int32 parser_int32(struct channel_parser *parser, enum channel_key key, int32_t min,
                                   int32_t max)
{
    struct optional_int64 number = parser_int64(parser, key);
    if (!number.set || (number.value >= min && number.value <= max))
        return (struct optional_int32){number.set, (int32_t)number.value};
    parser_blame(parser, key, "must be from %" PRId32 " to %" PRId32, min, max);
    return (struct optional_int32){0};
}

struct optional_int32 parser_size(struct channel_parser *parser, enum channel_key key, int64_t min,
                                  int64_t max)
{
    struct optional_int64 size = read_number(parser, key, value_size, VALUE_SIZE_FORM);
    if (!size.set || (size.value >= min && size.value <= max))
        return (struct optional_int32){size.set, (int32_t)size.value};
    parser_blame(parser, key, "must be from %s to %s", text_size(min).text, text_size(max).text);
    return (struct optional_int32){0};
}
