#include "why/why.h"

#include "why/inquiry.h"

#include <stdarg.h>
#include <stdio.h>

struct diagnosis *diagnose(struct inquiry *inquiry, const struct stream *stream, const char *cause,
                           const char *format, ...)
{
    struct diagnosis diagnosis = {.cause = cause, .trouble = TROUBLE_UNCONNECTED, .stream = stream};
    if (stream) {
        diagnosis.trouble = stream->trouble;
        diagnosis.has_stream_id = true;
        diagnosis.stream_id = stream->stream_id;
        diagnosis.channel = stream->channel;
    }
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(diagnosis.text, sizeof diagnosis.text, format, arguments);
    va_end(arguments);
    text_sanitize(diagnosis.text, sizeof diagnosis.text, diagnosis.text, strlen(diagnosis.text));
    struct snapshot *snapshot = inquiry->snapshot;
    ARRAY_PUSH(&snapshot->diagnoses, diagnosis);
    return &snapshot->diagnoses.items[snapshot->diagnoses.count - 1];
}

void prescribe(struct diagnosis *diagnosis, const char *format, ...)
{
    char text[sizeof diagnosis->remedy];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    text_sanitize(diagnosis->remedy, sizeof diagnosis->remedy, text, strlen(text));
}

struct clue *inquiry_clue(const struct inquiry *inquiry, enum finding_kind kind, int64_t subject_id)
{
    ARRAY_EACH (struct clue, clue, &inquiry->clues)
        if (clue->finding.kind == (int32_t)kind && clue->finding.subject_id == subject_id)
            return clue;
    return NULL;
}

struct short_text inquiry_age(const struct inquiry *inquiry, const struct clue *clue)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    int64_t age_ns = clue ? snapshot->taken_ns - max_i64(clue->finding.first_ns, 0) : 0;
    struct short_text age;
    snprintf(age.text, sizeof age.text, "%s%.1f s",
             age_ns > snapshot->interval_ns ? "" : "at least ",
             (double)max_i64(age_ns, snapshot->interval_ns) / 1e9);
    return age;
}

static void read_table(struct inquiry *inquiry, const struct finding_table *table)
{
    for (size_t slot = 0; slot < FINDINGS_PER_TABLE; slot++) {
        struct clue clue = {0};
        if (!findings_read(table, slot, inquiry->snapshot->taken_ns, &clue.finding))
            continue;
        clue.finding.text[sizeof clue.finding.text - 1] = '\0';
        for (char *end = clue.finding.text; (end = strchr(end, '\n'));)
            *end = ' ';
        ARRAY_PUSH(&inquiry->clues, clue);
    }
}

static void read_clues(struct inquiry *inquiry)
{
    struct viewed_file file;
    struct error ignored;
    if (!inquiry->snapshot->driver.is_skua ||
        driver_files_view(inquiry->path, FINDINGS_FILE_NAME, &file, &ignored) < 0)
        return;
    const struct findings_file *findings = (const void *)file.mapping.bytes;
    if (findings_are_readable(findings, file.mapping.length)) {
        read_table(inquiry, &findings->conductor);
        read_table(inquiry, &findings->sender);
        read_table(inquiry, &findings->receiver);
    }
    viewed_file_close(&file);
}

static void explain_stream(struct inquiry *inquiry, struct stream *stream)
{
    if (inquiry_clue(inquiry, FINDING_NO_STORAGE, stream->registration_id))
        stream->trouble = TROUBLE_STALLED;
    switch (stream->trouble) {
    case TROUBLE_UNCONNECTED:
        explain_unconnected(inquiry, stream);
        break;
    case TROUBLE_BACK_PRESSURED:
    case TROUBLE_STALLED:
        explain_held_up(inquiry, stream);
        break;
    case TROUBLE_AT_RISK:
    case TROUBLE_LOSING:
        explain_loss(inquiry, stream);
        break;
    case TROUBLE_NONE:
        break;
    }
}

void why_explain(struct snapshot *snapshot, const char *path)
{
    struct inquiry inquiry = {.snapshot = snapshot, .path = path, .network_pid = ABSENT};
    read_clues(&inquiry);
    ARRAY_EACH (struct stream, stream, &snapshot->streams)
        explain_stream(&inquiry, stream);
    explain_endpoints(&inquiry);
    explain_logged_refusals(&inquiry);
    ARRAY_FREE(&inquiry.clues);

    /* Only now do the diagnoses stay where they are. */
    ARRAY_EACH (const struct diagnosis, diagnosis, &snapshot->diagnoses) {
        struct stream *stream = (struct stream *)diagnosis->stream;
        if (stream && !stream->diagnosis)
            stream->diagnosis = diagnosis;
    }
}
