#include "shm/client_label.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

static const char *find_last(const char *text, const char *part)
{
    const char *last = NULL;
    for (const char *at = text; (at = strstr(at, part)); at++)
        last = at;
    return last;
}

struct client_label client_label_parse(const char *label)
{
    struct client_label parsed = {.pid = -1};
    const char *name = strstr(label, " name=");
    if (!name)
        return parsed;
    name += strlen(" name=");
    const char *end = find_last(name, " version=");
    text_sanitize(parsed.name, sizeof parsed.name, name, end ? (size_t)(end - name) : strlen(name));
    if (!end)
        return parsed;
    const char *version = end + strlen(" version="), *pid = strstr(end, " pid=");
    text_sanitize(parsed.version, sizeof parsed.version, version, strcspn(version, " "));
    if (pid)
        parsed.pid = strtoll(pid + strlen(" pid="), NULL, 10);
    return parsed;
}
