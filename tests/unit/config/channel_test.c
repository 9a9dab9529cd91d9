#include "config/channel.h"

#include "config_testing.h"

#define PUB CHANNEL_PUBLICATION
#define SUB CHANNEL_SUBSCRIPTION
#define TO CHANNEL_SEND_DESTINATION
#define FROM CHANNEL_RECEIVE_DESTINATION
#define UDP "aeron:udp?endpoint=127.0.0.1:4000"
#define GROUP "aeron:udp?endpoint=239.1.1.1:4000"

#define assert_given(optional, expected)              \
    do {                                              \
        assert_true((optional).set);                  \
        assert_int_equal((optional).value, expected); \
    } while (0)

static struct channel channel;
static struct error err;

static void parse(enum channel_side side, const char *uri)
{
    if (channel_parse(uri, strlen(uri), side, &built_in_registry, &channel, &err) < 0)
        fail_msg("%s", err.text);
}

static void a_publication_gets_each_of_its_parameters(void **state)
{
    (void)state;
    parse(PUB, GROUP "|interface=10.0.0.0/8|ttl=300|tags=1,2|session-id=-5|init-term-id=2147483647"
                     "|term-id=-2147483648|term-offset=64|term-length=1m|mtu=8k|pub-wnd=64k"
                     "|linger=0|eos=false|ssc=true|max-resend=4|fc=tagged,g:101/3,t:2s,rrwm:2"
                     "|sparse=false|so-sndbuf=1m|so-rcvbuf=0|channel-snd-ts-offset=reserved"
                     "|untethered-resting-timeout=5ms|alias=a=b|");
    assert_true(channel.endpoint.literal && address_is_multicast(&channel.endpoint.address));
    assert_int_equal(channel.endpoint.address.port, 4000);
    assert_int_equal(channel.interface.prefix_bits, 8);
    assert_given(channel.ttl, 255);
    assert_given(channel.channel_tag, 1);
    assert_given(channel.entity_tag, 2);
    assert_given(channel.session_id, -5);
    assert_given(channel.term_id, INT32_MIN);
    assert_given(channel.term_offset, 64);
    assert_given(channel.term_length, MIB);
    assert_given(channel.mtu_length, 8 * KIB);
    assert_given(channel.publication_window_length, 64 * KIB);
    assert_given(channel.linger_ns, 0);
    assert_given(channel.signal_eos, false);
    assert_given(channel.spies_simulate_connection, true);
    assert_given(channel.max_resend, 4);
    assert_ptr_equal(channel.flow.strategy, &tagged_flow_strategy);
    assert_given(channel.flow.group_tag, 101);
    assert_given(channel.flow.group_min_size, 3);
    assert_given(channel.flow.receiver_timeout_ns, 2 * SECOND_NS);
    assert_given(channel.flow.retransmit_windows, 2);
    assert_given(channel.sparse, false);
    assert_given(channel.sndbuf_length, MIB);
    assert_false(channel.rcvbuf_length.set);
    assert_given(channel.send_timestamp_offset, CHANNEL_OFFSET_RESERVED);
    assert_given(channel.untethered_resting_timeout_ns, 5 * MILLISECOND_NS);
    assert_string_equal(channel.hint, "");

    parse(PUB,
          "aeron:ipc?session-id=tag:7|control-mode=response|response-correlation-id=prototype");
    assert_int_equal(channel.media, MEDIA_IPC);
    assert_given(channel.session_tag, 7);
    assert_int_equal(channel.control_mode, CONTROL_RESPONSE);
    assert_given(channel.response_correlation_id, CHANNEL_RESPONSE_PROTOTYPE);
}

