#include "trace/trace.h"

#include "base/memory.h"
#include "base/text.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/process.h"
#include "trace/spool.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

enum { LINE_CAPACITY = 5120, SPOOL_CAPACITY = 4 * MIB };

#define TRACE_NAME(name, number) [number] = #name,
static const char *const event_names[64] = {TRACE_EVENTS(TRACE_NAME)};

/* Names that one stock driver or release has in place of those above. */
static const struct {
    const char *name;
    enum trace_event event;
} aliases[] = {{"SEND_NAK_MESSAGE", TRACE_NAK_SENT}, {"GENERIC_MESSAGE", TRACE_TEXT_DATA}};

/* Belongs to the spool's thread. */
struct trace_file {
    int handle; /* Negative until a named pipe has been opened. */
    char *path; /* NULL for stdout. */
    int64_t length, max_length;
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

/* Moves the file to the first free name of PATH.1, PATH.2, ... On failure it goes on growing. */
static void roll(struct trace_file *file)
{
    char name[OS_PATH_CAPACITY + 16];
    struct os_file_info info;
    struct error ignored;
    file->length = 0;
    do {
        snprintf(name, sizeof name, "%s.%d", file->path, ++file->next_suffix);
        if (os_file_describe(name, false, &info, &ignored) < 0)
            return;
    } while (info.kind != OS_FILE_MISSING);
    if (os_file_rename(file->path, name, &ignored) < 0)
        return;
    int handle = os_file_open_append(file->path, false, &ignored);
    if (handle >= 0) {
        os_close(file->handle);
        file->handle = handle;
    }
}

static bool write_line(void *context, int32_t kind, const char *line)
{
    struct trace_file *file = context;
    struct error ignored;
    (void)kind;
    if (file->handle < 0)
        file->handle = os_file_open_append(file->path, false, &ignored);
    if (file->handle < 0 || !os_write_line(file->handle, line))
        return false;
    file->length += (int64_t)strlen(line) + 1;
    if (file->max_length > 0 && file->length >= file->max_length)
        roll(file);
    return true;
}

static void close_file(void *context)
{
    struct trace_file *file = context;
    if (file->path)
        os_close(file->handle);
    free(file->path);
    free(file);
}

static int open_file(struct trace_file *file, const struct trace *trace, struct error *err)
{
    struct os_file_info info;
    file->handle = -1;
    file->path = memory_text(trace->path, strlen(trace->path));
    if (os_file_describe(file->path, true, &info, err) < 0)
        return -1;
    /* Opening a named pipe waits for its reader, so that is left to the spool's thread. */
    if (info.kind == OS_FILE_OTHER)
        return 0;
    file->length = info.kind == OS_FILE_REGULAR ? info.length : 0;
    file->max_length = trace->max_file_length;
    file->handle = os_file_open_append(file->path, false, err);
    return file->handle < 0 ? -1 : 0;
}

static int open_spool(struct trace *trace, struct error *err)
{
    struct trace_file *file = NEW(struct trace_file);
    struct spool_params spool = {.capacity = SPOOL_CAPACITY,
                                 .cpus = trace->cpus,
                                 .write = write_line,
                                 .on_end = close_file,
                                 .context = file};
    file->handle = OS_STDOUT;
    if (trace->path && trace->path[0] && open_file(file, trace, err) < 0)
        error_append(err, "\nCheck aeron.event.log.filename.");
    else
        trace->spool = spool_open(&spool, err);
    if (!trace->spool) {
        close_file(file);
        return -1;
    }
    return 0;
}

int trace_open(struct trace *trace, const struct trace_params *params, struct error *err)
{
    *trace = (struct trace){
        .path = params->path, .max_file_length = params->max_file_length, .cpus = params->cpus};
    uint64_t mask = parse_list(params->events, params);
    mask &= ~parse_list(params->disabled_events, params);
    if (mask && open_spool(trace, err) < 0)
        return -1;
    trace->mask = mask;
    return 0;
}

int trace_start_stream(struct trace *trace, int32_t stream_id, struct error *err)
{
    if (!trace->spool && open_spool(trace, err) < 0)
        return -1;
    atomic_store_explicit(&trace->stream, trace_stream_word(stream_id), memory_order_release);
    return 0;
}

bool trace_stop_stream(struct trace *trace, int32_t *stream_id)
{
    uint64_t word = atomic_exchange(&trace->stream, 0);
    *stream_id = (int32_t)(uint32_t)word;
    return word != 0;
}

void trace_close(struct trace *trace)
{
    spool_close(trace->spool, SPOOL_PATIENCE_NS);
    *trace = (struct trace){0};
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
    text_sanitize(line, sizeof line, line, strlen(line));
    spool_post(trace->spool, SPOOL_LINE, line);
}
