/* Peers that a stream still has, but that are not heard, or that do not hear this host. */
#include "why/inquiry.h"

#include "model/trouble.h"

struct diagnosis *diagnose_silence(struct inquiry *inquiry, const struct stream_entry *stream,
                                   bool is_sender, const struct address *address,
                                   int64_t silence_ns, const char *consequence)
{
    struct diagnosis *diagnosis =
        diagnose(inquiry, stream, "peer-silent",
                 "The %s at %s is silent: nothing has come from there to this host for %.1f s.%s",
                 is_sender ? "sender" : "receiver", address_text(address).text,
                 (double)silence_ns / 1e9, consequence);
    prescribe(diagnosis,
              "If its driver still runs, run skua why there. If that hears this host, only the "
              "direction from there to here is broken: check the firewalls and routes for it.");
    if (stream)
        map_put(&inquiry->silent_streams, map_key(stream->registration_id, 0), inquiry);
    return diagnosis;
}

bool explain_silence(struct inquiry *inquiry, const struct stream_entry *stream)
{
    bool is_sender = stream->kind == STREAM_RECEIVE, holds_stream = false;
    ARRAY_EACH (const struct stream_peer, peer, &stream->peers) {
        if (peer_is_silent(stream, peer)) {
            diagnose_silence(inquiry, stream, is_sender, &peer->address, peer->silence_ns,
                             peer->is_member ? " Flow control waits for it until it times out."
                                             : "");
            holds_stream |= peer->is_member || stream->peers.count == 1;
        } else if (stream->is_unheard && peer_asks_for_setup(peer)) {
            prescribe(diagnose(inquiry, stream, "feedback-lost",
                               "The sender at %s is heard here, but keeps asking to connect: "
                               "status messages from this host do not reach it.",
                               address_text(&peer->address).text),
                      "Check the firewalls and routes for UDP from this host to that address.");
        } else if (peer->is_overrun) {
            prescribe(diagnose(inquiry, stream, "overrun",
                               "The sender at %s has gone on without this receiver, and what it "
                               "sends lies beyond the window.",
                               address_text(&peer->address).text),
                      "What lies between is lost, and the image will be replaced. Make the "
                      "subscribers keep up, or publish with fc=min.");
            holds_stream = true;
        }
    }
    return holds_stream;
}
