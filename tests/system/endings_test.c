/* How streams end, and how they come back. */
#include "support/system.h"

static const char *const media[] = {IPC, UDP};

static void a_closed_publication_is_drained_before_its_image_goes(void)
{
    struct skuad *driver = SKUAD(NULL);

    for (size_t i = 0; i < COUNT_OF(media); i++) {
        struct pair pair = pair_start(driver, driver, media[i], 1);
        struct skua_image *image = reader_image(pair.reader);

        AWAIT(writer_offer(pair.writer, MANY) > 0);
        skua_publication_close(pair.writer->publication);
        AWAIT(reader_has_all(pair.reader, pair.writer));
        AWAIT(reader_poll(pair.reader) == 0 && pair.reader->images_lost == 1);
        assert_true(skua_image_is_end_of_stream(image));
        assert_false(skua_image_is_revoked(image));
    }
}

static void without_eos_an_image_ends_by_its_time_out(void)
{
    struct skuad *driver = SKUAD("aeron.image.liveness.timeout=700ms");
    struct pair pair = pair_start(driver, driver, UDP "|eos=false", 1);
    struct skua_image *image = reader_image(pair.reader);

    skua_publication_close(pair.writer->publication);
    AWAIT(pair.reader->images_lost == 1);
    assert_false(skua_image_is_end_of_stream(image));
}

static void a_publication_is_disconnected_while_it_has_no_subscriber(void)
{
    struct skuad *driver = SKUAD("aeron.publication.connection.timeout=500ms");

    for (size_t i = 0; i < COUNT_OF(media); i++) {
        struct writer *writer = publish(driver, media[i], 1);
        assert_int_equal(skua_publication_offer(writer->publication, "", 0), SKUA_NOT_CONNECTED);

        struct reader *first = subscribe(driver, media[i], 1);
        TRANSFER(writer, MANY, first);
        skua_subscription_close(first->subscription);
        AWAIT(!writer_is_connected(writer));
        TRANSFER(writer, MANY, subscribe(driver, media[i], 1));
    }
}

static void a_revoked_publication_abandons_what_is_unread(void)
{
    struct skuad *driver = SKUAD("aeron.publication.linger.timeout=300ms");

    for (size_t i = 0; i < COUNT_OF(media); i++) {
        struct pair pair = pair_start(driver, driver, media[i], 1);
        struct skua_image *image = reader_image(pair.reader);

        AWAIT(writer_offer(pair.writer, 10) > 0);
        assert_ok(skua_publication_revoke(pair.writer->publication));
        AWAIT(pair.reader->images_lost == 1);
        assert_true(skua_image_is_revoked(image));
    }
    AWAIT(skuad_system(driver, SYSTEM_PUBLICATIONS_REVOKED) == 2);
    AWAIT(skuad_system(driver, SYSTEM_IMAGES_REVOKED) == 1);
}

static void count_rejection(void *count, const struct skua_publication_error *error)
{
    if (error->code == 13 && strstr(error->text, "wrong schema"))
        ++*(atomic_int *)count;
}

static void a_rejected_image_tells_its_publisher_why_and_returns_later(void)
{
    static atomic_int rejections;
    struct skuad *driver = SKUAD("aeron.image.liveness.timeout=500ms");
    struct skua_client_options *options = skua_client_options_new();

    skua_client_options_on_publication_error(options, count_rejection, &rejections);
    struct skua_client *publisher = skuad_connect(driver, options);
    for (size_t i = 0; i < COUNT_OF(media); i++) {
        struct reader *reader = subscribe(driver, media[i], 1);
        struct writer *writer = writer_add(publisher, media[i], 1, 0);

        TRANSFER(writer, 10, reader);
        assert_ok(skua_image_reject(reader_image(reader), "wrong schema"));
        AWAIT(rejections == (int)i + 1 && reader->images_lost == 1);
        AWAIT(reader->images_gained == 2);
        TRANSFER(writer, MANY, reader);
    }
    assert_int_equal(skuad_system(driver, SYSTEM_IMAGES_REJECTED), 2);
    AWAIT(skuad_system(driver, SYSTEM_ERROR_FRAMES_SENT) > 0);
    AWAIT(skuad_system(driver, SYSTEM_ERROR_FRAMES_RECEIVED) > 0);
    AWAIT(skuad_logged(driver, "wrong schema"));
}

