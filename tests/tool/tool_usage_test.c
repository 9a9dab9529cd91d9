/* What all commands have in common: help, mistakes, exit statuses, and finding the directory. */
#include "run.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const readers[] = {"why",  "streams", "stat",   "errors",
                                      "loss", "health",  "metrics"};

/* Calls `visit` for each command that `skua --help` lists. */
static void each_command(void (*visit)(const char *name))
{
    char *help = strdup(run_output(RUN(SKUA_PROGRAM, "--help")));
    int count = 0;
    for (const char *at = help; (at = strstr(at, "\n  ")); at++, count++) {
        char name[32];
        assert_int_equal(sscanf(at, "%31s", name), 1);
        visit(name);
    }
    free(help);
    assert_true(count >= 15);
}

static void check_help(const char *name)
{
    struct run *run = RUN(SKUA_PROGRAM, name, "--help");
    assert_status(run, 0);
    assert_contains(run_output(run), format("Usage: skua %s ", name));
    assert_contains(strstr(run_output(run), "\nExample:\n"), format("skua %s", name));
    assert_contains(run_output(RUN(SKUA_PROGRAM, "help", name)), format("Usage: skua %s ", name));
}

static void every_command_has_help_with_an_example(void)
{
    each_command(check_help);
    assert_contains(run_output(RUN(SKUA_PROGRAM, "--version")), SKUA_VERSION);
}

static void check_manuals(const char *name)
{
    char *help = strdup(run_output(RUN(SKUA_PROGRAM, name, "--help")));
    char *manual =
        strdup(run_output(RUN("sed", "s/\\\\-/-/g", (SKUA_SOURCE_DIR "/packaging/skua.1"))));
    assert_contains(manual, format("\"skua %s", name));
    assert_contains(file_read(SKUA_SOURCE_DIR "/docs/tool.md"), format("`skua %s", name));
    for (const char *at = help; (at = strstr(at, "\n  --")); at++) {
        char option[32];
        assert_int_equal(sscanf(at, "%31s", option), 1);
        assert_contains(manual, option);
        assert_contains(file_read(SKUA_SOURCE_DIR "/docs/tool.md"), option);
    }
    free(manual);
    free(help);
}

static void the_manuals_name_every_command_and_option(void)
{
    each_command(check_manuals);
}

static const char *complete(const char *words)
{
    return run_output(
        RUN("bash", "-c",
            format(". " SKUA_SOURCE_DIR "/packaging/skua.bash; "
                   "COMP_WORDS=(" SKUA_BINARY_DIR "/skua %s); "
                   "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _skua; echo ${COMPREPLY[*]}",
                   words)));
}

static void bash_completes_commands_options_and_rows(void)
{
    assert_string_equal(complete("str"), "streams\n");
    assert_string_equal(complete("sub --un"), "--until-end\n");
    assert_string_equal(complete("top --sort b"), "backlog\n");
    assert_string_equal(complete("bench ipc"), "ipc-32 ipc-32-batch\n");
}

static void mistakes_are_named_and_exit_with_2(void)
{
    static const struct {
        const char *words[5], *said;
    } cases[] = {
        {{NULL}, "Usage: skua COMMAND"},
        {{"strems"}, "no command 'strems'"},
        {{"--dir", "/dev/shm/a", "why"}, "options come after the command"},
        {{"health", "--dir="}, "--dir is empty"},
        {{"metrics", "--listen", "70000"}, "--listen takes PORT or HOST:PORT"},
        {{"streams", "--jso"}, "no option '--jso'"},
        {{"streams", "--json=yes"}, "--json takes no value"},
        {{"streams", "--dir"}, "--dir needs a value"},
        {{"streams", "extra"}, "did not expect 'extra'"},
        {{"streams", "--interval", "1h"}, "duration such as"},
        {{"streams", "--interval", "nan"}, "duration such as"},
        {{"health", "--timeout=0"}, "positive duration"},
        {{"pub", IPC}, "expected CHANNEL STREAM_ID"},
        {{"sub", IPC, "4294967296"}, "STREAM_ID must be a whole number"},
        {{"sub", IPC, "1", "--count=0"}, "--count must be a whole number from 1"},
        {{"top", "--sort", "colour"}, "--sort takes"},
        {{"bench", "udp-1"}, "no row 'udp-1'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *const *words = cases[i].words;
        struct run *run = RUN(SKUA_PROGRAM, words[0], words[1], words[2], words[3]);
        assert_status(run, 2);
        assert_contains(run_errors(run), cases[i].said);
        assert_string_equal(run_output(run), "");
    }
}

static void without_a_driver_the_status_is_3(void)
{
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        struct run *run = RUN(SKUA_PROGRAM, readers[i], "--dir", "/dev/shm/nowhere");
        assert_status(run, 3);
        assert_contains(run_errors(run), "no driver has run in /dev/shm/nowhere");
    }
    assert_status(RUN(SKUA_PROGRAM, "stop", "--dir", "/dev/shm/nowhere"), 3);
    assert_status(RUN(SKUA_PROGRAM, "sub", IPC, "1", "--dir", "/dev/shm/nowhere"), 3);
}

