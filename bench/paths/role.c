#include "paths/role.h"

#include <skua/client.h>

#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

static volatile sig_atomic_t starts_measuring, is_ending;

static void on_signal(int number)
{
    if (number == SIGUSR1)
        starts_measuring = 1;
    else
        is_ending = 1;
}

void role_begin(int argument_count, int wanted_count, const char *usage)
{
    if (argument_count != wanted_count) {
        fprintf(stderr, "usage: %s\n", usage);
        exit(2);
    }
    /* Without SA_RESTART, so that a signal ends whatever call is waiting. */
    struct sigaction action = {.sa_handler = on_signal};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    prctl(PR_SET_TIMERSLACK, 1);
}

void role_say_ready(void)
{
    puts("ready");
    fflush(stdout);
}

bool role_starts_measuring(void)
{
    if (!starts_measuring)
        return false;
    starts_measuring = 0;
    return true;
}

bool role_is_ending(void)
{
    return is_ending;
}

int role_check_system(int rc, const char *action)
{
    if (rc < 0) {
        perror(action);
        exit(EXIT_FAILURE);
    }
    return rc;
}

void role_check_skua(int64_t rc)
{
    if (rc < 0) {
        fprintf(stderr, "%s\n", skua_last_error());
        exit(EXIT_FAILURE);
    }
}

struct sockaddr_in role_tcp_address(const char *host, const char *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtol(port, NULL, 10))};
    inet_pton(AF_INET, host, &address.sin_addr);
    return address;
}

int role_lane_count(const char *text)
{
    return (int)clamp_i64(strtol(text, NULL, 10), 1, ROLE_LANE_CAPACITY);
}