static void a_subscription_gets_each_of_its_parameters(void **state)
{
    (void)state;
    parse(SUB, "aeron-spy:aeron:udp?control=node1:40|control-mode=dynamic|reliable=false"
               "|tether=false|rejoin=false|group=true|gtag=-9|cc=cubic|rcv-wnd=1m|nak-delay=50us"
               "|channel-rcv-ts-offset=0|media-rcv-ts-offset=8");
    assert_true(channel.spy && !channel.control.literal && !channel.endpoint.set);
    assert_int_equal(channel.prefix_length, 10);
    assert_string_equal(channel.control.host, "node1");
    assert_string_equal(channel.control.text, "node1:40");
    assert_int_equal(channel.control_mode, CONTROL_DYNAMIC);
    assert_given(channel.reliable, false);
    assert_given(channel.tether, false);
    assert_given(channel.rejoin, false);
    assert_given(channel.group, GROUP_TRUE);
    assert_given(channel.group_tag, -9);
    assert_ptr_equal(channel.congestion, &cubic_congestion_strategy);
    assert_given(channel.receiver_window_length, MIB);
    assert_given(channel.nak_delay_ns, 50 * MICROSECOND_NS);
    assert_given(channel.receive_timestamp_offset, 0);
    assert_given(channel.media_timestamp_offset, 8);
}

static void a_udp_destination_ignores_what_its_subscription_decides(void **state)
{
    (void)state;
    parse(FROM, UDP "|session-id=tag:7|reliable=maybe|cc=reno|ttl=4");
    assert_false(channel.session_tag.set || channel.reliable.set);
    assert_int_equal(channel.ttl.value, 4);
    assert_contains(channel.hint, "'session-id' has no effect");
    parse(FROM, "aeron-spy:" UDP "|session-id=7|tether=false");
    assert_true(channel.session_id.set && channel.tether.set);
    parse(FROM, "aeron:ipc?session-id=7");
    assert_int_equal(channel.session_id.value, 7);
}

static void untidy_values_that_work_with_a_stock_driver_are_understood(void **state)
{
    (void)state;
    parse(PUB, "aeron:udp?mtu= 4096|tags=3,-1|eos=False|linger=+1s|endpoint=[127.0.0.1]:4000 ");
    assert_int_equal(channel.mtu_length.value, 4096);
    assert_true(channel.channel_tag.set && !channel.entity_tag.set);
    assert_true(channel.signal_eos.set && !channel.signal_eos.value);
    assert_int_equal(channel.linger_ns.value, SECOND_NS);
    assert_true(channel.endpoint.literal && channel.endpoint.address.family == ADDRESS_IPV4);
    assert_int_equal(channel.endpoint.address.port, 4000);

    parse(SUB, "aeron:udp?endpoint=[localhost]:4000");
    assert_false(channel.endpoint.literal);
    assert_string_equal(channel.endpoint.host, "localhost");
}

static void what_is_meant_for_the_other_side_is_ignored(void **state)
{
    (void)state;
    parse(SUB, UDP "|mtu=1500|term-id=3|tags=1,x|channel-snd-ts-offset=0");
    assert_false(channel.mtu_length.set || channel.send_timestamp_offset.set);
    parse(PUB, UDP "|reliable=maybe|cc=reno|fc=fastest");
    assert_false(channel.reliable.set || channel.flow.set);
    parse(PUB, "aeron:ipc?endpoint=nonsense|ssc=maybe");
    assert_false(channel.endpoint.set);
    parse(SUB, "aeron:ipc?");
}

static void repeated_keys_are_settled_as_the_c_driver_does(void **state)
{
    (void)state;
    parse(PUB, UDP "|mtu=2k|endpoint=127.0.0.1:5000|mtu=4k");
    assert_int_equal(channel.endpoint.port, 5000);
    assert_given(channel.mtu_length, 2 * KIB);
    assert_contains(channel.hint, "more than once");
}

