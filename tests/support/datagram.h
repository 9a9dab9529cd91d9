/* datagram.h: sends one datagram on a socket, for a test that plays the other driver. */
#pragma once

#include "os/socket.h"

/* `destination` is NULL for the connected peer. */
static inline struct os_send_result datagram_send(int handle, const struct address *destination,
                                                  const void *bytes, size_t length)
{
    struct os_span span = {(void *)bytes, length};
    struct os_train train = {.destination = destination, .spans = &span, .span_count = 1};
    return os_socket_send(handle, &train, 1);
}
