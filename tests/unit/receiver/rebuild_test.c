#include "base/bits.h"
#include "base/random.h"
#include "driver/receiver/image/rebuild.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { TERM = 64 * 1024, TERMS = 7, STREAM = TERM * TERMS, NO_LIMIT = INT32_MAX };

struct world {
    struct random random;
    struct log log;
    struct rebuild rebuild;
    uint8_t sent[STREAM + TERM];      /* The sender's bytes, by position. */
    int64_t frame_start[STREAM / 32]; /* Of the frame that covers each 32 bytes. */
    int64_t read_position;
};

static struct frame *sent_frame(struct world *world, int64_t position)
{
    return (struct frame *)(world->sent + position);
}

static void write_stream(struct world *world, int32_t longest)
{
    for (size_t i = 0; i < sizeof world->sent; i += 8)
        memcpy(world->sent + i, &(uint64_t){random_next(&world->random)}, 8);
    for (int64_t at = 0; at < STREAM;) {
        int32_t offset = log_term_offset(&world->log, at);
        int32_t length = 32 + (int32_t)random_below(&world->random, longest);
        bool is_padding = length > TERM - offset || random_below(&world->random, 30) == 0;
        if (is_padding)
            length = min_i32(length * 3, TERM - offset);
        *sent_frame(world, at) = (struct frame){
            .length = length,
            .flags = FRAME_FLAGS_WHOLE,
            .type = is_padding ? FRAME_TYPE_PADDING : FRAME_TYPE_DATA,
            .term_offset = offset,
            .term_id = log_term_id(&world->log, at),
        };
        for (int32_t i = 0; i < frame_align(length); i += 32) {
            world->frame_start[(at + i) / 32] = at;
            /* Some payloads look like headers. */
            if (i > 0 && random_below(&world->random, 10) == 0)
                sent_frame(world, at + i)->term_offset = offset + i;
        }
        at += frame_align(length);
    }
}

/* The log is full of what look like frames, but for the first word. */
static struct world *world_open(uint64_t seed, int32_t longest)
{
    struct world *world = NEW(struct world);
    world->random.state = seed;
    struct log_geometry geometry = {
        .term_length = TERM, .page_size = 4096, .initial_term_id = INT32_MAX - 2};
    log_view(&world->log, memory_new_aligned((size_t)log_file_length(TERM, 4096)), &geometry);
    for (int64_t at = 32; at < 3 * TERM; at += 32)
        *log_frame(&world->log, at) = (struct frame){
            .length = 32, .type = FRAME_TYPE_DATA, .term_offset = log_term_offset(&world->log, at)};
    write_stream(world, longest);
    rebuild_attach(&world->rebuild, &world->log, 0, NO_LIMIT);
    return world;
}

static void world_close(struct world *world)
{
    rebuild_free(&world->rebuild);
    free(world->log.terms);
    free(world);
}

/* Reads as a stock subscriber does, trusting any positive length. */
static bool reads_only_what_was_sent(struct world *world)
{
    for (;;) {
        const struct frame *frame = log_frame(&world->log, world->read_position);
        int32_t length = frame_length(frame);
        if (length <= 0)
            return world->read_position == world->rebuild.position;
        const struct frame *sent = sent_frame(world, world->read_position);
        size_t compared = sent->type == FRAME_TYPE_PADDING ? sizeof *sent : (size_t)sent->length;
        if (world->read_position >= STREAM || memcmp(frame, sent, compared) != 0)
            return false;
        world->read_position += frame_align(length);
    }
}

static int64_t term_end(int64_t position)
{
    return min_i64(align_down(position, TERM) + TERM, STREAM);
}

static bool deliver_slice(struct world *world, int64_t start, int64_t length, int64_t limit)
{
    struct arrival arrival = {.start = start, .end = min_i64(start + length, term_end(start))};
    rebuild_copy_slice(&world->rebuild, start, world->sent + start, (size_t)(arrival.end - start));
    return rebuild_commit(&world->rebuild, arrival, limit);
}

/* Whole frames from the one that covers `position`. Padding sends its header, and is the last. */
static bool deliver_frames(struct world *world, int64_t position, int64_t count, int64_t limit)
{
    int64_t start = world->frame_start[position / 32];
    struct arrival arrival = {.start = start, .end = start, .is_checked = true};
    int64_t copied = start;
    while (count-- > 0 && copied == arrival.end && arrival.end < term_end(start)) {
        const struct frame *frame = sent_frame(world, arrival.end);
        arrival.end += frame_align(frame->length);
        copied = frame->type == FRAME_TYPE_PADDING ? copied + 32 : arrival.end;
    }
    rebuild_copy_frames(&world->rebuild, start, world->sent + start, (size_t)(copied - start));
    return rebuild_commit(&world->rebuild, arrival, limit);
}

static bool take_random_step(struct world *world, int64_t slice_share)
{
    struct random *random = &world->random;
    struct rebuild *rebuild = &world->rebuild;
    int64_t gate = rebuild->position;
    int64_t limit = random_below(random, 10) == 0 ? gate + random_below(random, 4096) : NO_LIMIT;
    int64_t position = random_below(random, 3) == 0
                           ? gaps_complete_position(&rebuild->gaps)
                           : gate + 32 * (random_below(random, TERM / 128) - 64);
    position = clamp_i64(position, 0, STREAM - 32);

    if (random_below(random, 500) == 0) {
        /* A crash: the counter lags behind the gate, and all else is forgotten. */
        rebuild_free(rebuild);
        int64_t counter = world->frame_start[max_i64(gate - 4096, 0) / 32];
        rebuild_attach(rebuild, &world->log, counter, NO_LIMIT);
        return rebuild->position == gate;
    }
    bool is_valid = random_below(random, 100) < slice_share
                        ? deliver_slice(world, position, 32 + 32 * random_below(random, 60), limit)
                        : deliver_frames(world, position, 1 + random_below(random, 8), limit);
    return is_valid && rebuild->position <= limit;
}

