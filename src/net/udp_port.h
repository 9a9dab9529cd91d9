/* udp_port.h: the port at the bottom of every stack, and the only one that touches a socket.
 *
 * It hands trains to the kernel's segmentation offload. Where the kernel refuses one, it sends that
 * train's datagrams one by one, and does not offer such trains again for a while. */
#pragma once

#include "net/port.h"

struct udp_port_params {
    int send_socket, receive_socket;
    bool may_segment;
    struct os_slot *slots; /* To receive into. They must outlive the port. */
    int32_t slot_count;
};

struct port *udp_port_open(const struct udp_port_params *params);
