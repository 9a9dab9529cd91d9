/* Reads what a driver shows: its counters, error log, loss report, files and output. */
#include <dirent.h>
#include <stdio.h>
#include <unistd.h>

#include "shm/error_log.h"
#include "shm/loss_report.h"
#include "support/expect.h"
#include "support/sandbox.h"
#include "support/skuad.h"

/* Reads the counter after the one in `info`. Start with an id of COUNTER_NONE. */
static bool next_counter(const struct skuad *driver, struct counter_info *info)
{
    return counters_next(&driver->cnc.counters, info->id + 1, info);
}

int64_t skuad_system(const struct skuad *driver, enum system_counter id)
{
    return counter_get(counters_value(&driver->cnc.counters, (int32_t)id));
}

int skuad_count(const struct skuad *driver, enum counter_type type)
{
    struct counter_info info = {.id = COUNTER_NONE};
    int count = 0;
    while (next_counter(driver, &info))
        count += info.type_id == (int32_t)type;
    return count;
}

int64_t skuad_sum(const struct skuad *driver, enum counter_type type)
{
    struct counter_info info = {.id = COUNTER_NONE};
    int64_t sum = 0;
    while (next_counter(driver, &info))
        sum += info.type_id == (int32_t)type ? info.value : 0;
    return sum;
}

struct counter_info skuad_counter(const struct skuad *driver, enum counter_type type)
{
    struct counter_info info = {.id = COUNTER_NONE};
    while (next_counter(driver, &info)) {
        if (info.type_id == (int32_t)type)
            return info;
    }
    FAIL("there is no counter of type %d", type);
}

static bool lasts_as_long_as_the_driver(const struct counter_info *info)
{
    bool is_static = info->type_id >= 1000 && info->owner_id == COUNTER_NO_OWNER;
    return is_static || info->type_id == COUNTER_TYPE_SYSTEM ||
           info->type_id == COUNTER_TYPE_RESOLVER_NEIGHBORS ||
           info->type_id == COUNTER_TYPE_RESOLVER_CACHE_ENTRIES ||
           info->type_id == COUNTER_TYPE_BOOTSTRAP_NEIGHBOR ||
           info->type_id == COUNTER_TYPE_DROPPED_LINES || info->type_id == COUNTER_TYPE_SEALING ||
           info->type_id == COUNTER_TYPE_NAME_TABLE_ENTRY;
}

int skuad_stream_counter_count(const struct skuad *driver)
{
    struct counter_info info = {.id = COUNTER_NONE};
    int count = 0;
    while (next_counter(driver, &info))
        count += !lasts_as_long_as_the_driver(&info);
    return count;
}

int skuad_log_count(const struct skuad *driver)
{
    return directory_count(format("%s/publications", driver->dir)) +
           directory_count(format("%s/images", driver->dir));
}

/* Wakers are left out: they belong to a bounded pool, which grows on demand and stays. */
int skuad_descriptor_count(const struct skuad *driver)
{
    DIR *descriptors = opendir(format("/proc/%d/fd", driver->pid));
    int count = 0;

    if (!descriptors)
        FAIL("the driver is gone");
    for (const struct dirent *entry; (entry = readdir(descriptors));) {
        char target[256] = {0};
        if (readlinkat(dirfd(descriptors), entry->d_name, target, sizeof target - 1) > 0)
            count += !strstr(target, "[eventfd]");
    }
    closedir(descriptors);
    return count;
}

int64_t skuad_bytes_lost(const struct skuad *driver)
{
    static int64_t report[8 * KIB];
    struct loss_report_entry entry;
    int64_t bytes = 0;

    FILE *file = fopen(format("%s/" LOSS_REPORT_FILE_NAME, driver->dir), "re");
    if (!file)
        FAIL("there is no loss report");
    int32_t length = (int32_t)fread(report, 1, sizeof report, file);
    fclose(file);
    for (int32_t offset = 0; loss_report_next(report, length, &offset, &entry);)
        bytes += entry.bytes_lost;
    return bytes;
}

const char *skuad_output(const struct skuad *driver)
{
    return file_read(driver->output_path);
}

const char *skuad_errors(const struct skuad *driver)
{
    static char texts[128 * KIB];
    struct error_log_entry entry;
    int32_t offset = 0;

    texts[0] = '\0';
    while (driver->cnc_length > 0 &&
           error_log_next(driver->cnc.error_log, driver->cnc.lengths.error_log_length, &offset,
                          &entry)) {
        size_t length = strlen(texts);
        snprintf(texts + length, sizeof texts - length, "%.*s\n", entry.text_length, entry.text);
    }
    return texts;
}

bool skuad_said(const struct skuad *driver, const char *part)
{
    return strstr(skuad_output(driver), part) != NULL;
}

bool skuad_logged(struct skuad *driver, const char *part)
{
    driver->errors_expected = true;
    return strstr(skuad_errors(driver), part) != NULL;
}

void skuad_report(const struct skuad *driver)
{
    struct counter_info info = {.id = COUNTER_NONE};
    int shown = 0;

    fflush(stdout);
    fprintf(stderr, "---- the driver in %s %s\n", driver->dir,
            driver->pid > 0 ? "is running" : format("ended with status %d", driver->status));
    fprintf(stderr, "%.4000s", skuad_output(driver));
    fputs(file_read(driver->error_path), stderr);
    while (next_counter(driver, &info)) {
        if ((info.type_id != COUNTER_TYPE_SYSTEM || info.value != 0) && shown++ < 80)
            fprintf(stderr, "%14jd %.150s\n", (intmax_t)info.value, info.label);
    }
}
