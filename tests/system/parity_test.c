/* Forward error correction between real drivers: every shape of channel, and take-overs. */
#include "support/keys.h"
#include "support/system.h"
#include "support/take_over.h"

/* NAKs are so slow that parity is always there first, however loaded the machine is. */
#define LOSSY                                                                             \
    TENTH_LOST, "aeron.nak.unicast.delay=300ms", "aeron.nak.unicast.retry.delay.ratio=1", \
        "aeron.nak.multicast.max.backoff=600ms"
#define FEC "|fec=true|term-length=1m"

enum { MESSAGES = 300, MOST_NAKS = 15 };

/* Some 40 datagrams are lost. A few may need a NAK, as while a new process has no earlier bytes. */
static void assert_parity_mends(const struct skuad *to, struct writer *writer,
                                struct reader *reader)
{
    AWAIT(writer_is_connected(writer) && reader_sees(reader, writer));
    int64_t naks = skuad_system(to, SYSTEM_NAKS_SENT);
    for (int i = 0; i < MESSAGES; i++) {
        AWAIT(writer_offer(writer, 1) == 1);
        AWAIT(reader_has_all(reader, writer));
    }
    assert_in_range(skuad_system(to, SYSTEM_NAKS_SENT) - naks, 0, MOST_NAKS);
    assert_int_equal(skuad_system(to, SYSTEM_INVALID_PACKETS), 0);
}

static void parity_mends_a_group_and_both_kinds_of_cast(void)
{
    static const char group[] = "aeron:udp?endpoint=239.1.1.1:4010|interface=127.0.0.1" FEC;
    struct skuad *from = SKUAD();
    struct skuad *to = SKUAD(LOSSY);
    assert_parity_mends(to, publish(from, group, 1), subscribe(to, group, 1));
    assert_parity_mends(
        to, publish(from, "aeron:udp?control=127.0.0.1:4020|control-mode=dynamic" FEC, 2),
        subscribe(to, "aeron:udp?control=127.0.0.1:4020|endpoint=127.0.0.1:0", 2));
    struct writer *manual = publish(from, "aeron:udp?control-mode=manual" FEC, 3);
    assert_ok(skua_publication_add_destination(manual->publication, UDP, 0, NULL));
    assert_parity_mends(to, manual, subscribe(to, UDP, 3));
}

static void the_setting_turns_parity_on_and_it_outlasts_a_take_over_of_each_end(void)
{
    struct skuad *from = SKUAD("skua.fec=true");
    struct skuad *to = SKUAD(LOSSY);
    struct writer *writer = publish(from, UDP "|term-length=1m", 1);
    struct reader *reader = subscribe(to, UDP, 1);
    assert_parity_mends(to, writer, reader);
    skuad_replace(from, LIVE, TAKE_OVER(from, "skua.fec=false"));
    skuad_replace(to, KILLED, TAKE_OVER(to, LOSSY));
    assert_parity_mends(to, writer, reader);
    assert_undisturbed(reader);
}

static void parity_mends_sealed_streams(void)
{
    static const char group[] = "aeron:udp?endpoint=239.1.1.1:4010|interface=127.0.0.1" FEC;
    make_keys();
    struct skuad *from = SKUAD(SEALED_AS("a"));
    struct skuad *to = SKUAD(SEALED_AS("b"), LOSSY);
    assert_parity_mends(to, publish(from, UDP FEC, 1), subscribe(to, UDP, 1));
    assert_parity_mends(to, publish(from, group, 2), subscribe(to, group, 2));
    /* The loss is real, although the datagrams' types are hidden on the wire. Some 30 KB are
     * lost, give or take 7, and less than the margin here can still be on its way. */
    int64_t sent_length =
        skuad_system(from, SYSTEM_BYTES_SENT) + skuad_system(from, SYSTEM_RETRANSMITTED_BYTES);
    assert_true(skuad_system(to, SYSTEM_BYTES_RECEIVED) < sent_length - 4 * KIB);
}

static void parity_without_the_wire_extension_draws_a_warning(void)
{
    struct skuad *driver = SKUAD("skua.wire.extensions=false");
    pair_start(driver, driver, UDP FEC, 1);
    AWAIT(skuad_said(driver, "fec=true has no effect"));
}

static void parity_with_send_timestamps_is_refused(void)
{
    struct skuad *driver = SKUAD();
    struct skua_publication *refused = NULL;
    driver->errors_expected = true;
    assert_refused(skua_publication_add(driver->client, UDP FEC "|channel-snd-ts-offset=reserved",
                                        1, 0, &refused),
                   11, "leave out one of the two");
}

SYSTEM_MAIN(TEST(parity_mends_a_group_and_both_kinds_of_cast),
            TEST(the_setting_turns_parity_on_and_it_outlasts_a_take_over_of_each_end),
            TEST(parity_mends_sealed_streams),
            TEST(parity_without_the_wire_extension_draws_a_warning),
            TEST(parity_with_send_timestamps_is_refused))
