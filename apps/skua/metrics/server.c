#include "metrics/server.h"

#include "cli.h"
#include "common/driver_files.h"
#include "common/interrupt.h"
#include "output.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CONNECTION_LIMIT 64U
#define CONNECTION_TIMEOUT_S 30U

static const char *port_of(const char *listen)
{
    const char *colon = strrchr(listen, ':');
    return colon ? colon + 1 : listen;
}

bool server_address_is_valid(const char *listen)
{
    const char *port = port_of(listen);
    return *port != '\0' && port[strspn(port, "0123456789")] == '\0' &&
           strtol(port, NULL, 10) <= UINT16_MAX;
}

static int find_address(const char *listen, struct addrinfo **found, struct error *err)
{
    char host[NI_MAXHOST] = "127.0.0.1";
    const char *colon = strrchr(listen, ':');
    if (colon && colon > listen) {
        int brackets = listen[0] == '[' && colon[-1] == ']';
        snprintf(host, sizeof host, "%.*s", (int)(colon - listen) - 2 * brackets,
                 listen + brackets);
    }
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int rc = getaddrinfo(host, port_of(listen), &hints, found);
    return rc == 0 ? 0 : error_set(err, 0, "cannot listen on %s: %s", host, gai_strerror(rc));
}

static int open_listener(const char *where, struct error *err)
{
    struct addrinfo *address;
    if (find_address(where, &address, err) < 0)
        return -1;
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, address->ai_addr, address->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0) {
        error_record(err, ERROR_GENERIC, errno, "cannot listen on %s", where);
        if (fd >= 0)
            close(fd);
        fd = -1;
    }
    freeaddrinfo(address);
    return fd;
}

static void announce(int fd)
{
    struct sockaddr_storage address = {0};
    socklen_t length = sizeof address;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    if (getsockname(fd, (struct sockaddr *)&address, &length) == 0)
        getnameinfo((struct sockaddr *)&address, length, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
    bool v6 = address.ss_family == AF_INET6;
    printf("Serving http://%s%s%s:%s/metrics\n", v6 ? "[" : "", host, v6 ? "]" : "", port);
    fflush(stdout);
}

static unsigned write_health(const char *path, FILE *body)
{
    struct error err;
    struct driver_files files;
    int rc = driver_files_open(&files, path, &err);
    if (rc == 0) {
        struct driver_status status = driver_files_status(&files, DEFAULT_DRIVER_TIMEOUT_MS);
        rc = driver_status_check(&status, path, &err);
        driver_files_close(&files);
    }
    output_lines(body, "", rc == 0 ? "ok" : err.text);
    return rc == 0 ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE;
}

static unsigned write_body(const struct exposition *exposition, const char *method, const char *url,
                           FILE *body)
{
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0) {
        fputs("Only GET and HEAD are served.\n", body);
        return MHD_HTTP_METHOD_NOT_ALLOWED;
    }
    if (strcmp(url, "/healthz") == 0)
        return write_health(exposition->directory, body);
    if (strcmp(url, "/metrics") != 0) {
        fputs("There are /metrics and /healthz.\n", body);
        return MHD_HTTP_NOT_FOUND;
    }
    /* The scrape succeeds even if there is no driver: it then shows skua_up 0. */
    struct error ignored;
    exposition_write(exposition, body, &ignored);
    return MHD_HTTP_OK;
}

static enum MHD_Result answer(void *exposition, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_length, void **request)
{
    (void)version, (void)upload, (void)upload_length, (void)request;
    char *text = NULL;
    size_t length = 0;
    FILE *body = open_memstream(&text, &length);
    if (!body)
        return MHD_NO;
    unsigned status = write_body(exposition, method, url, body);
    struct MHD_Response *response =
        fclose(body) == 0 ? MHD_create_response_from_buffer(length, text, MHD_RESPMEM_MUST_COPY)
                          : NULL;
    free(text);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                            "text/plain; version=0.0.4; charset=utf-8");
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

int server_run(const struct exposition *exposition, const char *listen, struct error *err)
{
    int fd = open_listener(listen, err);
    if (fd < 0)
        return -1;
    struct MHD_Daemon *daemon = MHD_start_daemon(
        MHD_USE_EPOLL, 0, NULL, NULL, answer, (void *)exposition, MHD_OPTION_LISTEN_SOCKET, fd,
        MHD_OPTION_CONNECTION_LIMIT, CONNECTION_LIMIT, MHD_OPTION_CONNECTION_TIMEOUT,
        CONNECTION_TIMEOUT_S, MHD_OPTION_END);
    if (!daemon)
        return error_set(err, errno, "cannot start the HTTP server");
    signal(SIGPIPE, SIG_IGN);
    interrupt_catch_signals();
    announce(fd);
    int rc = 0;
    while (rc == 0 && !interrupt_has_come())
        if (MHD_run_wait(daemon, 500) != MHD_YES && !interrupt_has_come())
            rc = error_set(err, errno, "the HTTP server failed");
    MHD_stop_daemon(daemon);
    return rc;
}
