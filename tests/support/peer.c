#include "support/peer.h"

#include <errno.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/expect.h"
#include "support/message.h"

static struct peer peers[8];
static size_t peer_count;

static struct sockaddr_in loopback(uint16_t port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

struct peer *peer_open(uint16_t port, uint16_t remote_port)
{
    struct sockaddr_in address = loopback(port);

    assert_true(peer_count < COUNT_OF(peers));
    struct peer *peer = &peers[peer_count++];
    peer->fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    peer->remote_port = remote_port;
    assert_return_code(bind(peer->fd, (struct sockaddr *)&address, sizeof address), errno);
    return peer;
}

void peers_close(void)
{
    while (peer_count > 0)
        close(peers[--peer_count].fd);
}

void peer_send(struct peer *peer, const void *bytes, size_t length)
{
    struct sockaddr_in to = loopback(peer->remote_port);
    assert_int_equal(sendto(peer->fd, bytes, length, 0, (struct sockaddr *)&to, sizeof to), length);
}

bool peer_receive(struct peer *peer, enum wire_type type)
{
    for (;;) {
        struct sockaddr_in from = {0};
        socklen_t from_length = sizeof from;
        ssize_t length = recvfrom(peer->fd, &peer->frame, sizeof peer->frame, 0,
                                  (struct sockaddr *)&from, &from_length);
        if (length < 0)
            return false;
        peer->length = (size_t)length;
        peer->remote_port = ntohs(from.sin_port);
        if (peer->frame.header.type == type)
            return true;
    }
}

struct wire_setup peer_setup(int32_t session_id, int32_t stream_id)
{
    return (struct wire_setup){
        .header = {.frame_length = sizeof(struct wire_setup), .type = WIRE_SETUP},
        .session_id = session_id,
        .stream_id = stream_id,
        .term_length = WIRE_TERM_LENGTH_MIN,
        .mtu = 1408,
    };
}

bool peer_connect(struct peer *peer, const struct wire_setup *setup)
{
    peer_send(peer, setup, sizeof *setup);
    while (peer_receive(peer, WIRE_SM)) {
        if (peer->frame.sm.session_id == setup->session_id && peer->frame.header.flags == 0)
            return true;
    }
    return false;
}

int32_t peer_send_message(struct peer *peer, const struct wire_setup *setup, int32_t term_offset,
                          uint64_t number)
{
    struct {
        struct wire_data data;
        uint8_t payload[MESSAGE_CAPACITY];
    } frame = {0};
    int32_t length = (int32_t)(sizeof frame.data + message_make(number, frame.payload));

    frame.data = (struct wire_data){
        .header = {.frame_length = length, .flags = WIRE_DATA_UNFRAGMENTED, .type = WIRE_DATA},
        .term_offset = term_offset,
        .session_id = setup->session_id,
        .stream_id = setup->stream_id,
    };
    length = align_up_i32(length, WIRE_ALIGNMENT);
    if (peer)
        peer_send(peer, &frame, (size_t)length);
    return term_offset + length;
}

void peer_send_status(struct peer *peer, const struct wire_setup *setup, int32_t window)
{
    struct wire_sm status = {
        .header = {.frame_length = sizeof status, .type = WIRE_SM},
        .session_id = setup->session_id,
        .stream_id = setup->stream_id,
        .term_id = setup->active_term_id,
        .term_offset = setup->term_offset,
        .window = window,
        .receiver_id = peer->fd,
    };
    peer_send(peer, &status, sizeof status);
}
