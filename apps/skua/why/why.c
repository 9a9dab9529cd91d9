#include "why/why.h"

#include "why/inquiry.h"
#include "why/sealing.h"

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

static void explain_stream(struct inquiry *inquiry, struct stream_entry *stream,
                           enum trouble trouble)
{
    if (inquiry_clue(inquiry, FINDING_NO_STORAGE, stream->registration_id))
        trouble = stream->trouble = TROUBLE_STALLED;
    bool is_silenced = explain_silence(inquiry, stream);
    if (trouble == TROUBLE_UNCONNECTED) {
        /* A diagnosis takes its stream's trouble, which an incident may have made graver. */
        enum trouble gravest = stream->trouble;
        stream->trouble = trouble;
        explain_unconnected(inquiry, stream);
        if (gravest > trouble)
            stream->trouble = gravest;
        return;
    }
    bool is_stalled = trouble == TROUBLE_STALLED;
    bool is_too_long = explain_path_mtu(inquiry, stream);
    if (is_stalled || stream->is_held_back)
        explain_held_up(inquiry, stream,
                        is_silenced || (is_too_long && (is_stalled || stream->new_naks > 0)));
    else if (stream->has_stuck_receiver && !is_silenced && !is_too_long)
        explain_stuck_receiver(inquiry, stream);

    bool is_crash_loss =
        stream->last_loss_ms != ABSENT && stream->last_loss_ms < inquiry->crash_loss_until_ms;
    if ((trouble == TROUBLE_LOSING && !is_too_long && !is_crash_loss) || trouble == TROUBLE_AT_RISK)
        explain_loss(inquiry, stream);
    else if (trouble == TROUBLE_LOSING && is_crash_loss && stream->trouble == trouble)
        stream->trouble = TROUBLE_NONE;
}

void why_explain(struct snapshot *snapshot, const char *path)
{
    struct inquiry inquiry = {.snapshot = snapshot, .path = path, .shares_network = ABSENT};
    read_clues(&inquiry);
    /* The history can add to a stream's trouble, so what the snapshot alone shows is kept apart. */
    ARRAY(enum trouble) shown = {0};
    ARRAY_EACH (const struct stream_entry, stream, &snapshot->streams)
        ARRAY_PUSH(&shown, stream->trouble);
    explain_incidents(&inquiry);
    explain_sealing(&inquiry);
    for (size_t i = 0; i < shown.count; i++)
        explain_stream(&inquiry, &snapshot->streams.items[i], shown.items[i]);
    ARRAY_FREE(&shown);
    explain_endpoints(&inquiry);
    explain_logged_refusals(&inquiry);
    ARRAY_FREE(&inquiry.clues);
    map_free(&inquiry.silent_streams);

    /* Without a driver nothing moves and no peer is heard, so a cause would blame the wrong party.
     */
    if (snapshot->driver.state != DRIVER_RUNNING)
        return;
    /* Streams point to their diagnoses only now, because adding a diagnosis may move the array. */
    ARRAY_EACH (const struct diagnosis, diagnosis, &snapshot->diagnoses) {
        struct stream_entry *stream = (struct stream_entry *)diagnosis->stream;
        if (stream && !stream->diagnosis)
            stream->diagnosis = diagnosis;
    }
}
