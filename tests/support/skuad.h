/* skuad.h: a driver process under test, and what it shows in its directory.
 *
 * Ownership: drivers and their clients last until the end of the test (support/system.h). */
#pragma once

#include <sys/types.h>

#include <skua/client.h>

#include "shm/cnc.h"
#include "shm/system_counters.h"

#define SKUAD_MAX_CLIENTS 16

struct skuad_options {
    const char *program;        /* Default: this build's skuad. */
    const char *dir;            /* Default: a new one. */
    const char *settings[12];   /* Each is name=value. */
    const char *arguments[4];   /* Passed as they are. */
    const char *environment[4]; /* Each is NAME=value. */
    bool own_lengths;           /* Otherwise terms are 64k and cnc.dat is small. */
    bool own_timers;            /* Otherwise they are short. */
    int descriptor_limit;       /* 0: inherited. */
};

struct skuad {
    pid_t pid;  /* 0 once it has ended. */
    int status; /* Then its exit status, or 128 plus the signal. */
    char dir[128];
    char output_path[64], error_path[64];
    struct cnc cnc;
    size_t cnc_length;
    int first_descriptor_count;
    struct skua_client *client; /* Connected by skuad_start. */
    struct skua_client *clients[SKUAD_MAX_CLIENTS];
    bool errors_expected; /* Otherwise any entry in the error log fails the test. */
};

/* A ready driver with short timers and these settings, each name=value. */
#define SKUAD(...) skuad_start(&(struct skuad_options){.settings = {__VA_ARGS__}})

/* A setting for one: drop a tenth of the DATA frames that arrive. */
#define TENTH_LOST                                  \
    "aeron.udp.channel.incoming.interceptors=loss", \
        "aeron.udp.channel.transport.bindings.loss.args=rate=0.1|seed=7|recv-msg-mask=0x2"

struct skuad *skuad_start(const struct skuad_options *options);

/* Does not wait for it to be ready. */
struct skuad *skuad_spawn(const struct skuad_options *options);

/* Starts one that has to give up, and returns what it wrote to stderr. */
const char *skuad_fail_to_start(const struct skuad_options *options);

/* Both close its clients first, and return its status. */
int skuad_await_exit(struct skuad *driver);
int skuad_stop(struct skuad *driver, int signal);

/* One more client. `options` may be NULL, and is freed. */
struct skua_client *skuad_connect(struct skuad *driver, struct skua_client_options *options);

/* A client that runs only inside the test's calls, so it dies by being left alone. */
struct skua_client *skuad_connect_mortal(struct skuad *driver);
void skuad_disconnect(struct skuad *driver, struct skua_client *client);

/* Closes the clients and waits until no counter, log or socket of a stream is left. */
void skuad_await_empty(struct skuad *driver);

/* Waits until it has received that many more: the measure of "nothing happens meanwhile". */
void skuad_await_status_messages(const struct skuad *driver, int count);

/* The end of a test, for all drivers: orderly, with every check, or else with a report. */
void skuads_finish(void);
void skuads_abandon(void);

/* ---- What it shows (skuad_view.c). A text lasts until the next call. ---- */

int64_t skuad_system(const struct skuad *driver, enum system_counter id);
int skuad_count(const struct skuad *driver, enum counter_type type);
int64_t skuad_sum(const struct skuad *driver, enum counter_type type);

/* The first counter of that type. The test fails if there is none. */
struct counter_info skuad_counter(const struct skuad *driver, enum counter_type type);

int skuad_stream_counter_count(const struct skuad *driver);
int skuad_log_count(const struct skuad *driver);
int skuad_descriptor_count(const struct skuad *driver);
int64_t skuad_bytes_lost(const struct skuad *driver); /* By the loss report. */

const char *skuad_output(const struct skuad *driver);
const char *skuad_errors(const struct skuad *driver); /* The error log's texts. */

/* Whether stdout, or the error log, has `part`. Asking for an error makes errors expected. */
bool skuad_said(const struct skuad *driver, const char *part);
bool skuad_logged(struct skuad *driver, const char *part);

/* Prints its output and counters, to explain a failure. */
void skuad_report(const struct skuad *driver);
