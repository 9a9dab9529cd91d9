#include "driver/sender/parity.h"

#include "wire/parity.h"

void parity_on_data_sent(struct sender_publication *publication, int64_t start_position,
                         const struct transmit_result *sent)
{
    /* A window lies in one term. It holds no padding either, since receivers never get its body. */
    int64_t term_start = align_down(sent->position - 1, publication->log.term_length);
    struct parity_data data = {
        .start_position = start_position,
        .end_position = sent->position,
        .floor_position = max_i64(term_start, publication->sender->batch.padding_end_position),
        .datagram_count = sent->datagram_count,
        .longest_datagram = sent->longest_datagram};
    parity_plan_before_data(&publication->parity, &data);
    if (publication->parity.credit >= 1)
        parity_send_due(publication);
    parity_plan_on_data(&publication->parity, &data, publication->sender->now_ns);
    parity_send_due(publication);
}

static struct wire_parity header_of(const struct log *log, const struct parity_window *window)
{
    int32_t length = (int32_t)(window->end_position - window->start_position);
    return (struct wire_parity){
        .frame = {.header = {.frame_length = sizeof(struct wire_nak), .type = WIRE_NAK},
                  .session_id = log->session_id,
                  .stream_id = log->stream_id,
                  .term_id = log_term_id(log, window->start_position),
                  .term_offset = log_term_offset(log, window->start_position),
                  .length = length},
        .checksum = galois_checksum(0, log_at(log, window->start_position), (size_t)length)};
}

static void send_parities(struct sender_publication *publication, struct parity_window window,
                          int32_t count)
{
    struct sender *sender = publication->sender;
    const struct log *log = &publication->log;
    struct wire_parity header = header_of(log, &window);
    int32_t length = (int32_t)sizeof(header) + window.row_length;
    ARRAY_RESERVE(&sender->parities, (size_t)count * (size_t)length);

    transmit_begin(publication->endpoint);
    send_batch_aim(&sender->batch, targets_of_data(&publication->targets), SEND_PARITY,
                   (struct send_budget){count, count * length});
    for (int32_t i = 0; i < count; i++) {
        uint8_t *datagram = sender->parities.items + (size_t)i * (size_t)length;
        header.frame.header.flags = (uint8_t)(WIRE_PARITY_VERSION_1 | window.number);
        memcpy(datagram, &header, sizeof(header));
        memset(datagram + sizeof(header), 0, (size_t)window.row_length);
        parity_add(&window, datagram + sizeof(header), window.start_position,
                   log_at(log, window.start_position), (size_t)header.frame.length);
        send_batch_add(&sender->batch, NULL, datagram, length);
        window.number = (uint8_t)((window.number + 1) % WIRE_PARITY_NUMBERS);
    }
    transmit_flush(publication->endpoint);
}

void parity_send_due(struct sender_publication *publication)
{
    struct parity_window window;
    int32_t count = parity_plan_take(&publication->parity, publication->log.term_length / 2,
                                     publication->sender->now_ns, &window);
    /* If the publication has moved on far, the conductor may have cleaned the window. */
    if (count > 0 && publication->phase <= SEND_PHASE_ENDED &&
        send_repair_can_reach(&publication->repair, window.start_position,
                              publication->pump.position))
        send_parities(publication, window, count);
    sender_publication_set_timer(publication, publication->parity.timer_ns);
}