static void addresses_and_interfaces_are_taken_apart(void **state)
{
    (void)state;
    parse(SUB, "aeron:udp?endpoint=[fe80::1%eth0]:0|interface=[::1]:7/64|control=[fe80::2%3]:1");
    assert_int_equal(channel.endpoint.address.family, ADDRESS_IPV6);
    assert_string_equal(channel.endpoint.host, "fe80::1");
    assert_string_equal(channel.endpoint.scope, "eth0");
    assert_int_equal(channel.control.address.scope, 3);
    assert_int_equal(channel.interface.at.port, 7);
    assert_int_equal(channel.interface.prefix_bits, 64);

    parse(SUB, GROUP "|interface={eth1}:9");
    assert_string_equal(channel.interface.name, "eth1");
    assert_int_equal(channel.interface.at.port, 9);
    parse(SUB, GROUP "|interface=localhost");
    assert_string_equal(channel.interface.at.host, "localhost");
    assert_int_equal(channel.interface.prefix_bits, -1);

    struct host_port lone;
    assert_int_equal(host_port_parse("node2:8050,rest", 10, &lone, &err), 0);
    assert_int_equal(lone.port, 8050);
    assert_true(host_port_parse("node2", 5, &lone, &err) < 0);
    assert_contains(err.text, "Invalid argument");
}

static void only_a_near_miss_earns_a_hint(void **state)
{
    (void)state;
    parse(PUB, UDP "|term-lenght=64k");
    assert_false(channel.term_length.set);
    assert_contains(channel.hint, "did you mean 'term-length'?");
    parse(PUB, UDP "|desk=rates|id=7|owner=risk");
    assert_string_equal(channel.hint, "");
}

static const struct refusal {
    enum channel_side side;
    enum error_code code;
    const char *uri, *first_line;
} refusals[] = {
    {PUB, 1, "", "invalid channel"},
    {PUB, 1, "udp://localhost:4000", "invalid channel"},
    {PUB, 1, "aeron:tcp?endpoint=localhost:1", "'tcp'"},
    {PUB, 1, "aeron:udp", "needs parameters"},
    {PUB, 1, UDP "||mtu=2k", "no key"},
    {PUB, 1, UDP "|alias=|mtu=2k", "'alias' has no value"},
    {PUB, 1, "aeron-spy:" UDP, "cannot publish"},
    {SUB, 1, "aeron-spy:aeron:ipc", "spy"},
    {SUB, 1, "aeron:udp?endpont=localhost:4000", "'endpont'"},
    {SUB, 1, "aeron:udp?control-mode=dynamic", "needs control"},
    {SUB, 1, UDP "|tags=x", "channel tag"},
    {PUB, 11, "aeron:udp?control=localhost:1|control-mode=dynamc", "control-mode=dynamc"},
    {PUB, 11, UDP "&mtu=1408", "not by '&'"},
    {PUB, 11, "aeron:udp?endpoint=localhost", "port is missing"},
    {PUB, 11, "aeron:udp?endpoint=localhost:65536", "0 to 65535"},
    {PUB, 11, "aeron:udp?endpoint=::1:4000", "[::1]:port"},
    {PUB, 11, "aeron:udp?endpoint=[::1:4000", "']'"},
    {PUB, 11, "aeron:udp?endpoint=[::g]:4000", "no IPv6 address"},
    {SUB, 11, "aeron:udp?endpoint=239.1.1.2:4000", "odd"},
    {SUB, 11, GROUP "|interface=10.0.0.0/33", "prefix"},
    {SUB, 11, GROUP "|interface={a-name-that-is-too-long}", "unknown interface a-name-that"},
    {SUB, 11, UDP "|media-rcv-ts-offset=4|channel-snd-ts-offset=0", "overlaps"},
    {PUB, 11, UDP "|mtu=1500", "1472 or 1504"},
    {PUB, 11, UDP "|term-length=100000", "64k or 128k"},
    {PUB, 11, UDP "|term-length=64k|pub-wnd=64k", "half the term"},
    {PUB, 11, UDP "|mtu=8k|pub-wnd=4k", "at least the mtu"},
    {PUB, 11, UDP "|linger=1m", "linger=1m"},
    {PUB, 11, UDP "|eos=yes", "true or false"},
    {PUB, 11, UDP "|session-id=2147483648", "session-id"},
    {PUB, 11, UDP "|term-id=1|term-offset=0", "all or none"},
    {PUB, 11, UDP "|init-term-id=2|term-id=1|term-offset=0", "before init-term-id"},
    {PUB, 11, UDP "|init-term-id=1|term-id=1|term-offset=8", "multiple of 32"},
    {PUB, 11, UDP "|tags=1,x", "entity tag"},
    {PUB, 11, GROUP "|fc=min,x:1", "fc=min,x:1"},
    {PUB, 11, "aeron:udp?endpoint=localhost:0", "port 0"},
    {PUB, 11, "aeron:udp?control=localhost:1", "control-mode"},
    {PUB, 11, "aeron:udp?control=localhost:1|control-mode=response",
     "control-mode=response was specified, but no response-correlation-id set"},
    {PUB, 11, UDP "|response-correlation-id=-2", "greater than or equal to -1, or 'prototype'"},
    {SUB, 11, UDP "|control=localhost:0", "port 0"},
    {SUB, 11, UDP "|session-id=tag:1", "only a publication"},
    {SUB, 11, UDP "|cc=reno", "static, cubic or adaptive"},
    {TO, 1, "aeron-spy:" UDP, "spies are invalid"},
    {TO, 11, "aeron:ipc", "send destination"},
    {TO, 11, "aeron:udp?control=localhost:1", "needs endpoint"},
    {TO, 11, "aeron:udp?endpoint=localhost:0", "port 0"},
    {TO, 1, UDP "|mtu=2k", "'mtu'"},
    {FROM, 1, UDP "|so-rcvbuf=1m", "'so-rcvbuf'"},
    {FROM, 1, UDP "|control-mode=response", "control-mode=response"},
};

