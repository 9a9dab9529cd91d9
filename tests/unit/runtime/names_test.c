#include "runtime_testing.h"

#include "base/memory.h"
#include "driver/names/gossip.h"
#include "driver/names/gossip_cache.h"
#include "driver/names/interfaces.h"
#include "driver/names/names.h"
#include "driver/workers.h"
#include "os/socket.h"
#include "shm/system_counters.h"
#include "support/datagram.h"
#include "trace/trace.h"
#include "wire/resolution.h"

enum { COUNTER_CAPACITY = 64 };

/* The name service of one driver. */
struct node {
    struct config config;
    struct counters counters;
    struct counter_pool pool;
    struct trace trace;
    struct names_params params;
    struct names *names;
    int error_count;
};

struct answer {
    int count;
    struct address address;
    struct error err;
};

static int64_t now_ns = SECOND_NS;

static void on_error(void *node, const struct error *failure)
{
    ((struct node *)node)->error_count++;
    err = *failure;
}

static void on_answer(void *context, const struct address *address, const struct error *failure)
{
    struct answer *answer = context;
    answer->count++;
    if (address)
        answer->address = *address;
    else
        answer->err = *failure;
}

static struct node *open_node(const char *const *definitions)
{
    struct node *node = NEW(struct node);
    configure(&node->config, definitions);
    assert_succeeds(names_register_resolvers(&node->config.strategies, &err));
    node->counters = (struct counters){
        memory_new(COUNTER_CAPACITY * sizeof(struct counter_metadata)),
        memory_new(COUNTER_CAPACITY * sizeof(struct counter_record)), COUNTER_CAPACITY};
    counter_pool_open(&node->pool, &node->counters, 0);
    struct system_counter_params labels = {.threading_mode = "SHARED"};
    assert_succeeds(system_counters_allocate(&node->pool, &labels, &err));
    node->params = (struct names_params){
        .config = &node->config,
        .counters = &node->pool,
        .workers = workers_new(&(struct workers_params){.is_manual = true}),
        .trace = &node->trace,
        .on_error = on_error,
        .context = node,
    };
    assert_succeeds(names_open(&node->names, &node->params, now_ns, &err));
    return node;
}

#define OPEN_NODE(...) open_node((const char *const[]){__VA_ARGS__, NULL})

static void close_node(struct node *node)
{
    names_close(node->names);
    workers_close(node->params.workers);
    counter_pool_close(&node->pool);
    free(node->counters.metadata);
    free(node->counters.records);
    config_free(&node->config);
    free(node);
}

static void step(struct node *node)
{
    names_do_work(node->names, now_ns);
    while (workers_queued(node->params.workers))
        workers_run_one(node->params.workers, 0);
    workers_poll(node->params.workers);
}

static void step_all(struct node **nodes, int count)
{
    now_ns += GOSSIP_POLL_INTERVAL_NS;
    for (int i = 0; i < count; i++)
        step(nodes[i]);
}

static struct address_text resolve(struct node *node, const char *name)
{
    struct answer answer = {0};
    names_resolve(node->names, name, on_answer, &answer);
    assert_int_equal(answer.count, 0);
    step(node);
    assert_int_equal(answer.count, 1);
    err = answer.err;
    return address_text(&answer.address);
}

static struct counter_info counter_of(struct node *node, int32_t type_id)
{
    struct counter_info info = {0};
    assert_true(counters_read(&node->counters, counters_find(&node->counters, type_id, 0), &info));
    return info;
}

static struct address gossip_address(struct node *node)
{
    struct os_socket_info info;
    assert_succeeds(os_socket_describe(names_socket(node->names), &info, &err));
    return info.local;
}

