#include "driver/conductor/endpoints/port_numbers.h"

#include "base/text.h"
#include "driver/conductor/core/report.h"

#include <errno.h>

static int open_in_range(struct conductor *c, enum endpoint_side side, struct port_range range,
                         struct os_socket_params params, struct os_socket_info *info,
                         struct error *err)
{
    int32_t *next = &c->next_port_number[side];
    for (int32_t tries = range.high - range.low + 1; tries > 0; tries--) {
        if (*next < range.low || *next > range.high)
            *next = range.low;
        params.bind.port = (uint16_t)(*next)++;
        if (index_get(&c->index.port_numbers[side], params.bind.port))
            continue;
        int socket = os_socket_open(&params, info, err);
        if (socket >= 0 || err->os_errno != EADDRINUSE)
            return socket;
    }
    return error_set(err, EADDRINUSE,
                     "no available ports in range %d %d; widen aeron.%s.wildcard.port.range",
                     range.low, range.high, side == SIDE_SEND ? "sender" : "receiver");
}

static void check_granted(struct conductor *c, int32_t nominal, int32_t asked, int32_t granted,
                          const char *limit)
{
    if (asked == nominal && granted < asked)
        report_warning(c,
                       "a socket buffer of %s was asked for, and the kernel granted %s; raise the "
                       "limit: sysctl -w net.core.%s=%d",
                       text_size(asked).text, text_size(granted).text, limit, asked);
}

int port_numbers_open(struct conductor *c, const struct endpoint_record *endpoint,
                      const struct os_socket_params *params, bool use_range, struct address *bound,
                      struct error *err)
{
    struct os_socket_params full = *params;
    full.send_buffer_length = endpoint->asked.send;
    full.receive_buffer_length = endpoint->asked.receive;

    struct os_socket_info info;
    struct port_range range =
        endpoint->side == SIDE_SEND ? c->config->sender_port_range : c->config->receiver_port_range;
    int socket = use_range && full.bind.port == 0 && range.high > 0
                     ? open_in_range(c, endpoint->side, range, full, &info, err)
                     : os_socket_open(&full, &info, err);
    if (socket < 0)
        return -1;
    check_granted(c, endpoint->nominal.send, endpoint->asked.send, info.send_buffer_length,
                  "wmem_max");
    check_granted(c, endpoint->nominal.receive, endpoint->asked.receive, info.receive_buffer_length,
                  "rmem_max");
    *bound = info.local;
    return socket;
}

void port_numbers_hold(struct conductor *c, enum endpoint_side side, uint16_t port, void *holder)
{
    index_put(&c->index.port_numbers[side], port, holder);
}

void port_numbers_drop(struct conductor *c, enum endpoint_side side, uint16_t port,
                       const void *holder)
{
    index_remove(&c->index.port_numbers[side], port, holder);
}
