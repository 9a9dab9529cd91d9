#include "why/why.h"

#include "why/inquiry.h"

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

static void explain_stream(struct inquiry *inquiry, struct stream_entry *stream)
{
    if (inquiry_clue(inquiry, FINDING_NO_STORAGE, stream->registration_id))
        stream->trouble = TROUBLE_STALLED;
    if (stream->trouble == TROUBLE_UNCONNECTED) {
        explain_unconnected(inquiry, stream);
        return;
    }
    enum trouble trouble = stream->trouble;
    bool is_too_long = explain_path_mtu(inquiry, stream);
    if (trouble == TROUBLE_STALLED || stream->is_held_back)
        explain_held_up(inquiry, stream, is_too_long);
    if ((trouble == TROUBLE_LOSING && !is_too_long) || trouble == TROUBLE_AT_RISK)
        explain_loss(inquiry, stream);
}

void why_explain(struct snapshot *snapshot, const char *path)
{
    struct inquiry inquiry = {.snapshot = snapshot, .path = path, .shares_network = ABSENT};
    read_clues(&inquiry);
    ARRAY_EACH (struct stream_entry, stream, &snapshot->streams)
        explain_stream(&inquiry, stream);
    explain_endpoints(&inquiry);
    explain_logged_refusals(&inquiry);
    ARRAY_FREE(&inquiry.clues);

    /* Streams point to their diagnoses only now, because adding a diagnosis may move the array. */
    ARRAY_EACH (const struct diagnosis, diagnosis, &snapshot->diagnoses) {
        struct stream_entry *stream = (struct stream_entry *)diagnosis->stream;
        if (stream && !stream->diagnosis)
            stream->diagnosis = diagnosis;
    }
}
