/* Messages between two threads: none lost, none reordered, and the reader is always woken. */
#include "support/expect.h"

#include "driver/mailbox.h"
#include "os/poller.h"
#include "os/process.h"

#include <pthread.h>

enum { MESSAGES = 20000, CAPACITY = 8 };

struct fixture {
    struct mailbox mailbox;
    struct wakeup wakeup;
    _Atomic int64_t full_count;
};

static void *write_all(void *argument)
{
    struct mailbox *mailbox = argument;
    for (int64_t number = 0; number < MESSAGES; number++) {
        mailbox_post(mailbox, &number);
        if (number % 1000 > 600)
            mailbox_flush(mailbox);
    }
    mailbox_flush(mailbox);
    return NULL;
}

static void a_sleeping_reader_gets_every_message_in_order(void **state)
{
    (void)state;
    struct error err;
    struct fixture *f = NEW_ALIGNED(struct fixture);
    f->wakeup.waker = os_waker_open(&err);
    mailbox_init(&f->mailbox, sizeof(int64_t), CAPACITY, &f->wakeup, &f->full_count);
    pthread_t writer;
    assert_int_equal(pthread_create(&writer, NULL, write_all, &f->mailbox), 0);

    for (int64_t expected = 0, number; expected < MESSAGES;) {
        if (mailbox_take(&f->mailbox, &number)) {
            assert_int_equal(number, expected++);
            continue;
        }
        wakeup_arm(&f->wakeup);
        if (mailbox_unread(&f->mailbox) == 0)
            assert_int_equal(os_wait(&f->wakeup.waker, 1, AWAIT_NS), 1);
        wakeup_disarm(&f->wakeup);
        os_waker_drain(f->wakeup.waker);
    }
    pthread_join(writer, NULL);
    os_close(f->wakeup.waker);
    mailbox_free(&f->mailbox);
    free(f);
}

static void a_flush_passes_all_its_messages_at_once_even_beyond_the_capacity(void **state)
{
    (void)state;
    struct fixture *f = NEW_ALIGNED(struct fixture);
    f->wakeup.waker = -1;
    mailbox_init(&f->mailbox, sizeof(int64_t), CAPACITY, &f->wakeup, &f->full_count);
    int64_t count = 1000, number;
    for (number = 0; number < count; number++)
        mailbox_post(&f->mailbox, &number);
    assert_false(mailbox_take(&f->mailbox, &number));

    assert_int_equal(mailbox_flush(&f->mailbox), count);
    assert_int_equal(mailbox_unread(&f->mailbox), count);
    assert_true(mailbox_is_full(&f->mailbox));
    mailbox_post(&f->mailbox, &(int64_t){count++});
    mailbox_flush(&f->mailbox);
    assert_int_equal(f->full_count, 1);

    mailbox_post(&f->mailbox, &(int64_t){count++});
    for (int64_t expected = 0; expected < count; expected++) {
        assert_true(mailbox_take_leftover(&f->mailbox, &number));
        assert_int_equal(number, expected);
    }
    assert_false(mailbox_take_leftover(&f->mailbox, &number));
    mailbox_free(&f->mailbox);
    free(f);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sleeping_reader_gets_every_message_in_order),
        cmocka_unit_test(a_flush_passes_all_its_messages_at_once_even_beyond_the_capacity),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
