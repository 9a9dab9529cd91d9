/* Loss recovery between real drivers. */
#include "support/system.h"

#define GROUP "aeron:udp?control=127.0.0.1:4000|control-mode=dynamic"
#define MEMBER(port) "aeron:udp?control=127.0.0.1:4000|endpoint=127.0.0.1:" #port

static void overrun_unreliable_subscriber_rejoins_in_the_same_image(void)
{
    struct skuad *from = SKUAD(NULL);
    struct skuad *to = SKUAD(NULL);
    struct writer *writer = publish(from, GROUP, 1);
    struct reader *fast = subscribe(from, MEMBER(4002), 1);
    struct reader *slow = subscribe(to, MEMBER(4004) "|reliable=false", 1);
    slow->allows_gaps = true;
    AWAIT(reader_sees(slow, writer));

    TRANSFER(writer, 5 * MANY, fast);
    AWAIT(skuad_system(to, SYSTEM_FLOW_CONTROL_OVER_RUNS) > 0);
    AWAIT(reader_poll(slow) >= 0 && skuad_sum(to, COUNTER_TYPE_SUBSCRIBER_POSITION) ==
                                        skuad_sum(from, COUNTER_TYPE_SENDER_POSITION));
    TRANSFER(writer, 1, fast, slow);
    assert_int_equal(slow->images_gained, 1);
    AWAIT(skuad_bytes_lost(to) > 4 * 64 * 1024);
}

static void each_of_many_gaps_costs_one_nak_and_one_report(void)
{
    struct skuad *from = SKUAD("skua.wire.extensions=false");
    struct skuad *to = SKUAD("aeron.udp.channel.incoming.interceptors=multi-gap-loss",
                             "aeron.udp.channel.transport.bindings.multi.gap.loss.args="
                             "term-id=0|gap-radix=4096|gap-length=128|total-gaps=50");
    /* A set delay keeps a sender that is short of CPU time from drawing repeats. */
    struct reader *reader = subscribe(to, UDP "|nak-delay=20ms", 1);
    struct writer *writer =
        publish(from, UDP "|term-length=1m|init-term-id=0|term-id=0|term-offset=0", 1);
    TRANSFER(writer, 4 * MANY, reader);

    assert_in_range(skuad_system(to, SYSTEM_NAKS_SENT), 50, 100);
    AWAIT(skuad_sum(to, COUNTER_TYPE_NAKS_SENT) == skuad_system(to, SYSTEM_NAKS_SENT));
    assert_in_range(skuad_bytes_lost(to), 50 * 128, 50 * 2 * 1408);
}

SYSTEM_MAIN(TEST(overrun_unreliable_subscriber_rejoins_in_the_same_image),
            TEST(each_of_many_gaps_costs_one_nak_and_one_report))
