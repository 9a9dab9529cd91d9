/* main.c: the daemon. Everything goes to stdout, except the reason why it cannot start. */
#include "notify.h"
#include "options.h"

#include "driver/host/host.h"
#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* Set only while the signals are let through. */
static struct host *_Atomic running_host;

static void print_line(void *context, const char *line)
{
    (void)context;
    os_write_line(OS_STDOUT, line);
}

static void print_failure(void *context, const char *line)
{
    (void)context;
    fprintf(stderr, "%s\n", line);
}

static void on_signal(int number)
{
    (void)number;
    int saved_errno = errno;
    host_stop(atomic_load(&running_host));
    errno = saved_errno;
}

/* A signal that comes during the start or the shutdown waits, so neither is left half done. */
static void mask_signals(int how)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(how, &signals, NULL);
}

static void prepare_process(void)
{
    /* With stdout closed, the first file opened would get its number, and the log lines with it. */
    int fd;
    while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO) {
    }
    os_close(fd);

    mask_signals(SIG_BLOCK);
    struct sigaction action = {.sa_handler = on_signal};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
    os_raise_descriptor_limit();
}

static int serve(struct config *config, const struct hooks *hooks, struct error *err)
{
    prepare_process();
    struct host *host = host_open(&(struct host_params){.config = config, .hooks = *hooks}, err);
    if (!host)
        return -1;
    int rc = host_start(host, true, err);
    if (rc == 0) {
        notify_ready();
        atomic_store(&running_host, host);
        mask_signals(SIG_UNBLOCK);
        host_run(host);
        mask_signals(SIG_BLOCK);
        notify_stopping();
        hooks_log(hooks, "Shutting down driver...");
    }
    host_close(host);
    return rc;
}

int main(int argc, char **argv)
{
    struct hooks hooks = {.log.call = print_line};
    struct config config;
    struct options options;
    struct error err;
    config_init(&config, hooks_warn, &hooks);

    int rc = options_parse(&options, &config, argc, argv, &err);
    if (rc == 0 && options.action == ACTION_HELP)
        options_print_help(print_line, NULL);
    else if (rc == 0 && options.action == ACTION_VERSION)
        print_line(NULL, "skuad " SKUA_VERSION);
    else if (rc == 0)
        rc = serve(&config, &hooks, &err);

    if (rc < 0)
        hooks_log(&(struct hooks){.log.call = print_failure}, "ERROR: %s", err.text);
    config_free(&config);
    return rc < 0 ? 1 : 0;
}
