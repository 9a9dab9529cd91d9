/* sim_why: measures how often `skua why` is right. See docs/simulator.md. */
#include "incidents/incident.h"

#include <stdio.h>
#include <stdlib.h>

#define LEAST_RIGHT_PERCENT 95
#define LEAST_SILENT_PERCENT 99

enum { MOST_FAULTS = 32, MISTAKES_SHOWN = 3 };

struct score {
    int seeds, right;
    char mistakes[MISTAKES_SHOWN * 128];
};

/* Odd seeds have a fault, each in its turn. Even ones are healthy, and give NULL. */
static const struct fault *fault_of(uint64_t seed)
{
    return seed % 2 == 1 ? &incident_faults[seed / 2 % incident_fault_count] : NULL;
}

static bool run(uint64_t seed, struct score *score)
{
    struct verdict verdict;
    if (!incident_run(seed, fault_of(seed), &verdict)) {
        printf("seed %lu failed %s\n", seed, machine.failure);
        return false;
    }
    size_t used = strlen(score->mistakes);
    if (!verdict.is_right && score->seeds - score->right < MISTAKES_SHOWN)
        snprintf(score->mistakes + used, sizeof score->mistakes - used, "  %lu: %s", seed,
                 verdict.said);
    score->seeds++;
    score->right += verdict.is_right;
    return true;
}

static void print_score(const char *name, const struct score *score)
{
    if (score->seeds > 0)
        printf("%-34s %5d of %5d%s\n", name, score->right, score->seeds, score->mistakes);
}

int main(int argc, char **argv)
{
    uint64_t number = argc == 3 ? strtoull(argv[2], NULL, 10) : 2000;
    machine.tracing = argc == 3 && strcmp(argv[1], "--seed") == 0;
    if (argc != 1 && (argc != 3 || (!machine.tracing && strcmp(argv[1], "--count") != 0))) {
        fprintf(stderr, "usage: %s [--count N | --seed SEED]\n", argv[0]);
        return 2;
    }
    static struct score scores[MOST_FAULTS], healthy, faulty;
    bool passed = true;
    for (uint64_t seed = machine.tracing ? number : 1; seed <= number; seed++)
        passed &= run(seed, fault_of(seed) ? &scores[fault_of(seed) - incident_faults] : &healthy);
    machine_reset(0);

    for (size_t i = 0; i < incident_fault_count; i++) {
        print_score(incident_faults[i].name, &scores[i]);
        faulty.seeds += scores[i].seeds;
        faulty.right += scores[i].right;
    }
    print_score("The right cause is named", &faulty);
    print_score("Nothing is said of healthy hosts", &healthy);
    passed &= 100 * faulty.right >= LEAST_RIGHT_PERCENT * faulty.seeds &&
              100 * healthy.right >= LEAST_SILENT_PERCENT * healthy.seeds;
    return !passed;
}
