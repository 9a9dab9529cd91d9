#include "driver/sender/announce.h"

#include "driver/sender/transmit.h"
#include "wire/control.h"
#include "wire/data.h"

/* Requests are answered at once, but a crowd of joiners shares one answer. */
#define SETUP_SPACING_NS (10 * MILLISECOND_NS)

/* An endpoint repeats unanswered set-up frames no faster than this in all, so that thousands of
 * streams with nobody to hear them do not fill the agent's time. */
#define SETUP_REPEAT_COST_NS (200 * MICROSECOND_NS)

#define PROBE_DELAY_MIN_NS (200 * MICROSECOND_NS)
#define PROBE_DELAY_BLIND_NS MILLISECOND_NS /* While the round trip is unknown. */
#define PROBE_DELAY_MAX_NS (SEND_TICK_NS / 2)
#define PROBE_BACK_OFF 4

/* For this long after a NAK, the path is taken to lose probes as well. */
#define LOSS_MEMORY_NS (10 * SECOND_NS)

static bool wants_setup(const struct sender_publication *stream)
{
    return stream->phase == SEND_PHASE_OPEN && (!stream->is_set_up || stream->is_setup_requested) &&
           sender_publication_hearers(stream)->count > 0;
}

static void add_setup(struct sender_publication *stream)
{
    struct sender *sender = sender_publication_agent(stream);
    const struct log *log = &stream->log;
    unsigned flags = (stream->link->params.wants_response ? WIRE_SETUP_SEND_RESPONSE : 0) |
                     (sender_endpoint_is_group(stream->endpoint) ? WIRE_SETUP_GROUP : 0);
    struct wire_setup_message setup = {
        .frame = {.header.flags = (uint8_t)flags,
                  .term_offset = log_term_offset(log, stream->position),
                  .session_id = log->session_id,
                  .stream_id = log->stream_id,
                  .initial_term_id = log->initial_term_id,
                  .active_term_id = log_term_id(log, stream->position),
                  .term_length = log->term_length,
                  .mtu = log->mtu_length,
                  .ttl = stream->endpoint->link->ttl},
        .extension = {.present = sender->context.config->wire_extensions,
                      .features = stream->offers_slices ? WIRE_FEATURE_SLICES : 0},
    };
    uint8_t bytes[WIRE_CONTROL_CAPACITY];
    send_batch_add_signal(&sender->batch, sender_publication_hearers(stream), bytes,
                          wire_setup_encode(bytes, &setup));

    stream->setup_sent_ns = sender->now_ns;
    flow_on_setup_sent(&stream->flow, sender->now_ns);
    if (stream->flow.live_count > 0)
        stream->is_setup_requested = false;
}

void announce_on_setup_request(struct sender_publication *stream)
{
    int64_t due_ns = stream->setup_sent_ns + SETUP_SPACING_NS;
    stream->is_setup_requested = true;
    stream->setup_due_ns = max_i64(due_ns, sender_publication_agent(stream)->now_ns);
    sender_publication_set_timer(stream, stream->setup_due_ns);
}

void announce_add_repeated_setup(struct sender_publication *stream)
{
    int64_t crowd_ns =
        stream->is_set_up ? 0 : (int64_t)stream->endpoint->unanswered_count * SETUP_REPEAT_COST_NS;
    int64_t silence_ns = sender_publication_agent(stream)->now_ns - stream->setup_sent_ns;
    if (wants_setup(stream) && silence_ns >= max_i64(SETUP_SPACING_NS, crowd_ns))
        add_setup(stream);
}

