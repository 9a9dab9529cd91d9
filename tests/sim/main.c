/* sim: runs seeds of the simulator, or replays one with its trace. See docs/simulator.md. */
#include "search/search.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_FAILURES 30
#define SEED_TIME_LIMIT_S 120

static const char *program;
static char last_words[512];

/* A failed assertion, a wild pointer or an endless loop in the product. */
static void on_fatal_signal(int number)
{
    /* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): the trace matters more than safety. */
    fflush(stdout);
    ssize_t ignored = write(STDOUT_FILENO, last_words, strlen(last_words));
    (void)ignored;
    raise(number);
}

static void catch_fatal_signals(void)
{
    struct sigaction action = {.sa_handler = on_fatal_signal, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGABRT, &action, NULL);
    sigaction(SIGALRM, &action, NULL);
#ifndef __SANITIZE_ADDRESS__ /* Which has more to say about these. */
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGFPE, &action, NULL);
#endif
}

/* The sanitizers' hooks: have them end in SIGABRT. */
#define HOOK __attribute__((visibility("default")))

HOOK const char *__asan_default_options(void)
{
    return "abort_on_error=1";
}

HOOK const char *__ubsan_default_options(void)
{
    return "abort_on_error=1";
}

static bool run(uint64_t seed)
{
    snprintf(last_words, sizeof last_words, "seed %lu crashed or hung\n  replay: %s --seed %lu\n",
             seed, program, seed);
    alarm(SEED_TIME_LIMIT_S);
    bool passed = search_run(seed);
    alarm(0);
    if (!passed && machine.tracing) {
        EACH_NODE (node)
            audit_print(node);
    }
    if (!passed)
        printf("seed %lu failed %s\n  replay: %s --seed %lu\n", seed, machine.failure, program,
               seed);
    fflush(stdout);
    return passed;
}

static int search(uint64_t first, uint64_t count, uint64_t step)
{
    uint64_t done = 0;
    uint64_t failures = 0;
    uint64_t digest = 0;
    int64_t steps = 0;
    int64_t messages = 0;
    int64_t take_overs = 0;
    int64_t recoveries = 0;
    for (; done < count && failures < MAX_FAILURES; done++) {
        failures += !run(first + done * step);
        digest ^= machine.digest;
        steps += machine.switches;
        EACH_ACTOR (actor)
            messages += actor->delivered;
        EACH_NODE (node) {
            take_overs += node->take_overs;
            recoveries += node->recoveries;
        }
    }
    printf("%lu seeds from %lu, %lu failed: %ld steps, %ld messages checked, %ld take-overs, "
           "%ld recoveries, digest %016lx\n",
           done, first, failures, steps, messages, take_overs, recoveries, digest);
    machine_reset(0);
    return failures > 0;
}

static bool parse_number(const char *text, uint64_t *number)
{
    char *end;
    *number = strtoull(text, &end, 10);
    return text[0] >= '0' && text[0] <= '9' && *end == '\0';
}

int main(int argc, char **argv)
{
    uint64_t first = 1;
    uint64_t count = 1000;
    uint64_t step = 1;
    program = argv[0];
    for (int i = 1; i < argc; i += 2) {
        bool replays = strcmp(argv[i], "--seed") == 0;
        uint64_t *value = replays || strcmp(argv[i], "--first") == 0 ? &first
                          : strcmp(argv[i], "--count") == 0          ? &count
                          : strcmp(argv[i], "--step") == 0           ? &step
                                                                     : NULL;
        if (!value || i + 1 == argc || !parse_number(argv[i + 1], value)) {
            fprintf(stderr, "usage: %s [--first SEED] [--count N] [--step N] | --seed SEED\n",
                    program);
            return 2;
        }
        machine.tracing |= replays;
    }
    /* Keep freed memory for the next seed; fresh pages would be most of the cost. */
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
    catch_fatal_signals();
    return search(first, machine.tracing ? 1 : count, step);
}
