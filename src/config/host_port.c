#include "config/host_port.h"

#include <errno.h>

#include "config/value.h"

static const char *read_port(struct chars text, struct host_port *out)
{
    int64_t port = 0;
    if (!value_integer(chars_trim(text), &port) || port < 0 || port > UINT16_MAX)
        return "the port must be a number from 0 to 65535";
    out->port = (uint16_t)port;
    out->address.port = out->literal ? out->port : 0;
    return NULL;
}

static const char *read_name_or_ipv4(struct chars host, struct host_port *out)
{
    if (host.length == 0)
        return "the host is missing; write host:port";
    if (!chars_copy(host, out->host, sizeof out->host))
        return "the host's name is longer than 383 bytes";
    out->literal = address_parse_host(out->host, &out->address);
    if (!out->literal)
        out->address = (struct address){0};
    return NULL;
}

/* Reads what follows '[' and steps over the ']'. */
static const char *read_bracketed(struct chars *rest, struct host_port *out)
{
    struct chars scope = chars_cut(rest, ']');
    struct chars host = chars_cut(&scope, '%');
    int64_t index = 0;

    if (!rest->at)
        return "the ']' after the IPv6 address is missing";
    /* The stock C driver accepts any host in brackets, not only an IPv6 address. */
    if (!scope.at && !chars_has(host, ':'))
        return read_name_or_ipv4(host, out);
    if (!chars_copy(host, out->host, sizeof out->host) ||
        !address_parse_host(out->host, &out->address) || out->address.family != ADDRESS_IPV6)
        return "what stands in the brackets is no IPv6 address";
    out->literal = true;
    if (!scope.at)
        return NULL;
    if (value_decimal(scope, &index) && index >= 0 && index <= UINT32_MAX)
        out->address.scope = (uint32_t)index;
    else if (scope.length == 0 || !chars_copy(scope, out->scope, sizeof out->scope))
        return "the scope after '%' must be an interface's name or number";
    return NULL;
}

/* Leaves the port's text in `rest`, which is absent if there is no colon. */
static const char *read_host(struct chars *rest, struct host_port *out)
{
    if (chars_skip(rest, "[")) {
        const char *problem = read_bracketed(rest, out);
        if (!problem && chars_cut(rest, ':').length > 0)
            return "only a colon and the port may follow the ']'";
        return problem;
    }

    struct chars host = chars_cut(rest, ':');
    if (chars_has(*rest, ':'))
        return "it has more than one colon; write host:port, or [::1]:port for IPv6";
    return read_name_or_ipv4(host, out);
}

static const char *begin(struct chars text, struct host_port *out)
{
    *out = (struct host_port){.set = true};
    if (chars_has(text, '\0'))
        return "it holds a NUL byte";
    if (!chars_copy(text, out->text, sizeof out->text))
        return "the host's name is longer than 383 bytes";
    return NULL;
}

const char *host_port_read(struct chars text, struct host_port *out)
{
    const char *problem = begin(text, out);
    if (!problem)
        problem = read_host(&text, out);
    if (problem)
        return problem;
    if (text.length == 0)
        return "the port is missing; write host:port";
    return read_port(text, out);
}

/* Reads what follows '{'. */
static const char *read_named_interface(struct chars rest, struct interface_spec *out)
{
    struct chars name = chars_cut(&rest, '}');
    if (!rest.at || chars_cut(&rest, ':').length > 0)
        return "write {name} or {name}:port";
    if (name.length == 0 || !chars_copy(name, out->name, sizeof out->name))
        return "an interface's name has 1 to 15 characters";
    return rest.at ? read_port(rest, &out->at) : NULL;
}

const char *interface_spec_read(struct chars text, struct interface_spec *out)
{
    *out = (struct interface_spec){.set = true, .prefix_bits = -1};
    const char *problem = begin(text, &out->at);
    if (problem)
        return problem;
    if (chars_skip(&text, "{"))
        return read_named_interface(text, out);

    struct chars port = chars_cut(&text, '/');
    problem = read_host(&port, &out->at);
    if (!problem && port.at)
        problem = read_port(port, &out->at);
    if (problem || !text.at)
        return problem;

    int64_t bits = 0;
    int64_t most = out->at.address.family == ADDRESS_IPV4 ? 32 : 128;
    if (!value_decimal(text, &bits) || bits < 0 || bits > most)
        return "the prefix after '/' must be 0 to 32 for IPv4, or 0 to 128 for IPv6";
    out->prefix_bits = (int)bits;
    return NULL;
}

static int report(struct chars text, const char *problem, struct error *err)
{
    if (problem)
        return error_set(err, EINVAL, "'%.*s' is no address (%s)", CHARS_QUOTE(text), problem);
    return 0;
}

int host_port_parse(const char *text, size_t length, struct host_port *out, struct error *err)
{
    struct chars run = {text, length};
    return report(run, host_port_read(run, out), err);
}

int interface_spec_parse(const char *text, size_t length, struct interface_spec *out,
                         struct error *err)
{
    struct chars run = {text, length};
    return report(run, interface_spec_read(run, out), err);
}
