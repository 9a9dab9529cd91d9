/* The client's data path. */
#include "base/random.h"
#include "client/publication.h"

#include "fake_driver.h"

#include <pthread.h>
#include <sched.h>

enum { MAX_MESSAGE = TERM / 8, WRITERS = 3, MESSAGES_EACH = 30000 };

struct inbox {
    int count;
    uint8_t data[MAX_MESSAGE];
    size_t length;
    int64_t position, reserved_value;
    bool first, last;
    enum skua_action action;
};

static void keep(void *context, const void *data, size_t length, const struct skua_header *header)
{
    struct inbox *inbox = context;
    inbox->count++;
    inbox->length = length;
    memcpy(inbox->data, data, length);
    inbox->position = skua_header_position(header);
    inbox->reserved_value = skua_header_reserved_value(header);
    inbox->first = skua_header_is_first(header);
    inbox->last = skua_header_is_last(header);
}

static enum skua_action keep_and_act(void *context, const void *data, size_t length,
                                     const struct skua_header *header)
{
    keep(context, data, length, header);
    return ((struct inbox *)context)->action;
}

static int64_t send_somehow(struct skua_publication *publication, struct random *random,
                            uint8_t *data, size_t length)
{
    int64_t way = random_below(random, 3);
    if (way == 0) {
        size_t cut = (size_t)random_below(random, (int64_t)length + 1);
        struct iovec parts[] = {{data, cut}, {NULL, 0}, {data + cut, length - cut}};
        return skua_publication_offerv(publication, parts, COUNT_OF(parts));
    }
    if (way == 1 || length > MAX_PAYLOAD)
        return skua_publication_offer(publication, data, length);
    void *claimed;
    assert_true(skua_publication_claim(publication, length, &claimed) > 0);
    skua_publication_abort(publication, claimed);
    int64_t position = skua_publication_claim(publication, length, &claimed);
    memcpy(claimed, data, length);
    skua_publication_commit(publication, claimed);
    return position;
}

static void check_any_messages(struct fake *f, unsigned flags)
{
    int64_t cleaned = TERM - 96;
    fake_start_log(f, cleaned);
    struct skua_publication *publication = fake_publish(f, flags);
    struct skua_subscription *subscription = fake_subscribe(f, 0);
    _Atomic int64_t *consumed = fake_add_image(f, subscription, LOG_ID, cleaned);
    const size_t edges[] = {0,          1, MAX_PAYLOAD, MAX_PAYLOAD + 1, 2 * (size_t)MAX_PAYLOAD,
                            MAX_MESSAGE};
    struct random random = {flags};
    struct inbox inbox = {0};
    for (int i = 0; i < 5000; i++) {
        uint8_t data[MAX_MESSAGE];
        size_t length = i % 4 ? (size_t)random_below(&random, 600)
                              : edges[random_below(&random, COUNT_OF(edges))];
        for (size_t j = 0; j < length; j++)
            data[j] = (uint8_t)random_next(&random);
        int64_t position = send_somehow(publication, &random, data, length);
        assert_int_equal(position, skua_publication_position(publication));
        assert_int_equal(skua_subscription_poll(subscription, keep, &inbox, 10), 1);
        assert_int_equal(inbox.length, length);
        assert_memory_equal(inbox.data, data, length);
        assert_true(inbox.position == position && *consumed == position);
        assert_true(inbox.first && inbox.last);
        fake_move_window(f, &cleaned, position);
    }
    assert_true(cleaned > 50 * TERM);
}

static void a_shared_publication_carries_any_message_across_terms(void **state)
{
    check_any_messages(*state, 0);
}

static void an_exclusive_publication_carries_any_message_across_terms(void **state)
{
    check_any_messages(*state, SKUA_EXCLUSIVE);
}

static void frames_have_the_header_that_senders_put_on_the_wire(void **state)
{
    struct fake *f = *state;
    fake_start_log(f, 2 * TERM - 32);
    assert_int_equal(skua_publication_offer(fake_publish(f, 0), "abc", 3), 2 * TERM + 64);
    struct frame padding = {32, 0, 0xC0, 0, TERM - 32, SESSION, STREAM, INT32_MAX, 0};
    struct frame data = {35, 0, 0xC0, 1, 0, SESSION, STREAM, INT32_MIN, 0};
    assert_memory_equal(log_at(&f->log, 2 * TERM - 32), &padding, sizeof padding);
    assert_memory_equal(log_at(&f->log, 2 * TERM), &data, sizeof data);
}