static void a_damaged_file_is_refused(void)
{
    assert_return_code(mkdir("/dev/shm/damaged", 0755), 0);
    assert_true(file_write("/dev/shm/damaged/cnc.dat", format("%4096s", "not a driver's file")));
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        struct run *run = RUN(SKUA_PROGRAM, readers[i], "--dir", "/dev/shm/damaged");
        assert_status(run, 3);
        assert_contains(run_errors(run), "/dev/shm/damaged");
    }
}

static void the_directory_is_found_as_clients_find_it(void)
{
    struct skuad *driver = skuad_start(&(struct skuad_options){.dir = "/dev/shm/aeron-gull"});
    assert_status(RUN("env", "-u", "AERON_DIR", "USER=gull", SKUA_PROGRAM, "health"), 0);
    assert_status(RUN("env", "-u", "AERON_DIR", "USER=tern", SKUA_PROGRAM, "health"), 3);
    assert_status(RUN("env", format("AERON_DIR=%s", driver->dir), SKUA_PROGRAM, "health"), 0);
}

/* The service's directory is not the default one, so everybody meets this once. */
static void a_driver_that_runs_elsewhere_is_pointed_out(void)
{
    skuad_stop(skuad_start(&(struct skuad_options){.dir = "/dev/shm/aeron-old"}), SIGKILL);
    skuad_start(&(struct skuad_options){.dir = "/dev/shm/aeron"});
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        struct run *run = RUN("env", "-u", "AERON_DIR", "USER=tern", SKUA_PROGRAM, readers[i]);
        assert_status(run, 3);
        assert_contains(run_errors(run), "A driver is running in /dev/shm/aeron.\n");
        assert_null(strstr(run_errors(run), "aeron-old"));
    }
}

static void looking_needs_no_write_access(void)
{
    struct skuad *driver = SKUAD(NULL);
    pair_start(driver, driver, IPC, 1);
    assert_return_code(mkdir("/dev/shm/view", 0755), 0);
    assert_status(RUN("mount", "-n", "--bind", "-o", "ro", driver->dir, "/dev/shm/view"), 0);
    assert_int_not_equal(access("/dev/shm/view/cnc.dat", W_OK), 0);

    for (size_t i = 0; i < COUNT_OF(readers); i++)
        assert_status(RUN(SKUA_PROGRAM, readers[i], "--dir", "/dev/shm/view"), 0);
    assert_status(RUN("umount", "-n", "/dev/shm/view"), 0);
}

static void output_that_cannot_be_written_is_a_failure(void)
{
    struct run *run = RUN("sh", "-c", format("%s bench --list >/dev/full", SKUA_PROGRAM));
    assert_status(run, 1);
    assert_contains(run_errors(run), "cannot write the output");
}

SYSTEM_MAIN(TEST(every_command_has_help_with_an_example),
            TEST(the_manuals_name_every_command_and_option),
            TEST(bash_completes_commands_options_and_rows),
            TEST(mistakes_are_named_and_exit_with_2), TEST(without_a_driver_the_status_is_3),
            TEST(a_damaged_file_is_refused), TEST(the_directory_is_found_as_clients_find_it),
            TEST(a_driver_that_runs_elsewhere_is_pointed_out), TEST(looking_needs_no_write_access),
            TEST(output_that_cannot_be_written_is_a_failure))