static void subscriber_never_sees_a_stale_or_partial_frame(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 90; seed++) {
        struct world *world = world_open(seed, seed % 2 ? 1376 : 200);
        for (int step = 0; world->read_position < STREAM; step++)
            if (!take_random_step(world, (int64_t)(seed % 3) * 50) ||
                !reads_only_what_was_sent(world) || step > 100000)
                fail_msg("seed %ju, step %d", (uintmax_t)seed, step);
        assert_false(gaps_any(&world->rebuild.gaps));
        world_close(world);
    }
}

/* Looks at every frame of the first lap beyond the gate, as a subscriber that has moved there. */
static bool shows_only_whole_frames(struct world *world)
{
    int64_t gate = world->rebuild.position;
    for (int64_t at = gate; at < gate + TERM / 2;
         at += frame_align(sent_frame(world, at)->length)) {
        const struct frame *frame = log_frame(&world->log, at);
        const struct frame *sent = sent_frame(world, at);
        size_t compared = sent->type == FRAME_TYPE_PADDING ? sizeof *sent : (size_t)sent->length;
        if (frame_length(frame) > 0 && memcmp(frame, sent, compared) != 0)
            return false;
    }
    return true;
}

static void frame_beyond_the_gate_shows_only_when_all_of_it_has_arrived(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 30; seed++) {
        struct world *world = world_open(seed, seed % 2 ? 1376 : 200);
        memset(world->log.terms, 0, 3 * (size_t)TERM);
        for (int step = 0; world->read_position < 2 * TERM; step++)
            if (!take_random_step(world, (int64_t)(seed % 3) * 50) ||
                !shows_only_whole_frames(world) || !reads_only_what_was_sent(world))
                fail_msg("seed %ju, step %d", (uintmax_t)seed, step);
        world_close(world);
    }
}

static void invalid_frame_in_a_slice_is_forgotten_and_can_be_replaced(void **state)
{
    (void)state;
    const int32_t lengths[] = {0, -64, 31, TERM, INT32_MAX};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        struct world *world = world_open(1, 200);
        int64_t bad = world->frame_start[2048 / 32];
        int32_t length = sent_frame(world, bad)->length;
        sent_frame(world, bad)->length = lengths[i];
        assert_false(deliver_slice(world, 0, 4096, NO_LIMIT));
        assert_true(reads_only_what_was_sent(world));
        assert_int_equal(world->read_position, bad);
        assert_int_equal(gaps_complete_position(&world->rebuild.gaps), bad);

        sent_frame(world, bad)->length = length;
        assert_true(deliver_slice(world, bad, 4096, NO_LIMIT));
        assert_true(reads_only_what_was_sent(world));
        assert_true(world->read_position > bad);
        world_close(world);
    }
}

static void later_frame_with_other_ids_is_never_shown_if_ids_are_checked(void **state)
{
    (void)state;
    for (int round = 0; round < 4; round++) {
        struct world *world = world_open(1, 200);
        world->rebuild.checks_ids = true;
        int64_t second = frame_align(sent_frame(world, 0)->length);
        struct frame *foreign = sent_frame(world, second);
        assert_int_equal(foreign->type, FRAME_TYPE_DATA);
        *(round % 2 ? &foreign->session_id : &foreign->stream_id) = 7;
        assert_false(round < 2 ? deliver_frames(world, 0, 3, NO_LIMIT)
                               : deliver_slice(world, 0, 4096, NO_LIMIT));
        assert_true(reads_only_what_was_sent(world));
        assert_int_equal(world->read_position, second);

        foreign->session_id = foreign->stream_id = 0;
        assert_true(deliver_frames(world, second, 3, NO_LIMIT));
        assert_true(reads_only_what_was_sent(world));
        assert_true(world->read_position > second);
        world_close(world);
    }
}

static void skipped_gap_becomes_one_padding_frame_in_each_term(void **state)
{
    (void)state;
    struct world *world = world_open(2, 200);
    int64_t resumed = world->frame_start[(TERM + 1024) / 32];
    assert_true(deliver_frames(world, resumed, 1, NO_LIMIT));
    assert_int_equal(rebuild_skip(&world->rebuild, NO_LIMIT), TERM);
    assert_int_equal(rebuild_skip(&world->rebuild, TERM), 0);
    assert_int_equal(rebuild_skip(&world->rebuild, NO_LIMIT), resumed - TERM);
    assert_int_equal(rebuild_skip(&world->rebuild, NO_LIMIT), 0);

    assert_int_equal(log_frame(&world->log, 0)->length, TERM);
    assert_int_equal(log_frame(&world->log, TERM)->type, FRAME_TYPE_PADDING);
    assert_int_equal(log_frame(&world->log, TERM)->length, resumed - TERM);
    world->read_position = resumed;
    assert_true(reads_only_what_was_sent(world));
    assert_true(world->read_position > resumed);
    world_close(world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(subscriber_never_sees_a_stale_or_partial_frame),
        cmocka_unit_test(frame_beyond_the_gate_shows_only_when_all_of_it_has_arrived),
        cmocka_unit_test(invalid_frame_in_a_slice_is_forgotten_and_can_be_replaced),
        cmocka_unit_test(later_frame_with_other_ids_is_never_shown_if_ids_are_checked),
        cmocka_unit_test(skipped_gap_becomes_one_padding_frame_in_each_term),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
