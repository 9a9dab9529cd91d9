#include "driver/receiver/outbox.h"
#include "net/net.h"
#include "os/poller.h"
#include "support/receiver_fixture.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/socket.h>

#include <cmocka.h>

enum { FRAME_LENGTH = 36 };

/* Returns the length of the last train that arrives: that of both frames if they left as one. */
static int32_t send_two_frames(struct outbox *outbox, struct port *from, int to, int64_t now_ns)
{
    struct error err;
    struct os_socket_info info;
    assert_int_equal(os_socket_describe(to, &info, &err), 0);
    uint8_t bytes[2 * FRAME_LENGTH] = {0};
    struct outbox_route route = {from, &info.local, &(struct address){0}};
    outbox_add(outbox, route, bytes, FRAME_LENGTH, now_ns);
    outbox_add(outbox, route, bytes, FRAME_LENGTH, now_ns);
    outbox_flush(outbox, now_ns);

    struct os_slot slot = {.spans = &(struct os_span){bytes, sizeof bytes}, .span_count = 1};
    for (int32_t length = 0; length < 2 * FRAME_LENGTH; length += slot.length) {
        assert_true(os_wait(&to, 1, 10 * SECOND_NS));
        assert_int_equal(os_socket_receive(to, &slot, 1), 1);
    }
    return slot.length;
}

static void refused_train_goes_singly_and_the_offload_comes_back(void **state)
{
    struct receiver_fixture *f = *state;
    struct os_offloads offloads;
    os_socket_probe(&offloads);
    if (!offloads.segmentation || !offloads.gro)
        skip();
    struct error err;
    struct os_socket_params params = {.gro = true};
    assert_true(address_parse_host("127.0.0.1", &params.bind));
    int peer = os_socket_open(&params, NULL, &err);
    struct outbox outbox = {.context = &f->context};
    struct net *net = net_open(&(struct net_params){.may_segment = true});
    struct port *port = net_open_port(net, f->sender, f->sender, &(struct port_channel){0});

    /* The kernel segments nothing for a socket that sends no checksums. */
    assert_int_equal(setsockopt(f->sender, SOL_SOCKET, SO_NO_CHECK, &(int){1}, sizeof(int)), 0);
    assert_int_equal(send_two_frames(&outbox, port, peer, 0), FRAME_LENGTH);
    assert_int_equal(setsockopt(f->sender, SOL_SOCKET, SO_NO_CHECK, &(int){0}, sizeof(int)), 0);
    send_two_frames(&outbox, port, peer, 10 * SECOND_NS);
    assert_int_equal(send_two_frames(&outbox, port, peer, 10 * SECOND_NS), 2 * FRAME_LENGTH);
    port_close(port);
    net_close(net);
    os_socket_close(peer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(refused_train_goes_singly_and_the_offload_comes_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
