#include "machine.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int64_t machine_sysctl(const char *name)
{
    char text[128];
    snprintf(text, sizeof text, "/proc/sys/%s", name);
    for (char *dot = text; (dot = strchr(dot, '.'));)
        *dot = '/';
    FILE *file = fopen(text, "re");
    if (!file)
        return -1;
    int64_t value = fgets(text, sizeof text, file) ? strtoll(text, NULL, 10) : -1;
    fclose(file);
    return value;
}

void machine_cpu_model(char *model, size_t capacity)
{
    snprintf(model, capacity, "unknown CPU");
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file)
        return;
    for (char line[256]; fgets(line, sizeof line, file);) {
        const char *colon = strstr(line, ": ");
        if (colon && text_starts_with(line, "model name")) {
            text_sanitize(model, capacity, colon + 2, strcspn(colon + 2, "\n"));
            break;
        }
    }
    fclose(file);
}

double machine_cpu_quota(void)
{
    char line[64] = "", *end;
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
    if (!file)
        return 0;
    double quota = strtod(fgets(line, sizeof line, file) ? line : "", &end);
    double period = strtod(end, NULL);
    fclose(file);
    return period > 0 ? quota / period : 0;
}
