/* A few sockets that take turns are read without the poller, for as long as the agent is awake. */
#include "os/poller.h"
#include "support/datagram.h"
#include "support/receiver_fixture.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define PATIENCE_NS (10 * SECOND_NS)

static void queue_datagram(struct receiver_fixture *f, size_t target)
{
    struct wire_data heartbeat = wire_heartbeat(fixture_place(f, 0), 0);
    assert_int_equal(
        datagram_send(f->sender, &f->addresses[target], &heartbeat, sizeof heartbeat).accepted, 1);
    assert_true(os_wait(&f->transports[target].socket, 1, PATIENCE_NS));
}

static bool has_input(const struct receiver_fixture *f, size_t target)
{
    return os_wait(&f->transports[target].socket, 1, 0) != 0;
}

/* Returns the poller, which no longer covers either socket. */
static int take_turns(struct receiver_fixture *f)
{
    f->endpoint.manual = true;
    fixture_subscribe(f);
    int poller = receiver_poller(f->receiver);
    for (int32_t i = 0; i < 4 * f->config.capacities.polled_reads; i++) {
        f->target = (size_t)i % 2;
        fixture_send_heartbeat(f, 0, 0);
    }
    queue_datagram(f, 0);
    queue_datagram(f, 1);
    assert_false(os_wait(&poller, 1, 0));
    return poller;
}

static void a_lone_datagram_ends_the_cycle_and_the_other_socket_goes_next(void **state)
{
    struct receiver_fixture *f = *state;
    take_turns(f);
    receiver_do_work(f->receiver, f->now_ns);
    assert_true(has_input(f, 0) != has_input(f, 1));

    size_t served = has_input(f, 0) ? 1 : 0;
    queue_datagram(f, served);
    receiver_do_work(f->receiver, f->now_ns);
    assert_false(has_input(f, 1 - served));
}

static void no_socket_waits_for_the_next_cycle_if_cycles_are_slow(void **state)
{
    struct receiver_fixture *f = *state;
    take_turns(f);
    receiver_do_work(f->receiver, f->now_ns + MILLISECOND_NS);
    assert_false(has_input(f, 0) || has_input(f, 1));
}

static void either_socket_wakes_the_agent_once_it_sleeps(void **state)
{
    struct receiver_fixture *f = *state;
    int poller = take_turns(f);
    for (size_t target = 0; target < 2; target++) {
        fixture_advance(f, MILLISECOND_NS);
        assert_int_equal(receiver_poller(f->receiver), poller);
        assert_false(os_wait(&poller, 1, 0));
        queue_datagram(f, target);
        assert_true(os_wait(&poller, 1, 0));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_lone_datagram_ends_the_cycle_and_the_other_socket_goes_next),
        FIXTURE_TEST(no_socket_waits_for_the_next_cycle_if_cycles_are_slow),
        FIXTURE_TEST(either_socket_wakes_the_agent_once_it_sleeps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
