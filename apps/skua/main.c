/* skua: the operator's tool. Finds the command and hands over to it. */
#include "base/bits.h"
#include "commands.h"
#include "commit.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static const struct cli_command *const commands[] = {
    &why_command,       &streams_command, &top_command,   &clients_command, &events_command,
    &health_command,    &metrics_command, &stat_command,  &errors_command,  &loss_command,
    &tap_command,       &trace_command,   &evict_command, &pub_command,     &sub_command,
    &ping_command,      &pong_command,    &key_command,   &check_command,   &stop_command,
    &supervise_command, &bench_command,   &demo_command,
};

static void print_usage(FILE *out)
{
    fputs("Usage: skua COMMAND [OPTION]...\n\n"
          "Try, watch and measure Skua or any other Aeron-compatible media driver.\n\n"
          "Commands:\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\n'skua COMMAND --help' has the options and an example; 'skua --version' the version.\n"
          "Exit status: 0 success, 1 failure or bad news, 2 wrong usage, 3 no driver.\n",
          out);
}

static enum status dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return STATUS_USAGE;
    }
    if (argc == 3 && strcmp(argv[1], "help") == 0) {
        static char help[] = "--help";
        argv[1] = argv[2];
        argv[2] = help;
    }
    const char *name = argv[1];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_usage(stdout);
        return STATUS_OK;
    }
    if (strcmp(name, "--version") == 0) {
        puts("skua " SKUA_VERSION " (commit " SKUA_COMMIT ")");
        return STATUS_OK;
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        struct invocation call = {.command = commands[i], .argc = argc - 2, .argv = argv + 2};
        if (strcmp(name, commands[i]->name) == 0)
            return commands[i]->run(&call);
    }
    fprintf(stderr, "skua: there is no command '%s'%s\nSee 'skua --help'.\n", name,
            name[0] == '-' ? "; options come after the command" : "");
    return STATUS_USAGE;
}

int main(int argc, char **argv)
{
    enum status status = dispatch(argc, argv);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return (int)status;
    fprintf(stderr, "skua: cannot write the output: %s\n", strerror(errno));
    return STATUS_FAILED;
}
