#include "config/uri.h"

#define refuse(err, ...) error_refuse(err, ERROR_INVALID_CHANNEL, "invalid channel: " __VA_ARGS__)

static int check_pairs(struct chars rest, struct error *err)
{
    while (rest.length > 0) {
        struct chars pair = chars_cut(&rest, '|');
        struct chars value = pair;
        struct chars key = chars_cut(&value, '=');
        bool is_last = !rest.at;

        if (key.length == 0)
            return refuse(err, "the parameter '%.*s' has no key; write key=value|key=value",
                          CHARS_QUOTE(pair));
        if (value.length == 0 && !is_last)
            return refuse(err, "'%.*s' has no value; write key=value|key=value", CHARS_QUOTE(key));
    }
    return 0;
}

int uri_parse(const char *text, size_t length, struct uri *uri, struct error *err)
{
    struct chars rest = {text, length};

    *uri = (struct uri){.spy = chars_skip(&rest, URI_SPY_PREFIX)};
    if (rest.length > URI_MAX_LENGTH)
        return refuse(err, "the URI has %zu bytes and the limit is %d", rest.length,
                      URI_MAX_LENGTH);
    if (chars_has(rest, '\0'))
        return refuse(err, "the URI holds a NUL byte");
    if (!chars_skip(&rest, "aeron:"))
        return refuse(err, "a URI starts with aeron:udp?, aeron:ipc or aeron-spy:aeron:udp?");

    struct chars media = chars_cut(&rest, '?');
    if (chars_is(media, "ipc"))
        uri->media = MEDIA_IPC;
    else if (!chars_is(media, "udp"))
        return refuse(err, "'%.*s' is no media; write aeron:udp?key=value or aeron:ipc",
                      CHARS_QUOTE(media));
    else if (!rest.at)
        return refuse(err, "aeron:udp needs parameters, as in aeron:udp?endpoint=host:port");

    uri->parameters = rest;
    return check_pairs(rest, err);
}

bool uri_next(struct chars *rest, struct uri_parameter *parameter)
{
    if (rest->length == 0)
        return false;
    parameter->value = chars_cut(rest, '|');
    parameter->key = chars_cut(&parameter->value, '=');
    return true;
}
