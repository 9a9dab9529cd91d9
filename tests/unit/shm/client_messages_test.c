/* Commands and events, against offsets written out from the protocol. */
#include "shm/commands.h"
#include "shm/events.h"

#include "shm_testing.h"

struct word {
    int32_t offset, value;
};

static void assert_words(const uint8_t *payload, const struct word *words)
{
    for (; words->offset != 0; words++)
        assert_memory_equal(payload + words->offset, &words->value, sizeof words->value);
}

/* Every field has a value of its own, and every text a length of its own. */
static const struct command any_command = {
    .client_id = 101,
    .correlation_id = 102,
    .registration_id = 103,
    .destination_id = 104,
    .position = 105,
    .stream_id = 106,
    .counter_type_id = 107,
    .revoke = true,
    .channel = {"aeron:ipc", 9},
    .key = {"key", 3},
    .label = {"label", 5},
    .reason = {"no", 2},
    .token = {"secret", 6},
};

static const struct {
    enum command_type type;
    int32_t length, min_length;
    struct word words[5];
} command_layouts[] = {
    {0x01, 33, 33, {{8, 102}, {16, 106}, {20, 9}}},
    {0x02, 32, 24, {{16, 103}, {24, 1}}},
    {0x03, 33, 33, {{16, 106}, {20, 9}}},
    {0x04, 41, 41, {{24, 106}, {28, 9}}},
    {0x05, 24, 24, {{16, 103}}},
    {0x06, 16, 16, {{8, 102}}},
    {0x07, 37, 37, {{16, 103}, {24, 9}}},
    {0x08, 37, 37, {{16, 103}, {24, 9}}},
    {0x09, 37, 37, {{16, 107}, {20, 3}, {28, 5}}},
    {0x0A, 24, 24, {{16, 103}}},
    {0x0B, 16, 16, {{8, 102}}},
    {0x0C, 37, 37, {{16, 103}, {24, 9}}},
    {0x0D, 37, 37, {{16, 103}, {24, 9}}},
    {0x0E, 26, 26, {{16, 6}}},
    {0x0F, 45, 45, {{16, 103}, {24, 107}, {28, 3}, {36, 5}}},
    {0x10, 40, 38, {{16, 103}, {24, 105}, {32, 2}}},
    {0x11, 32, 32, {{16, 103}, {24, 104}}},
    {0x12, 20, 20, {{16, 106}}},
};

static const struct event any_event = {
    .id = 201,
    .registration_id = 202,
    .session_id = 203,
    .stream_id = 204,
    .counter_id = 205,
    .status_counter_id = 206,
    .error_code = 207,
    .log_path = {"/path", 5},
    .source = {"aeron:ipc", 9},
    .channel = {"channel", 7},
    .text = {"no", 2},
    .origin = {208, 209, 210, true, 211, {212}},
};

static const struct {
    enum event_type type;
    int32_t length, min_length;
    struct word words[10];
} event_layouts[] = {
    {0x0F01, 18, 18, {{8, 207}, {12, 2}}},
    {0x0F02, 53, 53, {{8, 203}, {12, 204}, {16, 202}, {24, 205}, {28, 5}, {40, 9}}},
    {0x0F03, 41, 41, {{8, 202}, {16, 203}, {20, 204}, {24, 205}, {28, 206}, {32, 5}}},
    {0x0F04, 8, 8, {{4, 0}}},
    {0x0F05, 31, 31, {{8, 202}, {16, 204}, {20, 7}}},
    {0x0F06, 41, 41, {{8, 202}, {32, 5}}},
    {0x0F07, 12, 12, {{8, 206}}},
    {0x0F08, 12, 12, {{8, 205}}},
    {0x0F09, 12, 12, {{8, 205}}},
    {0x0F0A, 8, 8, {{4, 0}}},
    {0x0F0B, 12, 12, {{8, 205}}},
    {0x0F0C,
     72,
     70,
     {{8, 208},
      {16, 203},
      {20, 204},
      {24, 209},
      {32, 210},
      {40, 211 << 16 | 2},
      {44, 212},
      {60, 207},
      {64, 2}}},
    {0x0F0D, 12, 12, {{8, 203}}},
};

