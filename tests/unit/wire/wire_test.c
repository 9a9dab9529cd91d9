#include "base/bits.h"
#include "wire/control.h"
#include "wire/data.h"
#include "wire/resolution.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#define TERM_LENGTH 65536

struct capture {
    char description[2048];
    uint8_t bytes[1024];
    size_t length;
};

static bool read_capture(FILE *file, struct capture *capture)
{
    char line[2048];
    while (fgets(line, sizeof(line), file)) {
        if (line[0] == '#')
            memcpy(capture->description, line, sizeof(line));
        if (line[0] == '#' || line[0] == '\n')
            continue;
        capture->length = strcspn(line, "\n") / 2;
        for (size_t i = 0; i < capture->length; i++)
            capture->bytes[i] =
                (uint8_t)strtoul((char[]){line[2 * i], line[2 * i + 1], 0}, NULL, 16);
        return true;
    }
    return false;
}

/* The description of each datagram lists its fields as name=value. */
static void assert_field(const struct capture *capture, const char *name, int64_t value)
{
    char key[64];
    snprintf(key, sizeof(key), " %s=", name);
    const char *at = strstr(capture->description, key);
    assert_true(at && strtoll(at + strlen(key), NULL, 0) == value);
}

static void check_data(const struct capture *capture)
{
    struct wire_data first = {0};
    struct wire_extent extent;
    assert_true(wire_data_decode(capture->bytes, capture->length, &first));
    assert_field(capture, "session_id", first.session_id);
    assert_field(capture, "term_id", first.term_id);
    assert_field(capture, "term_offset", first.term_offset);

    enum wire_data_kind kind =
        wire_data_measure(capture->bytes, capture->length, TERM_LENGTH, &extent);
    if (first.header.frame_length == 0) {
        struct wire_place place = {first.session_id, first.stream_id, first.term_id,
                                   first.term_offset};
        struct wire_data again =
            wire_heartbeat(place, first.header.flags & ~WIRE_DATA_UNFRAGMENTED);
        assert_int_equal(kind, WIRE_DATA_HEARTBEAT);
        assert_memory_equal(&again, capture->bytes, sizeof(again));
        return;
    }
    assert_int_equal(kind, WIRE_DATA_FRAMES);
    assert_int_equal(extent.length, capture->length);
    bool is_padded = strstr(capture->description, "| PAD") != NULL;
    assert_int_equal(extent.span, is_padded ? TERM_LENGTH - first.term_offset : extent.length);
}

static void check_resolution(const struct capture *capture)
{
    uint8_t again[1024];
    size_t length = 0;
    size_t offset = WIRE_RES_HEADER_LENGTH;
    struct wire_res_entry entry;
    while (wire_res_next(capture->bytes, capture->length, &offset, &entry) == WIRE_RES_ENTRY) {
        size_t start = length == 0 ? WIRE_RES_HEADER_LENGTH : length;
        if (length == 0)
            assert_field(capture, "port", entry.port);
        assert_true(wire_res_append(again, sizeof(again), &length, &entry));
        /* The padding after the name may hold stale bytes. */
        assert_memory_equal(again + start, capture->bytes + start, 14 + entry.name_length);
    }
    assert_int_equal(length, capture->length);
    assert_memory_equal(again, capture->bytes, WIRE_RES_HEADER_LENGTH);
}

