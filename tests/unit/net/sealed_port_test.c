/* Sealed ports of three drivers, with real keys, over the loopback interface. */
#include "net/net.h"

#include "base/bits.h"
#include "os/clock.h"
#include "os/guard.h"
#include "os/process.h"
#include "wire/control.h"
#include "wire/data.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include <cmocka.h>

enum { SERVER, CLIENT, OTHER, NODES, SESSION = 5, STREAM = 9, LOG_LENGTH = 64 * KIB };

static struct node {
    struct security security;
    struct net *net;
    struct port *port;
    int socket;
    struct address address;
    int heard_count; /* Of the datagrams that have reached the agent. */
} nodes[NODES];

static const struct wire_data data = {.header = {.frame_length = sizeof data, .type = WIRE_DATA},
                                      .session_id = SESSION,
                                      .stream_id = STREAM};
static const struct wire_nak feedback = {
    .header = {.frame_length = sizeof feedback, .type = WIRE_NAK},
    .session_id = SESSION,
    .stream_id = STREAM};

static int set_up(void **state)
{
    (void)state;
    char folder[] = "/tmp/skua-keys-XXXXXX", path[64], peers[512];
    struct error err;
    size_t length = 0;
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/key", folder);
    for (int i = 0; i < NODES; i++) {
        struct security *security = &nodes[i].security;
        memset(&nodes[i], 0, sizeof nodes[i]);
        assert_int_equal(os_identity_create(path, &err), 0);
        security->mode = SECURITY_REQUIRE;
        security->identity = os_identity_load(path, &err);
        unlink(path);
        os_identity_fingerprint(security->identity, security->fingerprint.bytes);
        length += (size_t)snprintf(peers + length, sizeof peers - length, "node%d %s\n", i,
                                   fingerprint_text(&security->fingerprint).text);
    }
    rmdir(folder);
    for (struct node *node = nodes; node < nodes + NODES; node++) {
        struct os_socket_params params = {
            .bind = {.family = ADDRESS_IPV4, .bytes = {127, 0, 0, 1}}};
        struct os_socket_info info;
        struct peer_list list = {0};
        assert_int_equal(peer_list_parse(&list, peers, length, "peers", &err), 0);
        security_set_peers(&node->security, list);
        node->net = net_open(&(struct net_params){
            .slot_count = 4,
            .slot_length = 2048,
            .sealing = {.security = &node->security, .claim_timeout_ns = 60 * SECOND_NS}});
        node->socket = os_socket_open(&params, &info, &err);
        assert_true(node->socket >= 0);
        node->address = info.local;
    }
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    for (struct node *node = nodes; node < nodes + NODES; node++) {
        port_close(node->port);
        net_close(node->net);
        os_close(node->socket);
        peers_edition_release(node->security.peers);
        os_identity_free(node->security.identity);
    }
    return 0;
}

static void open_port(int index, struct port_channel channel)
{
    struct node *node = &nodes[index];
    channel.socket = node->socket;
    port_close(node->port);
    node->port = net_open_port(node->net, node->socket, node->socket, &channel);
}

static void open_sender(int index, uint16_t port_number)
{
    open_port(index, (struct port_channel){.role = CHANNEL_SENDER, .port_number = port_number});
}

static enum os_send_stop send_to(int from, int to, const void *bytes, size_t length)
{
    struct os_span span = {(void *)bytes, length};
    struct os_train train = {.destination = &nodes[to].address, .spans = &span, .span_count = 1};
    return port_send(nodes[from].port, &train, 1, os_monotonic_ns()).stop;
}

static void receive_all(void)
{
    for (struct node *node = nodes; node < nodes + NODES; node++) {
        node->heard_count += node->port ? port_receive(node->port, 4).count : 0;
        net_tend(node->net, os_monotonic_ns());
    }
}

static int64_t count_of(int index, enum security_count count)
{
    return nodes[index].security.counts[count];
}

/* Keeps sending a frame until the condition holds. */
#define SEND_UNTIL(from, to, frame, condition)                                               \
    for (int64_t end_ns = os_monotonic_ns() + 15 * SECOND_NS; !(condition); receive_all()) { \
        assert_true(os_monotonic_ns() < end_ns);                                             \
        send_to(from, to, &(frame), sizeof(frame));                                          \
        usleep(500);                                                                         \
    }

static void a_stream_that_is_turned_to_another_port_is_not_taken(void **state)
{
    (void)state;
    open_port(SERVER, (struct port_channel){.role = CHANNEL_RECEIVER, .listens = true});
    open_sender(OTHER, nodes[CLIENT].address.port);
    SEND_UNTIL(OTHER, SERVER, data,
               count_of(SERVER, SECURITY_FAILED_HANDSHAKES) > 0 || nodes[SERVER].heard_count > 0)
    assert_int_equal(count_of(SERVER, SECURITY_HANDSHAKES), 0);

    open_sender(CLIENT, nodes[SERVER].address.port);
    SEND_UNTIL(CLIENT, SERVER, data, nodes[SERVER].heard_count > 0)
    assert_string_equal(sealed_port_stream_peer(nodes[SERVER].port, SESSION, STREAM), "node1");
}

static void a_subscriber_that_is_turned_to_another_control_port_is_not_taken(void **state)
{
    (void)state;
    open_port(SERVER, (struct port_channel){.role = CHANNEL_SENDER, .listens = true});
    open_port(OTHER, (struct port_channel){.role = CHANNEL_RECEIVER,
                                           .port_number = nodes[CLIENT].address.port});
    SEND_UNTIL(OTHER, SERVER, feedback,
               count_of(SERVER, SECURITY_FAILED_HANDSHAKES) > 0 || nodes[SERVER].heard_count > 0)
    assert_int_equal(count_of(SERVER, SECURITY_HANDSHAKES), 0);
}