static void look_ups_of_one_name_share_a_job_and_can_be_cancelled(void **state)
{
    (void)state;
    struct node *node = OPEN_NODE("aeron.name.resolver.threshold=0");
    struct answer kept = {0}, cancelled = {0};
    struct name_lookup *lookup = names_resolve(node->names, "localhost", on_answer, &cancelled);
    names_resolve(node->names, "localhost", on_answer, &kept);
    assert_int_equal(workers_queued(node->params.workers), 1);
    names_cancel(node->names, lookup);

    step(node);
    assert_int_equal(cancelled.count, 0);
    assert_true(kept.count == 1 && address_is_loopback(&kept.address));
    assert_true(counter_get(counters_value(&node->counters, SYSTEM_RESOLVER_MAX_TIME)) > 0);
    assert_int_equal(counter_get(counters_value(&node->counters, SYSTEM_RESOLVER_OVER_THRESHOLD)),
                     1);

    names_resolve(node->names, "localhost", on_answer, &cancelled);
    names_resolve(node->names, "::1", on_answer, &cancelled);
    close_node(node);
    assert_int_equal(cancelled.count, 0);
}

static void a_table_row_follows_its_counter_even_after_a_take_over(void **state)
{
    (void)state;
    struct node *node =
        OPEN_NODE("aeron.name.resolver.supplier=csv_table",
                  "aeron.name.resolver.init.args=short,row|moving,127.0.0.2,127.0.0.3");
    struct counter_info row = counter_of(node, COUNTER_TYPE_NAME_TABLE_ENTRY);
    assert_string_equal(row.label, "NameEntry{name='moving', initialResolutionHost='127.0.0.2', "
                                   "reResolutionHost='127.0.0.3'}");
    assert_string_equal(resolve(node, "moving").text, "127.0.0.2:0");
    counter_set(counters_value(&node->counters, row.id), -1);
    assert_string_equal(resolve(node, "moving").text, "");
    assert_int_equal(err.code, ERROR_UNKNOWN_HOST);
    assert_contains(err.text, "Unable to resolve host moving (unknown host)");

    counter_set(counters_value(&node->counters, row.id), 1);
    names_close(node->names);
    node->params.adopts_counters = true;
    assert_succeeds(names_open(&node->names, &node->params, now_ns, &err));
    assert_true(names_owns_counter(node->names, row.id));
    assert_string_equal(resolve(node, "moving").text, "127.0.0.3:0");

    names_close(node->names);
    assert_succeeds(config_define(&node->config, "aeron.name.resolver.supplier=default", &err));
    assert_succeeds(config_finish(&node->config, &err));
    assert_succeeds(names_open(&node->names, &node->params, now_ns, &err));
    assert_int_equal(counters_state(&node->counters, row.id), COUNTER_RECLAIMED);
    close_node(node);
}

static void names_spread_through_a_bootstrap_neighbour_and_expire(void **state)
{
    (void)state;
    struct node *nodes[3];
    nodes[0] =
        OPEN_NODE("aeron.driver.resolver.name=a", "aeron.driver.resolver.interface=127.0.0.1:0");
    char bootstrap[128];
    snprintf(bootstrap, sizeof bootstrap, "aeron.driver.resolver.bootstrap.neighbor=localhost:%d",
             gossip_address(nodes[0]).port);
    nodes[1] = OPEN_NODE("aeron.driver.resolver.name=b",
                         "aeron.driver.resolver.interface=127.0.0.2:0", bootstrap);
    nodes[2] = OPEN_NODE("aeron.driver.resolver.name=c",
                         "aeron.driver.resolver.interface=127.0.0.3:0", bootstrap);

    for (int i = 0; i < 3; i++)
        await_with(counter_of(nodes[i], COUNTER_TYPE_RESOLVER_NEIGHBORS).value == 2,
                   step_all(nodes, 3));
    assert_string_equal(resolve(nodes[1], "c").text, "127.0.0.3:0");
    assert_string_equal(resolve(nodes[1], "b").text, "127.0.0.2:0");
    struct counter_info neighbor = counter_of(nodes[1], COUNTER_TYPE_BOOTSTRAP_NEIGHBOR);
    assert_int_equal(neighbor.value, 1);
    assert_contains(neighbor.label, " resolved=127.0.0.1:");

    close_node(nodes[2]);
    for (int i = 0; i < 2; i++) {
        await_with(counter_of(nodes[i], COUNTER_TYPE_RESOLVER_CACHE_ENTRIES).value == 1 &&
                       counter_of(nodes[i], COUNTER_TYPE_RESOLVER_NEIGHBORS).value == 1,
                   step_all(nodes, 2));
        assert_int_equal(nodes[i]->error_count, 0);
    }
    close_node(nodes[0]);
    close_node(nodes[1]);
}

