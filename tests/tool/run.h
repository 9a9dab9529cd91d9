/* run.h: runs the tool, or any program, and reads what it printed.
 *
 * Ownership: a run and its JSON last for the next 20 runs; a text until the next is read. */
#pragma once

#include <jansson.h>

#include "support/system.h"

#define SKUA_PROGRAM (SKUA_BINARY_DIR "/skua")

/* A client name that would colour a terminal, and break out of JSON or a metric's label. */
#define AWKWARD_NAME "a\x1b[31m\"\\\n\xff"
#define AWKWARD_NAME_CLEANED "a?[31m\"\\??"

struct run {
    pid_t pid;  /* 0 once it has ended. */
    int status; /* Then its exit status, or 128 plus the signal. */
    char output_path[48], error_path[48];
    json_t *json;
};

/* `input` may be NULL. The program is found on PATH, and dies with the test. */
struct run *run_start(const char *input, const char *const *arguments);
struct run *run_await(struct run *run);
struct run *run_stop(struct run *run, int signal);
bool run_has_ended(struct run *run);

#define RUN(...) run_await(run_start(NULL, (const char *[]){__VA_ARGS__, NULL}))

/* The tool with these arguments, in the driver's directory: in the background, or to its end. */
#define TOOL_START(driver, input, ...) \
    run_start(input, (const char *[]){SKUA_PROGRAM, __VA_ARGS__, "--dir", (driver)->dir, NULL})
#define TOOL(driver, ...) run_await(TOOL_START(driver, NULL, __VA_ARGS__))

const char *run_output(const struct run *run);
const char *run_errors(const struct run *run);

#define assert_status(run, expected) expect_status(run, expected, __FILE__, __LINE__)
void expect_status(const struct run *run, int expected, const char *file, int line);

/* The value at a path such as "streams.0.state" in the output, or NULL. The test fails unless the
 * output is JSON. */
json_t *run_json(struct run *run, const char *path);
const char *run_text(struct run *run, const char *path); /* "" unless it is a string. */
double run_number(struct run *run, const char *path);    /* -1 unless it is a number. */

/* The first item of the array at `path` whose `key` is the string `value`. The test fails if there
 * is none. */
json_t *run_item(struct run *run, const char *path, const char *key, const char *value);

struct skua_client *connect_as(struct skuad *driver, const char *name);

/* An IPC stream whose subscriber, of that name, has stopped reading, so its publisher is stuck. */
struct pair stall_stream(struct skuad *driver, const char *name, int32_t stream_id);