static void a_response_stream_is_kept_for_the_peer_that_made_the_request(void **state)
{
    (void)state;
    struct port_channel subscriber = {.role = CHANNEL_RECEIVER,
                                      .port_number = nodes[SERVER].address.port};
    open_port(SERVER,
              (struct port_channel){.role = CHANNEL_SENDER, .listens = true, .is_response = true});
    open_port(CLIENT, subscriber);
    open_port(OTHER, subscriber);

    /* The other peer guesses the session before the stream is made. */
    SEND_UNTIL(OTHER, SERVER, feedback, nodes[SERVER].heard_count > 0)
    sealed_port_reserve_stream(nodes[SERVER].port, SESSION, STREAM,
                               nodes[SERVER].security.peers->list.peers.items[CLIENT]->tag);
    send_to(SERVER, OTHER, &data, sizeof data);
    assert_int_equal(count_of(SERVER, SECURITY_DENIALS), 1);
    nodes[SERVER].heard_count = 0;
    SEND_UNTIL(OTHER, SERVER, feedback, count_of(SERVER, SECURITY_DENIALS) > 1)
    assert_int_equal(nodes[SERVER].heard_count, 0);

    SEND_UNTIL(CLIENT, SERVER, feedback, nodes[SERVER].heard_count > 0)
    SEND_UNTIL(SERVER, CLIENT, data, nodes[CLIENT].heard_count > 0)
    assert_int_equal(nodes[OTHER].heard_count, 0);
}

static void what_a_truncated_log_has_lost_is_not_sent_as_zeroes(void **state)
{
    (void)state;
    open_port(SERVER, (struct port_channel){.role = CHANNEL_RECEIVER, .listens = true});
    open_sender(CLIENT, nodes[SERVER].address.port);
    SEND_UNTIL(CLIENT, SERVER, data, nodes[SERVER].heard_count > 0)

    struct os_mapping log;
    struct error err;
    assert_int_equal(os_guard_map_void(LOG_LENGTH, &log, &err), 0);
    struct os_guard *guard = os_guard_add(&log);
    struct os_span spans[] = {{(void *)&data, sizeof data}, {log.bytes, 64}};
    struct os_train trains[] = {
        {.destination = &nodes[SERVER].address, .spans = spans, .span_count = 1},
        {.destination = &nodes[SERVER].address, .spans = spans, .span_count = 2}};
    struct port_sent sent = port_send(nodes[CLIENT].port, trains, 2, os_monotonic_ns());
    assert_int_equal(sent.stop, OS_SEND_BAD_MEMORY);
    assert_int_equal(sent.count, 1);
    assert_int_equal(send_to(CLIENT, SERVER, &data, sizeof data), OS_SEND_COMPLETE);

    os_guard_remove(guard);
    assert_false(os_guard_tripped_at(log.bytes));
    os_file_unmap(&log);
}

static void a_burst_of_handshakes_is_spread_over_cycles(void **state)
{
    (void)state;
    enum { BURST = 64 };
    struct node *server = &nodes[SERVER], *other = &nodes[OTHER];
    open_port(SERVER, (struct port_channel){.role = CHANNEL_RECEIVER, .listens = true});
    open_sender(CLIENT, server->address.port);
    SEND_UNTIL(CLIENT, SERVER, data, server->heard_count > 0)

    struct {
        struct port *port;
        int socket;
    } callers[BURST];
    struct os_span span = {(void *)&data, sizeof data};
    struct os_train train = {.destination = &server->address, .spans = &span, .span_count = 1};
    for (int i = 0; i < BURST; i++) {
        struct os_socket_params params = {.bind = other->address};
        struct error err;
        params.bind.port = 0;
        int socket = callers[i].socket = os_socket_open(&params, &(struct os_socket_info){0}, &err);
        callers[i].port =
            net_open_port(other->net, socket, socket,
                          &(struct port_channel){.role = CHANNEL_SENDER, .socket = socket});
    }

    /* In each round the callers do all that they can, and the server has one cycle. */
    int64_t most_in_a_cycle = 0, end_ns = os_monotonic_ns() + 15 * SECOND_NS;
    for (int64_t done = 1; done <= BURST;) {
        assert_true(os_monotonic_ns() < end_ns);
        for (int i = 0; i < BURST; i++) {
            port_send(callers[i].port, &train, 1, os_monotonic_ns());
            port_receive(callers[i].port, 4);
        }
        while (net_next_deadline(other->net) <= os_monotonic_ns())
            net_tend(other->net, os_monotonic_ns());
        while (port_receive(server->port, 4).is_full)
            continue;
        net_tend(server->net, os_monotonic_ns());
        most_in_a_cycle = max_i64(most_in_a_cycle, count_of(SERVER, SECURITY_HANDSHAKES) - done);
        done = count_of(SERVER, SECURITY_HANDSHAKES);
    }
    /* To check a signature takes far longer than a thirty-second of a turn. */
    assert_in_range(most_in_a_cycle, 1, BURST / 2);
    for (int i = 0; i < BURST; i++) {
        port_close(callers[i].port);
        os_close(callers[i].socket);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_stream_that_is_turned_to_another_port_is_not_taken),
        TEST(a_subscriber_that_is_turned_to_another_control_port_is_not_taken),
        TEST(a_response_stream_is_kept_for_the_peer_that_made_the_request),
        TEST(what_a_truncated_log_has_lost_is_not_sent_as_zeroes),
        TEST(a_burst_of_handshakes_is_spread_over_cycles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