static void a_refusal_has_its_code_and_names_the_fault_in_its_first_line(void **state)
{
    (void)state;
    for (const struct refusal *r = refusals; r < refusals + COUNT_OF(refusals); r++) {
        if (channel_parse(r->uri, strlen(r->uri), r->side, &built_in_registry, &channel, &err) == 0)
            fail_msg("accepted %s", r->uri);
        if (err.code != r->code)
            fail_msg("code %d: %s", err.code, err.text);
        size_t first_length = strcspn(err.text, "\n");
        assert_contains(err.text + first_length, r->uri);
        err.text[first_length] = '\0';
        assert_contains(err.text, r->first_line);
    }
}

static void the_longest_uri_has_4095_bytes(void **state)
{
    (void)state;
    char uri[URI_MAX_LENGTH + 1] = "aeron:ipc?alias=";
    memset(uri + 16, 'x', sizeof uri - 16);

    assert_int_equal(channel_parse(uri, URI_MAX_LENGTH, PUB, &built_in_registry, &channel, &err),
                     0);
    assert_true(channel_parse(uri, sizeof uri, PUB, &built_in_registry, &channel, &err) < 0);
    assert_int_equal(err.code, ERROR_INVALID_CHANNEL);
    assert_non_null(memmem(err.text, strlen(err.text), uri, URI_MAX_LENGTH));
}

static void lengths_are_checked_again_once_defaults_apply(void **state)
{
    (void)state;
    parse(PUB, "aeron:ipc?init-term-id=0|term-id=0|term-offset=131072");
    assert_int_equal(channel_check_lengths(&channel, 128 * KIB, 1408, &err), 0);
    assert_true(channel_check_lengths(&channel, 64 * KIB, 1408, &err) < 0);
    assert_contains(err.text, "term-offset=131072");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_publication_gets_each_of_its_parameters),
        cmocka_unit_test(a_subscription_gets_each_of_its_parameters),
        cmocka_unit_test(a_udp_destination_ignores_what_its_subscription_decides),
        cmocka_unit_test(untidy_values_that_work_with_a_stock_driver_are_understood),
        cmocka_unit_test(what_is_meant_for_the_other_side_is_ignored),
        cmocka_unit_test(repeated_keys_are_settled_as_the_c_driver_does),
        cmocka_unit_test(addresses_and_interfaces_are_taken_apart),
        cmocka_unit_test(only_a_near_miss_earns_a_hint),
        cmocka_unit_test(a_refusal_has_its_code_and_names_the_fault_in_its_first_line),
        cmocka_unit_test(the_longest_uri_has_4095_bytes),
        cmocka_unit_test(lengths_are_checked_again_once_defaults_apply),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
