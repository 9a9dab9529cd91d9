/* The Java driver's settings for losing datagrams on purpose. */
#include "support/system.h"

#include <stdio.h>

#define DEBUG_SEND \
    "aeron.SendChannelEndpoint.supplier=io.aeron.driver.ext.DebugSendChannelEndpointSupplier"
#define DEBUG_RECEIVE                                            \
    "aeron.ReceiveChannelEndpoint.supplier=io.aeron.driver.ext." \
    "DebugReceiveChannelEndpointSupplier"

/* Carries a stream from one driver to another, of which one loses 30% of something. Returns what
 * arrived as a percentage of what was sent, by the two counters. */
static int64_t percent_arrived(const char *way, enum system_counter sent, enum system_counter got,
                               int64_t enough)
{
    char rate[64];
    snprintf(rate, sizeof rate, "aeron.debug.%s.loss.rate=0.3", way);
    bool sender_loses = strncmp(way, "send", 4) == 0, is_data = strstr(way, "data") != NULL;
    struct skuad *from = SKUAD(DEBUG_SEND, sender_loses ? rate : NULL);
    struct skuad *to = SKUAD(DEBUG_RECEIVE, sender_loses ? NULL : rate);
    struct pair pair = pair_start(from, to, UDP, 1);
    struct skuad *origin = is_data ? from : to, *target = is_data ? to : from;
    AWAIT(stream_step(pair.writer, pair.reader) && skuad_system(origin, sent) > enough);
    AWAIT(reader_has_all(pair.reader, pair.writer));

    int64_t total = skuad_system(origin, sent);
    if (is_data)
        total += skuad_system(origin, SYSTEM_RETRANSMITTED_BYTES);
    return 100 * skuad_system(target, got) / total;
}

static void a_receiver_loses_its_share_of_data(void)
{
    assert_in_range(percent_arrived("receive.data", SYSTEM_BYTES_SENT, SYSTEM_BYTES_RECEIVED, MIB),
                    60, 80);
}

static void a_sender_loses_its_share_of_data(void)
{
    assert_in_range(percent_arrived("send.data", SYSTEM_BYTES_SENT, SYSTEM_BYTES_RECEIVED, MIB), 60,
                    80);
}

static void a_receiver_loses_its_share_of_feedback(void)
{
    assert_in_range(percent_arrived("receive.control", SYSTEM_STATUS_MESSAGES_SENT,
                                    SYSTEM_STATUS_MESSAGES_RECEIVED, 600),
                    60, 80);
}

static void a_sender_loses_its_share_of_feedback(void)
{
    assert_in_range(percent_arrived("send.control", SYSTEM_STATUS_MESSAGES_SENT,
                                    SYSTEM_STATUS_MESSAGES_RECEIVED, 600),
                    60, 80);
}

static void a_rate_without_its_supplier_loses_nothing_and_says_so(void)
{
    struct skuad *driver = SKUAD("aeron.debug.receive.data.loss.rate=1");
    pair_start(driver, driver, UDP, 1);
    assert_contains(skuad_output(driver), "unless aeron.ReceiveChannelEndpoint.supplier is debug");
}

SYSTEM_MAIN(TEST(a_receiver_loses_its_share_of_data), TEST(a_sender_loses_its_share_of_data),
            TEST(a_receiver_loses_its_share_of_feedback),
            TEST(a_sender_loses_its_share_of_feedback),
            TEST(a_rate_without_its_supplier_loses_nothing_and_says_so))
