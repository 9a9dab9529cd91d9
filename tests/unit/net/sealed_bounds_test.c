/* What one greedy peer, or a flood on one group, can take from others. The ports lie over a mock,
 * and are given their associations directly. */
#include "net/sealed/associations.h"
#include "net/sealed/groups.h"
#include "net/sealed/handshake.h"
#include "net/sealed/knocks.h"
#include "net/sealed/opening.h"
#include "wire/data.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include <cmocka.h>

#define DIGITS "00112233445566778899aabbccddeeff00112233445566778899aabbccddee"

enum { GREEDY = 1, MODEST = 2, SESSION = 5, STREAM = 9 };

static struct security security;
static struct sealer *sealer;
static struct port *ports[8];
static size_t port_count;

/* What the mock has been given to send. */
static struct {
    int count;
    bool reports_drops;
    struct sealed_greeting start; /* Of the last datagram. */
} sent;

static struct port_sent mock_send(struct port *port, const struct os_train *trains, int32_t count,
                                  int64_t now_ns)
{
    (void)port;
    (void)now_ns;
    sent.count += count;
    sent.reports_drops = trains->reports_drops;
    memcpy(&sent.start, trains->spans->base, min_size(trains->spans->length, sizeof sent.start));
    return (struct port_sent){.count = count, .stop = OS_SEND_COMPLETE};
}

static int set_up(void **state)
{
    (void)state;
    static const char text[] = "greedy sha256:01" DIGITS "\nmodest sha256:02" DIGITS;
    struct peer_list list = {0};
    struct error err;
    assert_int_equal(peer_list_parse(&list, text, strlen(text), "peers", &err), 0);
    memset(&security, 0, sizeof security);
    security.mode = SECURITY_REQUIRE;
    security_set_peers(&security, list);
    sealer = sealer_open(&(struct sealer_params){.security = &security}, 2048);
    sent.count = 0;
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    while (port_count > 0)
        port_close(ports[--port_count]);
    sealer_close(sealer);
    peers_edition_release(security.peers);
    os_identity_free(security.identity);
    return 0;
}

static struct address host(int number)
{
    return (struct address){.family = ADDRESS_IPV4,
                            .port = 4000,
                            .bytes = {127, 0, (uint8_t)(number >> 8), (uint8_t)number}};
}

static struct sealed_port *open_port(enum channel_role role, bool is_multicast)
{
    static const struct port_kind mock_kind = {.send = mock_send};
    struct port_channel channel = {.role = role, .port_number = 4000};
    if (is_multicast)
        channel.group = (struct address){.family = ADDRESS_IPV4, .bytes = {239, 1, 1, 2}};
    struct port *mock = NEW(struct port);
    mock->kind = &mock_kind;
    ports[port_count] = sealed_port_wrap(mock, sealer, &channel);
    return CONTAINER_OF(ports[port_count++], struct sealed_port, port);
}

static const struct peer_key *key_of(int peer)
{
    struct fingerprint fingerprint = {{(uint8_t)peer, 0x00, 0x11, 0x22, 0x33, 0x44, 0x55, 0x66}};
    return peer_list_find(&security.peers->list, fingerprint_hint(&fingerprint));
}

/* It has no keys, and is NULL if the peer may have no more. */
static struct association *associate(struct sealed_port *port, int peer, uint64_t key_id)
{
    struct address address = host(peer);
    struct association *association =
        association_add(port, key_of(peer), (struct sealed_route){&address, &address}, key_id);
    if (association)
        association->opening.next_secret.key_id = key_id;
    return association;
}

static struct wire_data frame_of(int32_t session_id)
{
    return (struct wire_data){
        .header = {.frame_length = sizeof(struct wire_data), .type = WIRE_DATA},
        .session_id = session_id,
        .stream_id = STREAM};
}

static bool admits(struct sealed_port *port, int peer, int32_t session_id)
{
    struct address source = host(peer);
    struct wire_data frame = frame_of(session_id);
    return rights_admit(port, key_of(peer)->peer, &source, (const uint8_t *)&frame, sizeof frame);
}

