/* Host names: the table, the exchange between drivers, and names that move. */
#include "support/system.h"

#define NAMED "aeron:udp?endpoint=service:4000"
#define AT(host) "aeron:udp?endpoint=" host ":4000"
#define QUICK_CHECKS "aeron.driver.reresolution.check.interval=20ms"

static void the_table_resolves_as_its_counter_says(void)
{
    struct skuad *driver = SKUAD("aeron.name.resolver.supplier=csv_table",
                                 "aeron.name.resolver.init.args=service,127.0.0.2,127.0.0.3");
    int32_t id = skuad_counter(driver, COUNTER_TYPE_NAME_TABLE_ENTRY).id;
    _Atomic int64_t *choice = counters_value(&driver->cnc.counters, id);
    struct skua_subscription *refused = NULL;

    assert_string_equal(reader_address(subscribe(driver, NAMED, 1)), "127.0.0.2:4000");
    counter_set(choice, 1);
    assert_string_equal(reader_address(subscribe(driver, "aeron:udp?endpoint=service:4001", 1)),
                        "127.0.0.3:4001");
    counter_set(choice, -1);
    assert_refused(
        skua_subscription_add(driver->client, "aeron:udp?endpoint=service:4002", 1, 0, &refused), 9,
        "service");
    AWAIT(skuad_logged(driver, "unknown host"));
}

static struct skuad *start_neighbor(const char *name, const char *host, const char *bootstrap)
{
    return SKUAD(format("aeron.driver.resolver.name=%s", name),
                 format("aeron.driver.resolver.interface=%s:8050", host),
                 format("aeron.driver.resolver.bootstrap.neighbor=%s", bootstrap),
                 "aeron.driver.resolver.self.resolution.interval=20ms",
                 "aeron.driver.resolver.neighbor.resolution.interval=20ms",
                 "aeron.driver.resolver.neighbor.timeout=500ms");
}

static void drivers_learn_and_forget_each_others_names(void)
{
    struct skuad *a = start_neighbor("a", "127.0.0.2", "");
    struct skuad *b = start_neighbor("b", "127.0.0.3", "127.0.0.2:8050");
    struct skuad *c = start_neighbor("c", "127.0.0.4", "127.0.0.2:8050");

    AWAIT(skuad_sum(b, COUNTER_TYPE_RESOLVER_CACHE_ENTRIES) == 2);
    AWAIT(skuad_sum(b, COUNTER_TYPE_BOOTSTRAP_NEIGHBOR) == 1);
    struct pair pair = pair_start(b, c, AT("c"), 1);
    assert_string_equal(reader_address(pair.reader), "127.0.0.4:4000");

    skuad_stop(c, SIGTERM);
    AWAIT(skuad_sum(a, COUNTER_TYPE_RESOLVER_NEIGHBORS) == 1);
    AWAIT(skuad_sum(b, COUNTER_TYPE_RESOLVER_CACHE_ENTRIES) == 1);
}

/* A name is looked up again only after 5 s of silence, so all kinds of channel move together. */
static void a_name_is_followed_to_another_address_and_back(void)
{
    static const char *const homes[] = {"127.0.0.2", "127.0.0.3", "127.0.0.2"};
    struct skuad *from = SKUAD(QUICK_CHECKS);
    struct skuad *to = SKUAD(QUICK_CHECKS);

    sandbox_set_hosts("127.0.0.2 service");
    struct pair staying = pair_start(from, to, AT("127.0.0.2"), 9);
    struct writer *unicast = publish(from, NAMED, 1);
    struct writer *manual = publish(from, "aeron:udp?control-mode=manual", 2);
    struct reader *enrolled = subscribe(from, "aeron:udp?control=service:4400", 3);
    assert_ok(skua_publication_add_destination(manual->publication, NAMED, 0, NULL));

    for (size_t i = 0; i < COUNT_OF(homes); i++) {
        struct skua_client *service = skuad_connect(to, NULL);
        sandbox_set_hosts(format("%s service", homes[i]));
        struct reader *first = reader_add(service, format(AT("%s"), homes[i]), 1);
        struct reader *second = reader_add(service, format(AT("%s"), homes[i]), 2);
        struct writer *dynamic = writer_add(
            service, format("aeron:udp?control=%s:4400|control-mode=dynamic", homes[i]), 3, 0);

        TRANSFER(unicast, 100, first);
        TRANSFER(manual, 100, second);
        TRANSFER(dynamic, 100, enrolled);
        assert_flows(staying);
        skuad_disconnect(to, service);
    }
    assert_int_equal(skuad_system(from, SYSTEM_RESOLUTION_CHANGES), 6);
}

static void a_destination_may_be_added_before_its_name_exists(void)
{
    struct skuad *driver = SKUAD(QUICK_CHECKS);
    struct writer *writer = publish(driver, "aeron:udp?control-mode=manual", 1);

    driver->errors_expected = true;
    sandbox_set_hosts("");
    assert_ok(skua_publication_add_destination(writer->publication, NAMED, 0, NULL));
    sandbox_set_hosts("127.0.0.2 service");
    TRANSFER(writer, MANY, subscribe(driver, AT("127.0.0.2"), 1));
}

SYSTEM_MAIN(TEST(the_table_resolves_as_its_counter_says),
            TEST(drivers_learn_and_forget_each_others_names),
            TEST(a_name_is_followed_to_another_address_and_back),
            TEST(a_destination_may_be_added_before_its_name_exists))
