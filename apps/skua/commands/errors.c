/* skua errors: the driver's distinct error log. */
#include "base/memory.h"
#include "commands.h"
#include "output.h"
#include "report.h"
#include "shm/error_log.h"

#include <string.h>

/* Line breaks stay, since a stock driver logs whole stack traces. */
static char *text_of(const struct error_log_entry *entry)
{
    char *text = memory_text(entry->text, (size_t)entry->text_length);
    for (int32_t i = 0; i < entry->text_length; i++)
        if (text[i] == '\0')
            text[i] = '?';
    return text;
}

static json_t *show(const struct invocation *call, const struct error_log_entry *entry)
{
    char *text = text_of(entry);
    struct short_text first = output_time(entry->first_ms), last = output_time(entry->last_ms);
    if (!call->json) {
        if (entry->count == 1)
            printf("Once, at %s:\n", first.text);
        else
            printf("%d times, from %s to %s:\n", entry->count, first.text, last.text);
        output_lines(stdout, "    ", text);
    }
    json_t *item = json_pack("{si ss ss so}", "count", entry->count, "first", first.text, "last",
                             last.text, "text", output_json_text(text));
    free(text);
    return item;
}

static enum status run(struct invocation *call)
{
    cli_parse(call, NULL);
    struct error err;
    struct driver_files files;
    if (driver_files_open(&files, call->dir, &err) < 0)
        return cli_fail(call, STATUS_NO_DRIVER, &err);

    json_t *items = json_array();
    const struct cnc *cnc = &files.cnc;
    struct error_log_entry entry;
    for (int32_t at = 0;
         error_log_next(cnc->error_log, cnc->lengths.error_log_length, &at, &entry);)
        json_array_append_new(items, show(call, &entry));
    if (!call->json && json_array_size(items) == 0)
        puts("No errors.");
    struct driver_status status = driver_files_status(&files, DEFAULT_DRIVER_TIMEOUT_MS);
    driver_files_close(&files);
    return report_finish(call, &status, "errors", items);
}

const struct cli_command errors_command = {
    .name = "errors",
    .summary = "Print the driver's error log",
    .description = "Prints each distinct error once, with how often and when it happened. It also\n"
                   "reads the log of a driver that has died.",
    .example = "skua errors --dir /dev/shm/aeron-trading",
    .takes_dir = true,
    .takes_json = true,
    .run = run,
};
