#include "why/sealing.h"

/* Returns NULL for a finding that is not about sealing. */
static struct diagnosis *explain(struct inquiry *inquiry, const struct finding *finding)
{
    struct address_text peer = address_text(&finding->address);
    struct diagnosis *diagnosis = NULL;
    if (finding->kind == FINDING_SEALING_UNKNOWN_KEY) {
        diagnosis = diagnose(inquiry, NULL, "unknown-key",
                             "The driver at %s has a key that is not in the peers file: %s",
                             peer.text, finding->text);
        prescribe(diagnosis,
                  "If that host is to be trusted, add the fingerprint that `skua key FILE` "
                  "prints there to skua.security.peers here, and take over.");
    } else if (finding->kind == FINDING_SEALING_NO_RIGHT) {
        diagnosis =
            diagnose(inquiry, NULL, "no-right",
                     "The peers file gives %s, at %s, no right to stream %d on this channel.",
                     finding->text, peer.text, finding->stream_id);
        diagnosis->has_stream_id = true;
        diagnosis->stream_id = finding->stream_id;
        prescribe(diagnosis, "Add publish=%d or subscribe=%d to its line, and take over.",
                  finding->stream_id, finding->stream_id);
    } else if (finding->kind == FINDING_SEALING_PLAIN_PEER) {
        diagnosis =
            diagnose(inquiry, NULL, "plain-peer",
                     "The driver at %s sends in plain text, which this one refuses.", peer.text);
        prescribe(diagnosis,
                  "Give that driver a key and a peers file. A stock driver cannot seal.");
    } else if (finding->kind == FINDING_SEALING_NO_ANSWER) {
        diagnosis = diagnose(inquiry, NULL, "no-handshake",
                             "%s answers no handshake. Either no driver listens there, or it does "
                             "not seal, or its peers file lacks this host's key.",
                             peer.text);
        prescribe(diagnosis, "Run `skua why` on that host, which can tell these apart.");
    }
    return diagnosis;
}

void explain_sealing(struct inquiry *inquiry)
{
    ARRAY_EACH (struct clue, clue, &inquiry->clues) {
        struct diagnosis *diagnosis = explain(inquiry, &clue->finding);
        if (!diagnosis)
            continue;
        clue->is_told = true;
        const struct endpoint_entry *endpoint =
            snapshot_endpoint(inquiry->snapshot, clue->finding.subject_id, true);
        if (!endpoint)
            endpoint = snapshot_endpoint(inquiry->snapshot, clue->finding.subject_id, false);
        diagnosis->channel = endpoint ? endpoint->channel : "the name resolver's port";
    }
}