static void a_flood_of_names_is_bounded_and_junk_is_counted(void **state)
{
    (void)state;
    struct node *node =
        OPEN_NODE("aeron.driver.resolver.name=a", "aeron.driver.resolver.interface=127.0.0.1:0");
    struct address target = gossip_address(node);
    struct os_socket_params params = {.bind = target};
    params.bind.port = 0;
    struct os_socket_info own;
    int socket = os_socket_open(&params, &own, &err);

    static uint8_t datagram[60000];
    size_t length = 0;
    struct wire_res_entry portless = {.address = {127, 0, 0, 1}, .name = "x", .name_length = 1};
    assert_true(wire_res_append(datagram, sizeof datagram, &length, &portless));
    for (int i = 0; i < 2 * GOSSIP_MAX_NAMES; i++) {
        char name[8];
        struct wire_res_entry entry = {
            .port = own.local.port, .address = {127, 0, 0, 1}, .name = name};
        entry.name_length = (size_t)snprintf(name, sizeof name, "n%d", i);
        assert_true(wire_res_append(datagram, sizeof datagram, &length, &entry));
    }
    datagram_send(socket, &target, datagram, length);
    datagram_send(socket, &target, "junk", 4);

    await_with(counter_get(counters_value(&node->counters, SYSTEM_INVALID_PACKETS)) == 1,
               step_all(&node, 1));
    assert_int_equal(counter_of(node, COUNTER_TYPE_RESOLVER_CACHE_ENTRIES).value, GOSSIP_MAX_NAMES);
    assert_int_equal(counter_of(node, COUNTER_TYPE_RESOLVER_NEIGHBORS).value, 1);
    os_socket_close(socket);
    close_node(node);
}

static void interfaces_are_chosen_by_subnet_or_name(void **state)
{
    (void)state;
    struct interface_choice choice;
    struct interface_query query = {.family = ADDRESS_IPV4, .address.port = 7};
    assert_succeeds(interface_choose(&query, &choice, &err));
    assert_string_equal(address_text(&choice.address).text, "0.0.0.0:7");

    query.name = "lo";
    assert_succeeds(interface_choose(&query, &choice, &err));
    assert_string_equal(address_text(&choice.address).text, "127.0.0.1:7");
    query.name = "nowhere0";
    assert_true(interface_choose(&query, &choice, &err) < 0);
    assert_contains(err.text, "unknown interface nowhere0");

    query = (struct interface_query){.family = ADDRESS_IPV4, .is_multicast = true, .prefix = 8};
    assert_true(address_parse_host("127.9.9.9", &query.address));
    assert_succeeds(interface_choose(&query, &choice, &err));
    assert_string_equal(address_text(&choice.address).text, "127.0.0.1:0");
    assert_true(choice.index > 0);
    query.prefix = 32;
    assert_true(interface_choose(&query, &choice, &err) < 0);
    assert_contains(err.text, "127.9.9.9/32");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(look_ups_of_one_name_share_a_job_and_can_be_cancelled),
        cmocka_unit_test(a_table_row_follows_its_counter_even_after_a_take_over),
        cmocka_unit_test(names_spread_through_a_bootstrap_neighbour_and_expire),
        cmocka_unit_test(a_flood_of_names_is_bounded_and_junk_is_counted),
        cmocka_unit_test(interfaces_are_chosen_by_subnet_or_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
