#include "os_testing.h"

#include <errno.h>

#include "os/clock.h"
#include "os/names.h"
#include "os/poller.h"
#include "os/process.h"
#include "os/socket.h"
#include "support/datagram.h"

#include <sys/mman.h>

struct endpoint {
    int handle;
    struct address local;
};

static uint8_t inbox[OS_GRO_LENGTH];

static struct endpoint open_on(const char *host, struct os_socket_params params)
{
    struct os_socket_info info;
    assert_true(address_parse_host(host, &params.bind));
    int handle = os_socket_open(&params, &info, &err);
    assert_succeeds(handle);
    return (struct endpoint){handle, info.local};
}

static struct endpoint open_plain(void)
{
    return open_on("127.0.0.1", (struct os_socket_params){0});
}

static struct os_slot receive(int handle, size_t capacity)
{
    struct os_slot slot = {.spans = &(struct os_span){inbox, capacity}, .span_count = 1};
    assert_int_equal(os_wait(&handle, 1, PATIENCE_NS), 1);
    assert_int_equal(os_socket_receive(handle, &slot, 1), 1);
    slot.spans = NULL;
    return slot;
}

static void a_batch_longer_than_one_call_arrives_in_order(void **state)
{
    (void)state;
    enum { COUNT = OS_BATCH_CAPACITY + 6 };
    struct endpoint to = open_on("::1", (struct os_socket_params){.timestamps = true});
    struct endpoint from = open_on("::1", (struct os_socket_params){0});
    uint8_t numbers[COUNT];
    struct os_span spans[COUNT][2];
    struct os_train messages[COUNT];
    for (int i = 0; i < COUNT; i++) {
        numbers[i] = (uint8_t)i;
        spans[i][0] = (struct os_span){"ab", 2};
        spans[i][1] = (struct os_span){&numbers[i], 1};
        messages[i] = (struct os_train){&to.local, spans[i], 2, 0, NULL, false};
    }
    int64_t before_ns = os_epoch_ns();
    struct os_send_result result = os_socket_send(from.handle, messages, COUNT);
    assert_int_equal(result.accepted, COUNT);
    assert_int_equal(result.stop, OS_SEND_COMPLETE);

    for (int i = 0; i < COUNT; i++) {
        struct os_slot slot = receive(to.handle, sizeof inbox);
        assert_int_equal(slot.length, 3);
        assert_int_equal(slot.segment_length, 3);
        assert_int_equal(inbox[2], i);
        assert_true(address_equal(&slot.source, &from.local));
        assert_in_range(slot.timestamp_ns, before_ns, os_epoch_ns());
    }
    os_socket_close(from.handle);
    os_socket_close(to.handle);
}

static void segments_arrive_apart_or_coalesced_as_the_receiver_asked(void **state)
{
    (void)state;
    struct os_offloads offloads;
    os_socket_probe(&offloads);
    if (!offloads.segmentation || !offloads.gro)
        skip();
    struct endpoint plain = open_plain();
    struct endpoint gro = open_on("127.0.0.1", (struct os_socket_params){.gro = true});
    struct os_span span = {inbox, 250};
    struct os_train messages[] = {{&plain.local, &span, 1, 100, NULL, false},
                                  {&gro.local, &span, 1, 100, NULL, false},
                                  {&gro.local, &span, 1, 1, NULL, false}};

    struct os_send_result result = os_socket_send(plain.handle, messages, 3);
    assert_int_equal(result.accepted, 2);
    assert_int_equal(result.stop, OS_SEND_OFFLOAD_REFUSED);
    assert_int_equal(receive(plain.handle, sizeof inbox).length, 100);
    assert_true(receive(plain.handle, 99).truncated);
    assert_int_equal(receive(plain.handle, sizeof inbox).length, 50);
    struct os_slot slot = receive(gro.handle, sizeof inbox);
    assert_int_equal(slot.length, 250);
    assert_int_equal(slot.segment_length, 100);
    os_socket_close(plain.handle);
    os_socket_close(gro.handle);
}

static void a_partial_send_says_why_it_stopped(void **state)
{
    (void)state;
    struct endpoint self = open_plain();
    struct os_span good = {"x", 1};
    struct os_span bad = {mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1};
    struct os_train messages[] = {{&self.local, &good, 1, 0, NULL, false},
                                  {&self.local, &bad, 1, 0, NULL, false},
                                  {&self.local, &good, 1, 0, NULL, false}};
    struct os_send_result result = os_socket_send(self.handle, messages, 3);
    assert_int_equal(result.accepted, 1);
    assert_int_equal(result.stop, OS_SEND_BAD_MEMORY);
    munmap(bad.base, 4096);

    result = datagram_send(self.handle, &self.local, inbox, OS_MAX_SEND_LENGTH + 1);
    assert_int_equal(result.stop, OS_SEND_FAILED);
    assert_int_equal(result.os_errno, EMSGSIZE);
    os_socket_close(self.handle);
}

