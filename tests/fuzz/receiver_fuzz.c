/* Datagrams into a live receiver. The first byte picks the image's options. Each step after it is
 * an action byte, a 16-bit length and that many bytes. Whatever arrives, a subscriber must find
 * nothing but valid frames up to rcv-pos, and the gate there. */
#include "support/receiver_fixture.h"

enum { FIX_IDS = 1, SECOND_SOURCE = 2, STALL = 4, WAIT = 8, GROW_STORAGE = 16, MAX_STEPS = 64 };

static void configure(struct receiver_fixture *f, uint8_t options)
{
    f->image.params.reliable = !(options & 1);
    f->image.params.wire_version = options >> 1 & 1;
    f->image.params.group = options >> 2 & 1;
    f->image.params.congestion =
        registry_number_of(&built_in_registry, options & 8 ? &cubic_congestion_strategy.header
                                                           : &static_congestion_strategy.header);
    f->endpoint.manual = options & 16;
    f->endpoint.channel_timestamp_offset = options & 32 ? 40 : TIMESTAMP_OFF;
    if (options & 64)
        f->image.storage_limit = 4096;
    if (options & 128) {
        f->position = FIXTURE_TERM - 256;
        f->subscriber_position = f->position;
    }
}

static void consume(struct receiver_fixture *f)
{
    const struct log *log = &f->image.log;
    int64_t position = f->subscriber_position;
    while (position < f->position) {
        struct wire_data frame;
        memcpy(&frame, log_at(log, position), sizeof frame);
        int32_t span = wire_frame_span(&frame, log_term_offset(log, position), FIXTURE_TERM);
        if (span == 0)
            abort();
        position += span;
    }
    if (position != f->position || log_frame(log, position)->length != 0 ||
        position > f->high_water_mark || position > f->image.storage_limit)
        abort();
    f->subscriber_position = position;
}

static void step(struct receiver_fixture *f, uint8_t action, const uint8_t *bytes, size_t length)
{
    uint8_t datagram[2 * FIXTURE_FRAME];
    length = min_size(length, sizeof datagram);
    memcpy(datagram, bytes, length);
    if (action & FIX_IDS) {
        const int32_t ids[] = {FIXTURE_SESSION, FIXTURE_STREAM};
        size_t offset = wire_type_of(datagram, length) == WIRE_RTTM
                            ? offsetof(struct wire_rttm, session_id)
                            : offsetof(struct wire_data, session_id);
        memcpy(datagram + offset, ids, sizeof ids);
    }
    f->target = f->endpoint.manual && (action & SECOND_SOURCE);
    fixture_send(f, datagram, length);

    if (!(action & STALL))
        consume(f);
    if (action & WAIT)
        fixture_advance(f, 30 * MILLISECOND_NS);
    if (action & GROW_STORAGE) {
        f->image.storage_limit = saturating_add(f->image.storage_limit, FIXTURE_TERM / 4);
        fixture_command(f, (struct receiver_mail){.kind = RECEIVER_STORAGE_GROWN});
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    void *state = NULL;
    if (size == 0 || fixture_set_up(&state) != 0)
        return 0;
    struct receiver_fixture *f = state;
    configure(f, data[0]);
    if (f->position > f->image.storage_limit)
        f->image.storage_limit = FIXTURE_TERM;
    fixture_connect(f);

    size_t at = 1;
    for (int steps = 0; steps < MAX_STEPS && at + 3 <= size; steps++) {
        size_t length = min_size((size_t)(data[at + 1] | data[at + 2] << 8), size - at - 3);
        step(f, data[at], data + at + 3, length);
        at += 3 + length;
    }
    consume(f);
    return fixture_tear_down(&state);
}