/* The secret is the peer's number, and then zeroes. Returns whether the port has taken the key. */
static bool grant(struct sealed_port *port, const struct association *sender, uint64_t key_id,
                  int32_t session_id)
{
    group_on_grant(port, sender,
                   &(struct sealed_notice){.key_id = key_id,
                                           .session_id = session_id,
                                           .stream_id = STREAM,
                                           .secret = {sender->key->fingerprint.bytes[0]}});
    return group_find(port, key_id, &sender->address) != NULL;
}

static void one_peer_takes_only_half_of_the_associations(void **state)
{
    (void)state;
    struct sealed_port *port = open_port(CHANNEL_RECEIVER, false);
    uint64_t count = 0;
    while (associate(port, GREEDY, count))
        count++;
    assert_int_equal(count, 32768);
    assert_non_null(associate(port, MODEST, count));
}

static void one_peer_takes_only_half_of_the_claims(void **state)
{
    (void)state;
    struct sealed_port *port = open_port(CHANNEL_RECEIVER, false);
    int32_t count = 0;
    while (admits(port, GREEDY, count))
        count++;
    assert_true(admits(port, MODEST, count));
    assert_true(admits(port, GREEDY, 0));
    claims_expire(port, sealer->now_ns + 1);
    assert_true(admits(port, GREEDY, count + 1));
}

static void one_peer_takes_only_half_of_the_group_keys(void **state)
{
    (void)state;
    struct sealed_port *port = open_port(CHANNEL_RECEIVER, true);
    const struct association *greedy = associate(port, GREEDY, 1);
    /* Real keys would take long to make, so all but one are only counted. */
    enum { NEARLY_HALF = 32767 };
    for (int i = 0; i < NEARLY_HALF; i++)
        shares_add(&port->group_shares, greedy->key->peer->tag);
    assert_true(grant(port, greedy, 10, 1));
    assert_false(grant(port, greedy, 20, 2));
    assert_true(grant(port, associate(port, MODEST, 2), 30, 3));
    for (int i = 0; i < NEARLY_HALF; i++)
        shares_remove(&port->group_shares, greedy->key->peer->tag);
}

static void a_sender_cannot_take_the_place_of_another_ones_group_key(void **state)
{
    (void)state;
    enum { KEY_ID = 77 };
    struct sealed_port *port = open_port(CHANNEL_RECEIVER, true);
    assert_true(grant(port, associate(port, GREEDY, 1), KEY_ID, SESSION + 1));
    assert_true(grant(port, associate(port, MODEST, 2), KEY_ID, SESSION));

    struct sealing_key key;
    struct wire_data frame = frame_of(SESSION);
    uint8_t datagram[sizeof frame + SEALED_OVERHEAD];
    sealing_key_init(&key, &(struct sealed_secret){{MODEST}, KEY_ID}, EPOCH_DATAGRAMS);
    sealing_key_seal(&key, SEALED_GROUP, &(struct os_span){&frame, sizeof frame}, 1, datagram);
    sealing_key_free(&key);
    struct os_slot slot = {.spans = &(struct os_span){datagram, sizeof datagram},
                           .length = sizeof datagram,
                           .source = host(MODEST)};
    assert_int_equal(opening_receive(port, (struct port_received){&slot, .count = 1}).count, 1);
}

/* Returns whether a datagram from that host, which the port cannot open, draws a knock. */
static bool draws_knock(struct sealed_port *port, int number)
{
    struct address source = host(number);
    int earlier_count = sent.count;
    group_ask(port, (struct sealed_route){&source, &source}, 1);
    return sent.count > earlier_count;
}

static void a_flood_on_one_group_leaves_another_its_knocks(void **state)
{
    (void)state;
    struct sealed_port *flooded = open_port(CHANNEL_RECEIVER, true),
                       *other = open_port(CHANNEL_RECEIVER, true);
    int others_count = 0;
    for (int i = 0; i < 60000; i++) {
        sealer->now_ns += 50 * MICROSECOND_NS;
        draws_knock(flooded, i);
        others_count += i >= 20000 && i % 400 == 0 && draws_knock(other, 1);
    }
    /* The other port asks 100 times. Its cause may share a slot with one of the flood's. */
    assert_in_range(others_count, 80, 100);
    assert_in_range(sent.count - others_count, 1, 4 * 2000 + 1);
}

