#include "runtime_testing.h"

#include "bell/bell.h"
#include "os/local.h"
#include "os/poller.h"
#include "os/process.h"

static struct bell driver, client;
static int doorbells[BELL_CONDUCTOR_DOOR + 1];

static void listen_at(const struct bell *bell, int door)
{
    if (doorbells[door] > 0)
        os_close(doorbells[door]);
    doorbells[door] = bell_listen(bell, door, &err);
    assert_succeeds(doorbells[door]);
}

static int set_up(void **state)
{
    return make_scratch(state) < 0 || bell_create(*state, 4096, &err) < 0 ||
           bell_attach(&driver, *state, &err) < 0 || bell_attach(&client, *state, &err) < 0;
}

static int tear_down(void **state)
{
    bell_detach(&driver);
    bell_detach(&client);
    return remove_scratch(state);
}

static bool has_rung(int door)
{
    bool has_input = os_wait(&doorbells[door], 1, 0);
    os_doorbell_drain(doorbells[door]);
    return has_input;
}

static void a_publisher_rings_only_a_sleeper_that_it_concerns_and_only_once(void **state)
{
    (void)state;
    listen_at(&driver, BELL_SENDER_DOOR);
    listen_at(&driver, BELL_CONDUCTOR_DOOR);
    struct bell_cord udp = bell_cord(&client, 1, false), ipc = bell_cord(&client, 1, true);
    bell_pull(&udp);
    assert_false(has_rung(BELL_SENDER_DOOR));

    bell_raise(&driver, BELL_SEND | BELL_COMMAND);
    bell_pull(&ipc);
    assert_false(has_rung(BELL_SENDER_DOOR));
    bell_pull(&udp);
    assert_true(has_rung(BELL_SENDER_DOOR));
    bell_pull(&udp);
    assert_false(has_rung(BELL_SENDER_DOOR) || has_rung(BELL_CONDUCTOR_DOOR));

    bell_ring(&client, BELL_COMMAND);
    assert_true(has_rung(BELL_CONDUCTOR_DOOR));
    assert_int_equal(bell_raised(&driver), 0);
}

static void waiters_that_share_a_bit_or_a_bucket_miss_nothing(void **state)
{
    (void)state;
    for (int slot = 0; slot < 65; slot++) {
        int32_t stream_id = slot == 1 ? 5 + BELL_BUCKETS : slot == 64 ? 6 : 5;
        assert_int_equal(bell_add_waiter(&client, 9, 100 + slot, stream_id, &err), slot);
        listen_at(&client, slot);
        assert_true(bell_arm_waiter(&client, slot, 9));
    }
    bell_wake_subscription(&driver, 5, 102);
    assert_true(has_rung(2) && !has_rung(0));

    bell_received(&driver, 5);
    assert_true(has_rung(0) && has_rung(1));
    assert_false(has_rung(2) || has_rung(64) || bell_has_waiters(&driver, 5));
    bell_received(&driver, 6);
    assert_true(has_rung(64));
}

static void a_new_driver_finds_clients_and_waiters_and_frees_those_that_go(void **state)
{
    bell_register(&client, 9);
    int slot = bell_add_waiter(&client, 9, 100, 5, &err);
    listen_at(&client, slot);
    assert_true(bell_arm_waiter(&client, slot, 9));
    bell_detach(&driver);
    assert_succeeds(bell_attach(&driver, *state, &err));

    assert_true(bell_is_registered(&driver, 9));
    assert_false(bell_is_registered(&driver, 9 + BELL_CLIENTS));
    bell_received(&driver, 5);
    assert_true(has_rung(slot));

    bell_forget_client(&driver, 9);
    assert_int_equal(bell_add_waiter(&client, 10, 101, 5, &err), slot);
    assert_false(bell_arm_waiter(&client, slot, 9));
    bell_remove_waiter(&client, slot, 9);
    assert_int_equal(bell_add_waiter(&client, 10, 102, 5, &err), slot + 1);
}

static void a_bell_of_another_version_stays_silent(void **state)
{
    bell_detach(&client);
    driver.file->version++;
    assert_true(bell_attach(&client, *state, &err) < 0);
    assert_contains(err.text, "another version");

    listen_at(&driver, BELL_SENDER_DOOR);
    bell_raise(&driver, BELL_SEND);
    struct bell_cord cord = bell_cord(&client, 1, false);
    bell_pull(&cord);
    assert_false(has_rung(BELL_SENDER_DOOR));
}

#define bell_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        bell_test(a_publisher_rings_only_a_sleeper_that_it_concerns_and_only_once),
        bell_test(waiters_that_share_a_bit_or_a_bucket_miss_nothing),
        bell_test(a_new_driver_finds_clients_and_waiters_and_frees_those_that_go),
        bell_test(a_bell_of_another_version_stays_silent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
