/* skua metrics, and the alert rules, judged by Prometheus's own promtool. */
#include "run.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <unistd.h>

#define RULES (SKUA_SOURCE_DIR "/packaging/skua-alerts.yml")
#define PORT 9464

/* The value of the first sample that starts so. */
static double sample(const char *text, const char *start)
{
    const char *line = strstr(text, format("\n%s", start));
    if (!line)
        FAIL("there is no %s in:\n%s", start, text);
    const char *end = strchr(line + 1, '\n');
    return strtod(memrchr(line, ' ', (size_t)(end - line)), NULL);
}

/* The whole response, or "" if nothing listens there. */
static const char *request(const char *address, const char *line)
{
    static char response[256 * KIB];
    struct sockaddr_in to = {.sin_family = AF_INET, .sin_port = htons(PORT)};
    inet_pton(AF_INET, address, &to.sin_addr);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    size_t length = 0;
    if (connect(fd, (struct sockaddr *)&to, sizeof to) == 0) {
        dprintf(fd, "%s HTTP/1.0\r\n\r\n", line);
        for (ssize_t n; (n = read(fd, response + length, sizeof response - 1 - length)) > 0;)
            length += (size_t)n;
    }
    close(fd);
    response[length] = '\0';
    return response;
}

#define GET(path) request("127.0.0.1", "GET " path)

static struct run *serve(const char *listen)
{
    struct run *server = run_start(NULL, (const char *[]){SKUA_PROGRAM, "metrics", "--listen",
                                                          listen, "--dir=/dev/shm/watched", NULL});
    AWAIT(strstr(run_output(server), "Serving"));
    return server;
}

static void promtool_accepts_the_text_whatever_clients_are_called(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair stalled = stall_stream(driver, AWKWARD_NAME, 1);
    pair_start(driver, driver, UDP "|alias=\"quoted\\", 2);
    struct run *run = TOOL(driver, "metrics");
    assert_status(run, 0);

    const char *text = run_output(run);
    assert_contains(text, "client=\"a?[31m\\\"\\\\??\"}");
    assert_int_equal(sample(text, "skua_up"), 1);
    assert_int_equal(sample(text, "skua_streams "), 3);
    assert_true(sample(text, "skua_sent_bytes_total") > MANY);
    assert_int_equal(sample(text, "skua_stream_back_pressured{kind=\"ipc\""), 1);
    assert_int_equal(sample(text, "skua_subscriber_lag_bytes{kind=\"ipc\""),
                     skua_publication_position(stalled.writer->publication));
    assert_status(
        run_await(run_start(text, (const char *[]){"promtool", "check", "metrics", NULL})), 0);
    assert_null(strstr(run_output(TOOL(driver, "metrics", "--no-streams")), "stream_id"));
}

static void the_manual_and_the_rules_use_the_real_names(void)
{
    struct skuad *driver = SKUAD(NULL);
    char *text = strdup(run_output(TOOL(driver, "metrics")));
    char name[64];
    for (const char *at = text; (at = strstr(at, "# TYPE ")); at++) {
        assert_int_equal(sscanf(at, "# TYPE %63s", name), 1);
        assert_contains(file_read(SKUA_SOURCE_DIR "/docs/metrics.md"), format("`%s`", name));
    }
    for (const char *at = file_read(RULES); (at = strstr(at, "skua_")); at++) {
        assert_int_equal(sscanf(at, "%63[a-z_]", name), 1);
        assert_contains(text, format("# TYPE %s ", name));
    }
    free(text);
}

static void the_alerts_fire_when_they_should(void)
{
    assert_status(RUN("promtool", "check", "rules", RULES), 0);
    assert_status(RUN("promtool", "test", "rules", (SKUA_SOURCE_DIR "/tests/tool/alerts.yml")), 0);
}

static void the_server_outlives_drivers(void)
{
    const struct skuad_options watched = {.dir = "/dev/shm/watched"};
    struct run *server = serve("9464");
    assert_int_equal(sample(GET("/metrics"), "skua_up"), 0);
    assert_contains(GET("/healthz"), " 503 ");

    struct skuad *first = skuad_start(&watched);
    publish(first, IPC, 1);
    assert_contains(GET("/metrics"), "text/plain; version=0.0.4");
    assert_int_equal(sample(GET("/metrics"), "skua_stream_unconnected{"), 1);
    assert_contains(GET("/healthz"), " 200 ");

    skuad_stop(first, SIGKILL);
    assert_int_equal(sample(GET("/metrics"), "skua_up"), 0);
    assert_contains(GET("/healthz"), "has died");

    skuad_start(&watched);
    assert_int_equal(sample(GET("/metrics"), "skua_up"), 1);
    AWAIT(sample(GET("/metrics"), "skua_streams ") == 0);
    assert_contains(GET("/other"), " 404 ");
    assert_contains(request("127.0.0.1", "DELETE /metrics"), " 405 ");
    assert_status(run_stop(server, SIGTERM), 0);
}

