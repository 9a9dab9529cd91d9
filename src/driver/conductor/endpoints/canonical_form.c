#include "driver/conductor/endpoints/canonical_form.h"

#include <stdio.h>

struct canonical_form canonical_form_of(const struct route *route, const struct channel *channel,
                                        enum endpoint_side side)
{
    const struct host_port *endpoint = &channel->endpoint, *control = &channel->control;
    struct address remote = route_remote(route);
    struct address_text interface_text = address_text(&route->interface),
                        remote_text = address_text(&remote);
    bool multicast = route_is_multicast(route);

    char text[2 * HOST_PORT_CAPACITY + 8];
    int length = snprintf(text, sizeof text, "%d %s %s", side,
                          route_has_control(route) ? control->text : interface_text.text,
                          endpoint->set && !multicast ? endpoint->text : remote_text.text);
    bool has_wildcard_port =
        (endpoint->set && endpoint->port == 0) || (control->set && control->port == 0);
    return (struct canonical_form){
        .digest = map_key_of_bytes(text, (size_t)length),
        .is_unique = !multicast && (has_wildcard_port || (!endpoint->set && !control->set))};
}