static void an_offer_says_why_it_failed(void **state)
{
    struct fake *f = *state;
    static const uint8_t data[MAX_MESSAGE + 1];
    for (unsigned flags = 0; flags <= SKUA_EXCLUSIVE; flags += SKUA_EXCLUSIVE) {
        int64_t start = log_max_position(&f->log) - 64;
        fake_start_log(f, start);
        struct skua_publication *publication = fake_publish(f, flags);
        void *claimed;
        assert_int_equal(skua_publication_offer(publication, data, sizeof data), SKUA_ERROR_USAGE);
        assert_last_error_has("term-length");
        assert_int_equal(skua_publication_claim(publication, MTU, &claimed), SKUA_ERROR_USAGE);
        counter_set(f->limit, start);
        assert_int_equal(skua_publication_offer(publication, data, 0), SKUA_BACK_PRESSURED);
        log_set_connected(&f->log, false);
        assert_int_equal(skua_publication_offer(publication, data, 0), SKUA_NOT_CONNECTED);
        counter_set(f->limit, INT64_MAX);
        assert_int_equal(skua_publication_offer(publication, data, 0), start + 32);
        assert_int_equal(skua_publication_offer(publication, data, 1), SKUA_ERROR_STREAM_FULL);
        assert_int_equal(skua_publication_offer(publication, data, 0), SKUA_ERROR_STREAM_FULL);
    }
}

static void an_open_claim_holds_back_what_follows(void **state)
{
    struct fake *f = *state;
    struct skua_publication *publication = fake_publish(f, 0);
    struct skua_subscription *subscription = fake_subscribe(f, 0);
    fake_add_image(f, subscription, LOG_ID, 0);
    struct inbox inbox = {0};
    void *claimed;
    assert_int_equal(skua_publication_claim(publication, 8, &claimed), 64);
    skua_claim_set_reserved_value(claimed, -42);
    assert_int_equal(skua_publication_offer(publication, "b", 1), 128);
    assert_int_equal(skua_subscription_poll(subscription, keep, &inbox, 10), 0);
    skua_publication_commit(publication, claimed);
    assert_int_equal(skua_subscription_poll(subscription, keep, &inbox, 1), 1);
    assert_int_equal(inbox.reserved_value, -42);

    /* One that the driver has given up on must not come back to life. */
    assert_int_equal(skua_publication_claim(publication, 8, &claimed), 192);
    assert_true(log_unblock(&f->log, 128));
    skua_publication_commit(publication, claimed);
    assert_int_equal(skua_subscription_poll(subscription, keep, &inbox, 10), 1);
    assert_int_equal(inbox.position, 128);
}

static void a_controlled_poll_obeys_each_action(void **state)
{
    struct fake *f = *state;
    struct skua_publication *publication = fake_publish(f, 0);
    struct skua_subscription *subscription = fake_subscribe(f, 0);
    _Atomic int64_t *consumed = fake_add_image(f, subscription, LOG_ID, 0);
    uint8_t data[MAX_PAYLOAD + 10];
    memset(data, 7, sizeof data);
    int64_t first_end = skua_publication_offer(publication, data, sizeof data);
    skua_publication_offer(publication, "b", 1);
    int64_t last_end = skua_publication_offer(publication, "c", 1);

    struct inbox inbox = {.action = SKUA_ABORT};
    assert_int_equal(skua_subscription_controlled_poll(subscription, keep_and_act, &inbox, 9), 0);
    inbox.action = SKUA_BREAK;
    assert_int_equal(skua_subscription_controlled_poll(subscription, keep_and_act, &inbox, 9), 1);
    assert_true(inbox.count == 2 && inbox.length == sizeof data && *consumed == first_end);
    assert_memory_equal(inbox.data, data, sizeof data);
    inbox.action = SKUA_COMMIT;
    assert_int_equal(skua_subscription_controlled_poll(subscription, keep_and_act, &inbox, 9), 2);
    assert_int_equal(*consumed, last_end);
}

static void fragments_come_as_they_are_on_request_and_broken_messages_never(void **state)
{
    struct fake *f = *state;
    struct skua_publication *publication = fake_publish(f, 0);
    struct skua_subscription *raw = fake_subscribe(f, SKUA_FRAGMENTS);
    struct skua_subscription *late = fake_subscribe(f, 0);
    fake_add_image(f, raw, LOG_ID, 0);
    fake_add_image(f, late, LOG_ID, MTU);
    static const uint8_t data[3 * MAX_PAYLOAD];
    for (int i = 0; i < 3; i++)
        skua_publication_offer(publication, data, sizeof data);
    log_write_padding(&f->log, 4 * MTU, MTU); /* As when an unreliable stream loses a datagram. */

    struct inbox inbox = {0};
    assert_int_equal(skua_subscription_poll(raw, keep, &inbox, 1), 1);
    assert_true(inbox.first && !inbox.last && inbox.length == MAX_PAYLOAD);
    assert_int_equal(skua_subscription_poll(raw, keep, &inbox, 99), 7);
    assert_int_equal(skua_subscription_poll(late, keep, &inbox, 99), 1);
    assert_true(inbox.position == 9 * MTU && inbox.length == sizeof data);
}

