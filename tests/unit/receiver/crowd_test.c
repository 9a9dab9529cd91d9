/* The status messages of thousands of idle images are spread out, so that they fit into a sender's
 * socket buffer of the kernel's default size. */
#include "support/receiver_fixture.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* A buffer of 208 KiB holds somewhat over 256 short datagrams. */
enum { IMAGES = 9000, LONGEST_BURST = 160 };

static struct image_link links[IMAGES];

static void status_messages_of_many_images_come_in_short_bursts(void **state)
{
    struct receiver_fixture *f = *state;
    fixture_subscribe(f);
    for (int32_t i = 0; i < IMAGES; i++) {
        /* They get no data, so they can share one log. */
        memcpy(&links[i], &f->image, sizeof links[i]);
        links[i].session_id = i;
        const struct receiver_mail mail[] = {
            {.kind = RECEIVER_ADD_IMAGE, .image = &links[i]},
            {.kind = RECEIVER_ADD_PATH,
             .image = &links[i],
             .transport = &f->transports[0],
             .address = f->sender_address},
        };
        mailbox_post(&f->to_receiver, &mail[0]);
        mailbox_post(&f->to_receiver, &mail[1]);
    }
    mailbox_flush(&f->to_receiver);
    fixture_advance(f, 0);

    _Atomic int64_t *sent = &f->counts[SYSTEM_STATUS_MESSAGES_SENT];
    int64_t first_count = *sent;
    for (int ms = 0; ms < 400; ms++) {
        int64_t before = *sent;
        fixture_advance(f, MILLISECOND_NS);
        assert_in_range(*sent - before, 0, LONGEST_BURST);
    }
    assert_in_range(*sent - first_count, IMAGES, 3 * IMAGES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(status_messages_of_many_images_come_in_short_bursts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