static void the_server_keeps_to_loopback_unless_told(void)
{
    struct run *server = serve("9464");
    assert_string_equal(request(SANDBOX_IPV4, "GET /metrics"), "");
    struct run *second = RUN(SKUA_PROGRAM, "metrics", "--listen", "9464");
    assert_status(second, 1);
    assert_contains(run_errors(second), "cannot listen on 9464");
    run_stop(server, SIGTERM);

    server = serve("0.0.0.0:9464");
    assert_contains(request(SANDBOX_IPV4, "GET /metrics"), "skua_up");
    run_stop(server, SIGTERM);
    assert_contains(run_output(run_stop(serve("[::1]:9464"), SIGTERM)), "http://[::1]:9464/");
}

static void add_counter(struct skuad *driver, int32_t type_id, int64_t key, int64_t value)
{
    struct skua_counter *counter;
    assert_ok(skua_counter_add(driver->client, type_id, &key, sizeof key, "", 0, &counter));
    skua_counter_set(counter, value);
}

static void counters_of_archive_and_cluster_become_metrics(void)
{
    struct skuad *driver = SKUAD(NULL);
    add_counter(driver, 100, 42, 4096);
    add_counter(driver, 107, INT64_C(1) << 40, 1500 * MILLISECOND_NS);
    add_counter(driver, 215, INT64_C(1) << 32 | 7, 3);
    const char *text = run_output(TOOL(driver, "metrics"));
    assert_int_equal(sample(text, "skua_archive_recorded_bytes_total{recording_id=\"42\""), 4096);
    assert_true(sample(text, "skua_archive_write_seconds_total{archive_id=\"1099511627776\"") ==
                1.5);
    assert_int_equal(sample(text, "skua_cluster_service_errors_total{cluster_id=\"7\""), 3);
}

static bool returns_data(const char *query)
{
    struct run *run = RUN("promtool", "query", "instant", "http://127.0.0.1:9090", query);
    return run->status == 0 && strstr(run_output(run), "=>");
}

/* Fills in the dashboard's one variable, as Grafana does for "All". */
static void await_data(const char *expression, struct pair pair)
{
    char query[1024] = "";
    for (const char *variable; (variable = strstr(expression, "$instance"));) {
        snprintf(query + strlen(query), sizeof query - strlen(query), "%.*s.*",
                 (int)(variable - expression), expression);
        expression = variable + strlen("$instance");
    }
    snprintf(query + strlen(query), sizeof query - strlen(query), "%s", expression);
    for (int64_t deadline_ns = monotonic_ns() + 4 * AWAIT_NS; !returns_data(query);) {
        stream_step(pair.writer, pair.reader);
        await_pause(deadline_ns, query, __FILE__, __LINE__);
    }
}

static void every_query_of_the_dashboard_returns_data_from_prometheus(void)
{
    struct skuad *driver =
        skuad_start(&(struct skuad_options){.dir = "/dev/shm/shown", .settings = {TENTH_LOST}});
    struct pair pair = pair_start(driver, driver, UDP, 1);
    static const int32_t component_types[] = {106, 109, 201, 203};
    for (size_t i = 0; i < COUNT_OF(component_types); i++)
        add_counter(driver, component_types[i], 0, 1);
    struct run *exporter = TOOL_START(driver, NULL, "metrics", "--listen=9464");
    assert_true(file_write("/dev/shm/prometheus.yml",
                           "scrape_configs: [{job_name: skua, scrape_interval: 250ms, "
                           "static_configs: [{targets: ['127.0.0.1:9464']}]}]\n"));
    struct run *server =
        run_start(NULL, (const char *[]){"prometheus", "--config.file=/dev/shm/prometheus.yml",
                                         "--storage.tsdb.path=/dev/shm/prometheus",
                                         "--web.listen-address=127.0.0.1:9090", NULL});

    json_t *dashboard = json_load_file(SKUA_SOURCE_DIR "/packaging/skua-dashboard.json", 0, NULL);
    const json_t *panels = json_object_get(dashboard, "panels");
    int count = 0;
    for (size_t i = 0; i < json_array_size(panels); i++) {
        const json_t *targets = json_object_get(json_array_get(panels, i), "targets");
        for (size_t j = 0; j < json_array_size(targets); j++, count++)
            await_data(json_string_value(json_object_get(json_array_get(targets, j), "expr")),
                       pair);
    }
    json_decref(dashboard);
    assert_true(count > 20);
    run_stop(server, SIGKILL);
    run_stop(exporter, SIGTERM);
}

SYSTEM_MAIN(TEST(counters_of_archive_and_cluster_become_metrics),
            TEST(every_query_of_the_dashboard_returns_data_from_prometheus),
            TEST(promtool_accepts_the_text_whatever_clients_are_called),
            TEST(the_manual_and_the_rules_use_the_real_names),
            TEST(the_alerts_fire_when_they_should), TEST(the_server_outlives_drivers),
            TEST(the_server_keeps_to_loopback_unless_told))