static size_t recode_control(const struct capture *capture, uint8_t *out)
{
    struct wire_setup_message setup;
    struct wire_sm_message sm;
    struct wire_nak nak;
    struct wire_err_message err;
    struct wire_rttm rttm;
    struct wire_rsp_setup rsp_setup;
    int type = wire_type_of(capture->bytes, capture->length);
    if (type == WIRE_SETUP && wire_setup_decode(capture->bytes, capture->length, &setup)) {
        assert_field(capture, "active_term_id", setup.frame.active_term_id);
        assert_field(capture, "mtu", setup.frame.mtu);
        return wire_setup_encode(out, &setup);
    }
    if (type == WIRE_SM && wire_sm_decode(capture->bytes, capture->length, &sm)) {
        assert_field(capture, "receiver_id", sm.frame.receiver_id);
        assert_true(wire_sm_fits(&sm.frame, TERM_LENGTH));
        if (sm.has_group_tag)
            assert_field(capture, "group_tag", sm.group_tag);
        return wire_sm_encode(out, &sm);
    }
    if (type == WIRE_NAK && wire_nak_decode(capture->bytes, capture->length, &nak)) {
        assert_field(capture, "term_offset", nak.term_offset);
        return wire_nak_encode(out, &nak);
    }
    if (type == WIRE_ERR && wire_err_decode(capture->bytes, capture->length, &err)) {
        assert_field(capture, "error_code", err.frame.error_code);
        return wire_err_encode(out, &err);
    }
    if (type == WIRE_RTTM && wire_rttm_decode(capture->bytes, capture->length, &rttm)) {
        assert_field(capture, "echo_timestamp", rttm.echo_timestamp_ns);
        return wire_rttm_encode(out, &rttm);
    }
    assert_true(wire_rsp_setup_decode(capture->bytes, capture->length, &rsp_setup));
    assert_field(capture, "response_session_id", rsp_setup.response_session_id);
    return wire_rsp_setup_encode(out, &rsp_setup);
}

static void every_captured_datagram_decodes_and_encodes_to_itself(void **state)
{
    (void)state;
    static const char *const names[] = {"unicast",   "padding",  "loss",    "mdc",
                                        "multicast", "response", "resolver"};
    int count = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char path[4096];
        snprintf(path, sizeof(path), SKUA_SOURCE_DIR "/tests/unit/wire/captures/%s.hex", names[i]);
        FILE *file = fopen(path, "r");
        assert_non_null(file);
        for (struct capture capture = {0}; read_capture(file, &capture); count++) {
            uint8_t again[WIRE_ERR_CAPACITY];
            int type = wire_type_of(capture.bytes, capture.length);
            if (wire_type_is_data(type)) {
                check_data(&capture);
            } else if (type == WIRE_RES) {
                check_resolution(&capture);
            } else {
                assert_int_equal(recode_control(&capture, again), capture.length);
                assert_memory_equal(again, capture.bytes, capture.length);
            }
        }
        fclose(file);
    }
    assert_int_equal(count, 51);
}

static struct wire_data frame_of(int type, int32_t term_offset, int32_t length)
{
    return (struct wire_data){.header = {.frame_length = length, .type = (uint16_t)type},
                              .term_offset = term_offset};
}

/* A datagram of `length` bytes, with the second header 64 bytes in. */
static enum wire_data_kind kind_of(struct wire_data first, struct wire_data second, size_t length)
{
    struct wire_data frames[8] = {first, [2] = second};
    struct wire_data decoded;
    struct wire_extent extent;
    if (!wire_data_decode((const uint8_t *)frames, length, &decoded))
        return WIRE_DATA_INVALID;
    return wire_data_measure((const uint8_t *)frames, length, TERM_LENGTH, &extent);
}

