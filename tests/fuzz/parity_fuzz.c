/* Loss, damage and odd windows against the decoder of parity. Each step is four bytes: an action,
 * and three numbers. Whatever is recovered must be the bytes that were sent. */
#include "support/parity_stream.h"

enum { LOSE_DATA = 1, LOSE_PARITY = 2, DAMAGE = 4, WAIT = 8, FORGE = 16, MAX_STEPS = 400 };

/* A parity of any shape that passes for valid on the wire. */
static void forge(struct parity_stream *stream, const uint8_t *step)
{
    int32_t row_length = WIRE_ALIGNMENT * (1 + step[1] % 64);
    int32_t length = WIRE_ALIGNMENT * (1 + step[2] * (1 + (step[0] >> 5)));
    struct wire_parity header = {
        .frame = {.header.flags = (uint8_t)(WIRE_PARITY_VERSION_1 | step[3]), .length = length}};
    uint8_t datagram[sizeof header + 64 * (size_t)WIRE_ALIGNMENT] = {0};
    memcpy(datagram, &header, sizeof header);
    int64_t end = stream->position - (int64_t)WIRE_ALIGNMENT * (step[3] >> 4);
    if (wire_parity_decode(datagram, sizeof header + (size_t)row_length, &header) &&
        end - length >= PARITY_STREAM_START)
        parity_stream_deliver(
            stream,
            (struct parity_window){end - length, end, row_length, step[3] % WIRE_PARITY_NUMBERS},
            step[0] & DAMAGE);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct parity_stream stream = parity_stream_open(100000);
    for (size_t at = 0; at + 4 <= size && at < 4 * (size_t)MAX_STEPS; at += 4) {
        const uint8_t *step = data + at;
        if (step[0] & FORGE) {
            forge(&stream, step);
            continue;
        }
        parity_stream_send(&stream, WIRE_ALIGNMENT * (1 + step[1] % 64), step[0] & LOSE_DATA);
        stream.now_ns += step[0] & WAIT ? step[2] * MILLISECOND_NS : 0;
        parity_stream_send_due(&stream, step[0] & LOSE_PARITY, step[0] & DAMAGE);
    }
    if (stream.wrong_count > 0)
        abort();
    parity_stream_close(&stream);
    return 0;
}
