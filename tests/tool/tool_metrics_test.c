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

SYSTEM_MAIN(TEST(promtool_accepts_the_text_whatever_clients_are_called),
            TEST(the_manual_and_the_rules_use_the_real_names),
            TEST(the_alerts_fire_when_they_should), TEST(the_server_outlives_drivers),
            TEST(the_server_keeps_to_loopback_unless_told))
