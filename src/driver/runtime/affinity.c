#include "driver/runtime/affinity.h"

#include <stdio.h>

struct cpu_list {
    int32_t count;
    char text[256]; /* "0-3,8" */
};

static struct cpu_list list_cpus(const struct os_cpus *cpus)
{
    struct cpu_list list = {0};
    for (int32_t cpu = 0; cpu < OS_CPU_CAPACITY; cpu++) {
        if (!os_cpus_has(cpus, cpu))
            continue;
        bool continues = os_cpus_has(cpus, cpu - 1);
        size_t length = strlen(list.text);
        if (!continues || !os_cpus_has(cpus, cpu + 1))
            snprintf(list.text + length, sizeof list.text - length, "%s%d",
                     continues ? "-" : (length ? "," : ""), cpu);
        list.count++;
    }
    return list;
}

static int choose_cpu(const struct config *config, const int64_t *setting, int32_t *chosen,
                      struct error *err)
{
    *chosen = -1;
    if (*setting < 0)
        return 0;
    struct os_cpus cpus;
    os_cpus_of_cgroup(&cpus);
    int64_t index = 0;
    for (int32_t cpu = 0; cpu < OS_CPU_CAPACITY; cpu++) {
        if (os_cpus_has(&cpus, cpu) && *setting == (config->cpuset_affinity ? index++ : cpu)) {
            *chosen = cpu;
            return 0;
        }
    }
    struct cpu_list list = list_cpus(&cpus);
    if (config->cpuset_affinity)
        return config_refuse(config, setting, err,
                             "the cpuset has only the CPUs %s; use an index from 0 to %d, or -1",
                             list.text, list.count - 1);
    return config_refuse(config, setting, err,
                         "there is no such CPU for this process; use one of %s, or -1 for any",
                         list.text);
}

int affinity_choose(struct affinity *affinity, const struct config *config, struct error *err)
{
    int32_t worker_cpu;
    if (choose_cpu(config, &config->conductor_cpu, &affinity->cpus[ROLE_CONDUCTOR], err) < 0 ||
        choose_cpu(config, &config->sender_cpu, &affinity->cpus[ROLE_SENDER], err) < 0 ||
        choose_cpu(config, &config->receiver_cpu, &affinity->cpus[ROLE_RECEIVER], err) < 0 ||
        choose_cpu(config, &config->worker_cpu, &worker_cpu, err) < 0)
        return -1;
    /* Workers are started by the conductor, whose CPU they must not inherit. */
    affinity->worker_cpus = (struct os_cpus){0};
    if (worker_cpu < 0)
        os_cpus_allowed(&affinity->worker_cpus);
    else
        os_cpus_add(&affinity->worker_cpus, worker_cpu);
    return 0;
}
