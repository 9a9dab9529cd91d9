#include "why/inquiry.h"

#include <stdarg.h>
#include <stdio.h>

struct diagnosis *diagnose(struct inquiry *inquiry, const struct stream_entry *stream,
                           const char *cause, const char *format, ...)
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

void call_it_waiting(struct inquiry *inquiry)
{
    struct snapshot *snapshot = inquiry->snapshot;
    struct diagnosis wait = snapshot->diagnoses.items[--snapshot->diagnoses.count];
    if (wait.stream)
        snapshot_stream(snapshot, wait.stream->registration_id)->trouble = TROUBLE_NONE;
    ARRAY_PUSH(&snapshot->waits, wait);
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