static void a_lost_session_is_taken_back_unless_rejoin_is_false(void)
{
    struct skuad *from = SKUAD(NULL);
    struct skuad *to = SKUAD("aeron.image.liveness.timeout=500ms");
    struct pair rejoining = pair_start(from, to, UDP, 1);
    struct pair staying_out = pair_start(from, to, UDP "|rejoin=false", 2);

    kill(from->pid, SIGSTOP);
    AWAIT(rejoining.reader->images_lost == 1 && staying_out.reader->images_lost == 1);
    kill(from->pid, SIGCONT);

    assert_flows(rejoining);
    int64_t heartbeats = skuad_system(from, SYSTEM_HEARTBEATS_SENT);
    AWAIT(skuad_system(from, SYSTEM_HEARTBEATS_SENT) > heartbeats + 8);
    assert_int_equal(staying_out.reader->images_gained, 1);
}

static void a_port_can_be_closed_and_opened_again_without_a_pause(void)
{
    struct skuad *driver = SKUAD("aeron.counters.buffer.length=1m");
    struct skua_subscription *subscription = NULL;

    for (int i = 0; i < 500; i++) {
        assert_ok(skua_subscription_add(driver->client, UDP, 1, 0, &subscription));
        skua_subscription_close(subscription);
    }
    pair_start(driver, driver, UDP, 1);
}

static void a_session_id_is_refused_only_while_its_publication_lingers(void)
{
    const char *channel = "aeron:udp?endpoint=239.1.1.1:4000|interface=127.0.0.1|session-id=57";
    struct skuad *driver = SKUAD("aeron.publication.linger.timeout=1s");
    struct pair pair = pair_start(driver, driver, channel, 1);
    struct skua_publication *again = NULL;

    skua_publication_close(pair.writer->publication);
    assert_refused(skua_publication_add(driver->client, channel, 1, SKUA_EXCLUSIVE, &again), 1,
                   "temporar");
    driver->errors_expected = true;
    AWAIT(skuad_count(driver, COUNTER_TYPE_PUBLISHER_LIMIT) == 0 && pair.reader->images_lost == 1);

    TRANSFER(publish(driver, format("%s|linger=0", channel), 1), MANY, pair.reader);
    assert_int_equal(pair.reader->images_gained, 2);
}

static void a_session_that_ended_cleanly_may_return_at_once(void)
{
    /* A cool-down would last longer than the test waits. */
    struct skuad *from = SKUAD(NULL);
    struct skuad *to = SKUAD("aeron.image.liveness.timeout=60s");
    struct reader *reader = subscribe(to, UDP, 1);

    for (int round = 1; round <= 3; round++) {
        struct writer *writer = publish(from, UDP "|session-id=57|linger=30s", 1);
        AWAIT(reader->images_gained == round && reader->images_lost == round - 1);
        TRANSFER(writer, 100, reader);
        skua_publication_close(writer->publication);
        AWAIT(skuad_count(from, COUNTER_TYPE_PUBLISHER_LIMIT) == 0);
    }
}

SYSTEM_MAIN(TEST(a_closed_publication_is_drained_before_its_image_goes),
            TEST(without_eos_an_image_ends_by_its_time_out),
            TEST(a_publication_is_disconnected_while_it_has_no_subscriber),
            TEST(a_revoked_publication_abandons_what_is_unread),
            TEST(a_rejected_image_tells_its_publisher_why_and_returns_later),
            TEST(a_lost_session_is_taken_back_unless_rejoin_is_false),
            TEST(a_port_can_be_closed_and_opened_again_without_a_pause),
            TEST(a_session_id_is_refused_only_while_its_publication_lingers),
            TEST(a_session_that_ended_cleanly_may_return_at_once))
