#include "driver/runtime/hooks.h"

#include "base/bits.h"
#include "base/memory.h"
#include "base/text.h"
#include "os/process.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { TEXT_CAPACITY = ERROR_TEXT_CAPACITY + 64, INDENT = 2 };
enum { SPOOL_CAPACITY = 256 * KIB, SPOOL_ERROR = SPOOL_LINE + 1 };

static void post_line(void *spool, const char *text)
{
    spool_post(spool, SPOOL_LINE, text);
}

static void post_error(void *spool, const char *text)
{
    spool_post(spool, SPOOL_ERROR, text);
}

/* Takes `params.context`, which is from the heap. */
static int redirect(struct hooks *hooks, struct spool_params params, struct error *err)
{
    params.capacity = SPOOL_CAPACITY;
    params.on_end = free;
    hooks->spool = spool_open(&params, err);
    if (!hooks->spool) {
        free(params.context);
        return -1;
    }
    hooks->log = (struct hook){post_line, hooks->spool};
    if (hooks->error.call)
        hooks->error = (struct hook){post_error, hooks->spool};
    return 0;
}

static void announce_thread(void *hooks)
{
    hook_call(&((const struct hooks *)hooks)->thread_start, "worker");
}

static bool call_hook(void *context, int32_t kind, const char *text)
{
    const struct hooks *hooks = context;
    hook_call(kind == SPOOL_ERROR ? &hooks->error : &hooks->log, text);
    return true;
}

int hooks_spool(struct hooks *hooks, struct error *err)
{
    if (!hooks->log.call && !hooks->error.call)
        return 0;
    struct spool_params params = {.on_start = announce_thread,
                                  .write = call_hook,
                                  .context = memory_copy(hooks, sizeof *hooks)};
    return redirect(hooks, params, err);
}

static bool write_line(void *handle, int32_t kind, const char *text)
{
    (void)kind;
    return os_write_line(*(const int *)handle, text);
}

int hooks_spool_to(struct hooks *hooks, int handle, struct error *err)
{
    struct spool_params params = {.write = write_line,
                                  .context = memory_copy(&handle, sizeof handle)};
    return redirect(hooks, params, err);
}

void hooks_close(struct hooks *hooks, int64_t patience_ns)
{
    spool_close(hooks->spool, patience_ns);
    *hooks = (struct hooks){0};
}

void hooks_log(const struct hooks *hooks, const char *format, ...)
{
    char text[TEXT_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    char line[INDENT + TEXT_CAPACITY] = "  ";
    for (const char *rest = text; *rest; rest += strspn(rest, "\n")) {
        size_t length = strcspn(rest, "\n");
        text_sanitize(line + INDENT, TEXT_CAPACITY, rest, length);
        hook_call(&hooks->log, rest == text ? line + INDENT : line);
        rest += length;
    }
}

void hooks_print(void *hooks, const char *text)
{
    hooks_log(hooks, "%s", text);
}

void hooks_warn(void *hooks, const char *text)
{
    hooks_log(hooks, "warning: %s", text);
}
