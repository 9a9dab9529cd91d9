#include "metrics/samples.h"

#include "model/describe.h"

static bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

void write_family(FILE *out, const char *name, const char *help)
{
    fprintf(out, "# HELP skua_%s %s\n# TYPE skua_%s %s\n", name, help, name,
            ends_with(name, "_total") ? "counter" : "gauge");
}

void write_value(FILE *out, const char *name, int64_t value)
{
    if (strstr(name, "_seconds"))
        fprintf(out, " %.9f\n", (double)value / 1e9);
    else
        fprintf(out, " %jd\n", (intmax_t)value);
}

void write_single(FILE *out, const char *name, const char *help, int64_t value)
{
    if (value == ABSENT)
        return;
    write_family(out, name, help);
    fprintf(out, "skua_%s", name);
    write_value(out, name, value);
}

void write_quoted(FILE *out, const char *text)
{
    fputc('"', out);
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            fputc('\\', out);
        fputc(*text, out);
    }
    fputc('"', out);
}

void begin_stream_sample(FILE *out, const char *name, const struct stream_entry *stream)
{
    fprintf(out, "skua_%s{kind=\"%s\",stream_id=\"%d\",session_id=\"%d\",registration_id=\"%jd\"",
            name, describe_kind(stream->kind), stream->stream_id, stream->session_id,
            (intmax_t)stream->registration_id);
    fputs(",channel=", out);
    write_quoted(out, stream->channel);
}
