#include "output.h"

#include "base/bits.h"
#include "base/memory.h"

#include <string.h>
#include <time.h>

/* A copy of `text`, sanitised between its line breaks and tabs. */
static char *clean_copy(const char *text)
{
    size_t capacity = strlen(text) + 1;
    char *clean = memory_new(capacity);
    size_t used = 0;
    while (*text) {
        size_t length = strcspn(text, "\n\t");
        used += text_sanitize(clean + used, capacity - used, text, length);
        text += length;
        if (*text)
            clean[used++] = *text++;
    }
    clean[used] = '\0';
    return clean;
}

static void print_lines(FILE *out, const char *first_indent, const char *indent, const char *text)
{
    char *clean = clean_copy(text);
    for (const char *line = clean; *line;) {
        size_t length = strcspn(line, "\n");
        fprintf(out, "%s%.*s\n", line == clean ? first_indent : indent, (int)length, line);
        line += length + (line[length] != '\0');
    }
    free(clean);
}

void output_lines(FILE *out, const char *indent, const char *text)
{
    print_lines(out, indent, indent, text);
}

void output_hanging_lines(FILE *out, const char *indent, const char *text)
{
    print_lines(out, "", indent, text);
}

json_t *output_json_text(const char *text)
{
    char *clean = clean_copy(text);
    json_t *string = json_string(clean);
    free(clean);
    return string;
}

void output_json(json_t *document)
{
    json_dumpf(document, stdout, JSON_COMPACT | JSON_REAL_PRECISION(9));
    putchar('\n');
    json_decref(document);
}

struct short_text output_grouped(int64_t value)
{
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%jd", (intmax_t)value);
    struct short_text grouped = {0};
    for (int i = 0, used = 0; i < count; i++) {
        if (i > (value < 0) && (count - i) % 3 == 0)
            grouped.text[used++] = ',';
        grouped.text[used++] = digits[i];
    }
    return grouped;
}

struct short_text output_time(int64_t epoch_ms)
{
    return text_time(epoch_ms);
}

struct short_text output_exact_time(int64_t epoch_ns)
{
    struct short_text time = output_time(epoch_ns / MILLISECOND_NS);
    size_t end = strcspn(time.text, "Z");
    snprintf(time.text + end, sizeof time.text - end, "%03dZ",
             (int)(epoch_ns / MICROSECOND_NS % 1000));
    return time;
}

static json_t *hex_json(const uint8_t *data, size_t length)
{
    char *hex = memory_new(2 * length + 1);
    for (size_t i = 0; i < length; i++)
        snprintf(hex + 2 * i, 3, "%02x", data[i]);
    json_t *string = json_string(hex);
    free(hex);
    return string;
}

json_t *output_message_json(int32_t session_id, int64_t position, const void *data, size_t length)
{
    char *text = memory_new(length + 1);
    bool is_text =
        text_sanitize(text, length + 1, data, length) == length && memcmp(text, data, length) == 0;
    json_t *object =
        json_pack("{si sI sI ss? so?}", "session_id", session_id, "position", (json_int_t)position,
                  "length", (json_int_t)length, "text", is_text ? text : NULL, "hex",
                  is_text ? NULL : hex_json(data, length));
    free(text);
    return object;
}