/* Answers the port's last knock, as anyone who has heard it and its real answer can. */
static void answer_knock(struct sealed_port *port, struct address source)
{
    struct sealed_route route = {&source, &source};
    struct sealed_greeting knock = sent.start;
    knock_answer(port, route, &knock);
    struct sealed_greeting cookie = sent.start;
    handshake_receive(port, route, (const uint8_t *)&cookie, sizeof cookie);
}

/* Has one port knock at so many ports of one host, each of which answers. */
static struct sealed_port *begin_handshakes(int count)
{
    struct sealed_port *port = open_port(CHANNEL_SENDER, false);
    for (int i = 0; i < count; i++) {
        struct address address = host(1);
        address.port = (uint16_t)(address.port + i);
        knock_on_remote(port, remote_find_or_add(port, &address), &address);
        answer_knock(port, address);
    }
    return port;
}

static void handshakes_that_are_drawn_on_groups_leave_room_for_others(void **state)
{
    (void)state;
    for (size_t group = 1; group <= 4; group++) {
        struct sealed_port *port = open_port(CHANNEL_RECEIVER, true);
        for (int i = 0; i < 1000; i++) {
            sealer->now_ns += 100 * MICROSECOND_NS;
            if (draws_knock(port, i))
                answer_knock(port, host(i));
        }
        assert_int_equal(sealer->handshakes.count, group == 1 ? 64 : 128);
    }
    begin_handshakes(1);
    assert_int_equal(sealer->handshakes.count, 129);
}

static void
a_remote_that_finds_no_place_for_its_handshake_waits_before_it_knocks_again(void **state)
{
    (void)state;
    struct sealed_port *port = begin_handshakes(129);
    struct remote *last = CONTAINER_OF(port->remote_list.last, struct remote, node);
    int earlier_count = sent.count;
    assert_int_equal(sealer->handshakes.count, 128);
    sealer->now_ns += 150 * MILLISECOND_NS;
    knock_on_remote(port, last, &last->local);
    assert_int_equal(sent.count, earlier_count);
    sealer->now_ns += 450 * MILLISECOND_NS;
    knock_on_remote(port, last, &last->local);
    assert_int_equal(sent.count, earlier_count + 1);
}

static void after_a_long_cycle_tls_gets_a_long_turn_and_gives_nothing_up(void **state)
{
    (void)state;
    char folder[] = "/tmp/skua-keys-XXXXXX", path[64];
    struct error err;
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/key", folder);
    assert_int_equal(os_identity_create(path, &err), 0);
    security.identity = os_identity_load(path, &err);
    assert_int_equal(unlink(path) | rmdir(folder), 0);

    begin_handshakes(100);
    sealer->tls_waiting_ns -= 60 * SECOND_NS;
    sealer->now_ns += 2 * HANDSHAKE_TIMEOUT_NS;
    handshakes_tend(sealer);
    assert_int_equal(sealer->handshakes.count, 100);
    assert_int_equal(sealer->tls_queue.count, 100 - 32);
}

static void a_train_that_asks_for_reports_of_drops_still_asks_once_it_is_sealed(void **state)
{
    (void)state;
    struct sealed_port *port = open_port(CHANNEL_SENDER, true);
    struct wire_data frame = frame_of(SESSION);
    for (int asks = 0; asks <= 1; asks++) {
        struct os_train train = {.destination = &port->channel.group,
                                 .spans = &(struct os_span){&frame, sizeof frame},
                                 .span_count = 1,
                                 .reports_drops = asks};
        assert_int_equal(port_send(&port->port, &train, 1, sealer->now_ns).count, 1);
        assert_int_equal(sent.start.header.kind, SEALED_GROUP);
        assert_int_equal(sent.reports_drops, asks);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(one_peer_takes_only_half_of_the_associations),
        TEST(one_peer_takes_only_half_of_the_claims),
        TEST(one_peer_takes_only_half_of_the_group_keys),
        TEST(a_sender_cannot_take_the_place_of_another_ones_group_key),
        TEST(a_flood_on_one_group_leaves_another_its_knocks),
        TEST(handshakes_that_are_drawn_on_groups_leave_room_for_others),
        TEST(a_remote_that_finds_no_place_for_its_handshake_waits_before_it_knocks_again),
        TEST(after_a_long_cycle_tls_gets_a_long_turn_and_gives_nothing_up),
        TEST(a_train_that_asks_for_reports_of_drops_still_asks_once_it_is_sealed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