static void add_heartbeat(struct sender_publication *stream, const struct send_destinations *to)
{
    struct send_batch *batch = &sender_publication_agent(stream)->batch;
    const struct log *log = &stream->log;
    struct wire_place place = {log->session_id, log->stream_id, log_term_id(log, stream->position),
                               log_term_offset(log, stream->position)};
    bool is_end_held = stream->end_held_until_ns != NEVER_NS;
    struct wire_data heartbeat = wire_heartbeat(place, is_end_held ? 0 : stream->end_flags);
    send_batch_aim(batch, to, SEND_HEARTBEAT, (struct send_budget){1, 1});
    send_batch_add(batch, &heartbeat, NULL, 0);
}

void announce_add_idle_heartbeat(struct sender_publication *stream)
{
    const struct send_destinations *hearers = sender_publication_hearers(stream);
    bool is_idle =
        sender_publication_agent(stream)->now_ns - stream->data_sent_ns >= SEND_TICK_NS / 2;
    bool has_bystanders = hearers->count != sender_publication_readers(stream)->count;
    if (stream->is_set_up && (is_idle || has_bystanders))
        add_heartbeat(stream, hearers);
}

static void set_probe(struct sender_publication *stream, int64_t delay_ns)
{
    stream->probe_delay_ns = delay_ns;
    stream->probe_ns = sender_publication_agent(stream)->now_ns + delay_ns;
    sender_publication_set_timer(stream, stream->probe_ns);
}

void announce_on_data_sent(struct sender_publication *stream, int32_t datagram_count)
{
    stream->data_sent_ns = sender_publication_agent(stream)->now_ns;
    /* A lone datagram may be a request, whose successor follows the reply. Waiting two round trips
     * keeps the probe out of such an exchange. */
    int64_t delay_ns = PROBE_DELAY_MIN_NS;
    if (datagram_count == 1)
        delay_ns = stream->round_trip_ns > 0 ? 2 * stream->round_trip_ns : PROBE_DELAY_BLIND_NS;
    set_probe(stream, clamp_i64(delay_ns, PROBE_DELAY_MIN_NS, PROBE_DELAY_MAX_NS));
}

void announce_probe_now(struct sender_publication *stream)
{
    set_probe(stream, 0);
}

static void send_probe(struct sender_publication *stream)
{
    stream->probe_ns = NEVER_NS;
    if (!stream->is_set_up)
        return;
    transmit_begin(stream->endpoint);
    add_heartbeat(stream, sender_publication_readers(stream));
    transmit_flush(stream->endpoint);

    int64_t delay_ns = max_i64(stream->probe_delay_ns, PROBE_DELAY_MIN_NS) * PROBE_BACK_OFF;
    if (sender_publication_agent(stream)->now_ns - stream->nak_heard_ns < LOSS_MEMORY_NS &&
        delay_ns <= PROBE_DELAY_MAX_NS)
        set_probe(stream, delay_ns);
}

void announce_held_end(struct sender_publication *stream)
{
    if (stream->end_held_until_ns == NEVER_NS)
        return;
    stream->end_held_until_ns = NEVER_NS;
    stream->probe_delay_ns = 0;
    send_probe(stream);
}

void announce_end_at(struct sender_publication *stream, int64_t due_ns)
{
    stream->end_held_until_ns = due_ns;
    if (due_ns <= sender_publication_agent(stream)->now_ns)
        announce_held_end(stream);
    else
        sender_publication_set_timer(stream, due_ns);
}

void announce_on_timer(struct sender_publication *stream)
{
    int64_t now_ns = sender_publication_agent(stream)->now_ns;
    if (now_ns >= stream->setup_due_ns) {
        stream->setup_due_ns = NEVER_NS;
        transmit_begin(stream->endpoint);
        if (wants_setup(stream))
            add_setup(stream);
        transmit_flush(stream->endpoint);
    }
    if (now_ns >= stream->end_held_until_ns)
        announce_held_end(stream);
    if (now_ns >= stream->probe_ns)
        send_probe(stream);
    int64_t due_ns = min_i64(stream->setup_due_ns, stream->probe_ns);
    sender_publication_set_timer(stream, min_i64(due_ns, stream->end_held_until_ns));
}
