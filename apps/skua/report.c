#include "report.h"

#include "base/memory.h"
#include "model/describe.h"
#include "output.h"

enum status report_finish(const struct invocation *call, const struct driver_status *status,
                          const char *key, json_t *items)
{
    if (call->json) {
        output_json(json_pack("{so so}", "driver", describe_driver_json(status), key, items));
        return STATUS_OK;
    }
    json_decref(items);
    struct error err;
    if (driver_status_check(status, call->dir, &err) == 0)
        return STATUS_OK;
    error_append(&err, "; this is what it left");
    return cli_fail(call, STATUS_OK, &err);
}

char *report_text(const char *text, int32_t length)
{
    char *copy = memory_new((size_t)length + 1);
    text_sanitize(copy, (size_t)length + 1, text, (size_t)length);
    return copy;
}