static void every_command_has_its_layout_and_is_refused_when_short(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(command_layouts); i++) {
        struct command command = any_command;
        command.type = command_layouts[i].type;
        int32_t type = (int32_t)command.type;
        int32_t length = command_layouts[i].length;
        uint8_t payload[64] = {0};
        uint8_t again[64] = {0};
        struct error err;
        assert_int_equal(command_encode(&command, payload, sizeof payload), length);
        assert_words(payload, command_layouts[i].words);
        assert_int_equal(command_decode(&command, type, payload, length + 4, &err), 0);
        assert_int_equal(command_encode(&command, again, sizeof again), length);
        assert_memory_equal(again, payload, sizeof payload);

        assert_int_equal(
            command_decode(&command, type, payload, command_layouts[i].min_length, &err), 0);
        assert_true(
            command_decode(&command, type, payload, command_layouts[i].min_length - 1, &err) < 0);
        assert_int_equal(err.code, ERROR_MALFORMED_COMMAND);
        assert_int_equal(command.client_id, 101);
    }
}

static void every_event_has_its_layout_and_is_refused_when_short(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(event_layouts); i++) {
        struct event event = any_event;
        event.type = event_layouts[i].type;
        int32_t type = (int32_t)event.type;
        int32_t length = event_layouts[i].length;
        uint8_t payload[EVENT_MAX_LENGTH];
        uint8_t again[EVENT_MAX_LENGTH];
        struct error err;
        assert_int_equal(event_encode(&event, payload), length);
        assert_words(payload, event_layouts[i].words);
        assert_int_equal(event_decode(&event, type, payload, event_layouts[i].min_length, &err), 0);
        assert_int_equal(event.id, 201);
        assert_int_equal(event_encode(&event, again), length);
        assert_memory_equal(again, payload, (size_t)length);
        assert_true(event_decode(&event, type, payload, event_layouts[i].min_length - 1, &err) < 0);
    }
}

static void the_old_number_of_remove_by_id_is_told_from_a_reject_by_its_length(void **state)
{
    (void)state;
    const int64_t payload[] = {1, 2, 3, 4, 0};
    struct command command;
    struct error err;
    assert_int_equal(command_decode(&command, 0x10, payload, 32, &err), 0);
    assert_int_equal(command.type, COMMAND_REMOVE_SEND_DESTINATION_BY_ID);
    assert_int_equal(command.destination_id, 4);
    assert_int_equal(command_decode(&command, 0x10, payload, 36, &err), 0);
    assert_int_equal(command.type, COMMAND_REJECT_IMAGE);
}

static void unknown_types_and_negative_lengths_are_refused(void **state)
{
    (void)state;
    const int32_t payload[] = {1, 0, 2, 0, 10, -1};
    struct command command;
    struct error err;
    assert_true(command_decode(&command, 0x01, payload, sizeof payload, &err) < 0);
    assert_int_equal(err.code, ERROR_MALFORMED_COMMAND);
    assert_true(command_decode(&command, 0x13, payload, sizeof payload, &err) < 0);
    assert_int_equal(err.code, ERROR_UNKNOWN_COMMAND);
    assert_int_equal(command.correlation_id, 2);
}

static void no_text_makes_an_event_longer_than_old_clients_can_take(void **state)
{
    (void)state;
    static const char text[3 * EVENT_MAX_LENGTH];
    for (int32_t type = EVENT_ERROR; type <= EVENT_NEXT_SESSION_ID; type++) {
        struct field field = {text, sizeof text};
        struct event event = {.type = (enum event_type)type,
                              .log_path = field,
                              .source = field,
                              .channel = field,
                              .text = field};
        uint8_t payload[EVENT_MAX_LENGTH];
        struct error err;
        int32_t length = event_encode(&event, payload);
        assert_in_range(length, 8, EVENT_MAX_LENGTH);
        assert_int_equal(event_decode(&event, type, payload, length, &err), 0);
        if (type == EVENT_PUBLICATION_ERROR)
            assert_int_equal(event.text.length, 1023);
    }
}

#define TEST(name) cmocka_unit_test(name)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_command_has_its_layout_and_is_refused_when_short),
        TEST(every_event_has_its_layout_and_is_refused_when_short),
        TEST(the_old_number_of_remove_by_id_is_told_from_a_reject_by_its_length),
        TEST(unknown_types_and_negative_lengths_are_refused),
        TEST(no_text_makes_an_event_longer_than_old_clients_can_take),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
