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

/* A line is "slot: address:port ... drops", with the port in hexadecimal. */
static int64_t drops_in(const char *path, uint16_t port)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    int64_t drops = 0;
    for (char line[512]; fgets(line, sizeof line, file);) {
        const char *slot_end = strchr(line, ':');
        const char *address_end = slot_end ? strchr(slot_end + 1, ':') : NULL;
        if (!address_end || strtol(address_end + 1, NULL, 16) != port)
            continue;
        size_t end = strlen(line);
        while (strchr(" \n", line[end - 1]))
            end--;
        const char *last = memrchr(line, ' ', end);
        drops += last ? strtoll(last, NULL, 10) : 0;
    }
    fclose(file);
    return drops;
}

int64_t machine_udp_drops(int64_t pid, uint16_t port)
{
    char v4[64] = "/proc/self/net/udp", v6[72];
    if (pid != 0)
        snprintf(v4, sizeof v4, "/proc/%jd/net/udp", (intmax_t)pid);
    snprintf(v6, sizeof v6, "%s6", v4);
    return drops_in(v4, port) + drops_in(v6, port);
}