static void icmp_refuses_one_send_and_is_no_error_to_a_receive(void **state)
{
    (void)state;
    /* A connected socket hears only its peer, so to anybody else its port is closed. */
    struct endpoint peer = open_plain();
    struct endpoint deaf = open_on("127.0.0.1", (struct os_socket_params){.connect = peer.local});
    struct endpoint from = open_on("127.0.0.1", (struct os_socket_params){.connect = deaf.local});
    assert_int_equal(datagram_send(from.handle, NULL, "x", 1).accepted, 1);
    assert_int_equal(os_wait(&from.handle, 1, PATIENCE_NS), 1);
    assert_int_equal(datagram_send(from.handle, NULL, "x", 1).stop, OS_SEND_REFUSED);

    assert_int_equal(datagram_send(from.handle, NULL, "x", 1).accepted, 1);
    assert_int_equal(os_wait(&from.handle, 1, PATIENCE_NS), 1);
    struct os_slot slot = {.spans = &(struct os_span){inbox, 1}, .span_count = 1};
    assert_int_equal(os_socket_receive(from.handle, &slot, 1), -ECONNREFUSED);
    assert_int_equal(os_socket_receive(from.handle, &slot, 1), 0);

    assert_succeeds(os_socket_connect(from.handle, &peer.local, &err));
    assert_int_equal(datagram_send(from.handle, NULL, "x", 1).accepted, 1);
    assert_int_equal(receive(peer.handle, 1).source.port, from.local.port);
    os_socket_close(from.handle);
    os_socket_close(deaf.handle);
    os_socket_close(peer.handle);
}

static void a_failed_open_names_the_address_and_leaves_nothing(void **state)
{
    (void)state;
    struct endpoint first = open_plain();
    int descriptors = count_descriptors();
    struct os_socket_params params = {.bind = first.local};
    assert_fails_with(os_socket_open(&params, NULL, &err), EADDRINUSE);
    assert_non_null(strstr(err.text, address_text(&first.local).text));
    assert_int_equal(count_descriptors(), descriptors);
    os_socket_close(first.handle);
}

static void buffers_are_granted_up_to_the_limit_and_overflow_is_counted(void **state)
{
    (void)state;
    struct os_socket_limits limits;
    struct os_socket_info info;
    os_socket_limits(&limits);
    struct endpoint self =
        open_on("127.0.0.1", (struct os_socket_params){.receive_buffer_length = 8192,
                                                       .send_buffer_length = INT32_MAX});
    assert_succeeds(os_socket_describe(self.handle, &info, &err));
    assert_int_equal(info.receive_buffer_length, 8192);
    assert_int_equal(info.send_buffer_length, limits.send_max);

    assert_int_equal(os_socket_drops(self.handle), 0);
    for (int i = 0; i < 1000 && os_socket_drops(self.handle) == 0; i++)
        datagram_send(self.handle, &self.local, inbox, 1400);
    assert_true(os_socket_drops(self.handle) > 0);
    os_socket_close(self.handle);
}

static void a_poller_reports_a_handle_for_as_long_as_it_has_input(void **state)
{
    (void)state;
    struct endpoint self = open_plain();
    int handles[] = {os_waker_open(&err), -1, os_poller_open(&err)};
    int poller = handles[2];
    void *ready[2];
    assert_succeeds(os_poller_add(poller, self.handle, &self, &err));
    assert_int_equal(os_wait(handles, 3, 1000), 0);

    datagram_send(self.handle, &self.local, "x", 1);
    assert_int_equal(os_wait(handles, 3, PATIENCE_NS), 4);
    assert_int_equal(os_poller_poll(poller, ready, 2), 1);
    assert_int_equal(os_poller_poll(poller, ready, 2), 1);
    assert_ptr_equal(ready[0], &self);
    os_poller_remove(poller, self.handle);

    os_waker_ring(handles[0]);
    os_waker_ring(handles[0]);
    assert_int_equal(os_wait(handles, 3, OS_WAIT_FOREVER), 1);
    os_waker_drain(handles[0]);
    assert_int_equal(os_wait(handles, 3, 0), 0);
    os_close(handles[0]);
    os_close(poller);
    os_socket_close(self.handle);
}

static void loopback_is_found_by_name_and_among_the_interfaces(void **state)
{
    (void)state;
    struct address address;
    assert_succeeds(os_host_lookup("::1", &address, &err));
    assert_int_equal(address.family, ADDRESS_IPV6);
    assert_succeeds(os_host_lookup("localhost", &address, &err));
    assert_string_equal(address_text(&address).text, "127.0.0.1:0");

    struct os_interface all[64];
    int32_t count = os_interfaces(all, 64, &err);
    int32_t i = 0;
    while (i < count && !address_same_host(&all[i].address, &address))
        i++;
    assert_true(i < count);
    assert_true(all[i].up && all[i].loopback);
    assert_int_equal(all[i].prefix_length, 8);
    assert_int_equal(all[i].index, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_batch_longer_than_one_call_arrives_in_order),
        cmocka_unit_test(segments_arrive_apart_or_coalesced_as_the_receiver_asked),
        cmocka_unit_test(a_partial_send_says_why_it_stopped),
        cmocka_unit_test(icmp_refuses_one_send_and_is_no_error_to_a_receive),
        cmocka_unit_test(a_failed_open_names_the_address_and_leaves_nothing),
        cmocka_unit_test(buffers_are_granted_up_to_the_limit_and_overflow_is_counted),
        cmocka_unit_test(a_poller_reports_a_handle_for_as_long_as_it_has_input),
        cmocka_unit_test(loopback_is_found_by_name_and_among_the_interfaces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