static void images_take_turns_and_a_damaged_one_stops_only_itself(void **state)
{
    struct fake *f = *state;
    struct skua_publication *publication = fake_publish(f, 0);
    struct skua_subscription *subscription = fake_subscribe(f, 0);
    for (int i = 0; i < 8; i++)
        skua_publication_offer(publication, NULL, 0);
    _Atomic int64_t *early = fake_add_image(f, subscription, LOG_ID, 0);
    _Atomic int64_t *late = fake_add_image(f, subscription, LOG_ID + 1, 128);
    struct inbox inbox = {0};
    for (int i = 0; i < 2; i++)
        assert_int_equal(skua_subscription_poll(subscription, keep, &inbox, 1), 1);
    assert_true(*early == 32 && *late == 160);

    log_frame(&f->log, 32)->length = INT32_MAX;
    assert_int_equal(skua_subscription_poll(subscription, keep, &inbox, 9), SKUA_ERROR_SYSTEM);
    assert_last_error_has("damaged");
    assert_int_equal(skua_subscription_poll(subscription, keep, &inbox, 9), 3);
    assert_int_equal(skua_subscription_poll(subscription, keep, &inbox, 9), 0);
}

struct writer {
    pthread_t thread;
    struct skua_publication *publication;
    int32_t number;
};

static size_t length_of(int32_t sequence)
{
    return 8 + 4 * (size_t)(sequence % 101);
}

static void *write_messages(void *argument)
{
    struct writer *writer = argument;
    for (int32_t sequence = 0; sequence < MESSAGES_EACH; sequence++) {
        int32_t words[128] = {writer->number};
        for (size_t i = 1; i < length_of(sequence) / 4; i++)
            words[i] = sequence;
        while (skua_publication_offer(writer->publication, words, length_of(sequence)) < 0)
            sched_yield();
    }
    return NULL;
}

static void check_sequence(void *context, const void *data, size_t length,
                           const struct skua_header *header)
{
    (void)header;
    const int32_t *words = data;
    assert_in_range(words[0], 0, WRITERS - 1);
    int32_t sequence = ((int32_t *)context)[words[0]]++;
    assert_int_equal(length, length_of(sequence));
    assert_true(words[1] == sequence && words[length / 4 - 1] == sequence);
}

static void concurrent_offers_lose_and_mix_nothing(void **state)
{
    struct fake *f = *state;
    struct skua_publication *publication = fake_publish(f, 0);
    struct skua_subscription *subscription = fake_subscribe(f, 0);
    _Atomic int64_t *consumed = fake_add_image(f, subscription, LOG_ID, 0);
    fake_share_mappings(f, publication);

    struct writer writers[WRITERS];
    for (int32_t i = 0; i < WRITERS; i++) {
        writers[i] = (struct writer){.publication = publication, .number = i};
        assert_int_equal(pthread_create(&writers[i].thread, NULL, write_messages, &writers[i]), 0);
    }
    int32_t sequences[WRITERS] = {0};
    int64_t cleaned = 0;
    for (int total = 0; total < WRITERS * MESSAGES_EACH;) {
        int count = skua_subscription_poll(subscription, check_sequence, sequences, 50);
        assert_true(count >= 0);
        total += count;
        fake_move_window(f, &cleaned, *consumed);
        if (count == 0)
            sched_yield();
    }
    for (int i = 0; i < WRITERS; i++)
        pthread_join(writers[i].thread, NULL);
    assert_int_equal(*consumed, skua_publication_position(publication));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_shared_publication_carries_any_message_across_terms),
        TEST(an_exclusive_publication_carries_any_message_across_terms),
        TEST(frames_have_the_header_that_senders_put_on_the_wire),
        TEST(an_offer_says_why_it_failed),
        TEST(an_open_claim_holds_back_what_follows),
        TEST(a_controlled_poll_obeys_each_action),
        TEST(fragments_come_as_they_are_on_request_and_broken_messages_never),
        TEST(images_take_turns_and_a_damaged_one_stops_only_itself),
        TEST(concurrent_offers_lose_and_mix_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
