#include "line_times.h"

#include "base/text.h"
#include "os/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The variable is inherited, so it counts only if it names the device and inode of stdout. */
static bool goes_to_journald(void)
{
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat output;
    char own[48];
    if (!stream || fstat(STDOUT_FILENO, &output) != 0)
        return false;
    snprintf(own, sizeof own, "%ju:%ju", (uintmax_t)output.st_dev, (uintmax_t)output.st_ino);
    return strcmp(stream, own) == 0;
}

static void log_with_time(void *inner, const char *text)
{
    char line[ERROR_TEXT_CAPACITY + 256];
    snprintf(line, sizeof line, "%s %s", text_time(os_epoch_ms()).text, text);
    hook_call(inner, line);
}

void line_times_add(struct hooks *hooks, struct hook *inner)
{
    *inner = hooks->log;
    if (!goes_to_journald())
        hooks->log = (struct hook){log_with_time, inner};
}
