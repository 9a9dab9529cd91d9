/* Many messages under one reservation. */
#include "base/random.h"

#include "fake_driver.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_MESSAGE = TERM / 8, MOST = 40, WRITERS = 3, MESSAGES_EACH = 20000 };

static uint8_t noise[2 * MAX_MESSAGE];

static void count(void *context, const void *data, size_t length, const struct skua_header *header)
{
    (void)data, (void)length, (void)header;
    ++*(int *)context;
}

/* Sends the same messages from the same position, and returns a hash of all that the log has held.
 */
static uint64_t hash_of_log(struct fake *f, unsigned flags, bool batches)
{
    int64_t cleaned = TERM - 96;
    memset(f->log_mapping.bytes, 0, f->log_mapping.length);
    fake_start_log(f, cleaned);
    struct skua_publication *publication = fake_publish(f, flags);
    struct random random = {1};
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (uint8_t)random_next(&random);

    const size_t edges[] = {0, MAX_PAYLOAD, MAX_PAYLOAD + 1, 2 * (size_t)MAX_PAYLOAD, MAX_MESSAGE};
    uint64_t hash = 0;
    for (int round = 0; round < 200; round++) {
        struct iovec messages[MOST];
        for (int i = 0; i < MOST; i++) {
            messages[i].iov_base = noise + random_below(&random, MAX_MESSAGE);
            messages[i].iov_len = random_below(&random, 8)
                                      ? (size_t)random_below(&random, 100)
                                      : edges[random_below(&random, COUNT_OF(edges))];
        }
        for (int done = 0, taken = 1; done < MOST; done += taken) {
            int64_t position = 0;
            if (batches)
                taken = skua_publication_offer_batch(publication, messages + done,
                                                     (size_t)(MOST - done), &position);
            else
                position = skua_publication_offer(publication, messages[done].iov_base,
                                                  messages[done].iov_len);
            assert_true(taken > 0);
            assert_int_equal(position, skua_publication_position(publication));
            for (int64_t at = cleaned; at < position; at++)
                hash = hash * 1099511628211U + *log_at(&f->log, at);
            fake_move_window(f, &cleaned, position);
        }
    }
    assert_true(cleaned > 20 * TERM);
    skua_publication_close(publication);
    return hash;
}

static void a_batch_leaves_the_same_bytes_as_single_offers(void **state)
{
    uint64_t expected = hash_of_log(*state, 0, false);
    assert_int_equal(hash_of_log(*state, 0, true), expected);
    assert_int_equal(hash_of_log(*state, SKUA_EXCLUSIVE, true), expected);
}

static void a_batch_stops_at_the_limit_the_term_end_and_the_longest_message(void **state)
{
    struct fake *f = *state;
    fake_start_log(f, TERM - 10 * 64);
    struct skua_publication *publication = fake_publish(f, 0);
    struct iovec messages[1000];
    for (size_t i = 0; i < COUNT_OF(messages); i++)
        messages[i] = (struct iovec){noise, 32};

    assert_int_equal(skua_publication_offer_batch(publication, NULL, 0, NULL), 0);
    counter_set(f->limit, TERM - 8 * 64 + 1);
    assert_int_equal(skua_publication_offer_batch(publication, messages, 1000, NULL), 3);
    assert_int_equal(skua_publication_offer_batch(publication, messages, 1000, NULL),
                     SKUA_BACK_PRESSURED);
    counter_set(f->limit, 2 * TERM);
    assert_int_equal(skua_publication_offer_batch(publication, messages, 1000, NULL), 7);
    assert_int_equal(skua_publication_offer_batch(publication, messages, 1000, NULL),
                     MAX_MESSAGE / 64);

    messages[2].iov_len = SIZE_MAX;
    assert_int_equal(skua_publication_offer_batch(publication, messages, 1000, NULL), 2);
    assert_int_equal(skua_publication_offer_batch(publication, messages + 2, 998, NULL),
                     SKUA_ERROR_USAGE);
    assert_last_error_has("longer than");
}

/* The handler of the fault that the third message of a batch causes. */
static struct {
    struct fake *fake;
    void *page;
} trap;

static void die(int number)
{
    _exit(number);
}

static void stall_until_padded_over(int number)
{
    (void)number;
    log_unblock(&trap.fake->log, 0);
    mprotect(trap.page, 4096, PROT_READ);
}

