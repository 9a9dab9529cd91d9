/* skua stat: the raw counters. */
#include "commands.h"
#include "output.h"
#include "report.h"

#include <limits.h>
#include <string.h>

static bool is_wanted(const struct invocation *call, const char *label)
{
    for (int i = 0; i < call->argc; i++)
        if (strcasestr(label, call->argv[i]))
            return true;
    return call->argc == 0;
}

static json_t *counter_json(const struct counter_info *info)
{
    return json_pack("{si si sI ss sI sI sI}", "id", info->id, "type_id", info->type_id, "value",
                     (json_int_t)info->value, "label", info->label, "registration_id",
                     (json_int_t)info->registration_id, "owner_id", (json_int_t)info->owner_id,
                     "reference_id", (json_int_t)info->reference_id);
}

static enum status run(struct invocation *call)
{
    cli_parse(call, NULL);
    struct error err;
    struct driver_files files;
    if (driver_files_open(&files, call->dir, &err) < 0)
        return cli_fail(call, STATUS_NO_DRIVER, &err);

    json_t *items = json_array();
    struct counter_info info;
    for (int32_t id = 0; counters_next(&files.cnc.counters, id, &info); id = info.id + 1) {
        text_sanitize(info.label, sizeof info.label, info.label, strlen(info.label));
        if (!is_wanted(call, info.label))
            continue;
        if (call->json)
            json_array_append_new(items, counter_json(&info));
        else
            printf("%5d %20s  %s\n", info.id, output_grouped(info.value).text, info.label);
    }
    struct driver_status status = driver_files_status(&files, DEFAULT_DRIVER_TIMEOUT_MS);
    driver_files_close(&files);
    return report_finish(call, &status, "counters", items);
}

const struct cli_command stat_command = {
    .name = "stat",
    .summary = "Print the counters",
    .operands = "[TEXT]...",
    .max_operands = INT_MAX,
    .description = "Prints the id, value and label of each counter, or of those whose label holds\n"
                   "any TEXT, in either case.",
    .example = "skua stat nak retransmit",
    .takes_dir = true,
    .takes_json = true,
    .run = run,
};
