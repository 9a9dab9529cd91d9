#include "driver/runtime/turns.h"

/* Returns the new score. A late answer only halves it, because one late answer in a long exchange
 * is more likely an interrupt than the end of the exchange. */
static int64_t count_answer(const struct turns *turns, int64_t delay_ns)
{
    if (turns->unanswered_sends != 1)
        return 0;
    return delay_ns < TURNS_ANSWER_NS ? min_i64(turns->answers + 1, 4 * TURNS_EXCHANGE_ANSWERS)
                                      : turns->answers / 2;
}

bool turns_should_yield(struct turns *turns, struct turn turn)
{
    if (turn.sent_ns != turns->sent_ns) {
        turns->sent_ns = turn.sent_ns;
        turns->unanswered_sends++;
    }
    if (turn.received_ns != turns->received_ns) {
        turns->received_ns = turn.received_ns;
        turns->answers = count_answer(turns, turn.received_ns - turns->sent_ns);
        turns->unanswered_sends = 0;
        return turns->answers >= TURNS_EXCHANGE_ANSWERS;
    }
    bool awaits_answer = turns->answers >= TURNS_EXCHANGE_ANSWERS && turns->unanswered_sends == 1 &&
                         turn.now_ns - turns->sent_ns < TURNS_ANSWER_NS;
    return !turn.did_work && !awaits_answer;
}