/* Returns the exit status of a process that offers the batch. */
static int offer_with_fault(struct skua_publication *publication, void (*handler)(int))
{
    pid_t child = fork();
    if (child == 0) {
        trap.page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        sigaction(SIGSEGV, &(struct sigaction){.sa_handler = handler}, NULL);
        struct iovec messages[] = {{noise, 8}, {noise, 1000}, {trap.page, 8}, {noise, 8}};
        _exit(-skua_publication_offer_batch(publication, messages, COUNT_OF(messages), NULL));
    }
    int status = 0;
    waitpid(child, &status, 0);
    return WEXITSTATUS(status);
}

static void a_batch_whose_publisher_dies_is_padded_over_whole(void **state)
{
    struct fake *f = *state;
    struct skua_publication *publication = fake_publish(f, 0);
    struct skua_subscription *subscription = fake_subscribe(f, 0);
    _Atomic int64_t *consumed = fake_add_image(f, subscription, LOG_ID, 0);
    assert_int_equal(offer_with_fault(publication, die), SIGSEGV);
    int64_t end = skua_publication_offer(publication, "next", 4);

    int delivered = 0;
    assert_int_equal(skua_subscription_poll(subscription, count, &delivered, 10), 0);
    assert_true(log_unblock(&f->log, 0));
    assert_int_equal(skua_subscription_poll(subscription, count, &delivered, 10), 1);
    assert_int_equal(*consumed, end);
}

static void a_batch_that_was_padded_over_meanwhile_says_that_it_sent_nothing(void **state)
{
    struct fake *f = trap.fake = *state;
    struct skua_publication *publication = fake_publish(f, 0);
    struct skua_subscription *subscription = fake_subscribe(f, 0);
    _Atomic int64_t *consumed = fake_add_image(f, subscription, LOG_ID, 0);
    assert_int_equal(offer_with_fault(publication, stall_until_padded_over), -SKUA_BACK_PRESSURED);

    int delivered = 0;
    assert_int_equal(skua_subscription_poll(subscription, count, &delivered, 10), 0);
    assert_int_equal(*consumed, skua_publication_position(publication));
}

struct numbered {
    int32_t writer, number;
};

struct writer {
    pthread_t thread;
    struct skua_publication *publication;
    int32_t index;
};

static void *write_batches(void *argument)
{
    const struct writer *writer = argument;
    for (int32_t next = 0; next < MESSAGES_EACH;) {
        struct numbered bodies[MOST];
        struct iovec messages[MOST];
        int32_t length = min_i32(1 + next % MOST, MESSAGES_EACH - next);
        for (int32_t i = 0; i < length; i++) {
            bodies[i] = (struct numbered){writer->index, next + i};
            messages[i] = (struct iovec){&bodies[i], sizeof bodies[i]};
        }
        int taken =
            skua_publication_offer_batch(writer->publication, messages, (size_t)length, NULL);
        if (taken > 0)
            next += taken;
        else
            sched_yield();
    }
    return NULL;
}

static void check_order(void *context, const void *data, size_t length,
                        const struct skua_header *header)
{
    (void)header;
    const struct numbered *body = data;
    assert_int_equal(length, sizeof *body);
    assert_int_equal(body->number, ((int32_t *)context)[body->writer]++);
}

static void concurrent_batches_lose_and_mix_nothing(void **state)
{
    struct fake *f = *state;
    struct skua_publication *publication = fake_publish(f, 0);
    struct skua_subscription *subscription = fake_subscribe(f, 0);
    _Atomic int64_t *consumed = fake_add_image(f, subscription, LOG_ID, 0);
    fake_share_mappings(f, publication);
    struct writer writers[WRITERS];
    for (int32_t i = 0; i < WRITERS; i++) {
        writers[i] = (struct writer){.publication = publication, .index = i};
        pthread_create(&writers[i].thread, NULL, write_batches, &writers[i]);
    }
    int32_t next[WRITERS] = {0};
    int64_t cleaned = 0;
    for (int total = 0; total < WRITERS * MESSAGES_EACH; sched_yield()) {
        total += skua_subscription_poll(subscription, check_order, next, 1000);
        fake_move_window(f, &cleaned, *consumed);
    }
    for (int i = 0; i < WRITERS; i++)
        pthread_join(writers[i].thread, NULL);
    assert_int_equal(*consumed, skua_publication_position(publication));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_batch_leaves_the_same_bytes_as_single_offers),
        TEST(a_batch_stops_at_the_limit_the_term_end_and_the_longest_message),
        TEST(a_batch_whose_publisher_dies_is_padded_over_whole),
        TEST(a_batch_that_was_padded_over_meanwhile_says_that_it_sent_nothing),
        TEST(concurrent_batches_lose_and_mix_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
