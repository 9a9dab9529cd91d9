#include "driver/services/trace.h"

#include "base/memory.h"
#include "base/text.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/process.h"
#include "os/thread.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <strings.h>

enum { LINE_CAPACITY = 5120 };

#define TRACE_NAME(name, number) [number] = #name,
static const char *const event_names[64] = {TRACE_EVENTS(TRACE_NAME)};

/* Names that one stock driver or release has in place of those above. */
static const struct {
    const char *name;
    enum trace_event event;
} aliases[] = {{"SEND_NAK_MESSAGE", TRACE_NAK_SENT}, {"GENERIC_MESSAGE", TRACE_TEXT_DATA}};

struct trace_output {
    int handle;
    char *path; /* NULL for stdout. */
    int64_t max_length;
    atomic_flag is_busy; /* Guards the rest, and is taken only if the file rolls. */
    int64_t length;
    int next_suffix;
};

static uint64_t bit(int event)
{
    return UINT64_C(1) << event;
}

static bool parse_name(const char *name, uint64_t *mask)
{
    char *end = NULL;
    if (strncasecmp(name, "0x", 2) == 0) {
        *mask = strtoull(name, &end, 16);
        return *end == '\0';
    }
    *mask = 0;
    long number = strtol(name, &end, 10);
    bool is_all = strcasecmp(name, "all") == 0;
    bool is_admin = strcasecmp(name, "admin") == 0;
    for (int event = 0; event < (int)COUNT_OF(event_names); event++) {
        bool is_frame = event == TRACE_FRAME_IN || event == TRACE_FRAME_OUT;
        if (event_names[event] &&
            (is_all || (is_admin && !is_frame) || (!*end && number == event) ||
             strcasecmp(name, event_names[event]) == 0))
            *mask |= bit(event);
    }
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (strcasecmp(name, aliases[i].name) == 0)
            *mask |= bit((int)aliases[i].event);
    return *mask != 0 || strcasecmp(name, "none") == 0;
}

static uint64_t parse_list(const char *list, const struct trace_params *params)
{
    uint64_t all = 0;
    while (list && *(list += strspn(list, ", \t"))) {
        char name[80], warning[200];
        size_t length = strcspn(list, ", \t");
        text_sanitize(name, sizeof name, list, length);
        list += length;
        uint64_t mask = 0;
        if (parse_name(name, &mask)) {
            all |= mask;
        } else if (params->warn) {
            snprintf(warning, sizeof warning,
                     "aeron.event.log: there is no event %s; use all, admin or names like FRAME_IN",
                     name);
            params->warn(params->context, warning);
        }
    }
    return all;
}

int trace_open(struct trace *trace, const struct trace_params *params, struct error *err)
{
    *trace = (struct trace){0};
    uint64_t mask = parse_list(params->events, params);
    mask &= ~parse_list(params->disabled_events, params);
    if (!mask)
        return 0;

    struct trace_output output = {.handle = OS_STDOUT, .is_busy = ATOMIC_FLAG_INIT};
    if (params->path && params->path[0]) {
        struct os_file_info info;
        if (os_file_describe(params->path, true, &info, err) < 0 ||
            (output.handle = os_file_open_append(params->path, false, err)) < 0) {
            error_append(err, "\nCheck aeron.event.log.filename.");
            return -1;
        }
        output.path = memory_text(params->path, strlen(params->path));
        output.length = info.kind == OS_FILE_REGULAR ? info.length : 0;
        if (info.kind == OS_FILE_REGULAR || info.kind == OS_FILE_MISSING)
            output.max_length = params->max_file_length;
    }
    *trace = (struct trace){mask, memory_copy(&output, sizeof output)};
    return 0;
}

void trace_close(struct trace *trace)
{
    if (trace->output && trace->output->path) {
        os_close(trace->output->handle);
        free(trace->output->path);
    }
    free(trace->output);
    *trace = (struct trace){0};
}

/* Moves the file to the first free name of PATH.1, PATH.2, ... On failure it goes on growing. */
static void roll(struct trace_output *output)
{
    char name[OS_PATH_CAPACITY + 16];
    struct os_file_info info;
    struct error ignored;
    output->length = 0;
    do {
        snprintf(name, sizeof name, "%s.%d", output->path, ++output->next_suffix);
        if (os_file_describe(name, false, &info, &ignored) < 0)
            return;
    } while (info.kind != OS_FILE_MISSING);
    if (os_file_rename(output->path, name, &ignored) < 0)
        return;
    int handle = os_file_open_append(output->path, false, &ignored);
    if (handle >= 0) {
        os_close(output->handle);
        output->handle = handle;
    }
}

static void emit(struct trace_output *output, const char *line, size_t length)
{
    if (output->max_length <= 0) {
        os_write_line(output->handle, line);
        return;
    }
    while (atomic_flag_test_and_set_explicit(&output->is_busy, memory_order_acquire))
        os_yield();
    os_write_line(output->handle, line);
    output->length += (int64_t)length + 1;
    if (output->length >= output->max_length)
        roll(output);
    atomic_flag_clear_explicit(&output->is_busy, memory_order_release);
}

void trace_write(const struct trace *trace, enum trace_event event, const char *format, ...)
{
    char line[LINE_CAPACITY];
    int64_t now_ns = os_epoch_ns();
    int start =
        snprintf(line, sizeof line, "[%" PRId64 ".%09" PRId64 "] DRIVER: %s: ", now_ns / SECOND_NS,
                 now_ns % SECOND_NS, event_names[event]);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + start, sizeof line - (size_t)start, format, arguments);
    va_end(arguments);
    emit(trace->output, line, text_sanitize(line, sizeof line, line, strlen(line)));
}
