/* Loss and its repair, congestion control, and datagrams that make no sense. */
#include "support/system.h"

#define INTERCEPT(name, variable, arguments)         \
    "aeron.udp.channel.incoming.interceptors=" name, \
        "aeron.udp.channel.transport.bindings." variable ".args=" arguments
#define FROM_TERM_0 "|term-length=1m|init-term-id=0|term-id=0|term-offset=0"

static void a_tenth_lost_is_repaired_and_reported(void)
{
    struct skuad *from = SKUAD("skua.wire.extensions=false");
    struct skuad *to = SKUAD(TENTH_LOST);

    pair_start(from, to, UDP, 1);
    AWAIT(skuad_system(to, SYSTEM_NAKS_SENT) == skuad_sum(to, COUNTER_TYPE_NAKS_SENT));
    AWAIT(skuad_system(from, SYSTEM_NAKS_RECEIVED) == skuad_sum(from, COUNTER_TYPE_NAKS_RECEIVED));
    AWAIT(skuad_system(from, SYSTEM_RETRANSMITS_SENT) > 0);
    AWAIT(skuad_system(from, SYSTEM_RETRANSMITTED_BYTES) > 10 * KIB);
    AWAIT(skuad_bytes_lost(to) > 10 * KIB);
}

static void repair_survives_the_loss_of_naks_and_status_messages(void)
{
    struct skuad *driver = SKUAD(INTERCEPT("loss", "loss", "rate=0.1|seed=3|recv-msg-mask=0xe"));
    pair_start(driver, driver, UDP, 1);
    AWAIT(skuad_system(driver, SYSTEM_RETRANSMITS_SENT) > 0);
}

static void the_scripted_interceptors_drop_what_they_are_told_to(void)
{
    struct skuad *fixed =
        SKUAD(INTERCEPT("fixed-loss", "fixed.loss", "term-id=0|term-offset=0|length=20000"));
    pair_start(fixed, fixed, UDP FROM_TERM_0, 1);
    AWAIT(skuad_system(fixed, SYSTEM_RETRANSMITTED_BYTES) >= 20000);

    struct skuad *gaps = SKUAD(INTERCEPT("multi-gap-loss", "multi.gap.loss",
                                         "term-id=0|gap-radix=8192|gap-length=128|total-gaps=20"));
    pair_start(gaps, gaps, OTHER_UDP FROM_TERM_0, 1);
    AWAIT(skuad_system(gaps, SYSTEM_RETRANSMITS_SENT) >= 20);
}

static void an_unreliable_subscriber_skips_its_losses(void)
{
    struct skuad *driver = SKUAD(TENTH_LOST);
    struct reader *reader = subscribe(driver, UDP "|reliable=false", 1);
    struct writer *writer = publish(driver, UDP "|mtu=8k", 1);

    reader->allows_gaps = true;
    AWAIT(stream_step(writer, reader) && reader->count > MANY &&
          skuad_system(driver, SYSTEM_LOSS_GAP_FILLS) > 0);
    assert_int_equal(skuad_system(driver, SYSTEM_NAKS_SENT), 0);
    AWAIT(skuad_bytes_lost(driver) > 0);
}

static void cubic_measures_the_round_trip_and_copes_with_loss(void)
{
    struct skuad *driver = SKUAD(TENTH_LOST, "aeron.CubicCongestionControl.measureRtt=true",
                                 "aeron.CubicCongestionControl.initialRtt=1ms");

    TRANSFER(publish(driver, UDP, 1), 300, subscribe(driver, UDP "|cc=cubic", 1));
    assert_int_equal(skuad_count(driver, COUNTER_TYPE_PER_IMAGE), 2);
    assert_contains(skuad_counter(driver, COUNTER_TYPE_PER_IMAGE).label, "rcv-cc-cubic-rtt");
    AWAIT(skuad_counter(driver, COUNTER_TYPE_PER_IMAGE).value > 0);
}

static bool has_naked_all(struct peer *peer, const int32_t *offsets, size_t count, unsigned *seen)
{
    while (peer_receive(peer, WIRE_NAK)) {
        for (size_t i = 0; i < count; i++)
            *seen |= peer->frame.nak.term_offset == offsets[i] ? 1U << i : 0;
    }
    return *seen == (1U << count) - 1;
}

static void every_gap_is_asked_for_before_the_first_is_filled(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct reader *reader = subscribe(driver, UDP, 1);
    struct peer *peer = peer_open(0, UDP_PORT);
    struct wire_setup setup = peer_setup(5, 1);
    int32_t gaps[3];
    unsigned seen = 0;

    AWAIT(peer_connect(peer, &setup));
    int32_t offset = peer_send_message(peer, &setup, 0, 0);
    for (size_t i = 0; i < COUNT_OF(gaps); i++) {
        gaps[i] = offset;
        offset = peer_send_message(NULL, &setup, offset, 2 * i + 1);
        offset = peer_send_message(peer, &setup, offset, 2 * i + 2);
    }
    AWAIT(has_naked_all(peer, gaps, COUNT_OF(gaps), &seen));
    AWAIT(reader_poll(reader) >= 0 && reader->count == 1);

    for (size_t i = COUNT_OF(gaps); i-- > 0;)
        peer_send_message(peer, &setup, gaps[i], 2 * i + 1);
    AWAIT(reader_poll(reader) >= 0 && reader->count == 7);
}

static bool receive_data(struct peer *peer)
{
    return peer_receive(peer, WIRE_DATA) && peer->frame.header.frame_length > 0;
}