static void a_data_datagram_with_any_bad_frame_is_invalid(void **state)
{
    (void)state;
    const struct wire_data good = frame_of(WIRE_DATA, 0, 40);
    const struct wire_data none = {0};
    assert_int_equal(kind_of(good, frame_of(WIRE_DATA, 64, 33), 128), WIRE_DATA_FRAMES);

    assert_int_equal(kind_of(good, none, 40), WIRE_DATA_INVALID);
    assert_int_equal(kind_of(good, none, 32), WIRE_DATA_INVALID);
    assert_int_equal(kind_of(good, none, 96), WIRE_DATA_INVALID);
    assert_int_equal(kind_of(good, frame_of(WIRE_DATA, 96, 32), 96), WIRE_DATA_INVALID);
    assert_int_equal(kind_of(good, frame_of(WIRE_SM, 64, 32), 96), WIRE_DATA_INVALID);
    assert_int_equal(kind_of(good, frame_of(WIRE_DATA, 64, 31), 96), WIRE_DATA_INVALID);
    assert_int_equal(kind_of(good, frame_of(WIRE_PAD, 64, INT32_MAX), 96), WIRE_DATA_INVALID);
    assert_int_equal(kind_of(good, frame_of(WIRE_PAD, 64, 4096), 128), WIRE_DATA_INVALID);
    assert_int_equal(kind_of(frame_of(WIRE_DATA, 0, 0), none, 64), WIRE_DATA_INVALID);
    assert_int_equal(kind_of(frame_of(WIRE_DATA, -32, 32), none, 32), WIRE_DATA_INVALID);
    assert_int_equal(kind_of(frame_of(WIRE_DATA, 8, 32), none, 32), WIRE_DATA_INVALID);
    assert_int_equal(kind_of(frame_of(WIRE_DATA, TERM_LENGTH, 0), none, 32), WIRE_DATA_INVALID);
    assert_int_equal(kind_of(frame_of(WIRE_DATA, TERM_LENGTH - 32, 64), none, 64),
                     WIRE_DATA_INVALID);
}

static void a_slice_holds_its_stated_bytes_within_the_term(void **state)
{
    (void)state;
    const struct wire_data none = {0};
    struct wire_place last = {.term_offset = TERM_LENGTH - 64};
    assert_int_equal(kind_of(wire_slice_header(last, 64), none, 96), WIRE_DATA_SLICE);
    assert_int_equal(kind_of(wire_slice_header(last, 96), none, 128), WIRE_DATA_INVALID);
    assert_int_equal(kind_of(wire_slice_header(last, 64), none, 64), WIRE_DATA_INVALID);
    assert_int_equal(kind_of(wire_slice_header(last, 0), none, 32), WIRE_DATA_INVALID);
    assert_int_equal(wire_group_slice_header(last).header.frame_length, WIRE_DATA_HEADER_LENGTH);
    assert_int_equal(kind_of(wire_group_slice_header(last), none, 96), WIRE_DATA_SLICE);
    assert_int_equal(kind_of(wire_group_slice_header(last), none, 128), WIRE_DATA_INVALID);
    assert_int_equal(kind_of(wire_group_slice_header(last), none, 32), WIRE_DATA_INVALID);
}

static void a_trailer_travels_outside_the_frame_and_a_broken_one_is_none(void **state)
{
    (void)state;
    uint8_t bytes[WIRE_CONTROL_CAPACITY];
    struct wire_sm_message sm = {.has_group_tag = true,
                                 .group_tag = 7,
                                 .extension = {true, WIRE_FEATURE_SLICES, 1500, 2000, 7}};
    size_t length = wire_sm_encode(bytes, &sm);

    assert_true(wire_sm_decode(bytes, length, &sm));
    assert_int_equal(sm.frame.header.frame_length, WIRE_SM_TAGGED_LENGTH);
    assert_int_equal(sm.group_tag, 7);
    assert_int_equal(sm.extension.features, WIRE_FEATURE_SLICES);
    assert_int_equal(sm.extension.round_trip_ns, 2000);
    assert_int_equal(sm.extension.pace_bytes_per_second, 2048);
    assert_int_equal(sm.extension.loss_per_million, 7);

    uint8_t first_version[WIRE_CONTROL_CAPACITY];
    memcpy(first_version, bytes, length);
    first_version[WIRE_SM_TAGGED_LENGTH + 4] = WIRE_TRAILER_FIRST_LENGTH;
    first_version[WIRE_SM_TAGGED_LENGTH + 5] = 1;
    assert_true(
        wire_sm_decode(first_version, WIRE_SM_TAGGED_LENGTH + WIRE_TRAILER_FIRST_LENGTH, &sm));
    assert_int_equal(sm.extension.round_trip_ns, 2000);
    assert_int_equal(sm.extension.pace_bytes_per_second, 0);

    assert_true(wire_sm_decode(bytes, length - 1, &sm));
    assert_false(sm.extension.present);
    bytes[WIRE_SM_TAGGED_LENGTH] ^= 1;
    assert_true(wire_sm_decode(bytes, length, &sm));
    assert_false(sm.extension.present);
}

