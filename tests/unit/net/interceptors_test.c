#include "unit/runtime/runtime_testing.h"

#include "net/interceptors.h"
#include "wire/data.h"

#define NAMES "aeron.udp.channel.incoming.interceptors="
#define ARGS(name) "aeron.udp.channel.transport.bindings." name ".args="

static struct interceptors open_interceptors(const char *names, const char *arguments)
{
    struct config config;
    struct interceptors interceptors;
    CONFIGURE(&config, names, arguments);
    interceptors_init(&interceptors, &config);
    config_free(&config);
    return interceptors;
}

static bool drops(struct interceptors *interceptors, int type, struct wire_place at, size_t length)
{
    struct wire_data header = wire_heartbeat(at, 0);
    header.header.type = (uint16_t)type;
    header.header.frame_length = (int32_t)length;
    return interceptors_drop(interceptors, &header, length);
}

static int count_drops(struct interceptors *interceptors, struct wire_place at, int32_t length)
{
    int count = 0;
    for (; at.term_offset < 1024 * 1024; at.term_offset += length)
        count += drops(interceptors, WIRE_DATA, at, (size_t)length);
    return count;
}

static void random_loss_follows_erand48_for_the_types_in_its_mask(void **state)
{
    (void)state;
    struct interceptors interceptors =
        open_interceptors(NAMES "loss", ARGS("loss") "rate=0.2|seed=3405691582|recv-msg-mask=0x2");
    unsigned short words[3] = {0, 0xCAFE, 0xBABE};
    for (int i = 0; i < 1000; i++) {
        assert_false(drops(&interceptors, WIRE_SM, (struct wire_place){0}, 32));
        assert_int_equal(
            drops(&interceptors, i % 2 ? WIRE_DATA : WIRE_SLICE, (struct wire_place){0}, 32),
            erand48(words) <= 0.2);
    }
    interceptors_free(&interceptors);
    assert_false(interceptors_are_on(&interceptors));
}

static void fixed_loss_strikes_each_stream_once_from_the_start_of_its_term(void **state)
{
    (void)state;
    struct interceptors interceptors = open_interceptors(
        NAMES "fixed-loss", ARGS("fixed.loss") "term-id=5|term-offset=102|length=100000");
    assert_int_equal(count_drops(&interceptors, (struct wire_place){.term_id = 4}, 1024), 0);
    assert_int_equal(count_drops(&interceptors, (struct wire_place){.term_id = 5}, 1024), 98);
    assert_int_equal(count_drops(&interceptors, (struct wire_place){.term_id = 5}, 1024), 0);
    assert_int_equal(count_drops(&interceptors, (struct wire_place){1, 0, 5, 0}, 1024), 98);
    interceptors_free(&interceptors);
}

static void each_gap_is_lost_once(void **state)
{
    (void)state;
    struct interceptors interceptors = open_interceptors(
        NAMES "multi-gap-loss",
        ARGS("multi.gap.loss") "term-id=0|gap-radix=4096|gap-length=128|total-gaps=100");
    assert_int_equal(count_drops(&interceptors, (struct wire_place){0}, 1024), 100);
    assert_int_equal(count_drops(&interceptors, (struct wire_place){0}, 1024), 0);
    assert_in_range(count_drops(&interceptors, (struct wire_place){.session_id = 1}, 1408), 100,
                    112);
    interceptors_free(&interceptors);
}

static void heartbeat_at_a_gap_does_not_spare_the_data_behind_it(void **state)
{
    (void)state;
    struct interceptors interceptors = open_interceptors(
        NAMES "multi-gap-loss",
        ARGS("multi.gap.loss") "term-id=0|gap-radix=4096|gap-length=128|total-gaps=100");
    struct wire_place at = {.term_offset = 4096};
    struct wire_data heartbeat = wire_heartbeat(at, 0);
    assert_false(interceptors_drop(&interceptors, &heartbeat, sizeof heartbeat));
    assert_true(drops(&interceptors, WIRE_DATA, at, 1024));
    interceptors_free(&interceptors);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_loss_follows_erand48_for_the_types_in_its_mask),
        cmocka_unit_test(fixed_loss_strikes_each_stream_once_from_the_start_of_its_term),
        cmocka_unit_test(each_gap_is_lost_once),
        cmocka_unit_test(heartbeat_at_a_gap_does_not_spare_the_data_behind_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