static void a_nak_brings_the_same_bytes_again(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct peer *peer = peer_open(UDP_PORT, 0);
    struct writer *writer = publish(driver, UDP, 1);
    uint8_t first[2 * KIB];

    AWAIT(peer_receive(peer, WIRE_SETUP));
    struct wire_setup setup = peer->frame.setup;
    peer_send_status(peer, &setup, 32 * KIB);
    AWAIT(writer_offer(writer, 1) == 1);
    AWAIT(receive_data(peer));
    size_t length = min_size(peer->length, sizeof first);
    memcpy(first, peer->frame.bytes, length);

    struct wire_nak nak = {
        .header = {.frame_length = sizeof nak, .type = WIRE_NAK},
        .session_id = setup.session_id,
        .stream_id = 1,
        .term_id = setup.active_term_id,
        .length = (int32_t)length,
    };
    peer_send(peer, &nak, sizeof nak);
    AWAIT(receive_data(peer));
    assert_memory_equal(peer->frame.bytes, first, length);
}

static void data_of_an_unknown_session_prompts_a_request_for_set_up_now_and_then(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct reader *reader = subscribe(driver, UDP, 1);
    struct peer *peer = peer_open(0, UDP_PORT);
    struct wire_setup setup = peer_setup(5, 1);

    for (int request = 0; request < 2; request++) {
        AWAIT(peer_send_message(peer, &setup, 0, 0) > 0 && peer_receive(peer, WIRE_SM));
        assert_int_equal(peer->frame.header.flags, WIRE_SM_SEND_SETUP);
        assert_int_equal(peer->frame.sm.session_id, 5);
    }
    assert_int_equal(reader->images_gained, 0);
    AWAIT(peer_connect(peer, &setup) && reader->images_gained == 1);
}

static void bad_datagrams_at_a_receiver_are_counted_and_dropped(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, UDP "|session-id=5", 1);
    struct peer *peer = peer_open(0, UDP_PORT);
    struct wire_data data[5];
    struct wire_setup setups[3] = {peer_setup(6, 1), peer_setup(7, 1), peer_setup(8, 1)};
    int64_t position = skua_publication_position(pair.writer->publication);

    for (size_t i = 0; i < COUNT_OF(data); i++)
        data[i] = (struct wire_data){
            .header = {.frame_length = 32, .flags = WIRE_DATA_UNFRAGMENTED, .type = WIRE_DATA},
            .term_offset = (int32_t)(position % (64 * KIB)),
            .session_id = 5,
            .stream_id = 1,
            .term_id = wrapping_add(skua_publication_initial_term_id(pair.writer->publication),
                                    (int32_t)(position / (64 * KIB))),
        };
    data[0].header.version = 9;
    data[1].header.frame_length = 4000;
    data[2].header.frame_length = -32;
    data[3].term_offset = -32;
    data[4].term_offset += 8;
    setups[0].term_length = 100000;
    setups[1].mtu = -1;
    setups[2].term_offset = INT32_MAX;

    for (size_t i = 0; i < COUNT_OF(data); i++)
        peer_send(peer, &data[i], sizeof data[i]);
    for (size_t i = 0; i < COUNT_OF(setups); i++)
        peer_send(peer, &setups[i], sizeof setups[i]);
    peer_send(peer, "abc", 3);
    AWAIT(skuad_system(driver, SYSTEM_INVALID_PACKETS) == 9);
    assert_flows(pair);
    assert_int_equal(pair.reader->images_gained, 1);
}

static void bad_datagrams_at_a_sender_are_counted_and_dropped(void)
{
    const char *channel = "aeron:udp?control=127.0.0.1:4400|control-mode=dynamic|session-id=5";
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, channel, 1);
    struct peer *peer = peer_open(0, 4400);
    struct wire_nak nak = {{sizeof nak, 0, 0, WIRE_NAK}, 5, 1, .term_offset = -32, .length = 32};
    struct wire_err error = {{sizeof error, 0, 0, WIRE_ERR}, 5, 1, .text_length = 5000};
    struct wire_setup far_ahead = peer_setup(5, 1);

    peer_send(peer, &nak, sizeof nak);
    peer_send(peer, &nak, 12);
    peer_send(peer, &error, sizeof error);
    far_ahead.active_term_id =
        wrapping_add(skua_publication_initial_term_id(pair.writer->publication), 1000);
    peer_send_status(peer, &far_ahead, 32 * KIB);

    AWAIT(skuad_system(driver, SYSTEM_INVALID_PACKETS) == 3);
    AWAIT(skuad_system(driver, SYSTEM_STATUS_MESSAGES_REJECTED) >= 1);
    assert_int_equal(skuad_sum(driver, COUNTER_TYPE_DESTINATIONS), 1);
    assert_flows(pair);
}

SYSTEM_MAIN(TEST(a_tenth_lost_is_repaired_and_reported),
            TEST(repair_survives_the_loss_of_naks_and_status_messages),
            TEST(the_scripted_interceptors_drop_what_they_are_told_to),
            TEST(an_unreliable_subscriber_skips_its_losses),
            TEST(cubic_measures_the_round_trip_and_copes_with_loss),
            TEST(every_gap_is_asked_for_before_the_first_is_filled),
            TEST(a_nak_brings_the_same_bytes_again),
            TEST(data_of_an_unknown_session_prompts_a_request_for_set_up_now_and_then),
            TEST(bad_datagrams_at_a_receiver_are_counted_and_dropped),
            TEST(bad_datagrams_at_a_sender_are_counted_and_dropped))