static bool setup_is_valid(int32_t term_length, int32_t term_offset, int32_t mtu)
{
    uint8_t bytes[WIRE_CONTROL_CAPACITY];
    struct wire_setup_message setup = {
        .frame = {.term_length = term_length, .term_offset = term_offset, .mtu = mtu}};
    return wire_setup_decode(bytes, wire_setup_encode(bytes, &setup), &setup);
}

static void a_setup_with_impossible_lengths_is_invalid(void **state)
{
    (void)state;
    assert_true(setup_is_valid(TERM_LENGTH, 32, 1408));
    assert_false(setup_is_valid(TERM_LENGTH / 2, 0, 1408));
    assert_false(setup_is_valid(TERM_LENGTH + 32, 0, 1408));
    assert_false(setup_is_valid(INT32_MIN, 0, 1408));
    assert_false(setup_is_valid(TERM_LENGTH, TERM_LENGTH, 1408));
    assert_false(setup_is_valid(TERM_LENGTH, 4, 1408));
    assert_false(setup_is_valid(TERM_LENGTH, 0, 1500));
    assert_false(setup_is_valid(TERM_LENGTH, 0, 65536));
    assert_false(setup_is_valid(TERM_LENGTH, 0, 0));
}

static void control_frames_cannot_reach_beyond_their_datagram_or_term(void **state)
{
    (void)state;
    uint8_t bytes[WIRE_ERR_CAPACITY];
    struct wire_err_message err = {.frame.text_length = 4, .text = "text"};
    size_t length = wire_err_encode(bytes, &err);
    assert_false(wire_err_decode(bytes, length - 1, &err));
    bytes[offsetof(struct wire_err, text_length)] = 5;
    assert_false(wire_err_decode(bytes, length + 1, &err));

    struct wire_nak nak = {.term_offset = 16};
    assert_false(wire_nak_decode(bytes, wire_nak_encode(bytes, &nak), &nak));
    assert_false(wire_nak_fits(&(struct wire_nak){.term_offset = 32, .length = INT32_MAX}, 65536));
    assert_false(wire_sm_fits(&(struct wire_sm){.window = TERM_LENGTH / 2 + 1}, TERM_LENGTH));
    assert_int_equal(wire_type_of(bytes, 7), -1);
    assert_false(wire_type_is_known(0x0C));
}

static void a_truncated_resolver_entry_is_invalid(void **state)
{
    (void)state;
    uint8_t bytes[64];
    size_t length = 0;
    struct wire_res_entry entry = {
        .is_ipv6 = true, .address = {[15] = 1}, .name = "abcdef", .name_length = 6};
    assert_true(wire_res_append(bytes, sizeof(bytes), &length, &entry));
    assert_false(wire_res_append(bytes, sizeof(bytes), &length, &entry));

    for (size_t cut = WIRE_RES_HEADER_LENGTH + 1; cut <= length; cut++) {
        size_t offset = WIRE_RES_HEADER_LENGTH;
        assert_int_equal(wire_res_next(bytes, cut, &offset, &entry),
                         cut < length ? WIRE_RES_INVALID : WIRE_RES_ENTRY);
    }
    assert_int_equal(entry.address[15], 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_captured_datagram_decodes_and_encodes_to_itself),
        cmocka_unit_test(a_data_datagram_with_any_bad_frame_is_invalid),
        cmocka_unit_test(a_slice_holds_its_stated_bytes_within_the_term),
        cmocka_unit_test(a_trailer_travels_outside_the_frame_and_a_broken_one_is_none),
        cmocka_unit_test(a_setup_with_impossible_lengths_is_invalid),
        cmocka_unit_test(control_frames_cannot_reach_beyond_their_datagram_or_term),
        cmocka_unit_test(a_truncated_resolver_entry_is_invalid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
