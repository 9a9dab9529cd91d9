/* The tool on the directory of the stock Java driver. Run it through with-jar. */
#include "run.h"

static void the_tool_works_on_a_stock_driver(void)
{
    const char *jar = getenv("STOCK_JAR");
    if (!jar)
        skip();
    const struct skuad *stock = &(struct skuad){.dir = "/dev/shm/stock"};
    struct run *java = run_start(
        NULL, (const char *[]){"java", "--add-opens=java.base/jdk.internal.misc=ALL-UNNAMED",
                               "--add-opens=java.base/java.util.zip=ALL-UNNAMED",
                               "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
                               "-Daeron.dir=/dev/shm/stock", "-Daeron.threading.mode=SHARED",
                               "-Daeron.term.buffer.length=64k", "-cp", jar,
                               "io.aeron.driver.MediaDriver", NULL});
    AWAIT(TOOL(stock, "health")->status == 0);

    struct run *pong = TOOL_START(stock, NULL, "pong", UDP, OTHER_UDP);
    assert_status(TOOL(stock, "ping", UDP, OTHER_UDP, "--count=1", "--timeout=15s"), 0);
    struct run *streams = TOOL(stock, "streams", "--json");
    assert_string_equal(run_text(streams, "driver.implementation"), "aeron");
    assert_string_equal(run_text(streams, "driver.version"), "1.49.3");
    const json_t *pongs = run_item(streams, "streams", "channel", OTHER_UDP);
    assert_int_equal(json_integer_value(json_object_get(pongs, "stream_id")), 1003);
    assert_true(json_integer_value(json_object_get(pongs, "sender_position")) > 0);
    assert_contains(run_output(streams), "\"name\":\"skua-pong\"");

    const char *metrics = run_output(TOOL(stock, "metrics"));
    assert_contains(metrics, "\nskua_sent_bytes_total ");
    assert_null(strstr(metrics, "status_messages_rejected")); /* Newer than this driver. */
    assert_status(TOOL(stock, "pub", "aeron:pigeon", "1"), 1);
    AWAIT(strstr(run_output(TOOL(stock, "errors")), "pigeon"));
    assert_string_equal(run_output(TOOL(stock, "loss")), "No loss.\n");

    struct run *narrow =
        TOOL_START(stock, NULL, "sub", "aeron:udp?endpoint=127.0.0.1:4004|rcv-wnd=4k", "1");
    struct run *wide =
        TOOL_START(stock, "x\n", "pub", "aeron:udp?endpoint=127.0.0.1:4004|mtu=8k", "1");
    AWAIT(strstr(run_output(TOOL(stock, "why", "--interval=20ms")),
                 "8192 > initialWindowLength=4096"));
    run_stop(narrow, SIGTERM);
    run_stop(wide, SIGTERM);

    assert_status(run_stop(pong, SIGTERM), 0);
    assert_status(TOOL(stock, "stop"), 0);
    run_await(java);
    assert_status(TOOL(stock, "health"), 1);
}

SYSTEM_MAIN(TEST(the_tool_works_on_a_stock_driver))
