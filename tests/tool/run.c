#include "run.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void redirect(int fd, const char *path, int flags)
{
    dup2(open(path, flags | O_CLOEXEC), fd);
}

/* A run that is still going keeps its place. */
static struct run *next_run(void)
{
    static struct run runs[32];
    static size_t number;
    struct run *run;
    do
        run = &runs[++number % COUNT_OF(runs)];
    while (run->pid != 0);
    json_decref(run->json);
    *run = (struct run){0};
    snprintf(run->output_path, sizeof run->output_path, "/dev/shm/run-%zu.out", number);
    snprintf(run->error_path, sizeof run->error_path, "/dev/shm/run-%zu.err", number);
    assert_true(file_write(run->output_path, "") && file_write(run->error_path, ""));
    return run;
}

struct run *run_start(const char *input, const char *const *arguments)
{
    struct run *run = next_run();
    char input_path[64];
    snprintf(input_path, sizeof input_path, "%s.in", run->output_path);
    assert_true(file_write(input_path, input ? input : ""));
    run->pid = fork();
    if (run->pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        redirect(STDIN_FILENO, input_path, O_RDONLY);
        redirect(STDOUT_FILENO, run->output_path, O_WRONLY);
        redirect(STDERR_FILENO, run->error_path, O_WRONLY);
        execvp(arguments[0], (char *const *)arguments);
        _exit(127);
    }
    assert_true(run->pid > 0);
    return run;
}

bool run_has_ended(struct run *run)
{
    int status = 0;
    if (run->pid > 0 && waitpid(run->pid, &status, WNOHANG) == run->pid) {
        run->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        run->pid = 0;
    }
    return run->pid == 0;
}

struct run *run_await(struct run *run)
{
    /* Longer than AWAIT allows, since a benchmark's run has many steps. */
    for (int64_t deadline_ns = monotonic_ns() + 8 * AWAIT_NS; !run_has_ended(run);)
        await_pause(deadline_ns, "the program has ended", __FILE__, __LINE__);
    if (run->status == 127)
        FAIL("a program is not installed");
    return run;
}

struct run *run_stop(struct run *run, int signal)
{
    if (run->pid > 0)
        kill(run->pid, signal);
    return run_await(run);
}

const char *run_output(const struct run *run)
{
    return file_read(run->output_path);
}

const char *run_errors(const struct run *run)
{
    return file_read(run->error_path);
}

void expect_status(const struct run *run, int expected, const char *file, int line)
{
    if (run->status == expected)
        return;
    printf("stdout: %s\n", run_output(run));
    printf("stderr: %s\n", run_errors(run));
    FAIL("%s:%d: the exit status is %d, not %d", file, line, run->status, expected);
}

json_t *run_json(struct run *run, const char *path)
{
    json_error_t error;
    if (!run->json && !(run->json = json_load_file(run->output_path, 0, &error)))
        FAIL("the output is not JSON (%s): %s", error.text, run_output(run));
    json_t *value = run->json;
    for (size_t length; value && *path; path += length + (path[length] == '.')) {
        length = strcspn(path, ".");
        value = json_is_array(value) ? json_array_get(value, strtoul(path, NULL, 10))
                                     : json_object_getn(value, path, length);
    }
    return value;
}

const char *run_text(struct run *run, const char *path)
{
    const char *text = json_string_value(run_json(run, path));
    return text ? text : "";
}

double run_number(struct run *run, const char *path)
{
    const json_t *value = run_json(run, path);
    return json_is_number(value) ? json_number_value(value) : -1;
}

json_t *run_item(struct run *run, const char *path, const char *key, const char *value)
{
    const json_t *items = run_json(run, path);
    for (size_t i = 0; i < json_array_size(items); i++) {
        const char *text = json_string_value(json_object_get(json_array_get(items, i), key));
        if (text && strcmp(text, value) == 0)
            return json_array_get(items, i);
    }
    FAIL("no item has %s=%s: %s", key, value, run_output(run));
}

struct skua_client *connect_as(struct skuad *driver, const char *name)
{
    struct skua_client_options *options = skua_client_options_new();
    assert_ok(skua_client_options_set_name(options, name));
    return skuad_connect(driver, options);
}

struct pair stall_stream(struct skuad *driver, const char *name, int32_t stream_id)
{
    struct skua_client *client = connect_as(driver, name);
    struct reader *reader = reader_add(client, IPC, stream_id);
    struct writer *writer = publish(driver, IPC, stream_id);
    AWAIT(reader_sees(reader, writer) && writer_offer(writer, MANY) > 0);
    AWAIT(writer_offer(writer, MANY) == 0);
    AWAIT(*run_output(TOOL(driver, "stat", format("id=%jd name=", skua_client_id(client)))));
    return (struct pair){writer, reader};
}
